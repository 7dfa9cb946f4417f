"""Shortening long recordings for the search. The chosen model is then fitted to every row."""

from collections.abc import Sequence

import numpy as np

from eqdisc.discovery.dynamics.records.series import Piece
from eqdisc.observation.smoothing import crossings, local_fit, noise_law, roughness

_SHORTEST_WINDOW = 100
_STRIDE = 5
_SWINGS = 4
# Samples to keep in the time that a state takes to move by its own deviation.
_RESOLUTION = 6.0


def thinned(pieces: Sequence[Piece], most: int, is_flow: bool) -> Sequence[Piece]:
    """Few enough rows to search: sparser where oversampled, and then in shorter windows."""
    while is_flow and _count(pieces) > most:
        wanted = min(-(-_count(pieces) // most), _STRIDE)
        sparser = [_decimated(piece, wanted) for piece in pieces]
        if _count(sparser) == _count(pieces):
            break
        pieces = sparser
    if _count(pieces) <= most:
        return pieces
    share = most / _count(pieces)
    lengths = [max(int(share * len(piece.time)), _SHORTEST_WINDOW) for piece in pieces]
    windows = [piece.part(slice(n)) for piece, n in zip(pieces, lengths, strict=True)]
    return windows[:: max(round(_count(windows) / most), 1)]


def restarted(pieces: Sequence[Piece], inputs: int) -> Sequence[Piece]:
    """Cut every few swings of the inputs, whose own errors pile up in a long simulation."""
    windows: list[Piece] = []
    for piece in pieces:
        swings = max(map(crossings, piece.values[len(piece.values) - inputs :]), default=0)
        count = max(min(swings // _SWINGS, len(piece.time) // _SHORTEST_WINDOW), 1)
        windows += map(piece.part, np.array_split(np.arange(len(piece.time)), count))
    return windows if len(windows) > len(pieces) else pieces


def _count(pieces: Sequence[Piece]) -> int:
    return sum(len(piece.time) for piece in pieces)


def _decimated(piece: Piece, stride: int) -> Piece:
    time, values = piece.time, piece.values
    if len(time) < stride * _SHORTEST_WINDOW:
        return piece
    noise = np.array([noise_law(*rough)[0] for rough in zip(*roughness(time, values), strict=True)])
    change = np.mean((values[:, stride:] - values[:, :-stride]) ** 2, axis=1) - 2.4 * noise
    spread = values.var(axis=1)
    if (change * _RESOLUTION**2 > spread).any():
        return piece
    # Blocks do not overlap, so their noise stays independent. Precise data need no averaging.
    if (noise > 1e-8 * spread).any():
        values = local_fit(time, values, stride, 0 if (change < noise).all() else 2)[0]
    return piece._replace(values=values).part(slice(stride // 2, None, stride))
