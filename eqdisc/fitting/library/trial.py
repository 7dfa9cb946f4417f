"""A choice of terms as the noise model sees it: one that can be examined, and made again."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.data import Dataset, Source, as_dataset
from eqdisc.fitting.library.parameters import refitted, select_with_parameters
from eqdisc.fitting.library.procedure import Procedure, Selection
from eqdisc.fitting.library.survey import Survey, survey
from eqdisc.fitting.library.treatment import Treatment, WeightedTerms
from eqdisc.fitting.measurements.inputs import possible_causes
from eqdisc.fitting.measurements.rows import Rows
from eqdisc.noise import Curve, Noise, Residuals, Spectra
from eqdisc.solvers import column_norms, fit_columns, nonzero_or_one, triangular
from eqdisc.solvers.linear import drop_losses, linear_part

_MOST_WORK = 2e8
"""Rows times squared terms, beyond which the noise is read from an excerpt of the table."""
_MOST_INPUTS = 12


def select(procedure: Procedure, source: Source) -> Selection:
    """The choice of terms, and of any parameters, under the weights that the procedure has."""
    if procedure.design.bound.parameters:
        return select_with_parameters(procedure, as_dataset(source))
    return procedure.select(source)


@dataclass(frozen=True, eq=False)
class LibraryTrial:
    """See ``Trial``.

    Attributes:
        responses: Which of the selection's responses it is about; no constraint ties the others.
        first: The trial under the user's own weights, if this is a later one.
        watched: Variables along which the noise of an earlier trial was examined.
    """

    selection: Selection
    responses: Sequence[int]
    source: Source
    first: "LibraryTrial | None" = None
    watched: frozenset[str] = frozenset()
    _surveys: dict[Hashable, Survey] = field(default_factory=dict, init=False)

    @cached_property
    def plain(self) -> Procedure:
        """The procedure for these responses alone, with no noise model."""
        return self.selection.procedure.treated(()).for_responses(self.responses)

    @property
    def applied(self) -> list[Noise]:
        treatments = self.selection.procedure.design.treatments
        return [treatments[index].noise if treatments else Noise() for index in self.responses]

    @cached_property
    def is_whole(self) -> bool:
        """Whether ``residuals`` has every row."""
        procedure, rows = self.selection.procedure, self.selection.scan.summary.rows
        is_small = rows * max(len(own.terms) for own in self.sums) ** 2 <= _MOST_WORK
        return isinstance(self.source, Dataset) and (is_small or procedure.needs_all_rows)

    @cached_property
    def rows(self) -> Rows:
        """With the user's own weights: all of a table in memory, or a sample of a streamed one."""
        if self.first is not None:
            return self.first.rows
        if self.selection.procedure.design.treatments and isinstance(self.source, Dataset):
            return self.plain.design.rows(self.source)[0]
        return self.selection.scan.rows.of_responses(self.responses)

    @cached_property
    def sums(self) -> list[WeightedTerms]:
        design, sums = self.selection.procedure.design, []
        for response in self.responses:
            support = self.selection.supports[response]
            terms = tuple(design.bound.local[term] for term in support)
            used = set().union(*(design.bound.names_by_term[term] for term in support))
            inputs = [name for name in design.variables if name in used or name in self.watched]
            sums.append(
                WeightedTerms(
                    terms,
                    self.selection.coefficients[support, response],
                    design.values,
                    tuple(name for name in design.bound.parameters if name in used),
                    tuple(inputs or design.variables[:_MOST_INPUTS]),
                )
            )
        return sums

    @cached_property
    def excerpt(self) -> Rows:
        """The rows that ``residuals`` has."""
        if self.is_whole:
            return self.rows
        rows = self.rows.sample()
        for response, noise in enumerate(self.applied):
            extremes = self._survey(response, Noise(noise.aside)).extremes
            rows += extremes.take(~np.isin(extremes.numbers, rows.numbers))
        return rows.take(np.argsort(rows.numbers))

    @cached_property
    def residuals(self) -> list[Residuals]:
        reserved = self.selection.procedure.reserved
        weightings = self.selection.procedure.design.weightings
        return [
            own.residuals(
                self.excerpt,
                index,
                noise.nearest,
                weightings[self.responses[index]].sigma is not None,
                partial(possible_causes, self.source, (*reserved, *own.inputs)),
            )
            for index, (own, noise) in enumerate(zip(self.sums, self.applied, strict=True))
        ]

    @property
    def form(self) -> Hashable:
        return tuple(own.terms for own in self.sums)

    @property
    def cost(self) -> float:
        count = sum(len(own.terms) for own in self.sums)
        return count * math.log(len(self.selection.procedure.design.bound))

    def under(self, noises: Sequence[Noise], afresh: bool) -> "LibraryTrial":
        first = self.first or self
        pairs = zip(noises, self.sums, strict=True)
        procedure = self.plain.treated([Treatment(noise, own) for noise, own in pairs])
        # Terms can be chosen for all responses at once only from columns that they share.
        if afresh and not (procedure.shared_support and procedure.design.copies > 1):
            correlation, kept = noises[0].correlation, procedure.kept
            if correlation is not None and correlation.may_be_misfit:
                kept = kept | first._essential(noises)
            selection = select(replace(procedure, kept=kept), self.source)
            own = replace(selection.procedure, kept=procedure.kept)
            selection = replace(selection, procedure=own)
        else:
            selection = self._on_same_terms(procedure, first)
        watched = frozenset().union(*(own.inputs for own in self.sums))
        return LibraryTrial(selection, range(len(self.responses)), self.source, first, watched)

    def _on_same_terms(self, procedure: Procedure, first: "LibraryTrial") -> Selection:
        chosen = self.selection
        support = (chosen.coefficients != 0)[:, self.responses]
        if chosen.solution.least_squares:
            inner = procedure.on_support(support)
        else:
            inner = replace(procedure, solver=chosen.solution.solvers[self.responses[0]])
            if procedure.shared_support and procedure.design.copies > 1:
                inner = replace(inner, allowed=support, shared_support=False)
        is_alone = len(first.selection.procedure.names) == len(self.responses)
        if procedure.design.bound.parameters:
            final = refitted(inner, as_dataset(self.source))
        elif is_alone and not procedure.design.is_altered:
            final = inner.solve(first.selection.scan)
        else:
            final = inner.select(self.source)
        gaps = chosen.solution.gaps
        solution = replace(
            final.solution,
            solvers=tuple(chosen.solution.solvers[index] for index in self.responses),
            gaps=None if gaps is None else gaps[list(self.responses)],
            converged=chosen.solution.converged and final.solution.converged,
        )
        procedure = procedure.with_values(final.procedure.design.values)
        problem = replace(
            final.problem,
            allowed=replace(procedure, shared_support=False).problem(final.scan)[0].allowed,
        )
        is_same = len(chosen.procedure.names) == len(self.responses)
        chosen_by = (chosen.chosen_by or chosen) if is_same else None
        return Selection(procedure, final.scan, problem, solution, final.excluded, chosen_by)

    def curve(self, response: int) -> Curve:
        return partial(self.sums[response].curve, self.rows)

    def spectra(self, response: int) -> Spectra | None:
        return None if self.is_whole else lambda noise: self._survey(response, noise).spectra

    def _survey(self, response: int, noise: Noise) -> Survey:
        """One pass over a long table."""
        key = (response, noise.aside, noise.scatter)
        if key not in self._surveys:
            own, selection = self.sums[response], self.selection
            if not selection.solution.least_squares or selection.procedure.constraints:
                own = replace(own, coefficients=_unshrunk(selection, self.responses[response]))
            self._surveys[key] = survey(
                self.source, self.plain.design, self.rows, own, response, noise
            )
        return self._surveys[key]

    def _essential(self, noises: Sequence[Noise]) -> Flags:
        essential = np.zeros_like(self.plain.kept)
        for index, (fit, noise) in enumerate(zip(self.residuals, noises, strict=True)):
            terms = self.selection.supports[self.responses[index]]
            essential[terms[_essential_slopes(noise.weighed(fit), len(terms))], index] = True
        return essential


def _essential_slopes(fit: Residuals, count: int) -> Indices:
    """Those of the first columns that each remove a third of the squared error, and at least one.

    With only a few bends to go by, no test could tell them from a misfit, which must not oust them.
    """
    table = triangular(fit.weighted(np.vstack([fit.slopes[:count], fit.observed])).T)
    table /= nonzero_or_one(column_norms(table))
    left = np.arange(count)
    while len(left) > 1 and (found := fit_columns(table[:, left], table[:, -1:])):
        losses = drop_losses(found.inverse, found.projections)
        if losses.min() > found.rss / 2:
            break
        left = np.delete(left, losses.argmin())
    return left


def _unshrunk(selection: Selection, response: int) -> Floats:
    """Plain least squares on the same terms, as what a penalty leaves is not noise."""
    summary = selection.scan.summary
    positions = selection.procedure.design.positions(response, selection.supports[response])
    return linear_part(summary.columns[:, positions], summary.targets[:, response])[0]
