"""What the runs cannot decide about a discovered system, as notes and rivals."""

from collections.abc import Iterator

import numpy as np

from eqdisc.discovery.dynamics.invariants import invariant_notes
from eqdisc.discovery.dynamics.results import Outcome
from eqdisc.discovery.dynamics.simulated import simulated_system
from eqdisc.equations import DynamicalSystem, Equation, Note
from eqdisc.fitting import dropped_notes, excluded_notes, listed

# Below this share of a state's spread, a departure is no more than an integrator leaves.
_WORTH_A_NOTE = 1e-4
# A state that moves by this share of its spread in a step has under nine samples to a period.
_COARSE = 0.7
_MOST_RIVALS = 3
# A simulation with a lower R² has lost its run.
_FOLLOWS = 0.5


def reviewed(outcome: Outcome, chose_order: bool) -> DynamicalSystem:
    shared, laws = list(_shared_notes(outcome, chose_order)), []
    systems: dict[int, DynamicalSystem] = {}
    for place, (state, law) in enumerate(simulated_system(outcome).items()):
        rivals = []
        for rival in outcome.rivals.get(state, ())[:_MOST_RIVALS]:
            if id(rival.fit) not in systems:
                systems[id(rival.fit)] = simulated_system(rival)
            rivals.append(systems[id(rival.fit)][state])
        notes = [*shared, *_own_notes(outcome, place, law)]
        if rivals:
            text = f"The runs do not rule out {rivals[0]}. Runs from other starts could decide."
            notes.append(Note(text, "rival"))
        laws.append(law.replace(notes=notes, alternatives=rivals))
    return DynamicalSystem(laws)


def _shared_notes(outcome: Outcome, chose_order: bool) -> Iterator[Note]:
    layout, details, record = outcome.layout, outcome.details, outcome.record
    yield from [*layout.runs.notes, *dropped_notes(details.dropped, details.rows)]
    yield from excluded_notes(details.excluded)
    yield from (Note(note, "inseparable") for note in invariant_notes(layout, record))
    if layout.order == 2 and chose_order:
        pairs = zip(layout.velocities, layout.runs.states, strict=True)
        meanings = listed([f"{velocity} is the rate of {state}" for velocity, state in pairs])
        yield Note(f"The equations are of second order; {meanings}.")
    if not details.converged:
        text = "The solver did not converge, so the numbers may be off the optimum."
        yield Note(text, "unproved")
    states = outcome.fit.estimate.states[: len(layout.runs.states)]
    steps = np.sqrt(np.mean(np.diff(states)[:, record.linked] ** 2, axis=1))
    if (
        record.roles.is_flow
        and (steps > _COARSE * states.std(axis=1) + record.precision[: len(states)]).any()
    ):
        yield Note(
            "The sampling is too coarse for the motion, with under nine samples to a period, so "
            "terms may be wrong or missing. Sample faster, or give equations to fit_dynamics.",
            "data",
        )


def _own_notes(outcome: Outcome, place: int, law: Equation) -> Iterator[Note]:
    is_flow, metrics = outcome.record.roles.is_flow, law.metrics
    assert metrics is not None
    departure = 0.0 if outcome.departure is None else float(outcome.departure[place])
    if not law.terms:
        if np.ptp(outcome.record.observed[place]) > 0:
            hint = " If the rows are steps of a map, pass discrete=True." * is_flow
            text = f"No term explains the changes in {law.target} better than chance would.{hint}"
            yield Note(text, "no law")
    elif is_flow and not metrics.r2 > _FOLLOWS:
        how = "blows up" if np.isinf(metrics.squared_error) else "does not follow the runs"
        yield Note(
            f"A simulation of {law.target} {how}. The system is chaotic or randomly disturbed, or "
            "a term, a state or an input may be missing.",
            "approximation",
        )
    elif departure > _WORTH_A_NOTE:
        percent = float(f"{100 * departure:.2g}")
        yield Note(
            f"Measurement noise does not explain a misfit of about {percent:g}% of the spread of "
            f"{law.target}. A term, a state or an input may be missing, or the sensor distorts.",
            "approximation",
        )
