"""Systems for the dynamics benchmark: ODEBench, and textbook models in awkward physical units."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import sympy
from scipy.integrate import solve_ivp

from eqdisc.arrays import Floats

SAMPLES = 500


@dataclass(frozen=True)
class Case:
    """`rhs` is in the states x0, x1, ...; `units` lists the time's unit and then theirs."""

    name: str
    rhs: Sequence[str]
    initial: Sequence[Sequence[float]]
    t_end: float
    units: str = ""

    @property
    def names(self) -> list[str]:
        return [f"x{index}" for index in range(len(self.rhs))]

    @property
    def times(self) -> Floats:
        return np.linspace(0, self.t_end, SAMPLES)

    @cached_property
    def truth(self) -> list[sympy.Expr]:
        return [sympy.sympify(text) for text in self.rhs]

    @cached_property
    def runs(self) -> list[Floats]:
        """The exact (states, samples) from each initial state."""
        field = sympy.lambdify([sympy.Symbol("t"), sympy.symbols(self.names)], self.truth)
        sizes = np.abs(self.initial).max(axis=0)
        options = {"rtol": 1e-11, "atol": 1e-13 * np.where(sizes > 0, sizes, 1)}
        span = (0, self.t_end)
        return [solve_ivp(field, span, x, "LSODA", self.times, **options).y for x in self.initial]

    def measured(self, noise: float, seed: int) -> list[Floats]:
        """The runs with Gaussian noise, a share of each state's deviation in that run."""
        generator = np.random.default_rng(seed)
        return [generator.normal(run, noise * run.std(axis=1, keepdims=True)) for run in self.runs]


def odebench(data: Path) -> list[Case]:
    entries = json.loads((data / "odebench.json").read_text())
    return [Case(e["name"], e["rhs"], e["initial"], e["t_end"]) for e in entries]


PHYSICAL = [
    Case(
        "Decay chain",
        ["-2.1e-6*x0", "2.1e-6*x0 - 7e-6*x1"],
        [[5e7, 0], [1e7, 3e7]],
        1.5e6,
        "s Bq Bq",
    ),
    Case("RLC circuit", ["x1/4.7e-7", "-x0/2e-3 - 6e3*x1"], [[5, 0], [0, 0.02]], 1e-3, "s V A"),
    Case("Radiative cooling", ["-2e-12*x0**4 + 0.0162"], [[1200], [700]], 3000, "s K"),
    Case("Draining tank", ["-3e-3*sqrt(x0)"], [[2.0], [1.2]], 600, "s m"),
    Case(
        "Dimerisation",
        ["-2*40*x0**2 + 2*0.02*x1", "40*x0**2 - 0.02*x1"],
        [[3e-3, 0], [0, 2e-3]],
        60,
        "s M M",
    ),
    Case("Michaelis-Menten", ["-2e-5*x0/(1.5e-3 + x0)"], [[8e-3], [2e-3]], 700, "s M"),
    Case(
        "Monod growth",
        ["0.5*x0*x1/(800 + x1)", "-1.1*x0*x1/(800 + x1)"],
        [[50, 5e3], [300, 2e3]],
        14,
        "h mg/L mg/L",
    ),
    Case(
        "National epidemic",
        ["-4e-9*x0*x1", "4e-9*x0*x1 - 0.1*x1", "0.1*x1"],
        [[8e7, 1e5, 0], [5e7, 2e6, 2.81e7]],
        120,
        "day count count count",
    ),
    Case("Gompertz tumour", ["-0.05*x0*log(x0/1e8)"], [[1e5], [2e7]], 150, "day count"),
    Case(
        "Holling predators",
        ["0.8*x0 - 8e-7*x0**2 - 300*x0*x1/(2e5 + x0)", "0.6*x0*x1/(2e5 + x0) - 0.35*x1"],
        [[5e5, 500], [1e5, 1500]],
        60,
        "year count count",
    ),
    Case(
        "Micro-resonator",
        ["x1", "-4e8*x0 - 3e13*x0**3 - 900*x1"],
        [[4e-3, 0], [0, 30]],
        2e-3,
        "s mm mm/s",
    ),
    Case(
        "Kepler orbit",
        ["x2", "x3", "-3.986e14*x0/(x0**2 + x1**2)**(3/2)", "-3.986e14*x1/(x0**2 + x1**2)**(3/2)"],
        [[2e7, 0, 0, 3800], [0, 1.5e7, -5600, 500]],
        5e4,
        "s m m m/s m/s",
    ),
    Case(
        "Tumbling satellite",
        ["-0.5*x1*x2", "0.8*x0*x2", "-0.4*x0*x1"],
        [[2e-3, 8e-3, 1e-3], [6e-3, -1e-3, 4e-3]],
        6e3,
        "s rad/s rad/s rad/s",
    ),
    Case(
        "Generator swing", ["x1", "30 - 55*sin(x0) - 0.8*x1"], [[1.9, 0], [0, 3]], 5, "s rad rad/s"
    ),
    Case("Ion in a lattice", ["x1", "-5e7*sin(3e3*x0)"], [[8e-4, 0], [0, 100]], 1e-4, "s mm mm/s"),
    Case("Quadratic drag", ["x1", "-400*x0 - 9*x1*Abs(x1)"], [[0.03, 0], [0, 0.2]], 2, "s m m/s"),
    Case("Diode discharge", ["-2e-3*exp(x0/0.05) - 10*x0"], [[0.5], [0.35]], 0.2, "s V"),
    Case(
        "Toggle switch",
        ["4e6/(1e4 + x1**2) - 0.9*x0", "3e6/(1e4 + x0**2) - 0.7*x1"],
        [[300, 340], [20, 5]],
        12,
        "h nM nM",
    ),
    Case(
        "Laser rate equations",
        ["2e8 - x0 - 1e-4*x0*x1", "1e-4*x0*x1 - 5e3*x1"],
        [[5.2e7, 1e3], [4.9e7, 2e5]],
        0.25,
        "ms count count",
    ),
    Case(
        "Chen attractor",
        ["3.5e4*(x1 - x0)", "-7e3*x0 - 1e6*x0*x2 + 2.8e4*x1", "1e6*x0*x1 - 3e3*x2"],
        [[-0.01, 0, 0.037], [0.005, 0.008, 0.02]],
        5e-3,
        "s V V V",
    ),
    Case(
        "Lorenz-96",
        [
            f"(x{(i + 1) % 5} - x{(i - 2) % 5})*x{(i - 1) % 5}/8.6e4 - x{i}/4.3e5 + 9.5e-5"
            for i in range(5)
        ],
        [[1, 3, -2, 5, 4], [6, -1, 2, 0, 3]],
        6e5,
        "s m/s m/s m/s m/s m/s",
    ),
    Case(
        "Signalling cascade",
        ["-0.03*x0", "50*x0 - 0.01*x1", "2e3*x1 - 0.02*x2"],
        [[1e-2, 0, 0], [2e-3, 9, 1e5]],
        400,
        "s nM nM nM",
    ),
]
