"""Problems and clocks that the speed benchmarks share."""

import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

TRUE_TERMS = {"x0", "x1*x2", "x0**2*x1", "x2**3"}


def sparse_problem(rows: int, variables: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Inputs, and a target of four cubic terms with about 2 % noise."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, variables))
    y = 2 * x[:, 0] - 1.5 * x[:, 1] * x[:, 2] + x[:, 0] ** 2 * x[:, 1] + 0.7 * x[:, 2] ** 3
    return x, y + random.normal(0, 0.1, rows)


def names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def table(x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(names(x.shape[1]), x.T, strict=True)) | {"y": y}


def lorenz(samples: int) -> dict[str, np.ndarray]:
    def rates(t: float, s: np.ndarray) -> list[float]:
        return [10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]]

    times = np.arange(samples) * 0.005
    run = solve_ivp(rates, (0, times[-1]), [-8, 8, 27], "DOP853", times, rtol=1e-10, atol=1e-10)
    return {"t": times} | dict(zip("xyz", run.y, strict=True))


def seconds(*jobs: Callable[[], Any], budget: float = 3.0) -> list[float]:
    """The median wall time of each job. They take turns, so that they share the machine's noise."""
    times: list[list[float]] = [[] for _ in jobs]
    while len(times[0]) < 3 or (sum(map(sum, times)) < budget and len(times[0]) < 200):
        for job, own in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            own.append(time.perf_counter() - start)
    return [median(own) for own in times]


def duration(value: float) -> str:
    return f"{value:.3g} s" if value >= 0.9995 else f"{value * 1000:.3g} ms"


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    print_row(cells)
    print("|" + "---|" * len(cells))
