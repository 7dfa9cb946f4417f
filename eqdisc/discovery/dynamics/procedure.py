"""The whole procedure: which kind of equation, which terms, and then the user's solver if any."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eqdisc.discovery.dynamics.choice.finalists import RIVAL_MARGIN, Division, Final, Finalist
from eqdisc.discovery.dynamics.choice.selection import ModelSearch, pilot
from eqdisc.discovery.dynamics.choice.static_forms import static_sides
from eqdisc.discovery.dynamics.fits.every_row import block_rows, fit_every_row
from eqdisc.discovery.dynamics.fits.library_problem import LibraryProblem
from eqdisc.discovery.dynamics.fits.trajectory import (
    Choice,
    StepSolver,
    TrajectoryFit,
    carried_over,
    free_step,
    insist,
)
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.records.reading import DynamicsOptions, Runs, names_of
from eqdisc.discovery.dynamics.records.series import Piece
from eqdisc.discovery.dynamics.records.thinning import restarted, thinned
from eqdisc.discovery.dynamics.results import Outcome
from eqdisc.discovery.dynamics.sides.candidates import monomials
from eqdisc.discovery.dynamics.sides.sums import Sum, adjustable, structure
from eqdisc.discovery.dynamics.sides.vocabulary import BuiltIn, Listed, SideVocabulary
from eqdisc.equations import FitDetails, velocity_name
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.solvers import BestSubset, Solver
from eqdisc.terms import Library, as_library, names_in

# The most samples in the final, and in the search for second-order terms, which is dense in them.
_MOST_JUDGED, _MOST_FOR_SECOND_ORDER = 4000, 700
# The full search of a further layout takes seconds, so it waits for a departure of this share of a
# state's spread.
_WORTH_A_SEARCH, _WORTH_A_CLOCK, _WORTH_A_WIDE_SEARCH = 0.01, 0.02, 0.5
# Between these shares, a departure may be that of an approximation to some other form.
_WORTH_A_FORM, _BEYOND_A_FORM = 1e-5, 0.05
# With fewer rows a drive cannot be told from noise.
_FEWEST_FOR_A_CLOCK = 25
_MOST_STATES_ON_A_CURVE = 3


@dataclass(frozen=True)
class DynamicsProcedure:
    runs: Runs
    library: Any
    solver: Solver | None
    options: DynamicsOptions

    def __post_init__(self) -> None:
        if self.solver is not None and not isinstance(self.solver, Solver):
            raise EqdiscError(f"The solver must be one such as eq.Lasso(), not {self.solver!r}.")

    def outcome(self) -> Outcome:
        """The model, fitted to every row."""
        found = self._found
        if self.solver is None and not self.options.get("constraints"):
            return self._on_every_row(found, free_step)

        listed, problem = self.library_problem()
        solution = problem.solve(self.solver or BestSubset())
        start, step = problem.start(solution), problem.step(solution)
        fit = insist(found.record, carried_over(found.record, start, found.fit), step)
        found = self._on_every_row(replace(found, fit=fit), step)
        fit = found.fit
        details = replace(
            found.details,
            solver=type(solution.solver).__name__,
            settings=dict(vars(solution.solver)),
            converged=solution.converged,
            constraints=problem.reports(fit.estimate.model),
        )
        held = problem.held(fit.estimate.model)
        return replace(found, vocabulary=listed, details=details, held=held, rivals={})

    def _on_every_row(self, found: Outcome, step: StepSolver) -> Outcome:
        rows, record = sum(len(piece.time) for piece in self.runs.pieces), found.record
        if record.observed.shape[1] == rows or not found.fit.sensitivities.size:
            return found
        spans = [
            sum(np.ptp(own.time) for own in parts) for parts in (record.stretches, self.runs.pieces)
        ]
        # Local means over the whole span tell more than blocks would, which each start afresh.
        if rows > block_rows(found.fit.estimate.model) and spans[0] > 0.95 * spans[1]:
            return found
        fit, information = fit_every_row(found.layout, found.record, found.fit, step)
        return replace(found, fit=fit, information=information)

    def library_problem(self) -> tuple[Listed, LibraryProblem]:
        """Without a library, solvers choose among cubics and whatever the search found."""
        found = self._found
        listed = found.vocabulary
        if not isinstance(listed, Listed):
            listed = Listed.of(found.layout, _library_around(found))
        selection = self._selection(Division(found.layout, listed, found.record))
        texts = names_of(self.options.get("constraints"))
        return listed, LibraryProblem(selection.record, listed, selection.run(), texts)

    @cached_property
    def _pieces(self) -> Sequence[Piece]:
        is_flow = Layout(self.runs).roles.is_flow
        pieces = thinned(self.runs.pieces, _MOST_JUDGED, is_flow)
        return restarted(pieces, len(self.runs.inputs) * is_flow)

    @cached_property
    def _found(self) -> Outcome:
        """The winner of the final, which each further layout enters while there is hope for it."""
        final, (first, *others) = Final(), self._layouts()
        division = self._division(first)
        choice = self._enter(final, division)
        for layout in others if len(final) else ():
            departure = final.evidence.departure_share(final.ranked()[0][1].miss).max()
            if layout.order > first.order and division.record.positions:
                continue  # The velocities were measured.
            worth = _WORTH_A_CLOCK if layout.time_dependent else _WORTH_A_SEARCH
            if departure > (_WORTH_A_WIDE_SEARCH if layout.roles.is_wide else worth):
                self._enter(final, self._division(layout))
            elif layout.order == 2 and not layout.time_dependent and self._may_be_a_curve:
                other = self._division(layout)
                final.enter_textbook_laws(other, pilot(other.record).slack)

        if len(final) and self._libraries is None:
            self._enter_static_forms(final)
        ranked = final.ranked() if len(final) else []
        if not ranked or ranked[0][1].is_like_a_walk:
            return self._without_simulation(division, choice, is_walk=bool(ranked))
        shortest, winner = ranked[0]
        close = [f for length, f in ranked[1:] if length < shortest + RIVAL_MARGIN]
        outcome = self._outcome(winner.division, winner.fit)
        # On a short run the best of many misses understates the noise, so the winner's own counts.
        departure = final.evidence.departure_share(winner.miss) * winner.miss.is_smooth
        return replace(outcome, rivals=self._rivals(winner, close), departure=departure)

    def _enter_static_forms(self, final: Final) -> None:
        """For each equation of the winner that is contrived, or departs and is no textbook's."""
        winner = final.ranked()[0][1]
        division, departures = winner.division, final.evidence.departure_share(winner.miss)
        roles = division.record.roles
        if not roles.is_flow or roles.is_wide or departures.max() > _BEYOND_A_FORM:
            return
        own = (finalist for _, finalist in final.ranked() if finalist.division is division)
        closest = min(own, key=lambda finalist: finalist.miss.squares.sum())
        for equation, departure in zip(roles.unknown, departures, strict=True):
            terms = winner.model[equation].terms
            is_odd = departure > _WORTH_A_FORM and not division.costs.is_textbook(equation, terms)
            if is_odd or (adjustable(terms) and len(terms) + len(adjustable(terms)) > 4):
                for side in static_sides(closest, equation):
                    final.enter(division, closest.fit.estimate.with_side(equation, side))

    def _without_simulation(self, division: Division, choice: Choice, is_walk: bool) -> Outcome:
        """What the weak form found under random disturbances, or else no law at all."""
        record, start = division.record, choice.fit.estimate
        if is_walk and not start.slack.drift.any():
            for equation in record.roles.unknown:
                start = start.with_side(equation, Sum((), np.zeros(0)))
        return self._outcome(division, insist(record, carried_over(record, start)))

    def _enter(self, final: Final, division: Division) -> Choice:
        """Search all the division's candidates, and enter the leaders and the textbook laws."""
        record, choice = division.record, self._selection(division).run()
        is_simulated = record.roles.is_flow and not record.roles.is_wide
        for fit in [choice.fit, *choice.rivals]:
            start = carried_over(record, fit.estimate)
            if not (is_simulated and final.enter(division, start)) and fit is choice.fit:
                with suppress(EqdiscError):  # It may be undefined on rows that the search skipped.
                    final.enter_fitted(division, insist(record, start))
        if is_simulated:
            final.enter_textbook_laws(division, carried_over(record, choice.fit.estimate).slack)
        return choice

    def _selection(self, division: Division) -> ModelSearch:
        record, layout = division.record, division.layout
        fewer = thinned(self._pieces, _MOST_FOR_SECOND_ORDER, True) if layout.order == 2 else None
        if fewer is not None and fewer is not self._pieces:
            division = replace(division, record=layout.record(fewer))
        return ModelSearch(division.record if fewer else record, division.candidates)

    def _division(self, layout: Layout) -> Division:
        libraries = self._libraries
        vocabulary: SideVocabulary = (
            BuiltIn(layout) if libraries is None else Listed.of(layout, libraries)
        )
        return Division(layout, vocabulary, layout.record(self._pieces))

    def _outcome(self, division: Division, fit: TrajectoryFit) -> Outcome:
        vocabulary = division.vocabulary
        details = FitDetails(
            rows=self.runs.rows,
            dropped=self.runs.dropped,
            solver="description length",
            excluded=vocabulary.excluded if isinstance(vocabulary, Listed) else {},
            origins=self.runs.origins,
        )
        return Outcome(division.layout, vocabulary, division.record, fit, details)

    def _rivals(self, winner: Finalist, close: Sequence[Finalist]) -> dict[str, list[Outcome]]:
        """The close losers. One more small term is never ruled out, so it makes no rival."""
        rivals: dict[str, list[Outcome]] = {}
        for place, state in enumerate(self.runs.states):
            seen = [_identity(winner, place)]
            for rival in close:
                order, terms = _identity(rival, place)
                if not any(order == other and fewer <= terms for other, fewer in seen):
                    seen.append((order, terms))
                    rivals.setdefault(state, []).append(self._outcome(rival.division, rival.fit))
        return rivals

    @property
    def _may_be_a_curve(self) -> bool:
        """Along one run, some function of the position follows any motion of a few states."""
        return len(self.runs.pieces) == 1 and len(self.runs.states) <= _MOST_STATES_ON_A_CURVE

    @cached_property
    def _libraries(self) -> dict[str, Library] | None:
        states = self.runs.states
        if self.library is None:
            return None
        if not isinstance(self.library, Mapping):
            return dict.fromkeys(states, as_library(self.library))
        if strangers := [name for name in self.library if name not in states]:
            hint = suggestion(strangers[0], states)
            raise EqdiscError(f"There is a library for {strangers[0]!r}, which is no state.{hint}")
        if lacking := [name for name in states if name not in self.library]:
            raise EqdiscError(
                f"The state {lacking[0]!r} has no library. Give it one, or leave it out of states=."
            )
        return {name: as_library(self.library[name]) for name in states}

    def _layouts(self) -> Iterator[Layout]:
        runs, order = self.runs, self.options.get("order")
        timed = self.options.get("time_dependent")
        if self._libraries is not None:
            used = names_in(*(term for library in self._libraries.values() for term in library))
            velocities = {velocity_name(state) for state in runs.states} - runs.units.keys()
            yield Layout(runs, order or (2 if used & velocities else 1), runs.time in used)
            return
        may_hide_velocity = Layout(runs).roles.is_flow and not any(
            velocity_name(state) in runs.units for state in runs.states
        )
        may_be_driven = timed is None and runs.time is not None and runs.rows >= _FEWEST_FOR_A_CLOCK
        first = min(piece.time[0] for piece in runs.pieces)
        # Far from its zero, as Unix time is, a clock would tie each phase to its frequency.
        is_remote = abs(first) > max(piece.time[-1] for piece in runs.pieces) - first
        origin = float(first) if is_remote else 0.0
        for time_dependent in [False, True] if may_be_driven else [bool(timed)]:
            for tried in [1, 2] if order is None and may_hide_velocity else [order or 1]:
                yield Layout(runs, tried, time_dependent, origin)


def _identity(finalist: Finalist, place: int) -> tuple[int, frozenset[object]]:
    layout = finalist.division.layout
    return layout.order, structure(finalist.model[layout.roles.unknown[place]].terms)


def _library_around(found: Outcome) -> dict[str, Library]:
    layout, model = found.layout, found.fit.estimate.model
    terms = monomials(layout.roles.arguments, 3)
    terms += [term for equation in layout.lefts for term in model[equation].terms]
    spelling = found.vocabulary.spell(list(dict.fromkeys(terms)))
    inner = spelling.constants.items()
    library = Library(
        spelling.terms.values(),
        constants={name: c.value for name, c in inner if c.exact is not None},
        parameters={name: c.value for name, c in inner if c.exact is None},
    )
    return dict.fromkeys(layout.runs.states, library)
