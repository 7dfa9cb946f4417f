import math
import pickle
from fractions import Fraction

import numpy as np
import pint
import pytest

from eqdisc import EqdiscError
from eqdisc.units import (
    ONE,
    AstropyText,
    convert,
    parse_quantity,
    parse_unit,
    quantity,
    split_quantity,
)


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (20.0, "degC", "K", 293.15),
        (68.0, "degF", "degC", 20.0),
        (30.0, "deg", "rad", math.pi / 6),
        (5.0, "%", "", 0.05),
        (60.0, "rpm", "rad/s", 2 * math.pi),
        (1.0, "J/(kg*degF)", "J/(kg*K)", 1.8),
        (1.0, "g/cm^3", "kg/m^3", 1000.0),
    ],
)
def test_conversions(value, source, target, expected):
    assert convert(value, parse_unit(source), parse_unit(target)) == pytest.approx(expected)


def test_a_difference_takes_no_offset():
    assert convert(0.9, parse_unit("degF"), parse_unit("K"), difference=True) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("own", "working"),
    [("degC", "K"), ("deg/min", "rad/min"), ("rpm", "rad/s"), ("mm", "mm"), ("lux", "lux")],
)
def test_working_units(own, working):
    assert parse_unit(own).working == parse_unit(working)


@pytest.mark.parametrize(("source", "target"), [("rpm", "Hz"), ("Hz", "rad/s"), ("rpm", "1/s")])
def test_cycles_are_never_traded_for_radians(source, target):
    with pytest.raises(EqdiscError, match="2π"):
        convert(1.0, parse_unit(source), parse_unit(target))


def test_exponents_are_exact():
    metre = parse_unit("m")
    assert metre**0.1 * metre**0.2 / metre**0.3 == ONE
    assert str(metre ** Fraction(3, 2) / parse_unit("s^2")) == "m^(3/2)/s²"


@pytest.mark.parametrize("text", ["m**9**9**9", "9**99999999*m", "m^1000", "m/(", "m" * 500])
def test_bad_units_are_refused(text):
    with pytest.raises(EqdiscError):
        parse_unit(text)


def test_a_mistyped_unit_gets_a_suggestion():
    with pytest.raises(EqdiscError, match="Did you mean 'newton'"):
        parse_unit("newtn")


def test_quantities_as_text():
    assert parse_quantity("-2.5e1 cm") == (-25.0, parse_unit("cm"))
    assert parse_quantity("0.1/min") == (0.1, parse_unit("1/min"))
    assert parse_quantity(3) == (3.0, None)


def test_quantities_of_another_registry():
    other = pint.UnitRegistry()
    other.define("cubit_of_ur = 0.5 m")
    other.define("gadget = [gadgets]")
    assert split_quantity(other.Quantity(20.0, "degC")) == (20.0, parse_unit("degC"))
    assert split_quantity(other.Quantity(4.0, "cubit_of_ur/s")) == (2.0, parse_unit("m/s"))
    value, unit = split_quantity(other.Quantity(3.0, "gadget/min"))
    assert quantity(value, unit).to("gadget/hour").magnitude == pytest.approx(180)


def test_astropy_quantities():
    units = pytest.importorskip("astropy.units")
    values, unit = split_quantity(np.array([1.0]) * units.km / units.s)
    assert (values[0], unit) == (1.0, parse_unit("km/s"))
    value, unit = split_quantity(1 * units.solMass)
    assert convert(float(value), unit, parse_unit("kg")) == pytest.approx(1.988e30, rel=1e-3)
    assert split_quantity(5 * units.deg_C)[1] == parse_unit("degC")


def test_units_pickle():
    unit = parse_unit("N/cm")
    assert pickle.loads(pickle.dumps(unit)).pint == unit.pint


@pytest.mark.parametrize(
    ("source", "target", "factor"),
    [
        ("G", "T", 1e-4),
        ("kG", "mT", 100),
        ("kOe", "kA/m", 79.57747),
        ("cpm", "Bq", 1 / 60),
        ("cps", "Hz", 1),
        ("dB/km", "dB/m", 1e-3),
        ("W/(m^2 Hz)", "W/(m^2 sr kHz)", 1e3),
        ("kHz s", "rad", 1e3),
        ("cm Hz s", "m rad", 1e-2),
    ],
)
def test_units_that_pint_alone_does_not_convert(source, target, factor):
    assert convert(1.0, parse_unit(source), parse_unit(target)) == pytest.approx(factor)


@pytest.mark.parametrize(
    ("source", "target"), [("dBm", "dBW"), ("dB", "dBm"), ("Hz s", "turn"), ("J s Hz/rad", "J")]
)
def test_conversions_that_no_factor_makes(source, target):
    with pytest.raises(EqdiscError):
        convert(1.0, parse_unit(source), parse_unit(target))


def test_a_difference_of_levels_is_in_decibels():
    assert convert(0.5, parse_unit("dB"), parse_unit("dBm"), difference=True) == 0.5


@pytest.mark.parametrize(
    ("root", "size"), [("kilogram = [mass]", 1), ("pound = [mass]", 0.45359237)]
)
def test_a_registry_with_another_root(root, size):
    own = pint.UnitRegistry(None)
    own.define(root)
    own.define(f"sack = 50 * {root.split()[0]}")
    value, unit = split_quantity(own.Quantity(1.0, "sack"))
    assert convert(value, unit, parse_unit("kg")) == pytest.approx(50 * size)


def test_units_in_astropy_files_mean_what_astropy_means_or_are_refused():
    units = pytest.importorskip("astropy.units")
    read = []
    texts = [
        "W / mK",
        "1 / ms",
        "ms-1",
        "km / (Mpc s)",
        "m(1/2)",
        "deg_C",
        "ct / s",
        "pH",
        "k",
        "R",
    ]
    for text in [*texts, "kph", "mph", "Bi", "G", "Angstrom", "erg / (cm2 s)", "Td", "mcd", "mas"]:
        try:
            own = parse_unit(AstropyText(text))
        except EqdiscError:
            continue
        size, meant = split_quantity(1 * units.Unit(text))
        assert convert(1.0, own, meant) == pytest.approx(size), text
        read.append(text)
    assert read[:9] == texts[:9]
