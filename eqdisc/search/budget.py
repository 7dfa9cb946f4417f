"""How much a search may do: a count of work, which decides the answer, and a time limit."""

import math
import time


class OutOfWork(Exception):
    """The search has done as much as its effort allows."""


class OutOfTime(Exception):
    """The time limit has passed."""


class Budget:
    def __init__(self, work: float = math.inf, seconds: float = math.inf) -> None:
        self._work, self._spent = work, 0.0
        self._deadline = time.monotonic() + seconds

    def spend(self, work: float) -> None:
        self._spent += work
        if self._spent > self._work:
            raise OutOfWork
        if time.monotonic() > self._deadline:
            raise OutOfTime

    @property
    def share_spent(self) -> float:
        return self._spent / self._work
