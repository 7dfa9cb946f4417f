"""How often `fit` finds planted terms, and how many digits it gets on NIST's certified problems.

Run as `python -m benchmarks.accuracy [DATA_FOLDER]`.
"""

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import eqdisc as eq

ROWS = 300
TRIALS = 100

Noise = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def additive(share: float) -> Noise:
    return lambda random, y: y + random.normal(0, share * rms(y), len(y))


def proportional(random: np.random.Generator, y: np.ndarray) -> np.ndarray:
    return y * random.normal(1, 0.05, len(y))


def five_digits(random: np.random.Generator, y: np.ndarray) -> np.ndarray:
    return np.array([float(f"{value:.5g}") for value in y])


def gross_outliers(random: np.random.Generator, y: np.ndarray) -> np.ndarray:
    """2 % noise, and every twentieth row off by 1 to 20 times the signal."""
    noisy, count = additive(0.02)(random, y), len(y[::20])
    noisy[::20] += random.choice([-1, 1], count) * random.uniform(1, 20, count) * rms(y)
    return noisy


def planted_cubic(seed: int, noise: Noise) -> tuple[dict[str, np.ndarray], eq.Library, set[Any]]:
    """1 to 5 of the 35 cubic terms in four variables, whose scales run from 1e-6 to 1e6."""
    random = np.random.default_rng(seed)
    data = {name: 10 ** random.uniform(-6, 6) * random.uniform(-1, 2, ROWS) for name in "abcd"}
    library = eq.polynomial(data, 3)
    chosen = random.choice(len(library), random.integers(1, 6), replace=False)
    columns = library.columns(data)[:, chosen]
    weights = random.choice([-1, 1], len(chosen)) * random.uniform(0.5, 2, len(chosen))
    signal = columns / np.sqrt(np.mean(columns**2, axis=0)) @ weights
    return data | {"y": noise(random, signal)}, library, {library.terms[term] for term in chosen}


def recovered(noise: Noise, **options: Any) -> int:
    problems = (planted_cubic(seed, noise) for seed in range(TRIALS))
    return sum(set(eq.fit(d, "y", terms, **options).terms) == true for d, terms, true in problems)


def invented() -> int:
    problems = (planted_cubic(s, lambda random, y: random.normal(size=ROWS)) for s in range(TRIALS))
    return sum(bool(eq.fit(data, "y", library).terms) for data, library, _ in problems)


def digits(found: float, certified: str) -> float:
    """The log relative error; absolute where the certified value is zero."""
    error = abs(found - float(certified)) / (abs(float(certified)) or 1)
    return -math.log10(max(error, 1e-15))


def nist_digits(folder: Path, kind: str) -> dict[str, tuple[float, float]]:
    """For each set, the fewest correct digits among its values and among its standard errors."""
    results = {}
    for name, entry in json.loads((folder / "nist/certified.json").read_text()).items():
        if entry["kind"] != kind:
            continue
        path = folder / f"nist/{name}.csv"
        if kind == "linear":
            terms = [part.partition("*")[2] or "1" for part in entry["model"].split("+")]
            law = eq.fit(path, "y", terms, eq.LeastSquares(), errors="classical")
            found = [law.coefficients[term] for term in terms]
        else:
            start = {constant: float(values[1]) for constant, values in entry["start"].items()}
            law = eq.fit_formula(path, entry["target"], entry["model"], start, errors="classical")
            found = [law.constants[constant] for constant in entry["parameters"]]
        pairs = list(zip(found, entry["parameters"].values(), strict=True))
        results[name] = (
            min(digits(constant.magnitude, value) for constant, (value, _) in pairs),
            min(digits(constant.error, error) for constant, (_, error) in pairs),
        )
    return results


def main(folder: str = "../shared/data") -> None:
    cases = {f"{share:.0%} noise": additive(share) for share in (0, 0.01, 0.1)}
    cases |= {"5% proportional noise": proportional, "five digits": five_digits}
    for label, noise in cases.items():
        print(f"Right terms, {label}: {recovered(noise)} of {TRIALS}")
    print(f"Right terms, 5% outliers, Huber: {recovered(gross_outliers, loss='huber')} of {TRIALS}")
    print(f"A term invented for pure noise: {invented()} of {TRIALS}")
    for kind in ("linear", "nonlinear"):
        results = nist_digits(Path(folder), kind)
        for position, what in enumerate(("values", "standard errors")):
            fewest, name = min((pair[position], name) for name, pair in results.items())
            print(
                f"NIST, {len(results)} {kind} sets, {what}: {fewest:.1f} digits at worst ({name})"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
