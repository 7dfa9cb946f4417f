"""The whole procedure: which kind of equation, which terms, and then the user's solver if any."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from eqdisc.discovery.dynamics.choice.selection import Selection, refitted
from eqdisc.discovery.dynamics.fits.library_problem import LibraryProblem
from eqdisc.discovery.dynamics.patchwork import TOLERANCE, is_patchwork, patched_equations
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.records.reading import DynamicsOptions, Runs, names_of
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.records.thinning import thinned
from eqdisc.discovery.dynamics.results import Outcome
from eqdisc.discovery.dynamics.sides.candidates import monomials
from eqdisc.discovery.dynamics.sides.vocabulary import BuiltIn, Listed, Vocabulary
from eqdisc.discovery.dynamics.widening import is_better, is_worth_trying
from eqdisc.equations import FitDetails, velocity_name
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.solvers import BestSubset, Solver
from eqdisc.terms import Library, as_library, names_in

# With fewer rows the noise level is too uncertain to say that anything is unexplained.
_FEWEST_TO_WIDEN = 25


@dataclass(frozen=True)
class Procedure:
    runs: Runs
    library: Any
    solver: Solver | None
    options: DynamicsOptions

    def __post_init__(self) -> None:
        if self.solver is not None and not isinstance(self.solver, Solver):
            raise EqdiscError(f"The solver must be one such as eq.Lasso(), not {self.solver!r}.")

    def outcome(self) -> Outcome:
        """The model, fitted to every row."""
        found, texts = self.searched, names_of(self.options.get("constraints"))
        record, choice = found.record, found.choice
        if record.observed.shape[1] < found.details.rows:
            record = found.layout.record(self.runs.pieces, TOLERANCE if found.detailed else 0.0)
        if self.solver is None and not texts:
            if record is not found.record:
                choice = refitted(record, choice)
            return replace(found, record=record, choice=choice)

        listed, problem = self.library_problem()
        solution = problem.solve(self.solver or BestSubset())
        choice = problem.refined(record, solution)
        model = choice.fit.estimate.model
        details = replace(
            found.details,
            solver=type(solution.solver).__name__,
            settings=dict(vars(solution.solver)),
            converged=solution.converged,
            constraints=problem.reports(model),
        )
        return Outcome(found.layout, listed, record, choice, details, problem.held(model))

    def library_problem(self) -> tuple[Listed, LibraryProblem]:
        """Without a library, solvers choose among cubics and whatever the search found."""
        found = self.searched
        if not isinstance(found.vocabulary, Listed):
            found = self._search(found.layout, _library_around(found))
        assert isinstance(found.vocabulary, Listed)
        texts = names_of(self.options.get("constraints"))
        return found.vocabulary, LibraryProblem(found.record, found.vocabulary, found.choice, texts)

    @cached_property
    def searched(self) -> Outcome:
        """The first kind of equation that explains the runs, or else the one that does best."""
        layouts = self._layouts()
        best = self._search(next(layouts), self._libraries)
        for layout in layouts if best.details.rows >= _FEWEST_TO_WIDEN else ():
            if is_worth_trying(layout, best):
                rival = self._search(layout, self._libraries)
                best = rival if is_better(rival, best) else best
        if self._libraries is None and is_patchwork(best.record, best.choice):
            return self._shortened(best)
        return best

    def _shortened(self, detailed: Outcome) -> Outcome:
        """The shortest model that follows the runs to within the tolerance."""
        record = Record(detailed.record.stretches, detailed.record.roles, TOLERANCE)
        start = detailed.choice.fit.estimate
        candidates = {
            equation: detailed.vocabulary.candidates(record, equation)
            for equation in patched_equations(record, start)
        }
        choice = Selection(record, candidates).run(start.with_drift(0 * start.slack.drift))
        return replace(detailed, record=record, choice=choice, detailed=detailed)

    @cached_property
    def _libraries(self) -> dict[str, Library] | None:
        states = self.runs.states
        if self.library is None:
            return None
        if not isinstance(self.library, Mapping):
            return dict.fromkeys(states, as_library(self.library))
        for name in (name for name in self.library if name not in states):
            raise EqdiscError(
                f"There is a library for {name!r}, which is no state.{suggestion(name, states)}"
            )
        for name in (name for name in states if name not in self.library):
            raise EqdiscError(
                f"The state {name!r} has no library. Give it one, or leave it out of states=."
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
        for time_dependent in [bool(timed)] + [True] * (timed is None and runs.time is not None):
            for tried in [order or 1] + [2] * (order is None and may_hide_velocity):
                yield Layout(runs, tried, time_dependent)

    def _search(self, layout: Layout, libraries: Mapping[str, Library] | None) -> Outcome:
        vocabulary: Vocabulary = (
            BuiltIn(layout) if libraries is None else Listed.of(layout, libraries)
        )
        record = layout.record(thinned(self.runs.pieces, layout.roles))
        candidates = {e: vocabulary.candidates(record, e) for e in record.roles.unknown}
        choice = Selection(record, candidates).run()
        details = FitDetails(
            rows=sum(len(piece.time) for piece in self.runs.pieces),
            dropped=self.runs.dropped,
            solver="description length",
            excluded=vocabulary.excluded if isinstance(vocabulary, Listed) else {},
            origins=self.runs.origins,
        )
        return Outcome(layout, vocabulary, record, choice, details)


def _library_around(found: Outcome) -> dict[str, Library]:
    layout, model = found.layout, found.choice.fit.estimate.model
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
