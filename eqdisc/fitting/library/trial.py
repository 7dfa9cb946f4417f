"""A choice of terms as the noise model sees it: one that can be examined, and made again."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.data import Dataset, Source, as_dataset
from eqdisc.fitting.library.design import Design
from eqdisc.fitting.library.parameters import refitted, select_with_parameters
from eqdisc.fitting.library.procedure import Procedure, Selection
from eqdisc.fitting.library.treatment import Treatment, WeightedTerms
from eqdisc.fitting.measurements.inputs import possible_causes
from eqdisc.fitting.measurements.rows import Rows
from eqdisc.noise import Bands, Curve, Noise, Residuals, Spectra, orderings_of, robust_deviation
from eqdisc.solvers import basic_fit, column_norms, fit_columns, nonzero_or_one, triangular
from eqdisc.solvers.linear import drop_losses

_MOST_WORK = 2e8
"""Rows times squared terms, beyond which the noise is read from an excerpt of the table."""
_MOST_INPUTS = 12
_ESSENTIAL = 1.5
_STRETCH = 65_536
_EXTREME, _MOST_EXTREMES = 5.0, 500
"""An excerpt has a sample of the rows, and the worst of those that are so many deviations off."""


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
    _surveys: dict[Hashable, "_Survey"] = field(default_factory=dict, init=False)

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

    def _essential(self, noises: Sequence[Noise]) -> Flags:
        """The terms that each remove a third of the squared error; a misfit must not oust them.

        With only a few bends to go by, no test could tell them from the misfit itself.
        """
        essential = np.zeros_like(self.plain.kept)
        for index, (fit, noise) in enumerate(zip(self.residuals, noises, strict=True)):
            terms, kept = self.selection.supports[self.responses[index]], noise.weighed(fit)
            table = triangular(
                kept.weighted(np.vstack([kept.slopes[: len(terms)], kept.observed])).T
            )
            table /= nonzero_or_one(column_norms(table))
            left = np.arange(len(terms))
            while len(left) and (found := fit_columns(table[:, left], table[:, -1:])):
                losses = drop_losses(found.inverse, found.projections)
                if len(left) == 1 or losses.min() > (_ESSENTIAL - 1) * found.rss:
                    essential[terms[left], index] = True
                    break
                left = np.delete(left, losses.argmin())
        return essential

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

    def _survey(self, response: int, noise: Noise) -> "_Survey":
        """One pass over a long table."""
        key = (response, noise.aside, noise.scatter)
        if key not in self._surveys:
            own = self.sums[response]
            if not self.selection.solution.least_squares or self.selection.procedure.constraints:
                own = replace(own, coefficients=self._unshrunk(self.responses[response]))
            some = own.residuals(self.rows.sample(), response)
            limit = _EXTREME * robust_deviation(some.raw)
            visit = partial(_survey_partition, self.plain.design, own, response, noise, limit)
            needed = self.plain.design.columns_needed(self.source)
            self._surveys[key] = reduce(_merged, self.source.map(visit, needed))
        return self._surveys[key]

    def _unshrunk(self, response: int) -> Floats:
        """Plain least squares on the same terms, as what a penalty leaves is not noise."""
        selection, summary = self.selection, self.selection.scan.summary
        positions = selection.procedure.design.positions(response, selection.supports[response])
        norms = nonzero_or_one(summary.norms[positions])
        used, fit = basic_fit(summary.columns[:, positions] / norms, summary.targets[:, [response]])
        coefficients = np.zeros(len(positions))
        coefficients[used] = fit.coefficients[:, 0]
        return coefficients / norms


class _Survey(NamedTuple):
    extremes: Rows
    sizes: Floats
    spectra: Mapping[str | None, Bands]


def _survey_partition(
    design: Design, own: WeightedTerms, response: int, noise: Noise, limit: float, data: Dataset
) -> _Survey:
    rows = design.rows(data)[0]
    if not len(rows):
        return _Survey(rows, np.zeros(0), {})
    sizes, weighted = [], []
    for start in range(0, len(rows), _STRETCH):
        fit = own.residuals(rows.take(slice(start, start + _STRETCH)), response)
        sizes.append(np.abs(fit.raw))
        weighted.append(noise.weighed(fit).raw)
    is_kept, residuals = noise.keeps(rows.numbers), np.concatenate(weighted)[None]
    inputs = {name: rows.values[name][is_kept] for name in own.inputs}
    orderings = orderings_of(inputs, residuals.shape[1])
    spectra = {along: ordering.bands(residuals) for along, ordering in orderings.items()}
    worst = np.flatnonzero(~(np.concatenate(sizes) <= limit))
    return _worst(_Survey(rows.take(worst), np.concatenate(sizes)[worst], spectra))


def _merged(first: _Survey, second: _Survey) -> _Survey:
    spectra = {**first.spectra, **second.spectra}
    for along in first.spectra.keys() & second.spectra.keys():
        spectra[along] = first.spectra[along] + second.spectra[along]
    sizes = np.append(first.sizes, second.sizes)
    return _worst(_Survey(first.extremes + second.extremes, sizes, spectra))


def _worst(survey: _Survey) -> _Survey:
    worst = np.argsort(-survey.sizes)[:_MOST_EXTREMES]
    return _Survey(survey.extremes.take(worst), survey.sizes[worst], survey.spectra)
