"""Identities found in free fits must be the true ones, and must work as constraints."""

import numpy as np
import pytest

import eqdisc as eq

U, V = np.random.default_rng(0).uniform(0.1, 1, (2, 200))
LIBRARY = eq.polynomial(["u", "v"], 2)
BOTH = U * V + V


def free_fit(responses, seed=1, solver=None):
    generator = np.random.default_rng(seed)
    noisy = {name: generator.normal(own, 0.01 * own.std()) for name, own in responses.items()}
    data = eq.Dataset({"u [m]": U, "v [m]": V, **noisy})
    return data, eq.fit(data, list(data.names[2:]), LIBRARY, solver)


@pytest.mark.parametrize(
    ("responses", "expected"),
    [
        ({"a": -0.3 * U * V, "b": 0.3 * U * V - 0.1 * V, "c": 0.1 * V}, ["a + b + c = 0"]),
        ({"a [N]": BOTH, "b [kN]": -BOTH / 1000, "c [N]": U}, ["a + b = 0"]),
        ({"a [N]": BOTH + U, "b [N]": 2 * BOTH - U}, ["2*a - b = 3 [N/m]*u"]),
        ({"a [N]": BOTH, "b [m]": 4 * BOTH}, ["4*a - 1 [N/m]*b = 0"]),
        ({"a [degC]": BOTH, "b [degC]": 20 - BOTH}, ["a + b = 566.3 [K]"]),
        ({"heat in": BOTH, "heat out": 1.37 * BOTH}, ["`heat in` - 0.73*`heat out` = 0"]),
        ({"a": U - U * V, "b": U * V - V}, ["coef(a, u*v) = -coef(b, u*v)"]),
        ({"a": U + 2 * V, "b": U * V - V}, []),
    ],
)
def test_identities_are_found_and_accepted(responses, expected):
    data, system = free_fit(responses)
    found = eq.near_identities(system)
    assert found == eq.near_identities(system, data) == expected
    tied = eq.fit(data, list(system), LIBRARY, constraints=found)
    assert all(tied[name].metrics.rmse < 1.05 * system[name].metrics.rmse for name in system)


@pytest.mark.parametrize("solver", [eq.LeastSquares(), eq.Lasso()])
def test_spurious_terms_do_not_hide_a_balance(solver):
    system = free_fit({"a": BOTH, "b": -BOTH}, solver=solver)[1]
    assert eq.near_identities(system) == ["a + b = 0"]


def test_unrelated_responses_have_none():
    generator, columns = np.random.default_rng(5), LIBRARY.columns({"u": U, "v": V})
    found = []
    for seed in range(10):
        responses = {name: columns @ generator.normal(size=6) for name in "abc"}
        found += eq.near_identities(free_fit(responses, seed)[1])
    # Of 180 pairs of random coefficients, a few are opposite within their errors.
    assert len(found) <= 3 and all(text.startswith("coef") for text in found)


def test_a_tolerance_admits_a_small_leak():
    system = eq.System([eq.equation("a = x**2 + y"), eq.equation("b = -x**2 - y + x*y/50")])
    assert "a + b = 0" not in eq.near_identities(system)
    assert eq.near_identities(system, tolerance=0.02) == ["a + b = 0"]


def test_one_equation_is_refused():
    with pytest.raises(eq.EqdiscError, match="list of targets"):
        eq.near_identities(eq.equation("y = x"))
