"""Recovery of partial differential equations, beside PySINDy: ``python -m benchmarks.fields``.

Each draw has its own start and noise. eqdisc gets one default call. PySINDy's weak form is told the
highest derivative and degree, and counts as right if any of several thresholds is; its time is that
of one fit. Times are process CPU seconds.
"""

import argparse
import re
import resource
import time
import warnings

import numpy as np
import sympy as sp

import eqdisc as eq
from benchmarks.field_equations import CASES, PLANE, is_right, simulate, true_side, with_noise

THRESHOLDS = (0.01, 0.03, 0.05, 0.1, 0.2, 0.4)


def with_eqdisc(case, data):
    start = time.process_time()
    system = eq.discover_pde(data)
    seconds = time.process_time() - start
    return all(is_right(case, n, law.expr, law.left.order) for n, law in system.items()), seconds


def with_pysindy(case, data, domains):
    import pysindy as ps

    names = list(case.sides)
    highest = max(key.split(":")[0].count("x") for side in case.sides.values() for key in side)
    degree = max(sp.total_degree(true_side(case, name)) for name in names)
    fields = np.stack([data[name].T for name in names], axis=-1)
    np.random.seed(0)  # noqa: NPY002  PySINDy places its domains with the global generator.
    start = time.process_time()
    library = ps.WeakPDELibrary(
        function_library=ps.PolynomialLibrary(max(int(degree), 2), include_bias=False),
        derivative_order=highest,
        spatiotemporal_grid=np.stack(np.meshgrid(data["x"], data["t"], indexing="ij"), axis=-1),
        K=domains,
    )
    model = ps.SINDy(ps.STLSQ(THRESHOLDS[0], alpha=1e-12), library)
    model.fit(fields, t=data["t"], feature_names=names)
    seconds = time.process_time() - start

    factor = re.compile(r"([uv])(?:_(1+))?(?:\^(\d))?")
    terms = [
        sp.Mul(
            *(
                sp.Symbol(f"{name}_{'x' * len(ones)}" if ones else name) ** int(power or 1)
                for name, ones, power in factor.findall(text)
            )
        )
        for text in model.get_feature_names()
    ]
    columns, rates = model.optimizer.Theta_, library.convert_u_dot_integral(fields)
    for threshold in THRESHOLDS:
        found = ps.STLSQ(threshold, alpha=1e-12).fit(columns, rates).coef_
        sides = zip(names, found @ terms, strict=True)
        if all(is_right(case, name, side, 1) for name, side in sides):
            return True, seconds
    return False, seconds


def cell(results):
    return f"{sum(right for right, _ in results)}/{len(results)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES), help="by default all equations")
    parser.add_argument("--noise", type=float, nargs="+", default=[0.05, 0.2, 0.5])
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--plane", type=int, default=64, help="points along each axis of a plane")
    parser.add_argument("--pysindy", type=int, metavar="K", help="run it too, with K domains")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    eq.discover_pde(simulate(CASES["Burgers"], points=32, times=21))  # Imports are not timed.
    print(f"Right at noise {options.noise}, and the median and longest time")
    for name in options.names:
        case, points = CASES[name], options.plane if name in PLANE else 256
        solvers = {"eqdisc": with_eqdisc}
        if options.pysindy and case.order == case.dimensions == 1:
            solvers["PySINDy"] = lambda case, data: with_pysindy(case, data, options.pysindy)
        results = {solver: {share: [] for share in options.noise} for solver in solvers}
        for seed in range(100, 100 + options.draws):
            clean = simulate(case, seed, points)
            for share in options.noise:
                for solver, solve in solvers.items():
                    results[solver][share].append(solve(case, with_noise(clean, share, seed)))
        for solver, own in results.items():
            seconds = [seconds for draws in own.values() for _, seconds in draws]
            times = f"{np.median(seconds):.2f} s", f"{max(seconds):.2f} s"
            print(name, solver, *map(cell, own.values()), *times, sep=" | ", flush=True)
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
