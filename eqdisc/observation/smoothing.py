"""Noise levels and first estimates of the states, from one unbroken stretch of samples.

Everything here is local polynomial fitting, so uneven sampling needs no special case.
"""

from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices

_WINDOWS = (7, 11, 17, 27, 43, 67)
_DEGREE = 3
_CHUNK = 4096
_SAME_GRID = 1e-11
_MEDIAN_ABSOLUTE_NORMAL = 0.6745
# Two estimates of one value agree when their intervals of this many deviations overlap.
_AGREEMENT = 2.0
# Nats of likelihood that noise which grows with the signal must earn over even noise.
_GROWTH_COST = 25.0
# The width of the polynomial that gives a slope without smoothing.
_SLOPE_WIDTH = 9
# A spike is this many deviations high; its height is itself uncertain by nearly two.
_SPIKE, _FEW = 9.0, 10


class Smoothed(NamedTuple):
    """Smoothed values (variables, samples), and the narrowest window used at each sample."""

    values: Floats
    window: Floats


def neighbours(centres: Indices, width: int, count: int) -> Indices:
    """For each centre, `width` consecutive samples around it, shifted to stay within `count`."""
    width = min(width, count)
    first = np.clip(centres - (width - 1) // 2, 0, count - width)
    return first[:, None] + np.arange(width)


def polynomial_weights(offsets: Floats, functional: Floats) -> Floats:
    """Weights that apply a linear functional to the polynomial fitted through each row of samples.

    `functional[k]` is its value on offset**k, and its length sets the degree.
    """
    if len(offsets) > 8 * _CHUNK:  # The factorisations of all rows at once would fill the memory.
        parts = np.array_split(offsets, len(offsets) // _CHUNK)
        return np.vstack([polynomial_weights(part, functional) for part in parts])
    # On an even grid, nearly every row is like the middle one.
    middle = offsets[len(offsets) // 2]
    is_own = np.abs(offsets - middle).max(axis=1) > _SAME_GRID * np.ptp(middle)
    distinct = np.vstack([middle, offsets[is_own]])
    reach = np.abs(distinct).max(axis=1, keepdims=True)
    reach[reach == 0] = 1.0
    powers = np.vander((distinct / reach).ravel(), len(functional), increasing=True)
    basis, triangle = np.linalg.qr(powers.reshape(*distinct.shape, -1))
    wanted = functional / reach ** np.arange(len(functional))
    weights: Floats = (basis @ np.linalg.solve(triangle.mT, wanted[..., None]))[..., 0]
    return np.asarray(weights[np.cumsum(is_own) * is_own])


def local_fit(
    time: Floats, values: Floats, width: int, degree: int, derivative: int = 0
) -> tuple[Floats, Floats]:
    """The value or slope of a moving polynomial fit, and the factor by which it scales noise."""
    width = min(width, len(time))
    functional = np.eye(min(degree + 1, width))[derivative]
    fitted, gain = np.empty_like(values), np.empty_like(time)
    for start in range(0, len(time), _CHUNK):
        centres = np.arange(start, min(start + _CHUNK, len(time)))
        near = neighbours(centres, width, len(time))
        weights = polynomial_weights(time[near] - time[centres, None], functional)
        fitted[..., centres] = np.einsum("...nw,nw->...n", values[..., near], weights)
        gain[centres] = np.linalg.norm(weights, axis=1)
    return fitted, gain


def crossings(values: Floats) -> int:
    """How often a series passes clearly through its mean."""
    offsets = values - values.mean()
    return int(np.count_nonzero(np.diff(offsets[np.abs(offsets) > offsets.std() / 3] > 0)))


def roughness(time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """High divided differences scaled to the noise's deviation, and the signal's size at each."""
    near, weights = _differences(time)
    local = values[:, near]
    return np.einsum("vnw,nw->vn", local, weights), np.einsum("vnw,nw->vn", local**2, weights**2)


def _differences(time: Floats) -> tuple[Indices, Floats]:
    width = max(min(7, len(time) - 1), 2)
    near = np.arange(len(time) - width + 1)[:, None] + np.arange(width)
    offsets = time[near] - time[near].mean(axis=1, keepdims=True)
    weights = polynomial_weights(offsets / offsets[:, -1:], np.eye(width)[-1])
    return near, weights / np.linalg.norm(weights, axis=1, keepdims=True)


def spikes(time: Floats, values: Floats) -> Flags:
    """The samples that stand far off a curve which is smooth without them.

    A step or a fast transient is rough too, but moving one sample does not smooth it.
    """
    near, weights = _differences(time)

    def by_sample(table: Floats) -> Floats:
        spread = np.broadcast_to(table, near.shape).ravel()
        return np.bincount(near.ravel(), spread, len(time)).astype(float)

    found, reach = np.zeros(len(time), dtype=bool), by_sample(weights**2)
    for series, differences, squares in zip(values, *roughness(time, values), strict=True):
        even, growing = noise_law(differences, squares)
        height = by_sample(weights * differences[:, None]) / reach
        removed = height**2 * reach
        # Few differences may understate the noise by chance.
        noise = np.sqrt(even + growing * (series - height) ** 2) * (1 + _FEW / len(differences))
        stands_out = (removed > (_SPIKE * noise) ** 2) & (np.abs(height) > 0.03 * series.std())
        remaining = by_sample(differences[:, None] ** 2) - removed
        is_alone = remaining < (_SPIKE * noise) ** 2 + 1e-4 * removed
        is_peak = (removed >= np.roll(removed, 1)) & (removed >= np.roll(removed, -1))
        found |= stands_out & is_alone & is_peak
    # Near an end, a spike and a transient look alike.
    found[:4] = found[-4:] = False
    return found


def noise_law(differences: Floats, squares: Floats) -> tuple[float, float]:
    """a and b of one variable's noise variance a + b x², from its `roughness`.

    b is 0 unless the differences clearly grow with the signal, as they do when an instrument's
    error is a share of its reading.
    """
    if not np.median(np.abs(differences)) > 0:
        return float(np.mean(differences**2)), 0.0
    plateaus = float(squares.mean()) * np.array([1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8])
    options = []
    for plateau, growth in [(1.0, 0.0), *((plateau, 1.0) for plateau in plateaus)]:
        shape = plateau + growth * squares
        level = _robust_variance(differences / np.sqrt(shape))
        # Student's t, since fast transients leak into a few differences.
        nats = np.log(level * shape) / 2 + 2.5 * np.log1p(differences**2 / (4 * level * shape))
        options.append((nats.sum() + growth * _GROWTH_COST, level * plateau, level * growth))
    return min(options)[1:]


def _robust_variance(sample: Floats) -> float:
    deviation = np.median(np.abs(sample)) / _MEDIAN_ABSOLUTE_NORMAL
    return float(np.mean(sample[np.abs(sample) <= 3.5 * deviation] ** 2))


def slope_variance(time: Floats, values: Floats, variance: Floats) -> Floats:
    """The variance of an unsmoothed slope, from noise and from truncation."""
    slope, gain = local_fit(time, values, _SLOPE_WIDTH, _SLOPE_WIDTH - 1, derivative=1)
    rougher, _ = local_fit(time, values, _SLOPE_WIDTH - 2, _SLOPE_WIDTH - 3, derivative=1)
    truncation: Floats = np.mean((slope - rougher) ** 2, axis=1, keepdims=True)
    return variance * gain**2 + truncation


def smooth(time: Floats, values: Floats, variance: Floats, derivative: int = 0) -> Smoothed:
    """Each sample's widest local fit that agrees with all narrower ones (Lepski's rule).

    Fast transients keep narrow windows, plateaus get wide ones, and clean data are left alone.
    """
    margin, width = _AGREEMENT * np.sqrt(variance), _SLOPE_WIDTH if derivative else 1
    fitted, gain = local_fit(time, values, width, width - 1, derivative)
    low, high = fitted - gain * margin, fitted + gain * margin
    smoothed, window, width = fitted, np.ones_like(values), 1
    for wider in (wider for wider in _WINDOWS if 2 * wider <= len(time)):
        next_fitted, gain = local_fit(time, values, wider, _DEGREE, derivative)
        low = np.maximum(low, next_fitted - gain * margin)
        high = np.minimum(high, next_fitted + gain * margin)
        agrees = low <= high
        if not agrees.any():
            break
        # Stay one step behind the rule, whose last accepted window is already biased.
        smoothed, window = np.where(agrees, fitted, smoothed), np.where(agrees, width, window)
        fitted, width = next_fitted, wider
    return Smoothed(smoothed, window.min(axis=0))
