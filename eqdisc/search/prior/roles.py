"""The roles that a constant of a known law can have."""

import math
from typing import NamedTuple


class Role(NamedTuple):
    """
    Attributes:
        allowed: Its range, in words.
        lower: The bound that holds whatever the data are.
        power: The power of the input's unit that it has; None if the target's unit enters.
    """

    allowed: str
    lower: float
    power: int | None


ROLES = {
    "any": Role("any", -math.inf, None),
    "positive": Role("positive", 0.0, None),
    "scale": Role("positive", 0.0, 1),
    "width": Role("positive", 0.0, 1),
    "rate": Role("positive", 0.0, -1),
    "barrier": Role("positive", 0.0, 1),
    "period": Role("positive", 0.0, 1),
    "place": Role("any", -math.inf, 1),
    "below": Role("below the data", -math.inf, 1),
    "above": Role("above the data", -math.inf, 1),
    "power": Role("any", -math.inf, 0),
    "shape": Role("positive", 0.0, 0),
    "quality": Role("positive", 0.0, 0),
    "phase": Role("any", -math.inf, 0),
}
