"""Partial differential equations, on exact solutions and on those of the benchmark's solver."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import eqdisc as eq
from benchmarks.field_equations import CASES, Case, is_right, simulate, with_noise


@cache
def solved(name):
    case = CASES[name]
    return simulate(case, seed=1, points=128 if case.dimensions == 1 else 48, times=101)


def assert_right(name, system):
    for field, law in system.items():
        assert is_right(CASES[name], field, law.expr, law.left.order), str(system)


def burgers(noise=0.1, seed=0):
    data = with_noise(solved("Burgers"), noise, seed)
    return {"t [s]": data["t"], "x [m]": data["x"], "u [m/s]": data["u"]}


def cooling(shape, diffusivities, frames=40):
    """An exact solution of the heat equation between cold walls."""
    random, times = np.random.default_rng(0), np.linspace(0, 1, frames)
    axes = [np.linspace(0, np.pi, count) for count in shape]
    grids, u = np.meshgrid(*axes, indexing="ij"), 0
    for waves in random.integers(1, 5, (12, len(shape))):
        mode = np.prod([np.sin(k * grid) for k, grid in zip(waves, grids, strict=True)], axis=0)
        decay = random.normal() * np.exp(-times * np.dot(diffusivities, waves**2))
        u = u + np.multiply.outer(decay, mode)
    return with_noise({"t": times, **dict(zip("xyz", axes, strict=False)), "u": u}, 0.03)


def kinds(system):
    return [note.kind for note in system.notes]


@pytest.mark.parametrize(
    ("name", "noise"),
    [
        ("Burgers", 0),
        ("Burgers", 0.5),
        ("Kuramoto-Sivashinsky", 0.5),
        ("Cahn-Hilliard", 0.2),
        ("sine-Gordon", 0.2),
        ("Schrödinger", 0.2),
        ("telegraph", 0.2),
        ("wave", 0.2),
    ],
)
def test_recovery(name, noise):
    assert_right(name, eq.discover_pde(with_noise(solved(name), noise)))


def test_walls_and_directions():
    volume = eq.discover_pde(cooling((28, 28, 28), [0.1] * 3, frames=24))
    assert volume.text(digits=2) == "∂u/∂t = 0.10*∇²u"
    assert r"\nabla^{2} u" in volume.latex()
    assert volume["u"].expr.free_symbols == set(sp.symbols("u_xx u_yy u_zz"))
    with pytest.raises(eq.EqdiscError, match="periodic line"):
        volume.simulate({}, [0, 1])
    plane = eq.discover_pde(cooling((40, 48), [0.1, 0.03]))["u"].coefficients
    found = {str(term): constant.magnitude for term, constant in plane.items()}
    assert found == pytest.approx({"u_xx": 0.1, "u_yy": 0.03}, rel=0.05)


def test_units_origins_and_directions_change_nothing():
    t, x, u = burgers().values()
    first = eq.discover_pde(burgers())["u"]
    other = {"t [ms]": 1e3 * t + 1e9, "x [nm]": 1e9 * x[::-1], "u [km/h]": 3.6 * u[:, ::-1]}
    second = eq.discover_pde(other)["u"]
    assert first.terms == second.terms
    for term, unit in (("u_xx", "m**2/s"), ("u*u_x", "")):
        ours, theirs = (law.coefficients[term].value.m_as(unit) for law in (first, second))
        assert theirs == pytest.approx(ours, rel=1e-5)


def test_errors_match_the_scatter():
    constants = [eq.discover_pde(burgers(0.3, seed))["u"].coefficients for seed in range(10)]
    truth = {"u_xx": 0.1, "u*u_x": -1}
    misses = [
        (c[term].magnitude - truth[term]) / c[term].error for c in constants for term in truth
    ]
    assert 0.6 < np.sqrt(np.mean(np.square(misses))) < 1.5


def test_known_laws_as_sources():
    data = with_noise(solved("sine-Gordon"), 0.05)
    law = eq.discover_pde({"t [s]": data["t"], "x [m]": data["x"], "u [mV]": 7 * data["u"]})["u"]
    assert law.name == "Sine wave source"
    assert law.constants["P"].value.m_as("mV") == pytest.approx(14 * np.pi, rel=0.01)
    uptake = Case({"u": {"xx: u": 0.1, ": u/(0.3 + u)": -1}}, 20, 2.5, 6, 0.4, 1.5, substeps=4)
    law = eq.discover_pde(with_noise(simulate(uptake, points=128, times=101), 0.01))["u"]
    assert law.constants["K"].magnitude == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_no_terms(seed):
    u = np.random.default_rng(seed).normal(5 * (seed % 2), 1, (101, 64))
    system = eq.discover_pde({"t": np.arange(101), "x": np.arange(64), "u": u})
    assert str(system) == "∂u/∂t = 0"
    assert "no law" in kinds(system)


def test_one_decaying_wave_has_rivals():
    t, x = np.linspace(0, 5, 60), np.arange(64) * np.pi / 32
    data = with_noise({"t": t, "x": x, "u": np.outer(np.exp(-t / 3), np.sin(3 * x))}, 0.02)
    law = eq.discover_pde(data)["u"]
    assert {"u", "u_xx"} <= {str(own.terms[0]) for own in (law, *law.alternatives)}
    assert "rival" in kinds(law)


def test_a_missing_term_is_noted():
    assert "approximation" in kinds(eq.discover_pde(burgers(), library=["u", "u_xx"], order=1))


def test_gaps_and_wild_cells():
    data, random = with_noise(solved("Burgers"), 0.1), np.random.default_rng(0)
    u = data["u"]
    u[random.random(u.shape) < 0.003] = 9.0
    u[random.random(u.shape) < 0.05] = u[40:48, 50:90] = u[70] = np.nan
    system = eq.discover_pde(data)
    assert_right("Burgers", system)
    assert "outliers" in kinds(system)


def test_every_form_of_input_gives_the_same(tmp_path):
    xr = pytest.importorskip("xarray")
    t, x, u = (data := burgers()).values()
    coordinates = {"t": ("t", t, {"units": "s"}), "x": ("x", x, {"units": "m"})}
    labelled = xr.Dataset({"u": (("x", "t"), u.T, {"units": "m s-1"})}, coordinates)
    labelled.to_netcdf(tmp_path / "u.nc")
    np.savez(tmp_path / "u.npz", **data)
    meshed = dict(zip(data, [*np.meshgrid(t, x, indexing="ij"), u], strict=True))
    table = pd.DataFrame({name: own.ravel() for name, own in meshed.items()}).sample(frac=1)
    forms = [labelled, labelled["u"], tmp_path / "u.nc", tmp_path / "u.npz", meshed, table]
    assert {str(eq.discover_pde(form)) for form in forms} == {str(eq.discover_pde(data))}


def test_library_solver_and_constraints():
    terms = ["u*u_x", "u_xx", "x*u_x", "log(u/U)"]
    system = eq.discover_pde(
        burgers(), library=eq.Library(terms, {"U": "1 m/s"}), solver=eq.LeastSquares()
    )
    found = [constant.magnitude for constant in system["u"].coefficients.values()]
    assert found == pytest.approx([-1, 0.1, 0], abs=0.01)
    assert "excluded" in kinds(system)
    rules = ["coef(u, u*u_x) = -1", "coef(u, u_xx) <= 990 cm^2/s"]
    held = eq.discover_pde(burgers(), constraints=rules)["u"].coefficients
    assert (held["u*u_x"].magnitude, held["u*u_x"].error) == (-1, 0)
    assert held["u_xx"].magnitude <= 0.099 + 1e-12


def test_constraints_tie_the_equations_of_two_fields():
    library = {"u": ["v_xx", "v**3", "u**2*v", "u"], "v": ["u_xx", "u**3", "u*v**2", "v"]}
    rule = "coef(u, v_xx) + coef(v, u_xx) = 0"
    system = eq.discover_pde(
        with_noise(solved("Schrödinger"), 0.1), library=library, constraints=rule
    )
    assert_right("Schrödinger", system)
    first, second = system["u"].coefficients["v_xx"], system["v"].coefficients["u_xx"]
    assert (first.magnitude, first.error) == pytest.approx((-second.magnitude, second.error))


def test_saving_simulating_and_scoring(tmp_path):
    system, clean = eq.discover_pde(burgers()), solved("Burgers")
    system.save(tmp_path / "burgers.json")
    loaded = eq.load(tmp_path / "burgers.json")
    assert loaded.latex() == pickle.loads(pickle.dumps(system)).latex() == system.latex()
    assert loaded.latex().startswith(r"\frac{\partial u}{\partial t} = ")
    run = loaded.simulate({"x [mm]": 1e3 * clean["x"], "u": clean["u"][0]}, clean["t"])
    assert np.abs(run["u"].m_as("m/s") - clean["u"]).max() < 0.03
    noise = 0.1 * np.sqrt(np.mean(clean["u"] ** 2))
    assert loaded.score(burgers(seed=1))["u"].rmse.m_as("m/s") == pytest.approx(noise, rel=0.15)


def test_second_order_simulation():
    clean = solved("telegraph")
    start = {"x": clean["x"], "u": clean["u"][0], "u_t": 0 * clean["x"]}
    run = eq.discover_pde(clean).simulate(start, clean["t"][:30])
    assert np.abs(run["u"].magnitude - clean["u"][:30]).max() < 0.005


def test_the_plot_shows_what_is_missing():
    import matplotlib.pyplot as plt

    sizes = []
    for library in (["u_xx", "u*u_x"], ["u_xx"]):
        system = eq.discover_pde(data := burgers(0.01), library=library, order=1)
        field, residual = eq.plot.field(system, data)
        sizes.append(residual.collections[0].get_array().std())
    assert (field.get_xlabel(), field.get_ylabel()) == ("x (m)", "t (s)")
    assert sizes[0] < sizes[1] / 5
    assert "<h2>Fields</h2>" in eq.report(system, data)
    plt.close("all")


T, X, U = np.arange(30.0), np.arange(20.0), np.ones((30, 20))


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"x": X**2}, {}, "'x' is uneven"),
        ({"t": T[:6], "u": U[:6]}, {}, "'t' is too coarse"),
        ({"x": X[:-1]}, {}, "does not match the axis 'x'"),
        ({"u": U.T}, {}, "does not match the axis 't' or 'x'"),
        ({"u": U * np.inf}, {}, "'u' holds a value that is not finite"),
        ({"u": U * np.nan}, {}, "too many gaps"),
        ({"u_x": U}, {}, "'u_x' names a derivative"),
        ({}, {"space": ["y"]}, "no axis or field 'y'"),
        ({}, {"periodic": ["t"]}, "periodic names 't'"),
        ({}, {"library": {"w": ["u"]}}, "among the fields"),
        ({}, {"order": 3}, "order is 1 or 2"),
    ],
)
def test_bad_input(changes, options, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.discover_pde({"t": T, "x": X, "u": U} | changes, **options)
