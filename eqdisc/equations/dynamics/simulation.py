"""Stepping plain numbers forward in time, stopping promptly when a solution cannot go on."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError

Field: TypeAlias = Callable[[float, Floats], Floats | list[float]]

METHODS = ("LSODA", "RK45", "RK23", "DOP853", "Radau", "BDF")
_IMPLICIT = ("LSODA", "Radau", "BDF")
# Progress is reviewed this often, and a pace that needs too many steps in all is a stall.
_REVIEW_STEPS = 20_000
_MOST_STEPS = 50_000_000
_RUNAWAY = 1e6


class SimulationError(EqdiscError):
    """A simulation that could not reach its end. `time` says how far it got."""

    def __init__(self, message: str, time: float = float("nan")) -> None:
        super().__init__(message)
        self.time = time


@dataclass(frozen=True)
class Integration:
    """How to integrate. `sizes` are the states' typical sizes, which set absolute tolerances."""

    sizes: Floats
    describe_time: Callable[[float], str]
    method: str = "LSODA"
    tolerance: float = 1e-9
    longest_step: float = np.inf

    def run(self, field: Field, jacobian: Field, start: Floats, times: Floats) -> Floats:
        """The states (times, states) at monotonic `times`, beginning with `start`."""
        from scipy import integrate

        states = np.tile(start, (len(times), 1))
        if len(times) == 1:
            return states
        if not np.isfinite(field(times[0], start)).all():
            raise self.stopped(times[0], start)
        # Counted from the first time, steps keep their digits at a time such as Unix's.
        origin, times = float(times[0]), times - times[0]
        slopes = {"jac": lambda elapsed, state: jacobian(origin + elapsed, state)}
        solver = getattr(integrate, self.method)(
            lambda elapsed, state: field(origin + elapsed, state),
            0.0,
            start,
            times[-1],
            rtol=self.tolerance,
            atol=1e-3 * self.tolerance * self.sizes,
            max_step=self.longest_step,
            **(slopes if self.method in _IMPLICIT else {}),
        )
        ordered = solver.direction * times
        filled, steps, reviewed = 1, 0, times[0]
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # LSODA warns of the failure that is reported here.
            while filled < len(times):
                before, state = solver.t, solver.y
                solver.step()
                if (
                    solver.status == "failed"
                    or solver.t == before
                    or not np.isfinite(solver.y).all()
                ):
                    raise self.stopped(origin + before, state)
                if solver.direction * solver.t >= ordered[filled]:
                    reached = int(ordered.searchsorted(solver.direction * solver.t, "right"))
                    states[filled:reached] = solver.dense_output()(times[filled:reached]).T
                    filled = reached
                steps += 1
                if steps % _REVIEW_STEPS == 0:
                    if _REVIEW_STEPS * (times[-1] - solver.t) / (solver.t - reviewed) > _MOST_STEPS:
                        raise self.stopped(origin + solver.t, solver.y, stalled=True)
                    reviewed = solver.t
        return states

    def iterate(self, step: Field, start: Floats, times: Floats) -> Floats:
        """The same for a map, which takes one step from each time to the next."""
        states = np.tile(start, (len(times), 1))
        for index, time in enumerate(times[:-1]):
            states[index + 1] = step(time, states[index])
            if not np.isfinite(states[index + 1]).all():
                raise self.stopped(time, states[index])
        return states

    def stopped(self, time: float, state: Floats, stalled: bool = False) -> SimulationError:
        when, growth = self.describe_time(time), np.abs(state / self.sizes).max()
        if growth > _RUNAWAY:
            message = (
                f"The simulation blows up at {when}: a state has reached {growth:.0e} times its "
                "usual size. Stop earlier, or start nearer to the states that were fitted."
            )
        elif stalled:
            message = (
                f"The simulation stalls at {when}: its steps are too short to reach the end. A "
                "step in a term may be switching without cease, or the system is stiff and "
                "needs method='LSODA'. Otherwise simulate a shorter time."
            )
        else:
            message = (
                f"The simulation cannot go past {when}: the equations are undefined or singular "
                "there. Stop earlier, or start from another state."
            )
        return SimulationError(message, float(time))
