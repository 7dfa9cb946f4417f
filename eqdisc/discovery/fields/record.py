"""Measured fields, made ready for the weak form."""

from collections.abc import Collection
from functools import cached_property, lru_cache

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.data.fields import Fields
from eqdisc.discovery.fields.candidates import written_candidate
from eqdisc.discovery.fields.side import Side
from eqdisc.equations import Equation
from eqdisc.equations.parts.derivatives import Derivatives
from eqdisc.errors import EqdiscError
from eqdisc.observation.field_columns import WeakFields
from eqdisc.observation.field_tests import (
    FEWEST_FRAMES,
    FEWEST_POINTS,
    is_periodic,
    stretches,
    usable_slices,
)
from eqdisc.observation.field_values import NoisyField
from eqdisc.terms import BoundLibrary, Library, substitute

_STENCIL, _DEGREE = 9, 6


class FieldRecord:
    def __init__(self, fields: Fields) -> None:
        _, first, *others = fields.axes
        length = fields.units[first]
        alike = [axis for axis in others if fields.units[axis].dimension == length.dimension]
        fields = fields.in_units(dict.fromkeys(alike, length))
        self.axes, self.units = fields.axes, fields.units
        self.names = Derivatives(tuple(fields.axes), tuple(fields.values))
        for name in filter(self.names.meaning, fields.values):
            raise EqdiscError(f"{name!r} names a derivative. Rename it, or leave it out of fields.")
        missing = np.any([np.isnan(values) for values in fields.values.values()], axis=0)
        self.missing_share, self.usable = float(missing.mean()), usable_slices(missing)
        for place, (axis, usable) in enumerate(zip(self.axes, self.usable, strict=True)):
            if not stretches(usable, fewest := FEWEST_POINTS if place else FEWEST_FRAMES):
                found = f"{len(usable)} points" if usable.all() else "too many gaps"
                raise EqdiscError(
                    f"The axis {axis!r} is too coarse: it has {found}, and needs {fewest} points "
                    "in a row."
                )
        self.fields = {name: NoisyField(values) for name, values in fields.values.items()}

    @cached_property
    def periodic(self) -> list[str]:
        """The axes whose ends seem to join."""
        return [
            axis
            for place, axis in enumerate(self.axes)
            if place and all(is_periodic(field.values, place) for field in self.fields.values())
        ]

    @property
    def is_isotropic(self) -> bool:
        return len({self.units[axis] for axis in self.names.axes[1:]}) == 1

    def bind(self, library: Library) -> tuple[BoundLibrary, list[str]]:
        """The terms that are defined over the range of the fields, and the text of the others."""
        units = self.names.with_units(self.units, *library.terms)
        bound = library.bind(units)
        undefined = {
            bound.terms[user]: bound.name(user)
            for condition, users in bound.terms_by_condition.items()
            if not condition.holds_on(self.ranges, bound.values)
            for user in users
        }
        return library.where(lambda term: term not in undefined).bind(units), [*undefined.values()]

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        arrays = self.axes | {name: field.smooth for name, field in self.fields.items()}
        return {name: (float(own.min()), float(own.max())) for name, own in arrays.items()}

    def weak(self, periodic: Collection[str]) -> WeakFields:
        steps = [(points[-1] - points[0]) / (len(points) - 1) for points in self.axes.values()]
        wraps = [
            a in periodic and bool(u.all()) for a, u in zip(self.axes, self.usable, strict=True)
        ]
        exact = lru_cache(len(steps) - 1)(self._exact)  # One gradient at a time.
        return WeakFields(self.fields, exact, steps, self.usable, wraps[1:])

    def _exact(self, name: str) -> Floats:
        """A coordinate, or a derivative of a smooth field for a term that has no weak form."""
        if name in self.axes:
            grids = np.meshgrid(*self.axes.values(), indexing="ij", copy=False)
            return grids[self.names.axes.index(name)]
        from scipy.signal import savgol_filter

        field, orders = self.names.meaning(name) or (name, ())
        values = self.fields[field].smooth
        for axis in self.names.suffix(orders):
            step, place = np.diff(self.axes[axis][:2])[0], self.names.axes.index(axis)
            values = savgol_filter(values, _STENCIL, _DEGREE, deriv=1, axis=place) / step
        return np.asarray(values)


def residual_field(law: Equation, fields: Fields) -> tuple[Floats, Floats]:
    """Some times, and the left side less the right over [those, *space], smoothed as in the fit."""
    record = FieldRecord(fields)
    periodic = str(law.details.settings.get("periodic") or "") if law.details else ""
    weak = record.weak(periodic.split(", "))
    numbers = {name: constant.number for name, constant in law.constants.items()}
    right = tuple(written_candidate(record.names, substitute(s, numbers), 0) for s in law.summands)
    blank = Side.blank(weak, law.target, law.left.order)
    left, *terms = blank.with_terms(right, np.ones(len(right))).observation.sides
    times = weak.hats.matrices[0] @ record.axes[str(law.left.time)] / weak.hats.durations
    return times[weak.hats.is_whole], weak.picture(left - sum(terms))[weak.hats.is_whole]
