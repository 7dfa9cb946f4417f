"""One root for each row at once. `to_python` copies this file, so it uses only NumPy."""

from collections.abc import Callable

import numpy as np

from eqdisc.arrays import Floats

_MOST_STEPS = 200
_SETTLED = 1e-13
"""A Newton step below this share of the root is the last one."""
_NEARLY_SETTLED = 1e-6
"""What is accepted where rounding in the function has closed the bracket first."""
_STUCK = 1e-6
"""A Newton step cut to this share of its length is caught in a dip that holds no root."""


def find_roots(
    function: Callable[[Floats], tuple[Floats, Floats]],
    start: Floats,
    opposite: Floats | None = None,
) -> Floats:
    """For each row, a root near its start; NaN where none is found, or the start is NaN.

    Newton's method, with longer steps where it crawls and shorter ones where it overshoots. Once
    the sign has changed the root stays bracketed. A row where Newton's method has no way to go
    probes ever further to both sides. A pole or a jump is not taken for a root.

    Args:
        function: The value and the slope on every row; NaN outside its domain.
        opposite: Points where the value has the other sign than at ``start``, if they are known.
    """
    start = np.asarray(start, dtype=float)
    scale = np.where(start != 0, np.abs(start), 1.0)
    other = np.full(start.shape, np.nan) if opposite is None else opposite
    roots, is_open = np.full(start.shape, np.nan), np.isfinite(start)
    stretch, probes, moved = np.ones(start.shape), np.zeros(start.shape), np.inf * scale
    with np.errstate(all="ignore"):
        x, (value, slope) = start, function(start)
        highest = np.abs(value)
        for _ in range(_MOST_STEPS):
            step = np.where(value == 0, 0.0, np.where(np.isinf(slope), np.nan, -value / slope))
            size = np.abs(x) + _SETTLED * scale
            is_closed = np.abs(other - x) <= _SETTLED * size / 64
            is_small = np.abs(step) <= np.where(is_closed, _NEARLY_SETTLED, _SETTLED) * size
            # Beside a pole the step is small too, but the value has grown on the way there.
            roots = np.where(is_open & is_small & (np.abs(value) <= highest), x + step, roots)
            is_open &= ~(is_small | is_closed)
            if not is_open.any():
                break

            is_bracketed = ~np.isnan(other)
            is_lost = ~is_bracketed & (~np.isfinite(step) | (stretch < _STUCK))
            share = step / (other - x)
            is_quick = (share > 0) & (share < 1) & (np.abs(step) <= moved / 2)
            trial = np.select(
                [is_bracketed & is_quick, is_bracketed, is_lost],
                [x + step, (x + other) / 2, start + scale / 8 * (-1) ** probes * 1.4**probes],
                x + stretch * step,
            )
            new_value, new_slope = function(np.where(is_open, trial, x))

            has_crossed = np.sign(new_value) * np.sign(value) <= 0
            is_better = (np.abs(new_value) < np.abs(value)) | (np.isnan(value) & is_lost)
            is_taken = is_open & (has_crossed | is_bracketed | is_better) & ~np.isnan(new_value)
            is_crawling = np.abs(new_value / new_slope) > 0.7 * np.abs(step)
            stretch = np.where(
                is_taken, np.where(is_crawling & ~is_lost, 2 * stretch, 1.0), stretch / 4
            )
            highest = np.where(is_bracketed, highest, np.fmax(np.abs(value), np.abs(new_value)))
            other = np.where(is_taken & has_crossed, x, other)
            moved, probes = np.abs(trial - x), probes + is_lost
            x = np.where(is_taken, trial, x)
            value, slope = (
                np.where(is_taken, new_value, value),
                np.where(is_taken, new_slope, slope),
            )
    return roots
