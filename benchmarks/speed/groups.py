"""A global fit with one shared constant, beside lmfit; and its growth with the number of groups."""

import tracemalloc
from functools import partial

import lmfit
import numpy as np

import eqdisc as eq
from benchmarks.speed.common import duration, print_header, print_row, seconds

TIMES = np.linspace(0, 10, 30)


def curves(count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    amplitudes, offsets = random.uniform(1, 3, (count, 1)), random.uniform(0, 1, (count, 1))
    return amplitudes * np.exp(-0.4 * TIMES) + offsets + random.normal(0, 0.05, (count, len(TIMES)))


def ours(y: np.ndarray) -> tuple[float, float]:
    table = {
        "run": np.repeat(range(len(y)), len(TIMES)),
        "t": np.tile(TIMES, len(y)),
        "y": y.ravel(),
    }
    rate = eq.fit_formula(table, "y", "A*exp(-k*t) + b", by="run", shared="k").shared["k"]
    return rate.magnitude, rate.error


def theirs(y: np.ndarray) -> tuple[float, float]:
    """At its best: good starts, one parameter for the rate, and a residual on whole arrays."""
    parameters = lmfit.Parameters()
    parameters.add("k", 0.5)
    for run, own in enumerate(y):
        parameters.add_many((f"A{run}", own[0] - own[-1]), (f"b{run}", own[-1]))

    def residual(parameters: lmfit.Parameters) -> np.ndarray:
        values = np.array([own.value for own in parameters.values()])
        return (values[1::2, None] * np.exp(-values[0] * TIMES) + values[2::2, None] - y).ravel()

    rate = lmfit.minimize(residual, parameters).params["k"]
    return rate.value, rate.stderr


def main() -> None:
    print_header("Groups of 30 rows", "eqdisc", "Peak memory", "lmfit", "Ratio")
    for count in (10, 100, 1000, 10_000):
        y = curves(count)
        jobs = [partial(ours, y), partial(theirs, y)][: 2 if count <= 100 else 1]
        assert np.allclose(jobs[0](), jobs[-1](), rtol=1e-4)
        tracemalloc.start()
        ours(y)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        own, *peer = seconds(*jobs)
        beside = [duration(peer[0]), f"{peer[0] / own:.1f}"] if peer else ["", ""]
        print_row([f"{count:,}", duration(own), f"{peak:.0f} MB", *beside])
