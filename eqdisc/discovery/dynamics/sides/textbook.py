"""The right-hand sides that textbooks use, and how usual each is. Edit the table to add one."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides import shapes
from eqdisc.discovery.dynamics.sides.sums import SideFactor, Term, variable_term


class Law(NamedTuple):
    """`cost` is in nats, for the terms that the law `needs`; each that it `may` have adds its own.

    In a term, x is the equation's own state and v its velocity, y and w are those of any other
    state, and u is any input. Some laws are usual only where `suits` holds of x.
    """

    name: str
    order: int
    cost: float
    needs: tuple[str, ...]
    may: Mapping[str, float] = {}
    suits: Callable[[Record, int], bool] | None = None


def _swings_or_turns(record: Record, x: int) -> bool:
    return record.swings(x) or bool(np.ptp(record.smoothed[x]) > np.pi)


def _is_a_level(record: Record, x: int) -> bool:
    """A height or a volume that falls, or that an input feeds."""
    bases = [base for base, _ in record.roles.kinds[x].dimension.exponents]
    is_fed = len(record.roles.arguments) > len(record.roles.states)
    return bases == ["[length]"] and (is_fed or record.smoothed[x, -1] < record.smoothed[x, 0])


_FRICTION = {"v": 0.0, "v*|v|": 1.0, "sign(v)": 1.5}
# A position's zero is arbitrary, so a constant force is no surprise.
_FORCES = {"1": 0.0, "u": 0.0, **_FRICTION}

LAWS = (
    Law("exponential", 1, 0.5, ("x",), {"1": 0.0, "u": 0.0, "y": 1.5}),
    Law("constant rate", 1, 2.0, ("1",), {"u": 0.0}),
    Law("transfer", 1, 1.0, ("y",)),
    Law("logistic", 1, 1.0, ("x", "x**2"), {"x*y": 1.0}),
    Law("Lotka–Volterra", 1, 0.5, ("x", "x*y")),
    Law("mass action", 1, 2.0, ("x*y",)),
    Law("second-order kinetics", 1, 3.5, ("x**2",), {"1": 1.0}),
    Law("Torricelli", 1, 0.0, ("sqrt(x)",), {"1": 2.5, "u": 0.0}, _is_a_level),
    Law("Gompertz", 1, 3.5, ("x*log(x)",)),
    Law("Michaelis–Menten", 1, 3.5, ("x/(K + x)",), {"1": 2.0, "u": 0.0}),
    Law("radiative cooling", 1, 4.5, ("1", "x**4"), {"x": 1.0, "u": 0.0}),
    Law("oscillator", 2, 0.5, ("x",), _FORCES | {"x**3": 2.0, "y": 0.0, "w": 2.5}, Record.swings),
    Law(
        "pendulum",
        2,
        0.7,
        ("sin(x)",),
        _FORCES | {"cos(x)": 2.0, "x**3": 3.0, "y": 1.0},
        _swings_or_turns,
    ),
    Law("constant force", 2, 0.5, ("1",), _FRICTION | {"v**2": 0.9}),
    Law("driven mass", 2, 0.5, ("u",), _FORCES),
    Law("coasting", 2, 3.5, ("v",)),
)


def meanings(record: Record, equation: int) -> dict[str, list[Term]]:
    """The terms that each word of the table stands for in one equation."""
    roles, positions = record.roles, record.positions
    own = roles.states[equation]
    x = positions.get(own, own)
    others = [
        state for state in roles.states if state != x and not (own != x and state in positions)
    ]
    inputs = [v for v in roles.arguments if v not in roles.states and v != roles.clock]
    words: dict[str, list[Term]] = {
        "1": [()],
        "x": [variable_term(x)],
        **{f"x**{power}": [variable_term(*[x] * power)] for power in (2, 3, 4)},
        "y": [variable_term(y) for y in others],
        "x*y": [variable_term(*sorted([x, y])) for y in others],
        "u": [variable_term(u) for u in inputs],
        "sqrt(x)": [(SideFactor(shapes.ROOT, (x,)),)],
        "sin(x)": [(SideFactor(shapes.SINE, (x,)),)],
        "cos(x)": [(SideFactor(shapes.COSINE, (x,)),)],
        "x*log(x)": [(*variable_term(x), SideFactor(shapes.LOGARITHM, (x,)))],
        "x/(K + x)": [(*variable_term(x), SideFactor(shapes.SATURATIONS[1], (x,)))],
    }
    if (v := own) in positions:
        words |= {
            "v": [variable_term(v)],
            "v**2": [variable_term(v, v)],
            "v*|v|": [(*variable_term(v), SideFactor(shapes.MAGNITUDE, (v,)))],
            "sign(v)": [(SideFactor(shapes.SIGN, (v,)),)],
            "w": [variable_term(w) for w in positions if w != v],
        }
    return words


def laws_for(record: Record, equation: int) -> list[Law]:
    own = record.roles.states[equation]
    order, x = 1 + (own in record.positions), record.positions.get(own, own)
    return [law for law in LAWS if law.order == order and (not law.suits or law.suits(record, x))]


def textbook_sides(
    record: Record, equation: int, allowed: Collection[Term]
) -> dict[str, list[Term]]:
    """Each law that can be written with the `allowed` terms: bare, and with each kind of extra."""
    words = {
        word: [term for term in terms if term in allowed]
        for word, terms in meanings(record, equation).items()
    }
    sides = {}
    for law in laws_for(record, equation):
        if all(words[word] for word in law.needs):
            usual = [*law.needs, *(word for word, cost in law.may.items() if not cost)]
            for extra in ["", *(word for word, cost in law.may.items() if cost)]:
                chosen = [term for word in [*usual, extra] for term in words.get(word, ())]
                sides[f"{law.name} {extra}".strip()] = list(dict.fromkeys(chosen))
    return sides
