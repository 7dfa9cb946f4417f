"""Simulated records with the faults of measured ones: ``python -m benchmarks.imperfect_records``.

No record follows its textbook law exactly. Each has a small effect that the law leaves out, and an
instrument that distorts, adds noise and rounds. An answer is right if it has the textbook's order,
one term from each group that is needed, and no term that a textbook would not add.
"""

import argparse
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy
from scipy.integrate import odeint

import eqdisc as eq
from eqdisc.arrays import Floats

Random = np.random.Generator
FRICTION = "x_dot|x_dot*Abs(x_dot)|sign(x_dot)|x_dot**3"


@dataclass(frozen=True)
class Record:
    """`needs` has, for each state, groups of terms such as "x|sin(x)"; `may` has further terms."""

    table: dict[str, Floats]
    order: int
    needs: dict[str, Sequence[str]]
    may: str = "1"
    options: dict[str, Any] = field(default_factory=dict)

    def is_right(self, system: eq.DynamicalSystem) -> bool:
        for state, needs in self.needs.items():
            parts = sympy.Add.make_args(sympy.expand_mul(system[state].expr))
            terms = (str(part.as_coeff_Mul()[1]) for part in parts if part != 0)
            found = {re.sub(r"\d+\.\d+(e-\d+)?", "c", term) for term in terms}
            groups = [set(group.split("|")) for group in needs]
            is_complete = all(found & group for group in groups)
            extra = found.difference(self.may.split("|"), *groups)
            if system[state].left.order != self.order or extra or not is_complete:
                return False
        return True


def between(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def solved(rates: Callable[..., Any], start: Sequence[float], t: Floats) -> Floats:
    return np.asarray(odeint(rates, start, t, rtol=1e-9, atol=1e-11, mxstep=10_000).T)


def read(random: Random, x: Floats, noise: float, bend: float = 0.01) -> Floats:
    """Through an instrument that is slightly nonlinear, has noise that lingers, and rounds."""
    spread = x.std()
    z = (x - x.mean()) / np.ptp(x) * 2
    bent = x + spread * bend * (random.normal() * z**2 + random.normal() * z**3 / 2)
    white = random.normal(0, noise * spread, len(x) + 1)
    step = noise * spread * between(random, 0.3, 3)
    return np.asarray(
        np.round((bent + white[1:] + random.uniform(0, 0.6) * white[:-1]) / step) * step
    )


def pendulum(random: Random) -> Record:
    w, cycles, swing = between(random, 2.5, 7), between(random, 8, 70), between(random, 0.15, 1.0)
    t = np.arange(0, cycles * 2 * np.pi / w, 1 / 30)
    loss, share = between(random, 0.3, 1.5) / t[-1], random.uniform()

    def rates(s: Floats, t: float) -> list[float]:
        drag = 2 * loss * (share + (1 - share) * 1.5 * abs(s[1]) / (w * swing))
        return [s[1], -(w**2) * np.sin(s[0]) - drag * s[1]]

    x = solved(rates, [swing, 0], t)[0]
    x *= 1 + 0.01 * np.sin(random.uniform(2, 9) * t / t[-1])  # The plane of the swing turns.
    x = read(random, x + random.normal(0, 0.01), between(random, 0.003, 0.03))
    needs = {"x": ["x|sin(x)", FRICTION]}
    return Record({"t [s]": t.round(3), "x [rad]": x}, 2, needs, "1|cos(x)|x**3")


def spring(random: Random) -> Record:
    w, cycles = between(random, 4, 12), between(random, 5, 40)
    t = np.arange(0, cycles * 2 * np.pi / w, 0.04)
    loss, dry = between(random, 0.4, 1.2) / t[-1], random.choice([0, 0.7])

    def rates(s: Floats, t: float) -> list[float]:
        friction = loss * ((1 - dry) * 2 * s[1] + dry * w * np.tanh(50 * s[1] / w))
        return [s[1], -(w**2) * (s[0] + 0.005 * s[0] ** 3) - friction]

    x = solved(rates, [1, 0], t)[0] + between(random, 0.002, 0.02) * np.sin(0.37 * w * t)  # Sway.
    x = read(random, 0.4 + 0.05 * x, between(random, 0.003, 0.05), 0.004)
    return Record({"t [s]": t, "x [m]": x}, 2, {"x": ["x", FRICTION]}, "1|x**3")


def ringing_circuit(random: Random) -> Record:
    t = np.linspace(0, 1, int(between(random, 200, 1500)))
    w, loss = 2 * np.pi * between(random, 4, 15), between(random, 1.5, 5)
    x = solved(
        lambda s, t: [s[1], -(w**2) * s[0] - 2 * loss * (1 + 0.1 * abs(s[0])) * s[1]], [1, 0], t
    )
    x = read(random, 3 * x[0] + 0.02, between(random, 0.01, 0.05))
    return Record({"t [ms]": t, "x [V]": x}, 2, {"x": ["x", FRICTION]})


def coupled_carts(random: Random) -> Record:
    t = np.arange(0, between(random, 12, 30), 1 / 30)
    a, b, c = between(random, 4, 9), between(random, 4, 9), between(random, 5, 40)

    def rates(s: Floats, t: float) -> list[float]:
        pull = c * (s[1] - s[0]) * (1 + 0.01 * (s[1] - s[0]))
        return [s[2], s[3], pull - a * s[0] - 0.02 * s[2], -pull - b * s[1] - 0.03 * s[3]]

    x, y = solved(rates, [1, random.uniform(0, 0.7), 0, 0], t)[:2]
    table = {"t [s]": t, "x": read(random, 90 * x + 200, 0.01), "y": read(random, 90 * y, 0.01)}
    may = f"1|{FRICTION}|{FRICTION.replace('x', 'y')}"
    return Record(table, 2, {"x": ["x", "y"], "y": ["x", "y"]}, may)


def shaken_spring(random: Random) -> Record:
    t, w = np.arange(0, 25, 0.05), between(random, 2.5, 5)
    drive, push = w * random.choice([0.6, 1.4]), between(random, 0.1, 1) * w**2

    def rates(s: Floats, t: float) -> list[float]:
        return [s[1], push * np.sin(drive * t) - w**2 * s[0] * (1 + 0.005 * s[0]) - 0.25 * s[1]]

    x = read(random, solved(rates, [1, 0], t)[0], between(random, 0.003, 0.03), 0.005)
    needs = {"x": ["x", FRICTION, "sin(c*t)|cos(c*t)|sin(c*t + c)"]}
    return Record({"t [s]": t, "x [cm]": x}, 2, needs)


def thrown_ball(random: Random) -> Record:
    t = np.arange(int(between(random, 14, 60))) / 30
    drag, speed = between(random, 0.002, 0.03), random.choice([0, -1, 4.9 * t[-1]])
    x = solved(lambda s, t: [s[1], -9.81 - drag * s[1] * abs(s[1])], [2, speed], t)[0]
    x = read(random, x, between(random, 0.001, 0.015), 0.004)
    return Record({"t [s]": t.round(3), "x [m]": x}, 2, {"x": ["1"]}, f"x_dot**2|{FRICTION}")


def paper_cone(random: Random) -> Record:
    t = np.arange(int(between(random, 25, 70))) / 60
    limit = 9.81 * t[-1] / between(random, 1.5, 4)
    x = solved(lambda s, t: [s[1], 9.81 * (1 - abs(s[1] / limit) ** 1.8)], [0, 0.1], t)[0]
    x = read(random, 2 - x, between(random, 0.001, 0.006), 0.002)
    return Record({"t [s]": t, "x [m]": x}, 2, {"x": ["1", f"x_dot**2|{FRICTION}"]})


def cooling(random: Random) -> Record:
    t = np.linspace(0, between(random, 0.7, 4), int(between(random, 20, 600)))
    steam, drift = between(random, 0.05, 0.8), random.normal(0, 0.3)

    def rates(s: Floats, t: float) -> float:
        excess = s[0] - 22 - drift * t
        return float(-excess * (abs(excess) / 60) ** 0.1 - steam * 60 * np.exp((s[0] - 90) / 18))

    x = read(
        random, solved(rates, [random.uniform(55, 92)], t)[0], between(random, 0.002, 0.02), 0.002
    )
    return Record({"t [min]": 30 * t, "x [degC]": x}, 1, {"x": ["x"]}, "1|x**2|x**3|x**4")


def capacitor(random: Random) -> Record:
    t = np.linspace(0, between(random, 2, 7), int(between(random, 15, 1000)))
    soaked = between(random, 0.003, 0.05)
    x = (1 - soaked) * np.exp(-t) + soaked * np.exp(-t / 6)
    x = read(
        random, 5 * (x if random.uniform() < 0.6 else 1 - x), between(random, 0.001, 0.02), 0.003
    )
    return Record({"t [s]": t, "x [V]": x}, 1, {"x": ["x"]})


def counts(random: Random) -> Record:
    t = np.linspace(0, between(random, 2, 7), int(between(random, 20, 150)))
    rate = between(random, 100, 3000) * (np.exp(-t) + between(random, 0.01, 0.1))
    x = random.poisson(rate / (1 + 0.03 * rate / rate[0])).astype(float)  # Dead time.
    return Record({"t [s]": 200 * t, "x": x}, 1, {"x": ["x"]})


def culture(random: Random) -> Record:
    t = np.linspace(0, between(random, 7, 14), int(between(random, 12, 40)))
    power = between(random, 0.8, 1.3)
    x = solved(lambda s, t: s * (1 - s**power), [between(random, 0.01, 0.05)], t)[0]
    noise = between(random, 0.01, 0.08) * np.sqrt(x) * random.normal(size=len(t))
    return Record({"t [h]": t, "x": (600 * (x + noise)).round(1)}, 1, {"x": ["x", "x**2"]}, "")


def census(random: Random) -> Record:
    t = np.arange(float(int(between(random, 14, 50))))
    growth = between(random, 1.5, 4) / len(t) * (1 + 0.15 * random.normal(size=len(t)))
    x = (300 * np.exp(np.cumsum(growth) + random.normal(0, 0.02, len(t)))).round()
    return Record({"t [year]": 1950 + t, "x": x}, 1, {"x": ["x"]}, "x**2")


def predator_and_prey(random: Random) -> Record:
    t = np.arange(0, between(random, 11, 22), between(random, 0.35, 0.65))
    weather = random.normal(0, 0.05, (2, len(t)))

    def rates(s: Floats, now: float) -> list[float]:
        good, bad = (np.interp(now, t, series) for series in weather)
        return [s[0] * (1 + good - s[1]), s[1] * (s[0] - 1 - bad)]

    x, y = solved(rates, [between(random, 1.8, 3), 1], t) * random.lognormal(
        0, between(random, 0.05, 0.15), (2, len(t))
    )
    table = {"t [day]": t, "x": 80 * x, "y": 20 * y}
    return Record(table, 1, {"x": ["x", "x*y"], "y": ["y", "x*y"]}, "x**2")


def draining_tank(random: Random) -> Record:
    t = np.linspace(0, random.uniform(1.3, 1.8), int(between(random, 15, 200)))
    x = solved(lambda s, t: -(abs(s) ** 0.52), [1], t)[0]
    x = read(random, 30 * x, between(random, 0.002, 0.01), 0.002)
    return Record({"t [s]": 60 * t, "x [cm]": x}, 1, {"x": ["sqrt(x)"]})


def heater(random: Random) -> Record:
    t = np.linspace(0, 12, 480)
    u, lag = np.repeat(random.uniform(0, 10, 8), 60), between(random, 0.02, 0.08)

    def rates(s: Floats, now: float) -> list[float]:
        power = u[min(int(now / t[1]), len(t) - 1)]
        return [4 * power - s[0] * (1 + 0.002 * s[0]), (s[0] - s[1]) / lag]

    x = read(random, 21 + solved(rates, [0, 0], t)[1], 0.01, 0.002)
    table = {"t [min]": t, "x [degC]": x, "u [W]": u}
    return Record(table, 1, {"x": ["x", "u"]}, "1|x**2|x**4", {"inputs": "u"})


KINDS = [pendulum, spring, ringing_circuit, coupled_carts, shaken_spring, thrown_ball, paper_cone]
KINDS += [cooling, capacitor, counts, culture, census, predator_and_prey, draining_tank, heater]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 5], metavar=("FIRST", "END"))
    seeds, total = range(*parser.parse_args().seeds), 0
    for kind in KINDS:
        right, began = 0, time.process_time()
        for seed in seeds:
            record = kind(np.random.default_rng(seed))
            system = eq.discover_dynamics(record.table, "t", **record.options)
            right += (is_right := record.is_right(system))
            if not is_right:
                print(f"  missed {seed}: {'; '.join(map(str, system.values()))}")
        seconds = (time.process_time() - began) / len(seeds)
        print(f"{kind.__name__}: {right} of {len(seeds)}, {seconds:.1f} s each", flush=True)
        total += right
    print(f"{total} of {len(KINDS) * len(seeds)} right")


if __name__ == "__main__":
    main()
