"""One run's rows as they come, made into unbroken stretches of rising time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import percentile_filter

from eqdisc.arrays import Floats, Indices
from eqdisc.equations import Note
from eqdisc.fitting import listed_rows
from eqdisc.observation.smoothing import roughness, spikes

FEWEST_IN_STRETCH, FEWEST_IN_ALL = 5, 10
# A step this many times longer than the usual one nearby is a gap.
_GAP = 6.0


class Piece(NamedTuple):
    """Rows of one run with no gap between them; `values` is (columns, rows).

    `weights` are the precisions of the measured columns' rows, relative to their usual one.
    """

    time: Floats
    values: Floats
    weights: Floats
    run: int
    number: int = 0

    def part(self, rows: Any) -> "Piece":
        return Piece(self.time[rows], self.values[:, rows], self.weights[:, rows], *self[3:])


class SeriesTreatment(NamedTuple):
    """`angles` gives the place of each state that may wrap round. A smooth run is a flow's."""

    angles: Mapping[str, int]
    discrete: bool
    is_smooth: bool
    keeps_spikes: bool


def stretches_of(
    run: Piece, numbers: Indices, label: str, treatment: SeriesTreatment, notes: list[Note]
) -> tuple[list[Piece], int]:
    """The usable stretches, and the rows in them. `notes` gains what was done to the others."""
    pieces, used, series = [], 0, _series(run.time)
    if len(series) > 1:
        text = f"Time starts again in {label}, so it was taken as {len(series)} runs."
        notes.append(Note(text, "data"))
    for rows in series:
        piece = _merged(run.part(rows))
        places = piece.time.searchsorted(run.time[rows])
        for name, place in treatment.angles.items():
            if _unwrap(piece.values[place]):
                text = f"{name} jumps by whole turns in {label}, so it was unwrapped."
                notes.append(Note(text, "data"))
        if treatment.is_smooth and len(piece.time) > FEWEST_IN_ALL:
            piece = _evenly_timed(piece)
            wild = spikes(piece.time, piece.values[: len(piece.weights)])
            if wild.any() and not treatment.keeps_spikes:
                named = listed_rows(np.sort(numbers[rows][wild[places]]))
                notes.append(
                    Note(f"Isolated spikes in {label} were left out: {named}.", "outliers")
                )
                piece, rows = piece.part(~wild), rows[~wild[places]]
        kept = _cut(piece, label, treatment.discrete, notes)
        pieces += kept
        used += len(rows) - len(piece.time) + sum(len(own.time) for own in kept)
    return pieces, used


def _series(time: Floats) -> list[Indices]:
    """The rows of each run, in a table whose time starts again from near its beginning."""
    parts = np.split(np.arange(len(time)), np.flatnonzero(np.diff(time) < 0) + 1)
    if len(parts) > 1 and min(map(len, parts)) >= FEWEST_IN_STRETCH:
        latest_start, earliest_end = max(time[p[0]] for p in parts), min(time[p[-1]] for p in parts)
        if earliest_end - latest_start > min(np.ptp(time[part]) for part in parts) / 2:
            return parts
    return [np.arange(len(time))]


def _merged(piece: Piece) -> Piece:
    """In order of time, with the replicates at each time replaced by their mean."""
    time, places = np.unique(piece.time, return_inverse=True)
    weights = np.ones_like(piece.values)
    weights[: len(piece.weights)] = piece.weights
    totals, sums = (
        np.array([np.bincount(places, row, len(time)) for row in table], dtype=float)
        for table in (weights, weights * piece.values)
    )
    own = totals[: len(piece.weights)]
    usual = np.median(own, axis=1, keepdims=True) if len(time) else 1.0
    return Piece(time, sums / totals, own / usual, piece.run)


def _evenly_timed(piece: Piece) -> Piece:
    """On an even grid, if that is smoother: a camera's times are often rounded when written."""
    ticks = np.r_[0, np.cumsum(np.round(np.diff(piece.time) / np.median(np.diff(piece.time))))]
    step, offset = np.polyfit(ticks, piece.time - piece.time[0], 1)
    even = piece.time[0] + offset + step * ticks
    if not 1e-7 * step < np.abs(even - piece.time).max() < step / 4:
        return piece
    states = piece.values[: len(piece.weights)]
    given, evened = (np.sum(roughness(t, states)[0] ** 2, axis=1) for t in (piece.time, even))
    return piece._replace(time=even) if evened.prod() < given.prod() else piece


def _unwrap(angle: Floats) -> bool:
    """Remove jumps of a whole turn in place, if the angle stays within one turn."""
    jumps = np.abs(np.diff(angle))
    wraps = bool((jumps > np.pi).any() and np.ptp(angle) < 2.2 * np.pi)
    if wraps:
        angle[:] = np.unwrap(angle)
    return wraps


def _cut(run: Piece, label: str, discrete: bool, notes: list[Note]) -> list[Piece]:
    """The run's stretches between gaps, less those too short to use, which `notes` then names."""
    steps, gaps = np.diff(run.time), np.zeros(0, np.intp)
    if len(steps):
        share = 50 if discrete else 75
        usual = percentile_filter(steps, share, min(21, len(steps)), mode="mirror")
        gaps = np.flatnonzero(steps > (1.5 if discrete else _GAP) * usual) + 1
    parts = np.split(np.arange(len(run.time)), gaps)
    fewest = 2 if discrete else FEWEST_IN_STRETCH
    kept = [run.part(rows) for rows in parts if len(rows) >= fewest]
    unused = len(run.time) - sum(len(piece.time) for piece in kept)
    subject = label[0].upper() + label[1:]
    if not kept:
        text = f"{subject} is too short and was left out: it has {len(run.time)} usable rows"
        notes.append(Note(f"{text}, and {fewest} in a row are needed.", "data"))
    elif len(gaps):
        stranded = f"; {unused} rows between gaps were too few to use" if unused else ""
        count = f"{len(gaps)} gap{'s' * (len(gaps) > 1)}"
        text = f"{subject} has {count} in time, and nothing was integrated across{stranded}."
        notes.append(Note(text, "data"))
    return kept
