# ruff: noqa: E501
"""Simulated tables that behave like measured ones: few rows, drift, rounding and a wrong row.

Each entry is the target, the formula, the input, its range, and whether it is sampled in even or in
geometric steps. Those of `UNLISTED` are not in the catalogue. An answer counts if it has the
structure of the formula; the extrapolation is its error on a further third of the range, over the
error of the rows themselves.
"""

import statistics
import time
import zlib
from collections.abc import Collection

import numpy as np
import sympy

import eqdisc as eq
from eqdisc.arrays import Floats

from .recovery import recovered

LISTED = {
    "spring": ("F [N]", "0.8 + 24.0*x", "m", 0.02, 0.3, "even"),
    "resistor": ("U [V]", "47.0*x", "A", 0.01, 0.2, "even"),
    "gas thermometer": ("p [kPa]", "-4.0 + 0.36*x", "K", 275, 370, "even"),
    "calibration": ("y", "0.06 + 0.11*x", "mg/L", 0, 10, "even"),
    "throw": ("h [m]", "1.6 + 7.0*x - 4.9*x**2", "s", 0, 1.5, "even"),
    "warming": ("T [K]", "294.0 + 1.6*x - 0.025*x**2", "min", 0, 25, "even"),
    "allometry": ("w [g]", "9.7*x**0.72", "kg", 0.05, 400, "geometric"),
    "fish": ("w [g]", "0.008*x**3.13", "cm", 10, 45, "even"),
    "pendulum": ("T [s]", "2.0*sqrt(x)", "m", 0.2, 1.6, "even"),
    "lamp": ("E [lux]", "12.0 + 90.0/x**2", "m", 0.3, 2, "even"),
    "electrode": ("E [mV]", "210.0 + 25.0*log(x)", "mmol/L", 0.01, 100, "geometric"),
    "discharge": ("U [V]", "9.0*exp(-x/1.4)", "ms", 0, 5, "even"),
    "absorber": ("N [1/s]", "140.0*exp(-0.11*x)", "mm", 1, 40, "even"),
    "tea": ("T [K]", "295.0 + 60.0*exp(-x/21.0)", "min", 0, 60, "even"),
    "two compartments": ("c [mg/L]", "9.0*exp(-2.1*x) + 1.5*exp(-0.21*x)", "h", 0.1, 12, "geometric"),
    "culture": ("N", "30.0*exp(0.42*x)", "h", 0, 10, "even"),
    "charging": ("q [g]", "7.0*(1 - exp(-x/3.0))", "day", 0.5, 12, "even"),
    "enzyme": ("v [umol/min]", "190.0*x/(0.07 + x)", "mmol/L", 0.01, 1.2, "geometric"),
    "oxygen binding": ("Y [%]", "98.0*x**2.7/(3.5**2.7 + x**2.7)", "kPa", 0.5, 14, "even"),
    "inhibitor": ("y", "0.2 + 1.7/(1 + (x/4.0)**1.5)", "umol/L", 0.05, 300, "geometric"),
    "toxin": ("w [g]", "5.0/(1 + (x/30.0)**2.2)", "mg/L", 2, 300, "geometric"),
    "excess substrate": ("v [1/h]", "0.9*x/(1.8 + x + x**2/14.0)", "g/L", 0.2, 60, "geometric"),
    "sunflower": ("h [cm]", "250.0/(1 + exp(-(x - 34.0)/11.0))", "day", 5, 85, "even"),
    "tumour": ("V [mm**3]", "1800.0*exp(-4.1*exp(-0.12*x))", "day", 0, 40, "even"),
    "melting curve": ("y", "0.7 + 0.25/(1 + exp(-(x - 340.0)/2.0))", "K", 325, 355, "even"),
    "oral dose": ("c [mg/L]", "12.0*(exp(-0.15*x) - exp(-1.3*x))", "h", 0.2, 24, "geometric"),
    "rate constant": ("k [1/s]", "4.2e7*exp(-6300.0/x)", "K", 285, 380, "even"),
    "viscosity": ("mu [mPa*s]", "0.002*exp(1850.0/x)", "K", 280, 360, "even"),
    "spectral line": ("N", "40.0 + 900.0*exp(-(x - 662.0)**2/300.0)", "keV", 610, 715, "even"),
    "resonance line": ("U [mV]", "46.0/(1 + (x - 212.0)**2/30.0)", "MHz", 185, 240, "even"),
    "high pass": ("U [V]", "2.0*x/sqrt(x**2 + 640000.0)", "Hz", 50, 20000, "geometric"),
    "phase": ("phi [rad]", "1.0*atan(x/300.0)", "Hz", 10, 10000, "geometric"),
    "driven": ("U [V]", "1.0/sqrt((1 - x**2/700.0)**2 + x**2/9000.0)", "kHz", 5, 55, "even"),
    "polariser": ("J [uA]", "0.2 + 8.0*cos(x - 0.3)**2", "rad", 0, 3.2, "even"),
    "seasons": ("T [K]", "283.0 + 9.0*sin(0.0172*x + 4.3)", "day", 0, 730, "even"),
    "plateau": ("y [kg]", "3.0 + 0.04*Min(x, 110.0)", "g/m**2", 0, 240, "even"),
}  # fmt: skip

UNLISTED = {
    "cube root": ("r [m]", "2.1*x**(1/3)", "kg", 1, 300, "geometric"),
    "root decay": ("c [g]", "8.0*exp(-0.9*sqrt(x))", "day", 0.2, 30, "even"),
    "entropy": ("S", "-2.0*x*log(x/1.1)", "mol/L", 0.02, 1, "even"),
    "draining": ("t [s]", "80.0 - 13.0*sqrt(x)", "cm", 1, 36, "even"),
    "quartic dip": ("U [J]", "3.0/(1 + x**4/20.0)", "m", 0.2, 5, "even"),
    "line and inverse square": ("A [m**2]", "0.5*x + 6.0/x**2", "m", 1, 12, "even"),
}  # fmt: skip


def simulated(
    formula: sympy.Expr, low: float, high: float, spacing: str, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """Scatter of 0.5 to 5 % of the range, a smooth departure up to as large, and three digits."""
    places = int(generator.choice([9, 12, 16, 25, 60]))
    x = (np.linspace if spacing == "even" else np.geomspace)(low, high, places)
    x = np.repeat(x, generator.choice([1, 1, 3]) if places < 16 else 1)
    exact = sympy.lambdify("x", formula)(x)
    level = np.exp(generator.uniform(np.log(0.005), np.log(0.05)))
    is_relative = exact.min() > 0 and exact.max() > 5 * exact.min() and generator.random() < 0.5
    size = level * (2 * exact if is_relative else np.ptp(exact) / 2)
    turns = np.linspace(0, np.pi, len(x))[:, None] * np.arange(1, 7)
    drift = np.cos(turns + generator.uniform(0, 7, 6)) @ (generator.normal(size=6) / range(1, 7))
    y = exact + size * (generator.normal(size=len(x)) + generator.uniform(0, 1.5) * drift)
    if len(x) > 11 and generator.random() < 0.2:
        y[generator.integers(1, len(x) - 1)] += generator.choice([-0.4, 0.6]) * np.ptp(exact)
    step = 10.0 ** np.floor(np.log10(min(np.ptp(exact) / 100, np.min(size))))
    return x, np.round(y / step) * step


def report(seed: int, only: Collection[str] | None = None, known_laws: bool = True) -> None:
    places, times, errors = [], [], []
    for name, (target, text, unit, low, high, spacing) in (LISTED | UNLISTED).items():
        if only and name not in only:
            continue
        formula = sympy.sympify(text)
        generator = np.random.default_rng([seed, zlib.crc32(name.encode())])
        x, y = simulated(formula, low, high, spacing, generator)
        started = time.process_time()
        law = eq.discover({f"x [{unit}]": x, target: y}, target.split()[0], known_laws=known_laws)
        times.append(time.process_time() - started)
        offers = enumerate([law, *law.alternatives[:2]])
        rows = {"x": np.linspace(low, high, 200)[1:]}
        places.append(
            next((p for p, own in offers if recovered(own.expr, formula, {}, rows)), None)
        )
        truth, beyond = sympy.lambdify("x", formula), np.linspace(high, high + (high - low) / 3, 20)
        miss = sympy.lambdify("x", law.expr)(beyond) - truth(beyond)
        errors.append(np.fmin(np.sqrt(np.mean(miss**2)) / np.std(y - truth(x)), 100))
        print(
            f"  {name:24}{len(x):3} rows, place {places[-1]}: {law.name}: {law}"[:150], flush=True
        )
    print(
        f"the answer in {places.count(0)} of {len(places)}; among the first three in "
        f"{len(places) - places.count(None)}; extrapolation {statistics.geometric_mean(errors):.2f}; "
        f"CPU time median {statistics.median(times):.2f} s"
    )
