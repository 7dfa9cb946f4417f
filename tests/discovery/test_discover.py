"""`discover` on tables whose law is known."""

import json

import numpy as np
import pytest
import sympy as sp

import eqdisc as eq
from benchmarks.discover import own
from benchmarks.recovery import recovered

LAWS = [
    ("root of a sum", "m [g]", "m0/sqrt(1 - v**2/c**2)", "m0 [kg] 1 5; v [m/s] 1 2; c [m/s] 3 9"),
    ("differences", "d [m]", "sqrt((a - b)**2 + e**2)", "a [m] 1 5; b [m] 1 5; e [m] 1 5"),
    ("inverse sine", "a [rad]", "asin(n*sin(b))", "n 0.2 0.9; b [deg] 10 170"),
    ("saturation", "v [mol/s]", "12.4*S/(3.1 + S)", "S [mmol/L] 0.5 20; V [mL] 1 3"),
    ("kelvin", "k [1/s]", "4.2e7*exp(-6300.0/T)", "T [degC] 10 120; p [bar] 1 3"),
    ("shifted", "R [ohm]", "0.4*L*(T - 273.15)", "L [cm] 1 5; T [degC] 10 90"),
    ("shared exponent", "y [K]", "T*(q/p)**0.283", "T [K] 250 350; p [bar] 1 2; q [bar] 3 12"),
    ("frequency", "x [mm]", "14.0*exp(-0.31*t)*cos(4.7*t + 0.6)", "t [s] 0 8"),
    ("negative values", "F [N]", "-3.2*x - 0.4*x**3 - 0.7*v", "x [cm] -4 4; v [cm/s] -5 5"),
    ("magnitude", "F [N]", "-0.4*v*Abs(v)", "v [m/s] -3 3"),
    ("logarithm", "u [m/s]", "2.44*w*log(z/0.03)", "w [m/s] 0.2 0.8; z [m] 1 50"),
    ("no units", "y", "a*b/(c + 2.5*a)", "a 1 5; b 1 5; c 1 5; d 1 5"),
    ("pole nearby", "p [bar]", "0.083*T/(V - 0.043) - 3.64/V**2", "T [K] 300 500; V [L] 0.3 2"),
    ("cycles", "f [Hz]", "0.159*w", "w [rad/s] 30 300"),
]


def notes_of(law):
    return " ".join(law.notes)


def kinds_of(law):
    return {note.kind for note in law.notes}


def pendulum(rows=14):
    generator = np.random.default_rng(0)
    length, mass = generator.uniform(20, 150, (2, rows))
    period = 2 * np.pi * np.sqrt(length / 981) * (1 + 0.003 * generator.normal(size=rows))
    return length, mass, period


@pytest.fixture(scope="module")
def pendulum_law():
    length, mass, period = pendulum()
    return eq.discover({"L [cm]": length, "m [g]": mass, "T [s]": period}, "T", effort=0.3)


@pytest.mark.parametrize("problem", list(own(LAWS)), ids=lambda problem: problem.name)
def test_an_exact_law_is_recovered(problem):
    table = problem.table(noise=0.0, seed=0, rows=200)
    law = eq.discover(table, problem.target)
    assert recovered(law.expr, problem.formula, problem.box), law
    assert law.score(table).r2 == pytest.approx(1, abs=1e-12)


def test_a_weak_term_shows_through_noise_on_many_rows():
    (problem,) = own([("weak", "y [m]", "a + 0.02*b", "a [m] 1 5; b [s] 1 5; c [kg] 1 5")])
    law = eq.discover(problem.table(noise=0.1, seed=0), "y", effort=0.3)
    assert recovered(law.expr, problem.formula, problem.box), law


def test_a_hidden_constant_gets_its_unit_and_an_irrelevant_column_is_ignored(pendulum_law):
    (constant,) = pendulum_law.constants.values()
    assert pendulum_law.variables == ("L",)
    assert constant.value.to("s/m**0.5").magnitude == pytest.approx(2.006, rel=3e-3)
    assert 0 < constant.error < 3e-3 * constant.magnitude


def test_gravity_is_recognised_while_the_fitted_number_is_kept(pendulum_law):
    assert "2*pi/sqrt(g)" in notes_of(pendulum_law)
    assert pendulum_law.expr.atoms(sp.Float)
    period = pendulum_law.recognised.predict({"L [m]": [1.0]}).to("s").magnitude
    assert period == pytest.approx(2 * np.pi / np.sqrt(9.80665))


def test_arbitrary_values_are_rarely_recognised():
    generator = np.random.default_rng(0)
    x = np.arange(1.0, 9.0)
    slopes = np.exp(generator.uniform(-2, 2, 12))
    assert not any(eq.discover({"x": x, "y": slope * x}, "y").recognised for slope in slopes)


def test_units_row_order_and_names_do_not_change_the_answer(pendulum_law):
    length, mass, period = (column[::-1] for column in pendulum())
    table = {"pi [ms]": 1e3 * period, "E [ug]": 1e6 * mass, "lambda [km]": 1e-5 * length}
    other = eq.discover(table, "pi", effort=0.3)
    assert other.predict({"lambda [m]": [1.0]}).to("s").magnitude == pytest.approx(
        pendulum_law.predict({"L [m]": [1.0]}).magnitude, rel=1e-9
    )
    assert [rival.metrics.r2 for rival in other.alternatives] == pytest.approx(
        [rival.metrics.r2 for rival in pendulum_law.alternatives]
    )


def test_proportional_scatter_over_many_decades():
    generator = np.random.default_rng(0)
    mass, radius = 10 ** generator.uniform(20, 30, 40), 10 ** generator.uniform(8, 12, 40)
    field = 6.674e-11 * mass / radius**2 * np.exp(0.1 * generator.normal(size=40))
    law = eq.discover({"M": mass, "r": radius, "g": field}, "g", effort=0.3)
    assert law.coefficients["M/r**2"].magnitude == pytest.approx(6.674e-11, rel=0.05, abs=0)
    assert "uneven scatter" in kinds_of(law)


def test_a_dose_of_zero_is_within_the_domain_of_a_fitted_power():
    dose = np.array([0, *np.geomspace(0.05, 50, 15)])
    law = eq.discover({"c [uM]": dose, "E": 0.9 * dose**1.7 / (3.5 + dose**1.7)}, "E")
    assert law.predict({"c [uM]": [0.0, 1.0]}).magnitude == pytest.approx([0.0, 0.2])
    assert len(law.constants) == 3


def test_a_line_on_six_rows_keeps_its_offset():
    x = np.arange(1.0, 7.0)
    y = (2 + 3 * x) * (1 + 0.02 * np.random.default_rng(1).normal(size=6))
    law = eq.discover({"x [m]": x, "y [N]": y}, "y", effort=0.3)
    assert set(law.coefficients) == {sp.S.One, sp.Symbol("x")}


def test_a_percentage_is_written_in_percent():
    x = np.arange(1.0, 9.0)
    law = eq.discover({"t [s]": x, "y [%]": 93 * np.exp(-0.3 * x)}, "y")
    assert "93 %" in str(law)


def test_the_error_column_of_the_target_is_not_an_input():
    x = np.arange(1.0, 9.0)
    law = eq.discover({"x [m]": x, "F [N]": x**2, "dF [N]": 0.05 * x**2}, "F")
    assert law.variables == ("x",)
    assert "sigma='dF'" in notes_of(law)


@pytest.mark.parametrize("keep", [False, True])
def test_no_term_is_added_to_reach_one_outlier(keep):
    x = np.linspace(1, 5, 20)
    y = 3 * x**2 + 0.05 * np.random.default_rng(0).normal(size=20)
    y[0] += 2
    law = eq.discover({"x": x, "y": y}, "y", effort=0.3, keep_outliers=keep)
    assert list(law.coefficients) == [sp.Symbol("x") ** 2]
    assert law.details.outliers == (() if keep else (0,))


@pytest.mark.parametrize("rate", [0.1, 0.35, -0.5])
def test_growth_by_calendar_year_is_counted_from_the_first(rate):
    year = np.arange(1970, 2020, 2.0)
    scatter = np.exp(np.random.default_rng(0).normal(0, 0.02, 25))
    law = eq.discover({"year": year, "N": 350 * np.exp(rate * (year - 1970)) * scatter}, "N")
    slope, intercept = np.polyfit(year - 1970, rate * (year - 1970) + np.log(350 * scatter), 1)
    assert "exp(" in str(law) and "(year - 1970)" in str(law)
    assert law.predict({"year": 2018}).m == pytest.approx(np.exp(intercept + 48 * slope), rel=0.02)


def test_cooling_against_unix_time():
    t = np.linspace(0, 600, 61)
    law = eq.discover({"t [s]": t + 1.7e9, "T [degC]": 20 + 60 * np.exp(-t / 200)}, "T")
    assert str(law) == "T = 20 °C + (60 °C)*exp(-(t - 1.7e9 s)/(200 s))"


@pytest.mark.parametrize("seed", range(3))
def test_a_trend_is_not_an_aliased_wave(seed):
    u = np.arange(0, 50, 2.0)
    level = 320 + 0.8 * u + 0.015 * u**2 + np.random.default_rng(seed).normal(0, 0.2, 25)
    law = eq.discover({"year": 1970 + u, "level": level}, "level", effort=0.5)
    between = np.polyval(np.polyfit(u, level, 2), u[:-1] + 1)
    assert law.predict({"year": 1971 + u[:-1]}).m == pytest.approx(between, abs=0.1)


def test_no_term_follows_the_rounding():
    fahrenheit = np.arange(30, 100, 7.0)
    law = eq.discover({"F": fahrenheit, "C": np.round((fahrenheit - 32) / 1.8, 1)}, "C")
    assert len(law.constants) <= 2
    assert law.predict({"F": 50}).m == pytest.approx(10, abs=0.05)


@pytest.mark.parametrize("rows", [6, 8])
@pytest.mark.parametrize("coefficients", [(1, 2, 3), (0.5, 0.5, 0), (2, -1, 5), (1, 1, 41)])
def test_a_table_of_whole_numbers_is_not_taken_as_rounded(rows, coefficients):
    x = np.arange(1, rows + 1)
    law = eq.discover({"x": x, "y": np.polyval(coefficients, x)}, "y")
    assert law.metrics.rmse < 1e-9


def test_declared_sigma_weights_the_rows():
    generator = np.random.default_rng(0)
    x, sigma = generator.uniform(1, 5, 30), generator.uniform(0.05, 1, 30)
    y = 2.7 * x + sigma * generator.normal(size=30)
    law = eq.discover({"x": x, "dy": sigma, "y": y}, "y", sigma="dy", effort=0.1)
    weight = np.sum((x / sigma) ** 2)
    assert law.coefficients["x"].magnitude == pytest.approx(np.sum(x * y / sigma**2) / weight)
    assert law.coefficients["x"].error == pytest.approx(weight**-0.5)


@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal"])
def test_pure_noise_has_no_law(draw):
    generator = np.random.default_rng(1)
    a, b = generator.uniform(1, 5, (2, 30))
    y = getattr(generator, draw)(size=30)
    law = eq.discover({"a": a, "b": b, "y": y}, "y", effort=0.1)
    assert not law.expr.free_symbols
    assert "no law" in kinds_of(law)


def test_a_constant_target_is_its_own_answer():
    law = eq.discover({"x": [1, 2, 3, 4], "y": [0, 0, 0, 0]}, "y")
    assert law.expr.is_zero
    assert "same on every row" in notes_of(law)


def test_a_real_pole_among_the_data_is_found_and_named():
    x = np.linspace(-3, 3, 50)
    law = eq.discover({"x": x, "y": 1 / (x - 1)}, "y", effort=0.1)
    assert law.predict({"x": [0.99, 1.01]}).m == pytest.approx([-100, 100])
    assert "pole" in notes_of(law)


def test_restricted_functions_give_an_approximation_that_says_so():
    x = np.linspace(0, 3, 60)
    law = eq.discover({"x": x, "y": np.sin(x)}, "y", functions=[], effort=0.1)
    assert all(rival.expr.is_rational_function() for rival in [law, *law.alternatives])
    assert "approximation" in notes_of(law)


def test_inputs_can_be_restricted():
    x = np.arange(1.0, 9.0)
    assert eq.discover({"x": x, "z": x**2, "y": 3 * x**2}, "y", inputs=["x"]).variables == ("x",)


def test_inputs_that_vary_together_are_named():
    radius = np.arange(1.0, 9.0)
    law = eq.discover({"r [m]": radius, "A [m**2]": np.pi * radius**2, "y": 3 * radius**2}, "y")
    assert law.metrics.r2 == pytest.approx(1)
    assert "cannot tell which of them" in notes_of(law)


def test_useless_columns_are_left_out_and_named():
    x = np.arange(1.0, 9.0)
    gaps = [1.0, 3.0, *[np.nan] * 6]
    table = {"x [m]": x, "copy [mm]": 1e3 * x, "g": np.full(8, 9.8), "gaps": gaps, "y": x**2}
    law = eq.discover(table, "y")
    assert (law.variables, law.details.rows) == (("x",), 8)
    for words in ("copy was left out: it duplicates x", "g was left out", "gaps was left out"):
        assert words in notes_of(law)


def test_three_relevant_columns_among_forty():
    columns = np.random.default_rng(0).uniform(1, 5, (40, 200))
    table = {f"x{index}": column for index, column in enumerate(columns)}
    law = eq.discover({**table, "y": columns[7] * columns[30] / columns[2]}, "y")
    assert set(law.variables) == {"x2", "x7", "x30"}


def test_every_row_of_a_long_table_is_fitted():
    x = np.random.default_rng(0).uniform(1, 5, 50_000)
    law = eq.discover({"x [s]": x, "y [m]": 4.9 * x**2}, "y")
    assert law.details.rows == 50_000
    assert law.coefficients["x**2"].magnitude == pytest.approx(4.9)


def test_the_time_limit_returns_the_best_so_far():
    x = np.linspace(1, 5, 40)
    law = eq.discover({"x": x, "y": x**2 + np.sin(9 * x)}, "y", time_limit=1e-9)
    assert "cut short by its time limit" in notes_of(law)
    assert law.metrics.r2 > 0.9


def test_an_interrupt_keeps_the_best_so_far(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("eqdisc.search.proposals.exploration.Exploration.develop", interrupt)
    x = np.linspace(1, 5, 40)
    law = eq.discover({"x": x, "y": 3 + 2 * x}, "y")
    assert "cut short by an interrupt" in notes_of(law)
    assert law.metrics.r2 == pytest.approx(1)


def test_progress_goes_to_standard_error(monkeypatch, capsys):
    monkeypatch.setattr("eqdisc.progress._PATIENCE", 0.0)
    monkeypatch.setattr("eqdisc.progress._REFRESH", 0.001)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    x = np.linspace(1, 5, 40)
    eq.discover({"x": x, "y": 3 + 2 * x}, "y", progress=True)
    output, errors = capsys.readouterr()
    assert not output
    assert "Searching for y" in errors


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ({"x": [1, 2, 3], "y": [1, 4, 9]}, {}, "at least 4"),
        ({"y": [1, 4, 9, 16]}, {}, "No column can explain"),
        ({"x": [2, 2, 2, 2], "y": [1, 4, 9, 16]}, {}, "x was left out: it is constant"),
        (None, {"time_limit": 0}, "time_limit must be a positive"),
        (None, {"time_limit": float("nan")}, "time_limit must be a positive"),
        (None, {"effort": "high"}, "effort must be a positive"),
        (None, {"functions": ["sine"]}, "Did you mean"),
        (None, {"inputs": ["y"]}, "is the target"),
        (None, {"inputs": ["xx"]}, "Did you mean 'x'"),
        (None, {"seed": -1}, "seed"),
    ],
)
def test_bad_input_gets_a_clear_error(table, options, words):
    with pytest.raises(eq.EqdiscError, match=words):
        eq.discover(table or {"x": [1, 2, 3, 4], "y": [1, 4, 9, 16]}, "y", **options)


def test_keplers_six_planets(shared_data):
    index = json.loads((shared_data / "measured" / "index.json").read_text())
    law = eq.discover(shared_data / "measured" / "kepler_1619.csv", "P")
    assert len(law.coefficients) == 1
    expected = index["kepler_1619.csv"]["constants"][0]
    assert law.coefficients["a**(3/2)"].magnitude == pytest.approx(expected, rel=1e-3)


def test_signed_products_and_divisors_that_change_sign():
    generator = np.random.default_rng(0)
    a, b, c = 10 ** generator.uniform(-1, 1, (3, 300)) * generator.choice([-1, 1], (3, 300))
    w = generator.uniform(1, 5, 300)
    for y in (a * b / c, a / (b * np.cos(w))):
        law = eq.discover({"a": a, "b": b, "c": c, "w": w, "y": y}, "y")
        assert len(law.constants) == 1
        assert law.metrics.rmse < 1e-9


def test_the_lesser_of_two_columns():
    a, b, c = np.random.default_rng(0).uniform(0, 50, (3, 120))
    law = eq.discover({"a": a, "b": b, "c": c, "y": np.minimum(a, b) * c}, "y")
    assert (str(law), law.details.outliers) == ("y = c*min(a, b)", ())


def test_a_ratio_keeps_no_spare_constant():
    generator = np.random.default_rng(0)
    z, v = generator.uniform(0.2, 8, 200), generator.uniform(-6, 6, 200)
    law = eq.discover({"z [m]": z, "v [m/s]": v, "E [J]": 19.6 * z * z / (z + 1.5) + v**2}, "E")
    assert len(law.constants) == 3


def test_a_count_of_the_rows_is_an_input_only_if_it_must_be():
    generator = np.random.default_rng(0)
    number, speed = np.arange(1, 41), np.sort(generator.uniform(4, 25, 40)).round()
    distance = np.sort(0.15 * speed**2 + generator.normal(0, 10, 40))
    distance[::4] = distance[::4] + generator.normal(0, 10, 10)
    table = {"n": number, "speed": speed, "distance": distance}
    assert eq.discover(table, "distance", effort=0.2).variables == ("speed",)
    length = generator.uniform(1, 2, 40)
    law = eq.discover({"n": number, "L": length, "f": 170 * number / length}, "f", effort=0.2)
    assert set(law.variables) == {"n", "L"}


def test_an_inexact_answer_to_exact_data_says_so():
    a, b = np.random.default_rng(0).uniform(1, 3, (2, 60))
    law = eq.discover({"a": a, "b": b, "y": a**b * np.floor(2 * a)}, "y", effort=0.3)
    assert "approximation" in kinds_of(law)
