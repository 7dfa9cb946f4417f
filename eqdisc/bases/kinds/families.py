"""Bases that are products of one polynomial for each variable."""

import math
import numbers
from abc import abstractmethod
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, ClassVar

import sympy as sp

from eqdisc.bases.algebra.axis import Axis
from eqdisc.bases.algebra.rationals import EPSILON, as_rational, meant, recognised
from eqdisc.bases.kinds.basis import Basis, Setting, column_in
from eqdisc.data import Source, as_dataset, as_source
from eqdisc.equations import is_short
from eqdisc.errors import EqdiscError
from eqdisc.terms import ChebyshevT, ClassicalPolynomial, HermiteHe, LegendreP, text_of
from eqdisc.units import ONE, Unit, parse_quantity

_EVERY = ""
"""The key of a value that was given for every variable alike."""


class Monomial(Basis):
    """1, x, y, x**2, x*y, ...

    >>> Monomial(degree=3).library(variables="x").terms
    (1, x, x**2, x**3)
    """

    def axes(self, setting: Setting) -> tuple[Axis, ...]:
        return tuple(Axis(name, setting.unit(name)) for name in setting.variables)


class _Placed(Basis):
    """A basis with an origin and a scale for each variable."""

    _preposition: ClassVar[str]
    _given: Mapping[str, tuple[Any, Any]]
    """Two values for each variable, which the subclass gives a meaning to."""

    @property
    def variables(self) -> tuple[str, ...]:
        return () if _EVERY in self._given else tuple(self._given)

    @property
    def name(self) -> str:
        places = [self._describe(name, *pair) for name, pair in self._given.items()]
        return type(self).__name__ + f" {self._preposition} {', '.join(places)}" * bool(places)

    def own_unit(self, name: str) -> Unit:
        given = (parse_quantity(value)[1] for value in self._given[name] if value is not None)
        return next((unit for unit in given if unit is not None), ONE)

    def axes(self, setting: Setting) -> tuple[Axis, ...]:
        names = setting.among(self.variables) if self.variables else setting.variables
        pairs = (self._given.get(name, self._given.get(_EVERY)) for name in names)
        return tuple(self._axis(setting, *own) for own in zip(names, pairs, strict=True))

    @abstractmethod
    def _describe(self, name: str, first: Any, second: Any) -> str: ...

    @abstractmethod
    def _axis(self, setting: Setting, name: str, pair: tuple[Any, Any] | None) -> Axis: ...


class Shifted(_Placed):
    """Powers of (x - origin)/scale. Variables that are not named stay as they are.

    Args:
        origin: A number, a quantity or text such as ``"20 °C"`` for each variable; a pair
            ``(origin, scale)`` gives both.
        scale: Likewise. Without one, x - origin keeps its unit.

    >>> Shifted({"x": 1}).library().terms
    (1, x - 1, (x - 1)**2)
    """

    _preposition = "to"

    def __init__(self, origin: Any = None, scale: Any = None, *, degree: int | None = None) -> None:
        super().__init__(degree)
        origins, scales = _by_variable(origin), _by_variable(scale)
        names = [name for name in {**origins, **scales} if name != _EVERY] or [_EVERY]
        self._given = {}
        for name in names:
            own, size = (given.get(name, given.get(_EVERY)) for given in (origins, scales))
            self._given[name] = _checked(own if _is_pair(own) else (own, size))

    def _describe(self, name: str, first: Any, second: Any) -> str:
        scale = "" if second is None else f" by {_shown(second)}"
        return f"{name}{' = ' * bool(name)}{_shown(0 if first is None else first)}{scale}"

    def _axis(self, setting: Setting, name: str, pair: tuple[Any, Any] | None) -> Axis:
        origin, scale = pair or (None, None)
        return _centred(setting, name, origin, scale, None)


class _Classical(_Placed):
    _preposition = "on"
    _family: ClassVar[type[ClassicalPolynomial]]

    def __init__(
        self, ranges: Any = None, high: Any = None, *, domain: Any = None, degree: int | None = None
    ) -> None:
        super().__init__(degree)
        if domain is not None and (ranges is not None or high is not None):
            raise EqdiscError(f"{type(self).__name__} got both ranges and a domain; give only one.")
        if high is not None and (isinstance(ranges, Mapping) or _length(ranges)):
            raise EqdiscError(f"Name the degree: {type(self).__name__}(ranges, degree={high!r}).")
        ranges = domain if domain is not None else ranges if high is None else (ranges, high)
        self._data: Source | None = None
        given = _by_variable(ranges)
        if all(map(self._is_place, given.values())):
            pairs = {name: v if _is_pair(v) else (v, None) for name, v in given.items()}
            self._given = {name: _checked(pair) for name, pair in pairs.items()}
        elif _EVERY in given or all(_length(value) for value in given.values()):
            self._given, self._data = {}, as_source(ranges)
        else:
            raise EqdiscError(
                f"{type(self).__name__} takes a pair (low, high) for each variable, as in "
                "{'x': (-2, 2)}, or a table, or nothing."
            )

    @property
    def data(self) -> Source | None:
        return self._data

    def _is_place(self, value: Any) -> bool:
        return _is_pair(value) and all(end is not None for end in value)

    def _describe(self, name: str, first: Any, second: Any) -> str:
        return f"{name}{' in ' * bool(name)}[{_shown(first)}, {_shown(second)}]"

    def _axis(self, setting: Setting, name: str, pair: tuple[Any, Any] | None) -> Axis:
        if pair is None:
            ends = [(end, True) for end in _widened(*setting.extent(name, self._data) or (-1, 1))]
        else:
            ends = [_number(setting, name, end, "range") for end in pair]
        (low, low_is_exact), (high, high_is_exact) = ends
        if low >= high:
            raise EqdiscError(
                f"The range of {name!r}, {float(low):g} to {float(high):g}, is empty. Give it as "
                "(low, high) with low below high."
            )
        middle, half, exact = (low + high) / 2, (high - low) / 2, low_is_exact and high_is_exact
        if not exact:
            middle, half = meant(float(middle))[0], meant(float(half))[0]
        return Axis(name, setting.unit(name), middle, half, self._family, exact)


class Legendre(_Classical):
    """Legendre polynomials P_n, which are orthogonal for points spread evenly over a range.

    Args:
        ranges: ``(low, high)`` for each variable, with or without units; or a table, for its
            ranges. By default the observed ranges, or -1 to 1 for an equation without data.
        high: With this, ``ranges`` is the low end: ``Legendre(-2, 2)``.
        domain: Another name for ``ranges``.

    >>> Legendre({"x": (-2, 2)}).library()
    Library(['1', 'P_1(x/2)', 'P_2(x/2)'])
    """

    _family = LegendreP


class Chebyshev(_Classical):
    """Chebyshev polynomials T_n, which stay between -1 and 1 on a range, given as for Legendre.

    >>> Chebyshev({"x": (-2, 2)}).library()
    Library(['1', 'T_1(x/2)', 'T_2(x/2)'])
    """

    _family = ChebyshevT


class Hermite(_Classical):
    """The probabilists' Hermite polynomials He_n, which are orthogonal for normal points.

    Args:
        ranges: ``(mean, standard deviation)`` for each variable; or a table, for those of its
            columns. By default the observed range is taken to span four standard deviations,
            and without one the points are standard normal.

    >>> Hermite({"x": (0, 2)}).library()
    Library(['1', 'He_1(x/2)', 'He_2(x/2)'])
    """

    _preposition = "about"
    _family = HermiteHe

    def _is_place(self, value: Any) -> bool:
        return _is_pair(value) or isinstance(value, numbers.Real)

    def _describe(self, name: str, first: Any, second: Any) -> str:
        return (
            f"{name}{' = ' * bool(name)}{_shown(first)} ± {_shown(1 if second is None else second)}"
        )

    def _axis(self, setting: Setting, name: str, pair: tuple[Any, Any] | None) -> Axis:
        if pair is not None:
            return _centred(setting, name, *pair, HermiteHe)
        if self._data is not None:
            values = column_in(as_dataset(self._data).complete([name]), name, setting.unit(name))
            mean, spread = (float(values.mean()), float(values.std())) if len(values) else (0, 0)
        else:
            low, high = setting.extent(name) or (-2, 2)
            mean, spread = (low + high) / 2, (high - low) / 4
        if not spread:
            raise EqdiscError(f"{name!r} does not vary. Give its (mean, standard deviation).")
        origin, scale = (_short(value, spread, round) for value in (mean, spread))
        return Axis(name, setting.unit(name), origin, scale, HermiteHe)


def _widened(low: float, high: float) -> tuple[Fraction, Fraction]:
    width = high - low or abs(low) or 1.0
    return _short(low, width, math.floor), _short(high, width, math.ceil)


def _short(value: float, width: float, direction: Callable[[Fraction], int]) -> Fraction:
    """An observed number as it was recorded; or, if it has all 17 digits, rounded for printing."""
    simple = recognised(value, 4 * EPSILON * (abs(value) + width))
    step = Fraction(10) ** (math.floor(math.log10(width)) - 3)
    return direction(Fraction(value) / step) * step if simple is None else simple


def _centred(
    setting: Setting, name: str, origin: Any, scale: Any, family: type[ClassicalPolynomial] | None
) -> Axis:
    centre, exact = (
        (Fraction(0), True) if origin is None else _number(setting, name, origin, "origin")
    )
    if scale is None:
        return Axis(
            name, setting.unit(name), centre, Fraction(1) if family else None, family, exact
        )
    size, size_is_exact = _number(setting, name, scale, "scale")
    if not size:
        raise EqdiscError(f"The scale of {name!r} is zero, which makes the basis singular.")
    return Axis(name, setting.unit(name), centre, size, family, exact and size_is_exact)


def _number(setting: Setting, name: str, given: Any, what: str) -> tuple[Fraction, bool]:
    number = setting.number(name, given, what, difference=what == "scale")
    is_rational = isinstance(given, int | Fraction | sp.Rational)
    if is_rational and setting.recorded[name] == setting.unit(name):
        return Fraction(given.numerator, given.denominator), True
    return meant(number)


def _by_variable(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(name): value for name, value in given.items()}
    return {} if given is None else {_EVERY: given}


def _length(value: Any) -> int:
    """The number of entries of a list, an array or a quantity that holds one; otherwise 0."""
    magnitude = getattr(value, "magnitude", value)
    is_listed = isinstance(magnitude, list | tuple | range) or getattr(magnitude, "ndim", 0) == 1
    return len(magnitude) if is_listed else 0


def _is_pair(value: Any) -> bool:
    return _length(value) == 2


def _checked(pair: Any) -> tuple[Any, Any]:
    first, second = pair
    for value in (first, second):
        if value is not None:
            parse_quantity(value)
    return first, second


def _shown(value: Any) -> str:
    if isinstance(value, Fraction | sp.Rational):
        return text_of(as_rational(value))
    number, unit = parse_quantity(value)
    return f"{number:.{10 if is_short(number) else 5}g} {unit or ''}".strip()
