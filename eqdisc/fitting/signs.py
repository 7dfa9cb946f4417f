"""Of constants that give the same curve, those that people write: positive, phases within ±π."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from eqdisc.arrays import Floats


def conventional(curve: Callable[[Floats], Floats], values: Floats, free: Sequence[int]) -> Floats:
    """Change the signs and phases of the `free` constants wherever `curve` cannot tell."""
    reference = curve(values)

    def is_same(trial: Floats) -> bool:
        return bool(np.linalg.norm(curve(trial) - reference) < 1e-11 * np.linalg.norm(reference))

    axes = np.eye(len(values))
    phases = [
        i for i in free if is_same(values + math.tau * axes[i]) and not is_same(values + axes[i])
    ]
    for index in (i for i in free if i not in phases):
        if values[index] < 0:
            # A sign can pass to a phase, or cancel that of another constant.
            partners = [i for i in free if i != index and (values[i] < 0 or i in phases)]
            flips = [[index], *([index, partner] for partner in partners)]
            turns = [0.0, *(math.pi * axes[phase] for phase in phases)]
            trials = (values * (1 - 2 * axes[f].sum(0)) + turn for f, turn in product(flips, turns))
            values = next(filter(is_same, trials), values)
    return np.array(
        [math.remainder(v, math.tau) if i in phases else v for i, v in enumerate(values)]
    )
