"""`Stability`: the tally of what a procedure chose in each resample."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from eqdisc.analysis.results import ByTarget, by_term, terms_cell
from eqdisc.analysis.table import Cell, Table, Tabular
from eqdisc.arrays import Flags, Floats
from eqdisc.equations import Note
from eqdisc.fitting import listed
from eqdisc.terms import TermMap, text_of
from eqdisc.units import Unit

_MOST_SHOWN = 20
_SUPPORTS_SHOWN = 3
_STAND_INS_SHOWN = 5
# Two terms avoid each other when their correlation is this many standard errors below zero.
_AVOIDANCE = 3.0
_FEWEST_SWAPS = 3


class StandIn(NamedTuple):
    """``substitute`` is chosen in this ``share`` of the resamples that lack ``term``."""

    term: sp.Expr
    substitute: sp.Expr
    share: float


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Tabular):
    """How often a procedure chose each term. It is not the probability that a term is true.

    Attributes:
        terms: Every candidate.
        draws: Floats[resample, term], the coefficients, with zeros for the terms not chosen.
        units: The unit of each term's coefficient.
        chosen: The terms that the procedure chooses on all the rows.
        method: What was resampled, such as "rows".
    """

    target: str
    terms: tuple[sp.Expr, ...]
    draws: Floats
    units: Sequence[Unit]
    chosen: tuple[sp.Expr, ...]
    method: str = "rows"
    notes: tuple[Note, ...] = ()

    def __post_init__(self) -> None:
        self.draws.setflags(write=False)

    @property
    def resamples(self) -> int:
        return len(self.draws)

    @cached_property
    def frequency(self) -> TermMap[float]:
        """The share of the resamples in which each term was chosen."""
        return TermMap(dict(zip(self.terms, self._selected.mean(axis=0).tolist(), strict=True)))

    @property
    def supports(self) -> dict[tuple[sp.Expr, ...], float]:
        """The share of the resamples in which each set of terms was chosen, commonest first."""
        counts = Counter(tuple(np.flatnonzero(row).tolist()) for row in self._selected)
        return {
            tuple(self.terms[term] for term in support): count / self.resamples
            for support, count in counts.most_common()
        }

    @property
    def coefficients(self) -> TermMap[Any]:
        """Each term's coefficient in every resample, as a quantity."""
        return by_term(self.terms, self.draws, self.units)

    @cached_property
    def stand_ins(self) -> tuple[StandIn, ...]:
        """Pairs of terms that are chosen instead of each other, the commoner of each pair first."""
        total, counts = self.resamples, self._selected.sum(axis=0)
        order = np.argsort(-counts, kind="stable")
        varying = order[(counts[order] > 0) & (counts[order] < total)]
        selected, counts = self._selected[:, varying].astype(float), counts[varying]
        together = selected.T @ selected
        spreads = np.sqrt(counts * (total - counts))
        correlations = (total * together - np.outer(counts, counts)) / np.outer(spreads, spreads)
        beside, instead = (
            together / counts[:, None],
            (counts - together) / (total - counts[:, None]),
        )
        avoids = (correlations * np.sqrt(total) < -_AVOIDANCE) & (instead > 2 * beside)
        avoids &= counts - together >= _FEWEST_SWAPS
        pairs = sorted(np.argwhere(np.triu(avoids)).tolist(), key=lambda pair: correlations[*pair])
        return tuple(
            StandIn(self.terms[varying[a]], self.terms[varying[b]], float(instead[a, b]))
            for a, b in pairs
        )

    def table(self) -> Table:
        shares = self.frequency
        seen = [term for term in self.terms if shares[term] or term in self.chosen]
        seen.sort(key=lambda term: (term not in self.chosen, -shares[term]))
        shown = seen[: max(_MOST_SHOWN, len(self.chosen))]
        rows: list[list[Cell]] = [
            [terms_cell(term), shares[term], "yes" if term in self.chosen else "no"]
            for term in shown
        ]
        notes = [
            f"{share:.0%} of the resamples chose {listed([*map(text_of, support)]) or 'no term'}."
            for support, share in list(self.supports.items())[:_SUPPORTS_SHOWN]
        ]
        notes += [
            f"{text_of(substitute)} stands in for {text_of(term)}: it is in {share:.0%} of the "
            "resamples that lack it."
            for term, substitute, share in self.stand_ins[:_STAND_INS_SHOWN]
        ]
        if len(seen) > len(shown):
            notes.append(f"{len(seen) - len(shown):,} rarer terms are not shown.")
        notes += [
            *self.notes,
            "A frequency is a property of the procedure on these data, not the probability that "
            "a term is true.",
        ]
        title = f"Terms of {self.target} in {self.resamples:,} resamples of {self.method}"
        return Table(("term", "frequency", "chosen on all rows"), rows, title, notes)

    @cached_property
    def _selected(self) -> Flags:
        selected: Flags = self.draws != 0
        return selected


class Stabilities(ByTarget[Stability]):
    """The Stability of each of several targets, from the same resamples."""

    @property
    def frequency(self) -> dict[str, TermMap[float]]:
        """For each target, the share of the resamples in which each term was chosen."""
        return {target: own.frequency for target, own in self.items()}
