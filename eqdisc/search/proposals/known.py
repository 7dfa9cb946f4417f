"""Which known laws to try on a table, bare, on a background and in sums, and how likely each is."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from eqdisc.search.prior import KnownLaw, laws
from eqdisc.search.prior.roles import InputAxis
from eqdisc.search.proposals.screening import LawTrial, Screened, screen
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import ALL_FUNCTIONS, Space
from eqdisc.search.trees.tree import Sum, variables_of

_RAREST = 1.5e-4
"""The chance below which a law is not tried."""
_MOST_COPIES = 3
_TOWERING = 2.0
"""How many ranges of the target a curve may stray from its middle between the rows."""
_SHORT_TABLE = 200
_PLACED = frozenset({"place", "below", "above", "barrier"})


@cache
def _suited(target: str, given: str) -> tuple[KnownLaw, ...]:
    """The catalogue for these kinds of quantity, with chances for weights."""
    suited = [law.suited_to(target, given) for law in laws.values()]
    total = sum(law.weight * (1 + sum(law.odds.values())) for law in suited)
    return tuple(law.weighted(law.weight / total) for law in suited)


@cache
def _family(law: KnownLaw, copies: int) -> tuple[KnownLaw, ...]:
    bare = law.repeated(copies)
    return tuple(own for own in (bare, *bare.backgrounds()) if own.weight > _RAREST / copies**2)


def known_fits(space: Space, sample: Sample, inputs: Iterable[tuple[int, ...]]) -> list[Screened]:
    """The known laws in each of some tuples of variables.

    A law is tried as a sum of one more copy for as long as the last one helped.
    """
    families = [own for variables in inputs for own in _applied(space, variables)]
    axes = [InputAxis(np.unique(column)) for column in sample.inputs]
    parents: dict[tuple[KnownLaw, tuple[int, ...]], Screened | None] = dict.fromkeys(families)
    found: list[Screened] = []
    for copies in range(1, _MOST_COPIES + 1):
        owners = {
            LawTrial(own, variables, tuple(axes[v] for v in variables), parent): (law, variables)
            for (law, variables), parent in parents.items()
            for own in _family(law, copies)
            if len(own.constants) <= space.most_constants(len(sample))
        }
        fits = screen((trial for trial in owners if all(a.span for a in trial.axes)), sample)
        found += (fits := [fit for fit in fits if _is_tame(fit)])
        parents = {}
        for fit in sorted(fits, key=lambda fit: -fit.squares):
            parent = fit.trial.parent
            if parent is None or fit.squares < 0.7 * parent.squares:
                parents[owners[fit.trial]] = fit
    return found


def _applied(
    space: Space, variables: tuple[int, ...]
) -> Iterator[tuple[KnownLaw, tuple[int, ...]]]:
    """A law that has no place of its own counts a remote input from its lowest value."""
    counted = tuple(space.remote.get(variable, variable) for variable in variables)
    for law in _suited(space.target_kind, space.kinds[variables[0]]):
        is_allowed = space.functions == ALL_FUNCTIONS or law.functions <= space.functions
        if is_allowed and len(law.inputs) == len(variables):
            is_placed = any(constant.role in _PLACED for constant in law.constants.values())
            yield law, variables if is_placed else counted


def _is_tame(fit: Screened) -> bool:
    """Whether the curve stays near the data between the rows, as a spike or an alias does not."""
    trial, target = fit.trial, fit.sample.target
    for name, constant in trial.law.constants.items():
        if constant.role == "period" and fit.values[name] < 2 * np.diff(trial.axes[0].values).min():
            return False
    if len(trial.axes) > 1:
        return True
    axis, constants = trial.axes[0], trial.law.constants
    places = np.array([fit.values[name] for name in constants if constants[name].role == "place"])
    x = np.append(axis.between, (places + 1e-9 * axis.span).clip(*axis.values[[0, -1]]))
    with np.errstate(all="ignore"):
        curve = trial.program.slopes({"x": x, **fit.values})[0]
    return bool(np.all(np.abs(curve - np.median(target)) <= _TOWERING * np.ptp(target)))


def likely_inputs(space: Space, sample: Sample, models: Sequence[Sum]) -> list[tuple[int, ...]]:
    """The one or two variables on which the target may depend, going by the best free forms."""
    original = {twin: variable for variable, twin in space.remote.items()}
    columns = [variable for variable in range(len(sample.inputs)) if variable not in original]
    is_short = len(sample) < _SHORT_TABLE
    used = [{original.get(v, v) for v in variables_of(own)} for own in models[: 1 + 2 * is_short]]
    roughness = {
        v: np.abs(np.diff(sample.target[sample.inputs[v].argsort()])).sum() for v in columns
    }
    # On few rows, or along a quick wave, free forms may have missed the one variable that counts.
    if is_short or not used[0]:
        used.append({min(columns, key=lambda variable: roughness[variable])})
    found = {order for own in used if 0 < len(own) <= 2 for order in itertools.permutations(own)}
    return sorted(found)


def price_of(fit: Screened, space: Space) -> float:
    """In nats, for the choice of the law and of its inputs."""
    columns = len(space.dimensions) - len(space.remote)
    return math.log(math.perm(columns, len(fit.trial.variables)) / fit.trial.law.weight)
