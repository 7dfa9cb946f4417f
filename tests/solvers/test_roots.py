import numpy as np
import pytest
from scipy.special import wrightomega

from eqdisc.solvers.roots import find_roots


@pytest.mark.parametrize("start", [0.0, -50.0, 1e-3, 1e3])
def test_a_diode_with_a_series_resistance_from_any_start(start):
    volts, leak, ohms, thermal = np.linspace(0.05, 30, 200), 1e-12, 2.0, 0.026

    def mismatch(current):
        forward = leak * np.exp((volts - current * ohms) / thermal)
        return current - forward + leak, 1 + forward * ohms / thermal

    omega = wrightomega(np.log(leak * ohms / thermal) + (volts + leak * ohms) / thermal)
    found = find_roots(mismatch, np.full(200, start))
    np.testing.assert_allclose(found, thermal / ohms * omega - leak, rtol=1e-11)


@pytest.mark.parametrize(
    ("function", "start", "root"),
    [
        (lambda x: (np.arctan(x - 1), 1 / (1 + (x - 1) ** 2)), 50, 1),
        (lambda x: (np.log(x) + 9, 1 / x), -3, np.exp(-9)),
        (lambda x: (np.sqrt(x) - 2, 0.5 / np.sqrt(x)), 0, 4),
        (lambda x: (x**3 - 2 * x + 2, 3 * x**2 - 2), 0, -1.7692923542386314),
        (lambda x: ((x - 3) ** 2, 2 * (x - 3)), 0, 3),
        (lambda x: (np.sin(x), np.cos(x)), 0.5, 0),
        (lambda x: (x**2 + 1, 2 * x), 1, np.nan),
        (lambda x: (np.sign(x - 1.1), 0 * x), 3, np.nan),
    ],
)
def test_where_plain_newton_fails(function, start, root):
    assert find_roots(function, np.array([start]))[0] == pytest.approx(root, 1e-11, nan_ok=True)


def test_a_pole_in_a_bracket_is_not_a_root():
    found = find_roots(lambda x: (1 / (x - 1), -1 / (x - 1) ** 2), np.array([0.3]), np.array([2.0]))
    assert np.isnan(found).all()
