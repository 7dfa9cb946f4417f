"""`next_measurement`: the point at which one more row would decide the most."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from eqdisc.analysis.arguments import LawLike, as_equation
from eqdisc.analysis.region import Domain, Region, predicted
from eqdisc.analysis.results import equation_cell, unit_header
from eqdisc.analysis.table import Cell, Table, Tabular
from eqdisc.arrays import Floats
from eqdisc.data import Dataset
from eqdisc.equations import Equation, Note, System, deviations, sensitivities
from eqdisc.errors import EqdiscError
from eqdisc.noise import Scatter
from eqdisc.units import convert, quantity

_REFINEMENTS = 24
_CLOUD = 128
_ROUNDING = 1e-12
# Rivals this many noise deviations apart are told apart by one row.
_DECISIVE = 4.0


@dataclass(frozen=True, eq=False, repr=False)
class Measurement(Tabular):
    """Where to measure next.

    Attributes:
        point: Each variable's value there, as a quantity. ``predict`` takes it as it is.
        laws: The rivals, and ``predictions`` what each gives there.
        spread: The highest prediction less the lowest; for one equation, its standard error.
        separation: The spread in standard deviations of one measurement; infinite without noise.
    """

    point: dict[str, Any]
    laws: tuple[Equation, ...]
    predictions: Any
    spread: Any
    separation: float

    @property
    def notes(self) -> tuple[Note, ...]:
        spread = f"{self.spread:.3g~P}".strip()
        if np.isfinite(self.separation):
            spread += f", which is {float(f'{self.separation:.2g}'):,g} times the noise"
        if len(self.laws) == 1:
            text = f"With no rival, this is where the equation is least sure: ± {spread}."
            return (Note(text, "errors"),)
        if not self.separation:
            return (Note("The rivals agree all over this domain. Try a wider one.", "rival"),)
        notes = [f"The rivals differ there by {spread}."]
        if self.separation < _DECISIVE:
            repeats = (_DECISIVE / self.separation) ** 2
            notes.append(
                f"One row will not decide: it takes about {np.ceil(repeats):.3g} there, or a wider "
                "domain."
            )
        return tuple(Note(text, "rival") for text in notes)

    def table(self) -> Table:
        place = ", ".join(f"{name} = {own:.4g~P}".strip() for name, own in self.point.items())
        rows: list[list[Cell]] = [
            [value, equation_cell(law)]
            for law, value in zip(self.laws, self.predictions.magnitude.tolist(), strict=True)
        ]
        headers = (unit_header("prediction", self.laws[0].unit), "equation")
        title = f"Measure {self.laws[0].target} {f'at {place}' if place else 'anywhere'}"
        return Table(headers, rows, title, self.notes)


def next_measurement(
    laws: LawLike | Iterable[LawLike],
    domain: Domain | None = None,
    *,
    sigma: Any = None,
    seed: int = 0,
) -> Measurement:
    """The point in a domain at which rival equations disagree most, relative to the noise.

    An equation without rivals gives the point at which its own prediction is least certain.

    Args:
        laws: An equation, which brings its ``alternatives``, or a list of equations.
        domain: A range ``(low, high)`` or one value for some variables. The others span the
            range that was observed.
        sigma: The standard deviation of the new measurement. By default the scatter that the
            first equation's fit found, which may vary from place to place.

    >>> rivals = ["y = x", "y = x**3"]
    >>> found = next_measurement(rivals, {"x": (-1, 2)}, sigma=0.5)
    >>> float(found.point["x"]), found.separation
    (2.0, 12.0)
    """
    rivals = _rivals(laws)
    first, scatter = rivals[0], _scatter(rivals[0], sigma)
    names = [name for law in rivals for name in law.variables]
    region = Region.of(rivals, [*names, *filter(None, [scatter.along])], domain)

    def at(points: Floats) -> tuple[Floats, Floats, Floats]:
        predictions = np.array([_predicted(law, first, region, points) for law in rivals])
        values = region.values_for(first, points)
        noise = scatter.at(values, predictions[0])
        return predictions, _spread(first, values, predictions), noise

    def merit(points: Floats) -> Floats:
        _, spread, noise = at(points)
        return spread / noise if min(scatter.deviations) > 0 else spread

    with np.errstate(all="ignore"):
        best = _highest(merit, region, np.random.default_rng(seed))
        predictions, [spread], [noise] = at(best)
        separation = float(spread / noise) if spread else 0.0
    point = {n: quantity(float(own[0]), region.units[n]) for n, own in region.values(best).items()}
    found = quantity(predictions[:, 0], first.unit), quantity(float(spread), first.unit)
    return Measurement(point, tuple(rivals), *found, separation)


def _rivals(laws: Any) -> list[Equation]:
    if isinstance(laws, System | str) or not isinstance(laws, Iterable):
        only = as_equation(laws)
        laws = [only, *only.alternatives]
    rivals = [as_equation(law) for law in laws]
    if len({(law.left, law.unit.dimension) for law in rivals}) != 1:
        raise EqdiscError("Rivals must predict the same thing. List equations with one left side.")
    known = rivals[0].uncertainty
    if len(rivals) == 1 and (known is None or not np.isfinite(known.factor).all()):
        raise EqdiscError(
            "This equation has neither rivals nor standard errors. Pass a list of rival equations."
        )
    return rivals


def _scatter(law: Equation, sigma: Any) -> Scatter:
    if sigma is not None:
        one_row = Dataset({law.target: [0.0]})
        return Scatter(tuple(deviations(sigma, one_row, law.unit, law.unit).tolist()))
    scatter = law.uncertainty and law.uncertainty.scatter
    return scatter if scatter and np.isfinite(scatter.deviations).all() else Scatter((0.0,))


def _predicted(law: Equation, first: Equation, region: Region, points: Floats) -> Floats:
    """An equation's predictions in the unit of the first, with NaN outside its domain."""
    values = region.values_for(law, points)
    return convert(predicted(law, values, len(points)), law.unit, first.unit)


def _spread(first: Equation, values: dict[str, Floats], predictions: Floats) -> Floats:
    spread: Floats = np.ptp(predictions, axis=0)
    if len(predictions) > 1:
        spread[spread <= _ROUNDING * np.abs(predictions).max(axis=0)] = 0.0
        return spread
    assert first.uncertainty is not None
    slopes = sensitivities(first, values, predictions.shape[1])
    spread += np.linalg.norm(slopes @ first.uncertainty.factor, axis=1)
    return spread


def _highest(
    merit: Callable[[Floats], Floats], region: Region, random: np.random.Generator
) -> Floats:
    """One row of the unit cube: the best of a filling, then of ever smaller clouds around it."""
    points = np.vstack([region.corners(), region.filling(random)])
    for reach in 0.25 * 0.65 ** np.arange(_REFINEMENTS):
        merits = merit(points)
        merits[~np.isfinite(merits)] = -1.0
        if merits.max() < 0:
            raise EqdiscError(f"The equations are nowhere all defined on {region}. Widen it.")
        # Rounding must not decide between points that are equally good.
        best: Floats = points[[(merits >= merits.max() * (1 - 1e-9)).argmax()]]
        cloud = best + reach * random.standard_normal((_CLOUD, best.shape[1]))
        points = np.vstack([best, cloud.clip(0, 1)])
    return best
