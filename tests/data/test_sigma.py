"""A value and its uncertainty, however they arrive."""

import numpy as np
import pint
import pytest

import eqdisc as eq
from eqdisc.data import as_source, reading


@pytest.mark.parametrize(
    ("cell", "value", "sigma"),
    [
        *[(f"667{sign}25", 667, 25) for sign in (" ± ", "±", "+-", " +/- ")],
        ("6.67(25)", 6.67, 0.25),
        ("-6.670(5)", -6.67, 0.005),
        ("12.3(15)", 12.3, 1.5),
        ("12.3(1.5)", 12.3, 1.5),
        ("667(25)", 667, 25),
        ("6.674 30(15)e-11", 6.6743e-11, 1.5e-15),
        ("(6.67 ± 0.25)×10³", 6670, 250),
        ("(6.67+/-0.25)e-11", 6.67e-11, 2.5e-12),
        ("1.5e-3 ± 2e-5", 1.5e-3, 2e-5),
        ("6,67 ± 0,25", 6.67, 0.25),
        ("6,67(25)", 6.67, 0.25),
        ("667 ± 25 mV", 0.667, 0.025),
        ("2 V ± 25 mV", 2, 0.025),
    ],
)
def test_cells(read, cell, value, sigma):
    data = read(f"x;U [V]\n1;{cell}\n2;\n3;{cell}\n")
    assert (data.numeric_names, data.sigma_of("U"), data.sigma_of("x")) == (("x", "U"), "±U", None)
    np.testing.assert_allclose(data["U"].m_as("V"), [value, np.nan, value], 1e-14)
    np.testing.assert_allclose(data["±U"].m_as("V"), [sigma, np.nan, sigma], 1e-14)


@pytest.mark.parametrize("cell", ["50 ± 5%", "6.67 ± 0.25 ×10³", "12.3 (4)", "5 ± -1", "5 ± 1 ± 2"])
def test_cells_with_two_meanings_are_refused(cell):
    with pytest.raises(eq.EqdiscError, match="row 1"):
        eq.Dataset({"y": [cell, cell]}).values("y")


def test_aligned_text_a_scaled_unit_and_a_stream(save, monkeypatch):
    monkeypatch.setattr(reading, "LARGE_BYTES", 1)
    source = as_source(save("x p[1e3 Pa]\n1 2.5 ± 0.5\n2 3.5 +/- 0.25\n"))
    [sigma] = source.map(lambda part: part["±p"].m_as("Pa"), [source.sigma_of("p")])
    assert sigma.tolist() == [500, 250]


@pytest.mark.parametrize("header", ["±", "+/-", "±F"])
def test_a_column_headed_by_the_sign(read, header):
    data = read(f"F,{header},x\n2,0.5,1\n4,0.25,2\n")
    assert (data.numeric_names, data.values(data.sigma_of("F")).tolist()) == (
        ("F", "x"),
        [0.5, 0.25],
    )


def test_the_uncertainties_package():
    unumpy = pytest.importorskip("uncertainties.unumpy")
    lengths = unumpy.uarray([1 / 3, 2e-9], [0.125, 1e-10])
    for column in (lengths, pint.Quantity(lengths, "m"), [pint.Quantity(x, "m") for x in lengths]):
        data = eq.Dataset({"x [m]": column})
        assert data.values("x").tolist() == [1 / 3, 2e-9]
        assert data["±x"].m_as("m").tolist() == [0.125, 1e-10]


@pytest.mark.parametrize("given", [0.9, [0.9, 0.9], "0.5 K", "dT", pint.Quantity(0.5, "K")])
def test_a_sigma_given_in_code_follows_its_rows_and_copies(given):
    data = eq.Dataset({"T [°F]": [50, 60], "dT [K]": 0.5}, sigma={"T": given}).take([1])
    for table in (data, eq.Dataset(data)):
        assert table[table.sigma_of("T")].m_as("K") == pytest.approx([0.5])


@pytest.mark.parametrize("sigma", [{"y": 1}, {"x": [1, 2, 3]}, {"x": -1}, {"x": "dx"}, [1, 2]])
def test_a_sigma_that_cannot_be_used(sigma):
    with pytest.raises(eq.EqdiscError, match="sigma"):
        eq.Dataset({"x": [1, 2]}, sigma=sigma)
