"""Units that a user defined elsewhere: in another registry, or in the process that saved a file."""

import math
import re
from fractions import Fraction

from eqdisc.errors import EqdiscError
from eqdisc.units.dimension import Dimension
from eqdisc.units.unit import Definition, definition, is_reinterpreted, powers_of, registry, si_unit


def means_the_same(name: str, meaning: Definition) -> bool:
    """Whether the application registry has this name, with this meaning."""
    if name not in registry():
        return False
    known = definition(name)
    # Loose enough for measured constants, such as the dalton, to be revised between releases.
    return (
        known.dimension == meaning.dimension
        and math.isclose(known.scale, meaning.scale, rel_tol=1e-7)
        and math.isclose(known.offset, meaning.offset)
    )


def define_unit(name: str, meaning: Definition) -> None:
    """Add a missing name to the application registry. No existing name is ever changed."""
    if not name.isidentifier():
        raise EqdiscError(f"{name!r} is not the name of a unit.")
    # Files of format version 1 record Pint's own dimensions for gauss, dBm and their like.
    if means_the_same(name, meaning) or (is_reinterpreted(name) and name in registry()):
        return
    if name in registry():
        raise EqdiscError(
            f"The unit {name!r} means something else in Pint's application registry. "
            "Give one of the two another name."
        )
    factors = [repr(float(meaning.scale)), f"radian ** {float(meaning.angle)!r}"]
    factors = factors if meaning.angle else factors[:1]
    for base, power in meaning.dimension.exponents:
        factors.append(f"{_base_unit(base)} ** {float(power)!r}")
    line = f"{name} = {' * '.join(factors)}"
    if meaning.offset:
        line += f"; offset: {float(meaning.offset)!r}"
    if (
        meaning.symbol != name
        and meaning.symbol.isidentifier()
        and meaning.symbol not in registry()
    ):
        line += f" = {meaning.symbol}"
    registry().define(line)


def _base_unit(base: str) -> str:
    """The name of a unit of size one in this base dimension, defined now if there is none."""
    if not re.fullmatch(r"\[\w+\]", base):
        raise EqdiscError(f"{base!r} is not the name of a dimension.")
    standard = si_unit(Dimension(((base, Fraction(1)),)))
    if standard is not None:
        return standard.powers[0][0]
    for name in registry():
        if name.isidentifier() and registry().get_dimensionality(name) == {base: 1}:
            return powers_of(registry().get_root_units(name)[1])[0][0]
    name = f"{base[1:-1]}_base_unit"
    registry().define(f"{name} = {base}")
    return name
