"""Errors in the inputs, by maximum likelihood.

Each row is taken to come from the point of the curve that is nearest to it in standard deviations.
About those points the likelihood is that of weighted least squares, with the inputs' variance
carried to the target by the slope. So any solver can take the next step, and repeating that (York's
iteration) ends at the optimum of orthogonal distance regression.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.noise.residuals import Residuals

Curve: TypeAlias = Callable[[Mapping[str, Floats]], tuple[Floats, Floats]]
"""From shifts of some inputs to the prediction, and Floats[input, row] of slopes by them."""

_MOST_STEPS = 40
_SETTLED = 1e-9
_SHARES = np.geomspace(0.02, 1.5, 100)
"""Candidates for an undeclared deviation of the target, as shares of the residuals'."""


@dataclass(frozen=True, eq=False)
class Nearest:
    """For each row: the shifts to its nearest point, what the tangent there adds on the way back,
    and the inverse of its deviation from that tangent."""

    shifts: Mapping[str, Floats]
    offsets: Floats
    roots: Floats
    own: Floats
    """The deviation of the target itself, declared or estimated."""

    def take(self, rows: Indices | Flags | slice) -> "Nearest":
        shifts = {name: shift[rows] for name, shift in self.shifts.items()}
        return Nearest(shifts, self.offsets[rows], self.roots[rows], self.own[rows])


@np.errstate(all="ignore")
def nearest_points(
    fit: Residuals, curve: Curve, deviations: Mapping[str, Floats], is_kept: Flags
) -> Nearest:
    """For a fit with the user's own weights, whose inputs have these standard deviations."""
    names, sigmas = list(deviations), np.array(list(deviations.values()))

    def at(shifts: Floats) -> tuple[Floats, Floats]:
        prediction, slopes = curve(dict(zip(names, shifts * sigmas, strict=True)))
        slopes = np.where(np.isfinite(slopes), slopes, 0.0)
        return fit.observed - prediction, slopes * sigmas

    shifts = np.zeros(sigmas.shape)  # In standard deviations.
    residual, slopes = at(shifts)
    own = 1 / fit.weighted(np.ones(len(fit)))
    if not fit.is_declared:
        carried = (slopes**2).sum(axis=0)
        own = own * _own_level(fit.take(is_kept), own[is_kept], carried[is_kept])
    reach = 1.0 * is_kept  # A row that is set aside is judged where it was measured.
    for _ in range(_MOST_STEPS):
        along = (residual + (slopes * shifts).sum(axis=0)) / (own**2 + (slopes**2).sum(axis=0))
        step = reach * (slopes * along - shifts)
        if not (np.abs(step) > _SETTLED).any():
            break
        new_residual, new_slopes = at(shifts + step)
        before = (residual / own) ** 2 + (shifts**2).sum(axis=0)
        after = (new_residual / own) ** 2 + ((shifts + step) ** 2).sum(axis=0)
        is_nearer = after <= before * (1 + 1e-13)
        shifts = np.where(is_nearer, shifts + step, shifts)
        residual = np.where(is_nearer, new_residual, residual)
        slopes = np.where(is_nearer, new_slopes, slopes)
        reach = np.where(is_nearer, np.minimum(1.5 * reach, 1), reach / 4)
    variances = own**2 + (slopes**2).sum(axis=0)
    if not ((variances > 0) & (variances < np.inf)).all():
        raise EqdiscError("The errors of the inputs are too large to allow for. Check their units.")
    moved = dict(zip(names, shifts * sigmas, strict=True))
    return Nearest(moved, -(slopes * shifts).sum(axis=0), variances**-0.5, own)


def _own_level(fit: Residuals, relative: Floats, carried: Floats) -> float:
    """The likeliest deviation of the target itself, beside the variance that the inputs carry."""
    squares = (fit.observed - fit.prediction) ** 2 * len(fit) / max(fit.spare, 1)
    floor = 1e-12 * float(np.abs(fit.raw).max() + np.abs(fit.weighted(fit.observed)).max())
    levels = (np.sqrt(np.mean(squares / relative**2)) + floor or 1.0) * _SHARES
    some = slice(None, None, max(len(fit) // 5000, 1))
    variances = (levels[:, None] * relative[some]) ** 2 + carried[some]
    lengths = (np.log(variances) + squares[some] / variances).sum(axis=1)
    shares = np.exp((lengths.min() - lengths) / 2)
    return float(np.exp(shares @ np.log(levels) / shares.sum()))
