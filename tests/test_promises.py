"""The five promises, over every entry point. tests/fitting has them over every solver."""

import re
from typing import NamedTuple

import numpy as np
import pytest
import sympy as sp

import eqdisc as eq

pytestmark = pytest.mark.filterwarnings("ignore::eqdisc.EqdiscWarning")
SEEDS = (0, 1)


class Names(NamedTuple):
    input: str = "t"
    target: str = "y"


def noisy(values, seed):
    return values + np.random.default_rng(seed).normal(0, 0.005, np.shape(values))


def parabola(seed):
    t = np.linspace(0, 4, 60)
    return t, noisy(2 * t - 0.6 * t**2, seed)


def cooling(seed):
    t = np.linspace(0, 8, 60)
    return t, noisy(1 + 2 * np.exp(-0.6 * t), seed)


def _fit(data, names, **options):
    return eq.fit(data, names.target, eq.polynomial(names.input, 3), **options)


def _fit_formula(data, names, **options):
    return eq.fit_formula(data, names.target, f"b + a*exp(-k*`{names.input}`)", **options)


def _discover(data, names, **options):
    return eq.discover(data, names.target, effort=0.3, **options)


def _in_groups(data, names, **options):
    """The rows before and after the middle of the record, which share all but an offset."""
    times = eq.Dataset(data).values(names.input)
    table = {**data, "half": np.where(times > np.median(times), "late", "early")}
    return _fit_formula(table, names, by="half", shared=["a", "k"], **options)["early"]


def _fit_dynamics(data, names, **options):
    equation = f"d{names.target}/d{names.input} = k*(b - {names.target})"
    return eq.fit_dynamics(data, names.input, equation, **options)[names.target]


def _discover_dynamics(data, names, **options):
    return eq.discover_dynamics(data, names.input, **options)[names.target]


ENTRY_POINTS = {
    "fit": (_fit, parabola, lambda t, y: 2 * t - 0.6 * t**2),
    "fit_formula": (_fit_formula, cooling, lambda t, y: 1 + 2 * np.exp(-0.6 * t)),
    "by": (_in_groups, cooling, lambda t, y: 1 + 2 * np.exp(-0.6 * t)),
    "discover": (_discover, cooling, lambda t, y: 1 + 2 * np.exp(-0.6 * t)),
    "fit_dynamics": (_fit_dynamics, cooling, lambda t, y: 0.6 * (1 - y)),
    "discover_dynamics": (_discover_dynamics, cooling, lambda t, y: 0.6 * (1 - y)),
}


@pytest.fixture(
    scope="module", params=[(name, seed) for name in ENTRY_POINTS for seed in SEEDS], ids=str
)
def case(request):
    name, seed = request.param
    run, measure, truth = ENTRY_POINTS[name]
    t, y = measure(seed)
    data = {"t [s]": t, "y [m]": y}
    return run, t, y, data, run(data, Names()), truth(t, y), seed


def test_a_table_and_a_target_are_enough(case):
    _, _, _, data, law, truth, _ = case
    np.testing.assert_allclose(law.predict(data).m, truth, atol=0.02)


@pytest.mark.parametrize(("of_t", "of_y"), [(1e9, 1e-9), (1e-9, 1e6)])
def test_scale_units_names_and_order_do_not_change_the_answer(case, of_t, of_y):
    run, t, y, data, law, _, seed = case
    order = np.random.default_rng(seed).permutation(len(t))
    table = {"level [km]": y[order] * of_y / 1000, "age [ms]": t[order] * of_t * 1000}
    other = run(table, Names("age", "level"))
    assert (len(other.terms), len(other.constants), other.name) == (
        len(law.terms),
        len(law.constants),
        law.name,
    )
    expected = law.predict(data)[order] * of_y / of_t**law.left.order
    np.testing.assert_allclose(
        other.predict(table).m_as(expected.u), expected.m, atol=1e-4 * abs(expected.m).max()
    )


@pytest.mark.parametrize("name", ["discover", "fit_dynamics", "discover_dynamics"])
def test_the_origin_of_time_does_not_change_the_answer(name):
    run, measure, _ = ENTRY_POINTS[name]
    t, y = measure(0)
    tables = [{"t [s]": t + origin, "y [m]": y} for origin in (0, 1.7e9)]
    first, second = (run(table, Names()).predict(table).m for table in tables)
    np.testing.assert_allclose(second, first, atol=1e-4)


def test_what_is_printed_is_what_was_fitted(case):
    _, t, y, data, law, _, _ = case
    symbols = {name: sp.Symbol(name) for name in "ty"}
    printed = sp.sympify(law.text(units=False).partition("=")[2], symbols)
    fitted = law.predict(data).m
    np.testing.assert_allclose(sp.lambdify(sp.symbols("t y"), law.expr)(t, y), fitted, atol=1e-12)
    shift = sp.lambdify(sp.symbols("t y"), printed)(t, y) - fitted
    assert np.sqrt(np.mean(shift**2)) < 0.003
    for digits in (1, 12):
        signs = [
            len(re.findall(r" [-+] ", own))
            for own in (law.text(digits=digits), law.latex(digits=digits, width=None))
        ]
        assert signs[0] == signs[1] == len(re.findall(r" [-+] ", str(law)))


@pytest.mark.parametrize(
    ("name", "constraint", "point", "expected"),
    [
        ("fit", "y(t=1000 ms) = 150 cm", {"t [s]": [1]}, 1.5),
        ("fit_formula", "y(t=0) <= 290 cm", {"t [s]": [0]}, 2.9),
        ("by", "y(t=0) <= 290 cm", {"t [s]": [0]}, 2.9),
        ("discover", "y(t=0) = 299 cm", {"t [s]": [0]}, 2.99),
        ("fit_dynamics", "b >= 110 cm", {"y [m]": [1.1]}, 0),
        ("discover_dynamics", "y(y=101 cm) = 0", {"y [m]": [1.01]}, 0),
    ],
)
def test_constraints_hold_in_the_users_units(name, constraint, point, expected):
    run, measure, _ = ENTRY_POINTS[name]
    t, y = measure(0)
    law = run({"t [s]": t, "y [m]": y}, Names(), constraints=[constraint])
    assert law.predict(point).m == pytest.approx([expected], abs=1e-9)


def test_it_says_what_the_data_cannot_decide(case):
    law = case[4]
    with pytest.warns(eq.EqdiscWarning, match="Extrapolation"):
        law.predict({"t [s]": [100], "y [m]": [100]})
    assert all(constant.error > 0 for constant in law.constants.values() if constant.exact is None)
    assert law.notes and "other" not in {note.kind for note in law.notes}


def heat(of_t=1.0, of_x=1.0, of_u=1.0):
    t, x = np.linspace(0, 1, 60), np.arange(64) * np.pi / 32
    u = sum(
        np.exp(-0.2 * k**2 * t[:, None]) * np.cos(k * (x - 1.5 * t[:, None]) + k)
        for k in (1, 2, 3, 5)
    )
    return {"t [s]": t * of_t, "x [m]": x * of_x, "u [K]": noisy(u, 0) * of_u}


def test_the_promises_hold_for_fields():
    law, scaled = (eq.discover_pde(heat(*scales))["u"] for scales in ((1, 1, 1), (1e9, 1e-6, 1e3)))
    assert law.terms == scaled.terms == eq.Library(["u_x", "u_xx"]).terms
    assert law.coefficients["u_xx"].magnitude == pytest.approx(0.2, rel=0.01)
    assert scaled.coefficients["u_xx"].magnitude == pytest.approx(
        law.coefficients["u_xx"].magnitude * 1e-21, rel=1e-6, abs=0
    )
    held = eq.discover_pde(
        heat(), library=["u", "u_x", "u_xx"], constraints=["coef(u_x) = -151 cm/s"]
    )
    assert held["u"].coefficients["u_x"].magnitude == pytest.approx(-1.51, rel=1e-12)
