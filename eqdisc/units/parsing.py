"""Units and quantities coming in: text, Pint objects of any registry, and astropy objects."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import pint

from eqdisc.errors import EqdiscError, suggestion
from eqdisc.units.custom import define_unit, means_the_same
from eqdisc.units.spellings import from_astropy, normalise
from eqdisc.units.unit import ONE, Unit, definition_in, named, powers_of, registry, si_unit

MAX_UNIT_LENGTH = 200
MAX_UNIT_EXPONENT = 100

_EXPONENT = re.compile(r"(?:\*\*|\^)\s*(?:[-+]?\s*[\d.]+|\(\s*[-+]?[\d.]+\s*(?:/\s*[\d.]+\s*)?\))")
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*\*?\s*(.*)", re.DOTALL)


class AstropyText(str):
    """A unit as Astropy writes it, for which R is a rayleigh and W / mK is per millikelvin."""


class _UnknownUnitError(EqdiscError):
    """Finds its suggestion only when shown: that is slow, and readers try many words."""

    def __str__(self) -> str:
        name, text = self.args
        return f"Unknown unit {name!r} in {text!r}.{suggestion(name, registry())}"


def parse_unit(unit: object) -> Unit:
    """A unit from text as people write it, or from a Pint or astropy unit.

    >>> print(parse_unit("W/(m**2*K)"))
    W/(m²·K)
    """
    if isinstance(unit, Unit):
        return unit
    if unit is None:
        return ONE
    if isinstance(unit, AstropyText):
        return _parse_text(str(unit), from_astropy)
    if isinstance(unit, str):
        return _parse_text(unit)
    if _is_pint(unit) or _is_astropy(unit):
        scale, parsed = _from_astropy(unit) if _is_astropy(unit) else _from_pint(unit)
        if scale == 1:
            return parsed
        raise EqdiscError(
            f"The unit {unit} is not known to Pint's application registry. Pass the values as "
            "a quantity instead, and they will be converted."
        )
    raise EqdiscError(f"{unit!r} is not a unit. Write it as text, such as 'm/s'.")


def is_unit(text: object) -> bool:
    try:
        parse_unit(text)
    except EqdiscError:
        return False
    return True


def split_quantity(value: Any) -> tuple[Any, Unit | None]:
    """The magnitude and unit of a Pint or astropy quantity; anything else has the unit None."""
    if _is_pint(value) and hasattr(value, "magnitude"):
        scale, unit = _from_pint(value.units)
        return (value.magnitude if scale == 1 else value.magnitude * scale), unit
    if _is_astropy(value) and getattr(value, "unit", None) is not None:
        scale, unit = _from_astropy(value.unit)
        return (value.value if scale == 1 else value.value * scale), unit
    return value, None


def parse_quantity(value: object) -> tuple[float, Unit | None]:
    """One finite number and its unit, from text such as "2 cm", a quantity or a plain number."""
    if isinstance(value, str):
        match = _QUANTITY.fullmatch(value.replace("−", "-"))
        if match is None:
            raise EqdiscError(f"Cannot read {value[:80]!r} as a quantity. Write it like '2 cm'.")
        magnitude, text = match[1], match[2].strip()
        unit = _parse_text("1" + text if text.startswith("/") else text) if text else None
    else:
        magnitude, unit = split_quantity(value)
    try:
        number = float(magnitude)
    except (TypeError, ValueError, OverflowError):
        raise EqdiscError(f"Expected one number or quantity, not {value!r}.") from None
    if not math.isfinite(number):
        raise EqdiscError(f"Expected a finite number, not {value!r}.")
    return number, unit


def _is_pint(value: object) -> bool:
    return isinstance(value, pint.facets.plain.PlainQuantity | pint.facets.plain.PlainUnit)


def _is_astropy(value: object) -> bool:
    return type(value).__module__.startswith("astropy.")


@lru_cache(maxsize=1024)
def _parse_text(text: str, respell: Callable[[str], str] = normalise) -> Unit:
    if len(text) > MAX_UNIT_LENGTH:
        raise EqdiscError(f"A unit has {len(text):,} characters; the limit is {MAX_UNIT_LENGTH}.")
    spelled = respell(text)
    _check_exponents(text, spelled)
    try:
        powers = powers_of(registry().parse_units(spelled))
    except pint.UndefinedUnitError as error:
        raise _UnknownUnitError(next(iter(error.unit_names)), text) from None
    except Exception:  # Pint's parser lets a dozen unrelated exception types through.
        raise EqdiscError(f"Cannot read the unit {text!r}. Write it like 'kg*m/s^2'.") from None
    # Within a product Pint makes a difference of dB, as it does of °C, but has no such unit.
    unit = Unit(tuple((re.sub("^delta_(?!deg)", "", name), power) for name, power in powers))
    try:
        usable = all(abs(power) <= MAX_UNIT_EXPONENT for _, power in unit.powers) and unit.scale
    except (OverflowError, pint.PintError):
        usable = False
    if not usable:
        raise EqdiscError(
            f"The unit {text!r} is out of range; exponents are limited to {MAX_UNIT_EXPONENT}."
        )
    return unit


def _check_exponents(text: str, spelled: str) -> None:
    """Refuse towers such as m**9**9**9, and powers of numbers, before Pint computes them."""
    marked = _EXPONENT.sub("\0", spelled)
    has_number = re.search(r"(?<![\w.])(?!1(?![\w.]))[\d.]", marked)
    if has_number or re.search(r"\*\*|\^|\0\s*[\0⁰¹²³⁴-⁹⁻]", marked):
        raise EqdiscError(
            f"Cannot read the unit {text!r}: a unit holds no numbers but simple exponents, "
            "as in 'm^2' or 's^(-1/2)'."
        )


def _from_pint(unit: Any) -> tuple[float, Unit]:
    """A factor and a unit of the application registry that together mean the same."""
    scale, result = 1.0, ONE
    for name, power in powers_of(unit):
        part = named(name)
        if unit._REGISTRY is not registry():
            meaning = definition_in(unit._REGISTRY, name)
            if not means_the_same(name, meaning):
                coherent = si_unit(meaning.dimension)
                if coherent is None or meaning.offset:
                    define_unit(name, meaning)
                else:
                    part = coherent * named("radian") ** meaning.angle
                    scale *= meaning.scale ** float(power)
        result *= part**power
    return scale, result


def _is_known(name: str) -> bool:
    try:
        return name in registry() and bool(_parse_text(name).powers)
    except EqdiscError:
        return False


def _from_astropy(unit: Any) -> tuple[float, Unit]:
    """As ``_from_pint``. A name is kept only where Pint gives it the size that astropy does."""
    if not hasattr(unit, "bases"):
        raise EqdiscError(f"The astropy unit {unit} is not linear. Pass `.physical` or `.value`.")
    scale, result = float(unit.scale), ONE
    for base, power in zip(unit.bases, unit.powers, strict=True):
        if base.name == "deg_C":
            result *= named("degree_Celsius" if len(unit.bases) == 1 else "kelvin") ** power
            continue
        reduced = base.decompose()
        coherent = ONE
        for root, exponent in zip(reduced.bases, reduced.powers, strict=True):
            coherent *= _parse_text(root.name, from_astropy) ** exponent
        size = float(reduced.scale) * coherent.scale
        part = _parse_text(base.name) if _is_known(base.name) else coherent
        if not part.pint.is_compatible_with(coherent.pint) or not math.isclose(part.scale, size):
            part, scale = coherent, scale * float(reduced.scale) ** float(power)
        result *= part**power
    return scale, result
