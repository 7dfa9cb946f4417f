"""A named form from the sciences, and the ways in which such forms combine."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from eqdisc.errors import EqdiscError
from eqdisc.search.prior.kinds import PURE
from eqdisc.search.prior.roles import ROLES
from eqdisc.terms import as_term

INPUTS = ("x", "z")
_NAME = re.compile(r"[^\W\d]\w*")
_COUNTS = {2: "two", 3: "three"}

_UNUSUAL, _UNKNOWN, _PAIRED = 0.15, 0.4, 3.0
"""What a law's weight is multiplied by: on an input of a kind for which it is not usual, on one
without a unit, and where the kinds of both target and input are its own."""


class LawConstant(NamedTuple):
    """Its role says which values are likely. `of` is the input whose values set them."""

    meaning: str
    role: str
    of: str = "x"

    @property
    def allowed(self) -> str:
        return ROLES[self.role].allowed


@dataclass(frozen=True, eq=False, repr=False)
class KnownLaw:
    """A formula in the input ``x``, and in ``z`` if it has two, with named constants.

    Laws add, and a whole number repeats one.

    >>> from eqdisc import laws
    >>> (2 * laws["Exponential decay"] + laws["Constant"]).formula
    'A1*exp(-x/tau1) + A2*exp(-x/tau2) + c'

    Attributes:
        usual: The kinds of input for which it is usual, some as "target from input".
        columns: The columns that its inputs stand for, once ``of`` has named them.
    """

    name: str
    formula: str
    constants: Mapping[str, LawConstant]
    usual: tuple[str, ...] = ("any",)
    is_exclusive: bool = False
    weight: float = 1.0
    other_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    odds: Mapping[str, float] = field(default_factory=dict)
    columns: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"{self.name}: {self.formula}"

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for name in INPUTS if name in _NAME.findall(self.formula))

    @property
    def expr(self) -> sp.Expr:
        """The formula in SymPy."""
        return as_term(self.formula).expr

    @cached_property
    def functions(self) -> frozenset[str]:
        """Those that it calls, with "sqrt" for any fractional or fitted power."""
        roots = ["sqrt"] if re.search(r"\*\*(?!\d)", self.formula) else []
        return frozenset([*re.findall(r"(\w+)\(", self.formula), *roots])

    def of(self, *columns: str) -> "KnownLaw":
        """The law in these columns, for a table that has more than it needs."""
        if len(columns) != len(self.inputs):
            raise EqdiscError(f"{self!r} takes {len(self.inputs)} input(s), not {len(columns)}.")
        return replace(self, columns=columns)

    def __add__(self, other: "KnownLaw") -> "KnownLaw":
        if not isinstance(other, KnownLaw):
            return NotImplemented
        return self._plus(other, f"{self.name} + {other.name}")

    def __mul__(self, count: int) -> "KnownLaw":
        if not isinstance(count, int) or not 1 <= count <= 9:
            raise EqdiscError(f"A law can be repeated 1 to 9 times, not {count!r}.")
        if count == 1:
            return self
        copies = [
            self._renamed({name: f"{name}{number + 1}" for name in self.constants})
            for number in range(count)
        ]
        total = sum(copies[1:], start=copies[0])
        return replace(total, name=f"{self.name}, sum of {_COUNTS.get(count, count)}")

    __rmul__ = __mul__

    def _plus(self, other: "KnownLaw", name: str) -> "KnownLaw":
        other = other.avoiding(self.constants)
        return replace(
            self,
            name=name,
            formula=f"{self.formula} + {other.formula}",
            constants={**self.constants, **other.constants},
            columns=self.columns or other.columns,
        )

    def avoiding(self, taken: Collection[str]) -> "KnownLaw":
        """The same law, with a number added to each constant's name that is taken."""
        names: dict[str, str] = {}
        for name in (name for name in self.constants if name in taken):
            used = {*taken, *self.constants, *names.values()}
            options = (f"{name}{number}" for number in range(1, len(used) + 2))
            names[name] = next(option for option in options if option not in used)
        return self._renamed(names)

    def _renamed(self, names: Mapping[str, str]) -> "KnownLaw":
        formula = _NAME.sub(lambda match: names.get(match[0], match[0]), self.formula)
        constants = {names.get(name, name): own for name, own in self.constants.items()}
        return replace(self, formula=formula, constants=constants)

    def suited_to(self, target: str, given: str) -> "KnownLaw":
        """The law with its name and weight for a target and an input of these kinds."""
        pair = f"{target} from {given}"
        if any(pair in kinds for kinds in (self.usual, *self.other_names.values())):
            factor = _PAIRED
        elif given in self.usual or "any" in self.usual:
            factor = 1.0
        elif given == PURE:
            factor = _UNUSUAL if self.is_exclusive else _UNKNOWN
        else:
            factor = 0.0 if self.is_exclusive else _UNUSUAL
        names = (
            n for key in (pair, given) for n, kinds in self.other_names.items() if key in kinds
        )
        return replace(self, name=next(names, self.name), weight=self.weight * factor)

    def weighted(self, weight: float) -> "KnownLaw":
        return replace(self, weight=weight)

    def backgrounds(self) -> Iterator["KnownLaw"]:
        """The law on each background on which it is met, with its weight there."""
        for key, (words, background) in _BACKGROUNDS.items():
            if odds := self.odds.get(key):
                yield self._plus(background, f"{self.name} {words}").weighted(self.weight * odds)

    def repeated(self, count: int) -> "KnownLaw":
        """A sum of copies, with its weight."""
        return (self * count).weighted(self.weight * self.odds.get("twice", 0) ** (count - 1))


_LEVEL = {"c": LawConstant("offset", "any")}
_SLOPE = {"m": LawConstant("slope of the background", "any")}
_TAIL = {
    "B": LawConstant("background at zero", "positive"),
    "L": LawConstant("reach of the background", "width"),
}
_BACKGROUNDS = {
    "offset": ("with an offset", KnownLaw("", "c", _LEVEL)),
    "trend": ("on a slope", KnownLaw("", "c + m*x", _LEVEL | _SLOPE)),
    "tail": ("on a decaying background", KnownLaw("", "B*exp(-x/L)", _TAIL)),
}
