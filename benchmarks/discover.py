"""How often `eq.discover` recovers a law, and how fast.

python -m benchmarks.discover feynman --noise 0 0.01 0.1
python -m benchmarks.discover feynman --no-units
python -m benchmarks.discover set-aside --noise 0 0.01 0.1
python -m benchmarks.discover set-aside --noise 0.01 --rows 100 --typos 3
python -m benchmarks.discover set-aside --noise 0.01 --rows 25
python -m benchmarks.discover srsd --rows 8000
python -m benchmarks.discover short
python -m benchmarks.discover noise
"""

import argparse
import json
import re
import resource
import statistics
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import sympy

import eqdisc as eq
from eqdisc.arrays import Floats
from eqdisc.units import convert, parse_unit

from . import laws, short_tables
from .recovery import recovered

ROWS = 10_000
_COLUMN = re.compile(r"(\w+)(?: \[(.*)\])?(?: (\S+) (\S+))?")


@dataclass(frozen=True)
class Problem:
    name: str
    target: str
    formula: sympy.Expr
    units: dict[str, str]
    ranges: dict[str, tuple[float, float]]

    def _working(self, name: str, values: Floats) -> Floats:
        unit = parse_unit(self.units.get(name, "dimensionless"))
        return convert(values, unit, unit.working)

    @property
    def box(self) -> dict[str, tuple[float, float]]:
        """The ranges in the units in which the formula holds."""
        return {
            name: tuple(self._working(name, np.array(ends))) for name, ends in self.ranges.items()
        }

    def table(self, noise: float, seed: int, rows: int = ROWS, typos: int = 0) -> eq.Dataset:
        """In the first `typos` rows, the target has a slipped decimal point or is -999."""
        generator = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        columns = {name: generator.uniform(*ends, rows) for name, ends in self.ranges.items()}
        law = sympy.lambdify(sympy.symbols(list(columns)), self.formula, dummify=True)
        exact = law(*(self._working(name, values) for name, values in columns.items()))
        scatter = noise * np.sqrt(np.mean(exact**2)) * generator.standard_normal(rows)
        measured = exact + scatter
        for row in range(typos):
            measured[row] = generator.choice([10 * measured[row], measured[row] / 10, -999])
        return eq.Dataset({**columns, self.target: measured}, units=self.units)

    def fresh_rows(self) -> dict[str, Floats] | None:
        """Where to judge an answer, if not on a wider box."""
        return None


@dataclass(frozen=True)
class SpreadProblem(Problem):
    """SRSD: variables that are signed or span decades, among one to three irrelevant columns."""

    rules: dict[str, list]

    def table(self, noise: float, seed: int, rows: int = ROWS, typos: int = 0) -> eq.Dataset:
        return eq.Dataset(self._drawn(seed, rows))

    def fresh_rows(self) -> dict[str, Floats]:
        return {name: own for name, own in self._drawn(0, 600).items() if name != self.target}

    def _drawn(self, seed: int, rows: int) -> dict[str, Floats]:
        key = zlib.crc32(self.name.encode())
        generator, columns = np.random.default_rng([seed, key]), {}
        lows = 10.0 ** np.random.default_rng(key).integers(-8, 8, 1 + key % 3)
        dummies = {f"d{i}": ["log", low, 100 * low, "as drawn"] for i, low in enumerate(lows)}
        for name, (sampling, low, high, sign) in (self.rules | dummies).items():
            if sampling == "log":
                drawn = np.exp(generator.uniform(np.log(low), np.log(high), rows))
            elif sampling == "integer":
                drawn = generator.integers(low, high, rows).astype(float)
            else:
                drawn = generator.uniform(low, high, rows)
            signs = {"either": [-1, 1], "negative": [-1], "as drawn": [1]}[sign]
            columns[name] = drawn * generator.choice(signs, rows)
        law = sympy.lambdify(sympy.symbols(list(columns)), self.formula)
        with np.errstate(all="ignore"):
            columns[self.target] = target = law(*columns.values())
        kept = (np.abs(target) > 1e-38) & (np.abs(target) < 3e38)
        return {name: values[kept] for name, values in columns.items()}


def _formula(text: str, names: Sequence[str]) -> sympy.Expr:
    return sympy.sympify(text, {name: sympy.Symbol(name) for name in names})


def feynman(data: Path) -> Iterator[Problem]:
    for entry in json.loads((data / "feynman.json").read_text()):
        variables = entry["variables"]
        units = {name: unit for name, (unit, _, _) in variables.items()}
        ranges = {name: (low, high) for name, (_, low, high) in variables.items()}
        formula = _formula(entry["formula"], list(variables))
        yield Problem(entry["name"], "target", formula, {**units, "target": entry["unit"]}, ranges)


def srsd(data: Path) -> Iterator[Problem]:
    for entry in json.loads((data / "srsd.json").read_text()):
        formula = _formula(entry["formula"], list(entry["variables"]))
        yield SpreadProblem(entry["name"], "target", formula, {}, {}, entry["variables"])


def own(entries: Sequence[tuple[str, str, str, str]]) -> Iterator[Problem]:
    for name, target, formula, inputs in entries:
        columns = [_COLUMN.fullmatch(text).groups() for text in [target, *inputs.split("; ")]]
        units = {column: unit for column, unit, _, _ in columns if unit}
        ranges = {column: (float(low), float(high)) for column, _, low, high in columns[1:]}
        yield Problem(name, columns[0][0], _formula(formula, list(ranges)), units, ranges)


def without_units(problem: Problem) -> Problem:
    return replace(problem, units={}, ranges=problem.box)


def report_recovery(problems: Sequence[Problem], noise: float, options: argparse.Namespace) -> None:
    times, successes, cut_short, wronged = [], 0, 0, 0
    for problem in problems:
        table = problem.table(noise, options.seed, options.rows, options.typos)
        started = time.process_time()
        settings = {"time_limit": options.time_limit, "known_laws": not options.no_laws}
        law = eq.discover(table, problem.target, **settings)
        times.append(time.process_time() - started)
        verdict = recovered(law.expr, problem.formula, problem.box, problem.fresh_rows())
        successes += bool(verdict)
        cut_short += any("cut short" in note for note in law.notes)
        outcome = "recovered" if verdict else f"{verdict.reason}: {sympy.N(law.expr, 4)}"
        sound = sum(row >= options.typos for row in law.details.outliers)
        wronged += sound > 0
        aside = f"; {sound} sound rows set aside" if sound else ""
        print(f"  {problem.name:24} {times[-1]:5.2f} s  {outcome}{aside}", flush=True)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"noise {noise:g}: {successes} of {len(problems)} recovered; CPU time median "
        f"{statistics.median(times):.2f} s, longest {max(times):.1f} s; {cut_short} cut short; "
        f"{wronged} with a sound row set aside; peak memory {memory:.0f} MB"
    )


def report_pure_noise(seed: int, trials: int = 100) -> None:
    """Tables of 8 to 1,000 rows and 1 to 5 inputs, whose target is independent of them."""
    generator = np.random.default_rng(seed)
    lawless = 0
    for trial in range(trials):
        rows = (8, 20, 50, 200, 1000)[trial % 5]
        names = ["a [m]", "b [s]", "c [kg]", "d [m]", "e"][: generator.integers(1, 6)]
        table = {name: generator.uniform(1, 5, rows) for name in names}
        draw = (generator.normal, generator.uniform, generator.lognormal)[trial % 3]
        law = eq.discover({**table, "y [m/s]": draw(size=rows)}, "y")
        lawless += not law.expr.free_symbols
    print(f"no law in {lawless} of {trials} trials")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "suite", choices=["feynman", "development", "set-aside", "srsd", "short", "noise"]
    )
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--noise", type=float, nargs="+", default=[0.0])
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--typos", type=int, default=0, help="rows with a grossly wrong target")
    parser.add_argument("--no-units", action="store_true")
    parser.add_argument("--no-laws", action="store_true", help="search free forms alone")
    parser.add_argument("--every", type=int, default=1, help="run only every nth problem")
    parser.add_argument("--only", nargs="+", help="names of the problems to run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--time-limit", type=float, default=10.0, help="in seconds on the clock")
    options = parser.parse_args()
    if options.suite == "short":
        return short_tables.report(options.seed, options.only, not options.no_laws)
    if options.suite == "noise":
        return report_pure_noise(options.seed)
    entries = {"development": laws.DEVELOPMENT, "set-aside": laws.SET_ASIDE}.get(options.suite)
    published = srsd if options.suite == "srsd" else feynman
    problems = [
        without_units(problem) if options.no_units else problem
        for problem in (own(entries) if entries else published(options.data))
        if not options.only or problem.name in options.only
    ][:: options.every]
    for noise in options.noise:
        report_recovery(problems, noise, options)


if __name__ == "__main__":
    main()
