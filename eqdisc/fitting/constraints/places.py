"""The places at which an inequality is imposed, so that it holds over a whole range.

It is imposed on a coarse grid. Wherever the fitted curve then breaks it between those places, more
are added and the fit is made again.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.terms import Box, derivative

Places: TypeAlias = Mapping[str, Floats]

MOST_EXCHANGES = 12
_COARSE, _FINE = 32, 8000
_INSET = 1e-12
"""The share of a range left free at each end, where a slope may be 0/0."""
_HOLDS = 1e-10
_ZOOMS = 12


def slope_of(expr: sp.Expr, by: Sequence[str]) -> sp.Expr:
    """A repeated derivative. It is refused across a jump, which no place would show."""
    for name in by:
        if any(step.has(sp.Symbol(name)) for step in expr.atoms(sp.Heaviside, sp.sign)):
            raise EqdiscError(f"A step or a kink along {name} has no such slope.")
        expr = derivative(expr, name)
    return expr


def grid(box: Box, count: int = _COARSE) -> Places:
    """The corners of a box and places spread over it, also evenly in the logarithm."""
    if not box:
        return {}
    shares = np.arange(1, count * len(box))[:, None] * np.sqrt(_primes(len(box))) % 1
    corners = np.array(list(itertools.islice(itertools.product((0, 1), repeat=len(box)), 256)))
    return _at(box, np.vstack([corners, shares, shares[::2] ** 6]))


def breaches(margin: Callable[[Places], Floats], box: Box) -> Places | None:
    """Places on and around the worst at which `margin` is negative, if it is anywhere."""
    if not box:
        return None
    places, generator = grid(box, _FINE), np.random.default_rng(0)
    shares = np.transpose([(places[n] - low) / (high - low or 1) for n, (low, high) in box.items()])

    def margins(own: Floats) -> Floats:
        return np.nan_to_num(margin(_at(box, own)) + np.zeros(len(own)), nan=np.inf)

    values = margins(shares)
    limit = -_HOLDS * float(np.median(np.abs(values)))
    worst = shares[values.argmin()]
    for reach in 0.05 * 0.5 ** np.arange(_ZOOMS):
        near = np.vstack([worst, worst + reach * generator.uniform(-1, 1, (64, len(box)))]).clip(
            0, 1
        )
        worst = near[margins(near).argmin()]
    if margins(worst[None])[0] >= limit:
        return None
    steps = np.concatenate([sign * 0.3 ** np.arange(4.0, 10) for sign in (1, -1)])
    around = (worst + steps[:, None, None] * np.eye(len(box))).reshape(-1, len(box))
    return _at(
        box, np.unique(np.vstack([worst, around, shares[values < limit][:8]]).clip(0, 1), axis=0)
    )


def joined(first: Places, second: Places) -> Places:
    return {name: np.append(first.get(name, []), second[name]) for name in second}


def _at(box: Box, shares: Floats) -> Places:
    inside = shares.clip(_INSET, 1 - _INSET).T
    pairs = zip(box.items(), inside, strict=True)
    return {name: low + (high - low) * own for (name, (low, high)), own in pairs}


def _primes(count: int) -> list[int]:
    return [int(sp.prime(number + 1)) for number in range(count)]
