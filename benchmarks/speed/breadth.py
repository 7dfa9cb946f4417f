"""Every feature at its usual size and at ten times that: time and peak memory."""

import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import eqdisc as eq
from benchmarks.speed.common import (
    duration,
    lorenz,
    names,
    print_header,
    print_row,
    seconds,
    sparse_problem,
    table,
)

Jobs = Iterator[tuple[str, Callable[[], Any]]]
_FRESH = count()


def problem(rows: int, variables: int = 5) -> tuple[eq.Dataset, str, eq.Library]:
    data = eq.Dataset(table(*sparse_problem(rows, variables, seed=1)))
    return data, "y", eq.polynomial(names(variables), 3)


def reading(size: int, folder: Path) -> Jobs:
    frame = pd.DataFrame(table(*sparse_problem(20_000 * size, 5)))
    frame.to_csv(folder / "plain.csv", index=False)
    frame.to_csv(folder / "comma.csv", index=False, sep=";", decimal=",")
    frame.to_csv(folder / "spaces.txt", index=False, sep=" ")
    frame.to_parquet(folder / "table.parquet")
    frame[: 2000 * size].to_excel(folder / "table.xlsx", index=False)
    types = "".join(f"# - {{name: {name}, unit: m, datatype: float64}}\n" for name in frame)
    body = (folder / "spaces.txt").read_text()
    (folder / "table.ecsv").write_text(f"# %ECSV 1.0\n# ---\n# datatype:\n{types}{body}")
    for label, name in {
        "CSV, 20,000 rows": "plain.csv",
        "CSV with decimal commas, 20,000 rows": "comma.csv",
        "text with spaces, 20,000 rows": "spaces.txt",
        "ECSV, 20,000 rows": "table.ecsv",
        "Parquet, 20,000 rows": "table.parquet",
        "xlsx, 2,000 rows": "table.xlsx",
    }.items():
        yield f"Read {label}", partial(eq.read, folder / name)


def fitting(size: int, folder: Path) -> Jobs:
    variables = 12 if size == 1 else 29

    def fresh_library() -> eq.Library:
        """New names each time, since a library is built only once."""
        prefix = f"v{next(_FRESH)}"
        return eq.polynomial([prefix + name for name in names(variables)], 3)

    yield "Build a library of 500 terms", fresh_library
    yield "Wide fit, 200 rows × 500 terms", partial(eq.fit, *problem(200, variables))
    arguments = problem(2000 * size)
    constraints = ["y(x0=0, x1=0, x2=0) = 0", "coef(x0) <= 1.99"]
    yield "Constrained fit, 2,000 rows × 56", partial(eq.fit, *arguments, constraints=constraints)
    yield "Robust fit, 2,000 rows × 56", partial(eq.fit, *arguments, loss="huber")
    yield "`validate`, 2,000 rows × 56", partial(eq.validate, *arguments)
    lasso = partial(eq.stability, *problem(1000 * size), eq.Lasso())
    yield "`stability` with `Lasso()`, 1,000 rows × 56", lasso
    yield "`diagnose`, 2,000 rows × 56", partial(eq.diagnose, arguments[0], arguments[2])
    x, y = sparse_problem(2000 * size, 5)
    noise = np.random.default_rng(0).normal(size=(50, len(y)))
    responses = {f"y{index}": y + index * x[:, 3] + row for index, row in enumerate(noise)}
    data = eq.Dataset(table(x, y) | responses)
    yield "50 responses, 2,000 rows × 56", partial(eq.fit, data, list(responses), arguments[2])
    t = np.linspace(0, 10, 1000 * size)
    decay = {"t": t, "y": 1 + 3 * np.exp(-t / 2) + noise[0, : len(t)] / 50}
    yield "`fit_formula`, 1,000 rows", partial(eq.fit_formula, decay, "y", "a + b*exp(-t/tau)")
    cooling = partial(eq.fit_dynamics, decay, "t", ["dy/dt = (a - y)/tau"])
    yield "`fit_dynamics`, 1,000 rows", cooling


def discovering(size: int, folder: Path) -> Jobs:
    m, k, b, noise = np.random.default_rng(0).uniform(1, 3, (4, 1000 * size))
    columns = {"m [kg]": m, "k [N/m]": 10 * k, "b [kg/s]": b}
    damped = columns | {"w [1/s]": np.sqrt(10 * k / m - (b / (2 * m)) ** 2) + (noise - 2) / 1000}
    yield "`discover`, 1,000 rows", partial(eq.discover, damped, "w")
    yield "`discover_dynamics`, 1,000 samples", partial(eq.discover_dynamics, lorenz(1000 * size))
    run, t = np.indices((10 * size, 12)).reshape(2, -1)
    y = (2 + np.sin(run)) * np.exp(-t / 4) + np.random.default_rng(0).normal(0, 0.02, len(t))
    groups = {"run": run, "t": t, "y": y}
    yield "`discover`, 10 groups of 12 rows", partial(eq.discover, groups, "y", by="run")
    t, x = np.linspace(0, 4, 100 * size), np.arange(128) * np.pi / 64
    u = sum(
        np.exp(-(k**2) * t[:, None] / 20) * np.cos(k * (x - t[:, None]) + k**2) for k in range(6)
    )
    field = {"t": t, "x": x, "u": u + np.random.default_rng(0).normal(0, 0.1, u.shape)}
    yield "`discover_pde`, 100 frames of 128 cells", partial(eq.discover_pde, field, "t", ["x"])


def using(size: int, folder: Path) -> Jobs:
    data, target, library = problem(100_000 * size)
    law = eq.fit(data, target, library)
    yield "`predict`, 1 row", partial(law.predict, dict.fromkeys(law.variables, [0.5] * size))
    yield "`predict`, 100,000 rows", partial(law.predict, data)
    dense = eq.polynomial(names(3), 3 if size == 1 else 10)
    long = eq.fit(data.take(slice(3000)), target, dense, eq.LeastSquares())
    shift = eq.Shifted(dict.fromkeys(names(3), 1))
    yield "`change_basis`, 20 terms (286)", lambda: eq.change_basis(long.replace(), shift)
    orthogonal = eq.Orthogonal(data.take(slice(3000)))
    yield "The same, to `Orthogonal`", lambda: eq.change_basis(long.replace(), orthogonal)
    yield "Text and LaTeX, 20 terms (286)", lambda: (str(long.replace()), long.replace().latex())
    path = folder / "law.json"
    yield "Save and load, 20 terms (286)", lambda: (long.save(path), eq.load(path))
    some = data.take(slice(1000 * size))
    yield "HTML report, 1,000 rows", partial(eq.report, law, some, path=folder / "report.html")


def measured(job: Callable[[], Any]) -> list[str]:
    job()
    [time] = seconds(job, budget=0.5)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [duration(time), f"{peak / 1e6:.1f} MB"]


def main() -> None:
    warnings.simplefilter("ignore")
    print_header("Job, at its usual size", "Time", "Memory", "Time at 10×", "Memory at 10×")
    for family in (reading, fitting, discovering, using):
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            pairs = zip(family(1, Path(small)), family(10, Path(large)), strict=True)
            for (label, usual), (_, larger) in pairs:
                print_row([label, *measured(usual), *measured(larger)])
