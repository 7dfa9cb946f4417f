"""What the parts of a free form cost, in nats: the rarer a part is among the known laws, the more.

Each entry of the catalogue counts once, whatever its weight, since a free form is by its nature
one of the less usual laws.
"""

import math
import re
from collections import Counter
from fractions import Fraction
from functools import cache, lru_cache

from eqdisc.search.prior.catalogue import laws

_FUNCTION = re.compile(r"([a-z]+)\(")
_POWER = re.compile(r"\*\*(?:(\d+)|\((\d+/\d+)\))")
_FITTED_POWER = re.compile(r"\*\*(?!\d|\(\d+/\d+\))")
_INPUT = re.compile(r"\b[xz]\b(?!\*\*)")
_SAME = {"cos": "sin", "acos": "asin", "min": "max"}
"""Functions that differ only by a shift or a sign share their count."""
_UNSEEN = 30.0
"""How many occurrences are set aside for powers that the catalogue happens to lack."""


@cache
def _text() -> str:
    return " ".join(law.formula for law in laws.values())


@cache
def function_price(name: str) -> float:
    """From the number of its uses for each law, with a nat for choosing its place."""
    used = [_SAME.get(own, own) for own in _FUNCTION.findall(_text())]
    return 1.0 - math.log((used.count(_SAME.get(name, name)) + 1) / len(laws))


@cache
def _powers() -> Counter[Fraction]:
    counts = Counter(Fraction(whole or ratio) for whole, ratio in _POWER.findall(_text()))
    counts[Fraction(1, 2)] += _text().count("sqrt(")
    counts[Fraction(1)] += len(_INPUT.findall(_text()))
    return counts


@lru_cache(maxsize=4096)
def power_price(power: float) -> float:
    """Against the first power. An unseen fraction is as unlikely as its digits are many."""
    size = abs(Fraction(power).limit_denominator(60)) or Fraction(1)
    unseen = _UNSEEN / (size.numerator * size.denominator) ** 1.5
    counts = _powers()
    return math.log((counts[Fraction(1)] + _UNSEEN) / (counts[size] + unseen)) + 0.3 * (power < 0)


@cache
def fitted_power_price() -> float:
    return math.log(_powers()[Fraction(1)] / len(_FITTED_POWER.findall(_text())))
