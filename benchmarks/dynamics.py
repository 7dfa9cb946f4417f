"""Recovery of differential equations, beside PySINDy: ``python -m benchmarks.dynamics``.

Each system gives two runs of 500 samples. eqdisc gets one default call. PySINDy gets its defaults,
and also a grid of 56 settings of which any may succeed. A system is recovered if every right-hand
side passes the test in ``benchmarks/recovery.py``. Times are process CPU seconds.
"""

import argparse
import itertools
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import sympy

import eqdisc as eq
from benchmarks.dynamical_systems import PHYSICAL, Case, odebench
from benchmarks.recovery import recovered
from eqdisc.arrays import Floats

THRESHOLDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)


def is_recovered(case: Case, found: Sequence[sympy.Expr]) -> bool:
    states = np.hstack(case.runs)
    box = {name: (row.min(), row.max()) for name, row in zip(case.names, states, strict=True)}
    if any(symbol.name not in box for expr in found for symbol in expr.free_symbols):
        return False
    return all(recovered(*pair, box) for pair in zip(found, case.truth, strict=True))


def with_eqdisc(case: Case, runs: Sequence[Floats]) -> list[sympy.Expr]:
    names = ["t", *case.names]
    units = dict(zip(names, case.units.split(), strict=False))
    tables = [eq.Dataset(dict(zip(names, [case.times, *run], strict=True)), units) for run in runs]
    return [law.expr for law in eq.discover_dynamics(tables, time="t").values()]


def with_pysindy(
    case: Case,
    runs: Sequence[Floats],
    thresholds: Sequence[float] = (0.1,),
    degree: int = 3,
    smoothed: bool = True,
    trigonometric: bool = False,
) -> Iterator[list[sympy.Expr]]:
    import pysindy

    library = pysindy.PolynomialLibrary(degree)
    if trigonometric:
        library = library + pysindy.FourierLibrary(1)
    method = pysindy.SmoothedFiniteDifference() if smoothed else pysindy.FiniteDifference(order=4)
    # Unsmoothed differences suit clean data, on which the default ridge penalty only does harm.
    ridge = {} if smoothed else {"alpha": 1e-12}
    for threshold in thresholds:
        model = pysindy.SINDy(pysindy.STLSQ(threshold=threshold, **ridge), library, method)
        with warnings.catch_warnings(action="ignore"):
            model.fit([run.T for run in runs], t=[case.times] * len(runs))
        terms = [sympy.sympify(name.replace(" ", "*")) for name in model.get_feature_names()]
        yield [
            sympy.Add(*(float(c) * term for c, term in zip(row, terms, strict=True) if c))
            for row in model.coefficients()
        ]


def any_pysindy_setting_recovers(case: Case, runs: Sequence[Floats]) -> bool:
    verdicts: dict[object, bool] = {}
    for setting in itertools.product((2, 3), (True, False), (False, True)):
        for found in with_pysindy(case, runs, THRESHOLDS, *setting):
            support = tuple(frozenset(expr.as_coefficients_dict()) for expr in found)
            if support not in verdicts and verdicts.setdefault(support, is_recovered(case, found)):
                return True
    return False


def measure(cases: Sequence[Case], noise: float, arguments: argparse.Namespace) -> str:
    """One row of the table."""
    seconds, ours, default, tuned = [], 0, 0, 0
    for number, case in enumerate(cases):
        runs = case.measured(noise, 1000 * arguments.seed + number)
        start = time.process_time()
        found = with_eqdisc(case, runs)
        seconds.append(time.process_time() - start)
        ours += (success := is_recovered(case, found))
        if arguments.verbose and not success:
            print(f"  missed {case.name} ({seconds[-1]:.1f} s): {[e.n(3) for e in found]}")
        if not arguments.alone:
            default += is_recovered(case, next(with_pysindy(case, runs)))
            tuned += any_pysindy_setting_recovers(case, runs)
    peer = "- | -" if arguments.alone else f"{default} | {tuned}"
    return f"| {noise:.0%} | {ours} | {peer} | {np.median(seconds):.2f} s | {max(seconds):.1f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--sets", nargs="+", choices=["odebench", "physical"])
    parser.add_argument("--noise", nargs="+", type=float, default=[0.0, 0.01, 0.05])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--alone", action="store_true", help="do not run PySINDy")
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    arguments = parser.parse_args()
    for name in arguments.sets or ["odebench", "physical"]:
        cases = odebench(arguments.data) if name == "odebench" else PHYSICAL
        print(f"\n{name}, of {len(cases)}\n")
        print("| Noise | eqdisc | PySINDy | PySINDy, best of 56 | Median time | Longest |")
        print("|---|---|---|---|---|---|")
        for noise in arguments.noise:
            print(measure(cases, noise, arguments), flush=True)


if __name__ == "__main__":
    main()
