"""Partial differential equations, and a solver for them that shares no code with eqdisc.

It is the fourth-order exponential Runge-Kutta scheme of Cox and Matthews on Fourier modes. A line
is solved on twice as many points as are kept.
"""

from typing import NamedTuple

import numpy as np
import sympy as sp
from scipy import fft


class Case(NamedTuple):
    """Each side maps "operator: function" to its coefficient; L is the Laplacian."""

    sides: dict[str, dict[str, float]]
    length: float
    duration: float
    modes: int = 4
    """The random start holds wave numbers up to about this."""
    size: float = 1.0
    mean: float = 0.0
    order: int = 1
    dimensions: int = 1
    substeps: int = 20


TAU = 2 * np.pi
LINE = {
    "Burgers": Case({"u": {"x: u**2": -0.5, "xx: u": 0.1}}, TAU, 2, 3),
    "KdV": Case({"u": {"x: u**2": -3, "xxx: u": -1}}, 30, 3, 4, 0.6, substeps=40),
    "Kuramoto-Sivashinsky": Case(
        {"u": {"x: u**2": -0.5, "xx: u": -1, "xxxx: u": -1}}, 16 * TAU, 100, 8
    ),
    "advection-diffusion": Case({"u": {"x: u": -1, "xx: u": 0.05}}, TAU, 3, 5),
    "Fisher-KPP": Case({"u": {"xx: u": 0.1, ": u": 1, ": u**2": -1}}, 20, 5, 6, 0.12, 0.35),
    "Allen-Cahn": Case({"u": {"xx: u": 0.1, ": u": 1, ": u**3": -1}}, 20, 5, 8, 0.4),
    "Cahn-Hilliard": Case(
        {"u": {"xx: u": -1, "xx: u**3": 1, "xxxx: u": -0.5}}, 40, 20, 8, 0.4, substeps=50
    ),
    "Swift-Hohenberg": Case(
        {"u": {": u": -0.5, "xx: u": -2, "xxxx: u": -1, ": u**3": -1}}, 50, 15, 10, 0.5
    ),
    "modified KdV": Case({"u": {"x: u**3": -2, "xxx: u": -1}}, 30, 4, 4, 0.5, substeps=40),
    "Klein-Gordon": Case({"u": {"xx: u": 1, ": u": -1, ": u**3": -1}}, 20, 15, 5, 0.7, order=2),
    "sine-Gordon": Case({"u": {"xx: u": 1, ": sin(u)": -1}}, 30, 20, 4, 2, order=2),
    "Schrödinger": Case(
        {
            "u": {"xx: v": -0.5, ": u**2*v": -1, ": v**3": -1},
            "v": {"xx: u": 0.5, ": u*v**2": 1, ": u**3": 1},
        },
        20,
        5,
        size=0.6,
    ),
}
# These played no part in choosing the method or its settings.
HELD_OUT = {
    "Kawahara": Case(
        {"u": {"x: u**2": -0.5, "xxx: u": -1, "xxxxx: u": 1}}, 50, 20, 6, substeps=100
    ),
    "porous medium": Case({"u": {"xx: u**2": 0.1}}, 20, 8, 5, 0.35, 1, substeps=200),
    "Boussinesq": Case(
        {"u": {"xx: u": 1, "xx: u**2": 1, "xxxx: u": -1}}, 50, 30, 6, 0.2, order=2, substeps=40
    ),
    "KdV-Burgers": Case({"u": {"x: u**2": -0.5, "xx: u": 0.1, "xxx: u": -0.1}}, 20, 8),
    "Gardner": Case(
        {"u": {"x: u**2": -3, "x: u**3": -2, "xxx: u": -1}}, 30, 3, 4, 0.5, substeps=60
    ),
    "Nagumo": Case(
        {"u": {"xx: u": 0.2, ": u": -1, ": u**2": 5, ": u**3": -4}}, 30, 5, 6, 0.35, 0.3
    ),
    "Nikolaevskiy": Case(
        {"u": {"x: u**2": -0.5, "xx: u": 0.5, "xxxx: u": 2, "xxxxxx: u": 1}}, 75, 60, 10, 0.5
    ),
    "telegraph": Case({"u": {"xx: u": 1, "t: u": -0.2}}, 20, 15, 6, order=2),
}
PLANE = {
    "reaction-diffusion": Case(
        {
            "u": {"L: u": 0.1, ": u": 1, ": u**3": -1, ": u*v**2": -1, ": u**2*v": 1, ": v**3": 1},
            "v": {
                "L: v": 0.1,
                ": v": 1,
                ": v**3": -1,
                ": u**2*v": -1,
                ": u*v**2": -1,
                ": u**3": -1,
            },
        },
        20,
        10,
        size=0.5,
        dimensions=2,
        substeps=2,
    ),
    "wave": Case({"u": {"L: u": 1}}, 20, 10, order=2, dimensions=2, substeps=4),
}
CASES = LINE | HELD_OUT | PLANE


def simulate(case, seed=0, points=256, times=201):
    """A mapping of axes and periodic fields, from a smooth random start."""
    finer = 2 if case.dimensions == 1 else 1
    shape, names = (points * finer,) * case.dimensions, list(case.sides)
    axes = tuple(range(-case.dimensions, 0))
    counts = [fft.fftfreq(n, 1 / n) for n in shape[:-1]] + [np.arange(shape[-1] // 2 + 1)]
    counts = np.meshgrid(*counts, indexing="ij")
    radius = np.sqrt(sum(count**2 for count in counts))
    along = dict(zip("xy", (1j * TAU / case.length * count for count in counts), strict=False))
    along["L"] = -((TAU / case.length * radius) ** 2)

    # The state is each field and then, for the second order, each rate.
    count = len(names)
    linear = np.zeros((*radius.shape, count * case.order, count * case.order), complex)
    nonlinear = []
    for place, side in enumerate(case.sides.values()):
        row = place + count * (case.order - 1)
        if case.order == 2:
            linear[..., place, row] = 1
        for key, value in side.items():
            operator, function = key.split(": ")
            factor = value * np.prod([along[c] for c in operator if c != "t"], axis=0)
            if function in names:
                linear[..., row, names.index(function) + count * operator.count("t")] += factor
            else:
                compiled = sp.lambdify(sp.symbols(names), sp.sympify(function))
                nonlinear.append((row, factor * (radius < shape[0] / 3), compiled))

    def rest(state):
        fields, total = fft.irfftn(state[:count], shape, axes), np.zeros_like(state)
        for row, factor, function in nonlinear:
            total[row] += factor * fft.rfftn(function(*fields))
        return total

    random = np.random.default_rng(seed)
    white = fft.rfftn(random.normal(size=(count, *shape)), axes=axes)
    start = fft.irfftn(white * np.exp(-((radius / case.modes) ** 4)) * (radius > 0), shape, axes)
    start = case.mean + case.size * start / start.std()
    state = np.zeros((count * case.order, *radius.shape), complex)
    state[:count] = fft.rfftn(start, axes=axes)

    step = _stepper(linear, case.duration / (times - 1) / case.substeps, rest)
    record = np.empty((count, times, *(points,) * case.dimensions))
    for frame in range(times):
        record[:, frame] = fft.irfftn(state[:count], shape, axes)[..., ::finer]
        for _ in range(case.substeps):
            state = step(state)
    grid = dict.fromkeys("xy"[: case.dimensions], np.arange(points) * case.length / points)
    return {
        "t": np.linspace(0, case.duration, times),
        **grid,
        **dict(zip(names, record, strict=True)),
    }


def _stepper(linear, h, rest):
    """The functions of each mode's matrix come from the exponential of a larger one."""
    from scipy.linalg import expm

    size = linear.shape[-1]
    distinct, places = np.unique(linear.reshape(-1, size, size), axis=0, return_inverse=True)

    def functions(length):
        larger = np.zeros((len(distinct), 4 * size, 4 * size), complex) + np.eye(4 * size, k=size)
        larger[:, :size, :size] = length * distinct
        top = expm(larger)[places.ravel(), :size].reshape(*linear.shape[:-1], 4, size)
        return np.moveaxis(top, (-2, -3, -1), (0, 1, 2)).copy()

    def times(matrix, state):
        return (matrix * state).sum(axis=1)

    (whole, p1, p2, p3), (half, q, _, _) = functions(h), functions(h / 2)
    q, f1, f2, f3 = q * h / 2, h * (p1 - 3 * p2 + 4 * p3), h * (2 * p2 - 4 * p3), h * (4 * p3 - p2)

    def step(state):
        n0, halfway = rest(state), times(half, state)
        a = halfway + times(q, n0)
        na = rest(a)
        nb = rest(halfway + times(q, na))
        nc = rest(times(half, a) + times(q, 2 * nb - n0))
        return times(whole, state) + times(f1, n0) + times(f2, na + nb) + times(f3, nc)

    return step


def with_noise(data, share, seed=0):
    """Gaussian noise at a share of each field's RMS."""
    random = np.random.default_rng([seed, 1])
    return {
        name: random.normal(values, share * np.sqrt(np.mean(values**2)))
        if values.ndim > 1
        else values
        for name, values in data.items()
    }


def true_side(case, name):
    """The right side multiplied out, in u, u_x, u_xx and so on."""
    t, x, y = sp.symbols("t x y")
    fields = {own: sp.Function(own)(t, x, y) for own in case.sides}
    total = 0
    for key, value in case.sides[name].items():
        operator, function = key.split(": ")
        part = sp.sympify(function, fields)
        for letter in operator:
            part = part.diff(x, 2) + part.diff(y, 2) if letter == "L" else part.diff(letter)
        total += value * part
    names = {field: sp.Symbol(own) for own, field in fields.items()}
    for slope in total.atoms(sp.Derivative):
        names[slope] = sp.Symbol(f"{slope.expr.name}_{''.join(map(str, slope.variables))}")
    return sp.expand(total.xreplace(names))


def is_right(case, name, expr, order):
    """Exactly the true terms, each coefficient within 15 %."""
    true, found = (sp.expand(e).as_coefficients_dict() for e in (true_side(case, name), expr))
    is_alike = order == case.order and true.keys() == found.keys()
    return is_alike and all(abs(found[term] / true[term] - 1) < 0.15 for term in true)
