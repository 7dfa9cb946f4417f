"""What a trajectory's miss costs, in nats, when no law is expected to be exact.

A miss is white noise plus a departure: whatever the law leaves out, and the instrument's quirks.
A departure is itself a smooth function of the motion, as the effect of any further term is, so it
repeats with every cycle and no number of rows averages it away. No spectrum along the rows, as in
`eqdisc.noise`, can say that. It is therefore given a few free directions in each run, with a
variance of their own. Where that is no larger than the noise's, every row counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.discovery.dynamics.records.record import Record

# The directions of a departure, for each state in each run. A term that costs 6 nats must then cut
# the departure to about a quarter, as it does if it belongs to the law.
_DIRECTIONS = 4.0
# And the directions in which it bends, as seen on at most so many rows.
_BENDS, _MOST_BENDS = 2.0, 1000
# Nats along one direction, for departures of these shares of a state's spread. With no prior, each
# tenfold would cost 2.3. But instruments mostly depart by about 1 %, and integrators by less than
# 1e-4, so improving on those earns less. Below the first share, a miss is that of the quadrature.
_SHARES, _NATS = (1e-7, 1e-4, 1e-2, 1e2), (0.0, 3.5, 6.7, 15.9)
# Beyond this share a law has failed, and each turn of the motion, up to so many, counts against it.
_FAILED, _MOST_TURNS = 0.15, 40
# Standard errors by which a miss must be smoother than white noise to show a departure.
_SIGNIFICANT = 2.0


class Miss(NamedTuple):
    """Each state's sums of squares, in units of its noise.

    Attributes:
        white: The most of the miss that can be white noise.
        spread: That of the measurements about their mean.
        bends: The mean square of the miss's second differences. Precise rows show in them whether
            the law follows each quick change, which the slow drift of a simulation would hide.
        over_walk: The nats by which the law foretells them better than a random walk does.
    """

    squares: Floats
    white: Floats
    spread: Floats
    bends: Floats
    over_walk: Floats

    @property
    def is_smooth(self) -> Flags:
        return self.squares > self.white

    @classmethod
    def of(
        cls, observed: Floats, errors: Floats, noise: Floats, linked: Flags, elsewhere: float = 0.0
    ) -> "Miss":
        """From (states, rows) arrays, and the squares that belong to no one state."""
        rows, weights = observed.shape[1], np.broadcast_to(noise**-2, observed.shape)
        centred = observed - np.average(observed, axis=1, weights=weights, keepdims=True)
        spread = np.sum(weights * centred**2, axis=1) + rows
        rest = elsewhere / len(errors) + _SHARES[0] ** 2 * spread

        def steps(series: Floats) -> Floats:
            return np.asarray(np.mean(np.diff(series)[:, linked] ** 2, axis=1) + 1e-300)

        white = steps(errors / noise) / 2 * (rows + _SIGNIFICANT * np.sqrt(rows))
        foretold = np.minimum(steps(errors), np.mean(errors**2, axis=1) + 1e-300)
        over_walk = rows / 2 * (np.log(steps(observed)) - np.log(foretold))
        lag = max(rows // _MOST_BENDS, 1)
        is_whole = (
            np.convolve(np.diff(np.cumsum(np.r_[True, ~linked])[::lag]), [1, 1], "valid") == 0
        )
        bent = np.diff(np.array([errors, _SHARES[2] * observed])[..., ::lag], 2)[..., is_whole]
        bends = np.sum(bent**2, axis=(0, 2)) + 1e-300
        squares = np.sum(weights * errors**2, axis=1) + rest
        return cls(squares, white + rest, spread, bends, over_walk)


class Evidence:
    """The best of the `misses` shows how much noise there is."""

    def __init__(self, misses: Sequence[Miss], record: Record) -> None:
        self._rows = rows = record.observed.shape[1]
        self._directions = min(_DIRECTIONS * record.runs, rows / 2)
        # Each restart holds new swings of the inputs for the law to follow.
        self._bends = _BENDS * np.sqrt(record.runs * len(record.stretches))
        self._turns = np.minimum(record.turns, _MOST_TURNS)
        least = np.min([np.minimum(miss.squares, miss.white) for miss in misses], axis=0)
        self._noise: Floats = least / rows
        self._whole = misses[0].spread / self._noise / self._directions

    def departure(self, squares: Floats) -> Floats:
        """Each state's variance along a direction of the departure, over that of the noise."""
        excess = squares / self._noise - (self._rows - self._directions)
        return np.asarray(np.maximum(excess / self._directions, 1.0))

    def departure_share(self, miss: Miss) -> Floats:
        """The share of each state's spread that is missed, and is clearly not noise."""
        noise = self._noise * (self._rows + _SIGNIFICANT * np.sqrt(self._rows))
        return np.asarray(np.sqrt(np.maximum(miss.squares - noise, 0.0) / miss.spread))

    def nats(self, miss: Miss) -> float:
        squares = miss.squares
        white = self._rows / 2 * np.log(squares / self._noise / self._rows)
        departure = self.departure(squares)
        shares = np.sqrt(np.array([np.ones_like(departure), departure]) / self._whole)
        least, own = np.interp(np.log(shares), np.log(_SHARES), _NATS)
        departing = self._directions * (own - least)
        departing += self._turns / 2 * np.log1p((departure - 1) / (_FAILED**2 * self._whole))
        return float(np.sum(np.minimum(white, departing) + self._bends / 2 * np.log(miss.bends)))
