"""The whole procedure: which kind of equation, which terms, and then the user's solver if any."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eqdisc.discovery.dynamics.candidates import monomials
from eqdisc.discovery.dynamics.costs import Costs
from eqdisc.discovery.dynamics.layout import Layout
from eqdisc.discovery.dynamics.library_problem import LibraryProblem
from eqdisc.discovery.dynamics.misfit import like_random_walks, unexplained_shares
from eqdisc.discovery.dynamics.model import adjustable
from eqdisc.discovery.dynamics.patchwork import TOLERANCE, is_patchwork, patched_equations
from eqdisc.discovery.dynamics.reading import DynamicsOptions, Runs, names_of
from eqdisc.discovery.dynamics.record import Record
from eqdisc.discovery.dynamics.results import Outcome
from eqdisc.discovery.dynamics.selection import Selection, refitted
from eqdisc.discovery.dynamics.thinning import thinned
from eqdisc.discovery.dynamics.vocabulary import BuiltIn, Listed, Vocabulary
from eqdisc.equations import FitDetails, velocity_name
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.solvers import BestSubset, Solver
from eqdisc.terms import Library, as_library, names_in

# The unexplained share of a rate above which a second order, or time, is tried.
_NEEDS_VELOCITY, _NEEDS_TIME = 0.1, 0.01
# Either is adopted only if it divides that share by this much.
_CLEARLY_BETTER = 3.0
# With fewer rows the noise level is too uncertain to say that anything is unexplained.
_FEWEST_TO_WIDEN = 25
_MOST_DRIVES = 2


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
        best = plain = self._search(next(layouts), self._libraries)
        for layout in layouts if best.details.rows >= _FEWEST_TO_WIDEN else ():
            is_curve_fit = layout.order > best.layout.order and _is_curve_fit(best)
            shares = _unexplained(plain if is_curve_fit else best)
            # A velocity is missing only if no state's rate is explained without one.
            lacks_velocity = best.layout.order == 1 and min(shares) > _NEEDS_VELOCITY
            lacks_time = layout.time_dependent and max(shares) > _NEEDS_TIME
            if lacks_velocity if layout.order > best.layout.order else lacks_time:
                rival = self._search(layout, self._libraries)
                is_better = _explains(rival, shares)
                if is_better and is_curve_fit:
                    is_better = _explains(rival, _unexplained(best)) or _cost(rival) < _cost(best)
                if is_better:
                    best = rival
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


def _unexplained(outcome: Outcome) -> list[float]:
    return list(unexplained_shares(outcome.record, outcome.choice.fit.estimate).values())


def _explains(outcome: Outcome, shares: list[float]) -> bool:
    """Whether a wider kind of equation removes most of a misfit, and not merely by its freedom."""
    return (
        _CLEARLY_BETTER * max(_unexplained(outcome)) < max(shares)
        and _is_resolved(outcome)
        and not like_random_walks(outcome.record, outcome.choice.fit.estimate)
    )


def _is_curve_fit(outcome: Outcome) -> bool:
    """Enough waves in time follow any oscillation, and would hide that a velocity is missing."""
    clock, model = outcome.record.roles.clock, outcome.choice.fit.estimate.model
    waves = [[f for f in adjustable(side.terms) if clock in f.variables] for side in model]
    return max(map(len, waves)) > _MOST_DRIVES


def _cost(outcome: Outcome) -> float:
    model = outcome.choice.fit.estimate.model
    return Costs(outcome.record).model((e, model[e].terms) for e in outcome.layout.lefts)


def _is_resolved(outcome: Outcome) -> bool:
    """False if hidden velocities settle within one sample, when they could explain anything."""
    record, estimate = outcome.record, outcome.choice.fit.estimate
    if not record.roles.given:
        return True
    _, jacobian = record.values(estimate.states).slopes(estimate.model, record.size * record.noisy)
    rates = np.abs(
        jacobian[:, record.roles.unknown, record.roles.states[len(record.roles.given) :]]
    )
    # Damping that changes sign in time can magnify noise into any shape, so it must be slower yet.
    fastest = 0.7 if outcome.layout.time_dependent else 2.0
    return bool(np.median(rates.max(axis=1)) * np.median(record.fine.duration) < fastest)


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
