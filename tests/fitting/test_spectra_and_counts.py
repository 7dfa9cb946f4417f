"""Formulas on what detectors record: narrow peaks, counts, and scatter that grows over decades."""

import numpy as np
import pytest

import eqdisc as eq

PEAK = "b + A*exp(-(x - m)**2/(2*s**2))"


@pytest.mark.parametrize(("rows", "seed"), [(3000, 0), (16384, 17), (60000, 2)])
def test_a_peak_of_a_few_channels_is_found_without_starts(rows, seed):
    random = np.random.default_rng(seed)
    x, place, width = np.linspace(0, 1000, rows), random.uniform(100, 900), 1800 / rows
    y = 10 + 500 * np.exp(-((x - place) ** 2) / 2 / width**2) + random.normal(0, 2, rows)
    law = eq.fit_formula({"x": x, "y": y}, "y", PEAK)
    assert law.constants["m"].magnitude == pytest.approx(place, abs=width / 10)
    assert law.constants["A"].magnitude == pytest.approx(500, abs=10)


def test_the_height_of_a_peak_of_counts_has_the_error_of_counts():
    x = np.arange(1000.0)
    shape = np.exp(-((x - 660.3) ** 2) / 18)
    errors = []
    for seed in range(5):
        y = np.random.default_rng(seed).poisson(10 + 5000 * shape)
        law = eq.fit_formula({"x": x, "y": y}, "y", PEAK, start={"m": 660, "s": 3})
        assert not law.details.outliers
        errors.append(law.constants["A"].error)
    slopes = np.array([1 + 0 * x, shape, shape * (x - 660.3), shape * (x - 660.3) ** 2])
    influence = np.linalg.pinv(slopes.T)[1]
    assert np.median(errors) == pytest.approx(np.sqrt(influence**2 @ (10 + 5000 * shape)), rel=0.3)


def test_rare_counts_are_not_outliers():
    counts = np.random.default_rng(0).poisson(0.05, 500)
    law = eq.fit({"t": np.arange(500.0), "n": counts}, "n", ["1"])
    assert not law.details.outliers
    assert law.predict({"t": [0.0]})[0].magnitude == pytest.approx(counts.mean())


def test_relative_scatter_over_decades_is_never_called_even():
    random, x = np.random.default_rng(0), np.geomspace(1, 1e4, 25)
    for _ in range(10):
        y = 3 * x**0.75 * np.exp(random.normal(0, 0.1, 25))
        assert eq.fit_formula({"x": x, "y": y}, "y", "a*x**b").uncertainty.basis != "even scatter"


def test_a_squared_cosine_has_a_positive_amplitude_and_the_nearest_phase():
    angle = np.arange(0.0, 181, 10)
    for seed in range(4):
        noise = np.random.default_rng(seed).normal(0, 1, len(angle))
        table = {"th [deg]": angle, "I": 5 + 300 * np.cos(np.radians(angle - 25)) ** 2 + noise}
        law = eq.fit_formula(table, "I", "b + A*cos(th - t0)**2")
        assert law.constants["A"].magnitude == pytest.approx(300, abs=3)
        assert "25." in str(law) or "24.9" in str(law)


def test_a_column_is_named_in_any_letter_case():
    x = np.arange(1.0, 9)
    assert str(eq.fit_formula({"Length": x, "Force": 2 * x}, "force", "k*length")) == (
        "Force = 2*Length"
    )
