import pint
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eqdisc.errors import EqdiscError
from eqdisc.units import parse_unit
from eqdisc.units.spellings import is_everyday_unit

SPELLINGS = {
    "meter/second**2": [
        "m/s2",
        "m s-2",
        "m.s-2",
        "m·s⁻²",
        "m/s^2",
        "m s^{-2}",
        "m/sec/sec",
        "m/s²",
    ],
    "meter/second": ["m s-1", "m s−1", "metres per second", "Meters/Sec", "m / s", "m*s**(-1)"],
    "kilometer/second": ["kms-1", "Km/s"],
    "kilometer/hour": ["kmh", "km h-1", "KM/HR"],
    "newton*meter": ["Nm", "N m", "N-m", "N.m", "N⋅m", "Newton meters"],
    "kilonewton*meter": ["kNm"],
    "millipascal*second": ["mPas", "mPa s"],
    "degC": ["deg C", "Deg C", "℃", "°C", "° C", "ºC", "degrees Celsius", "deg_C", "oC", "DEGC"],
    "degF": ["°F", "℉", "deg. F", "Fahrenheit"],
    "kelvin": ["°K", "deg K", "Kelvin", "\N{KELVIN SIGN}"],
    "degree": ["°", "deg", "Degrees"],
    "ohm": ["Ohm", "Ohms", "Ω", "\N{OHM SIGN}"],
    "kiloohm": ["kOhm", "kΩ", "KOhm"],
    "megaohm": ["MOhm"],
    "milliohm": ["mOhm"],
    "volt": ["Volt", "VOLTS", "VDC", "V vs. Ref.", "Volt DC"],
    "joule/(kilogram*kelvin)": ["J/kg K", "J/kg·K", "J/kgK", "J/(kg K)", "J kg-1 K-1", "J/kg/K"],
    "joule/(kilogram*delta_degC)": ["J/kg°C", "J/(kg deg C)"],
    "watt/(meter**2*kelvin)": ["W/m2K", "W/m²K", "W/(m^2*K)", "W m-2 K-1"],
    "watt/(meter*kelvin)": ["W/mK", "W/(mK)", "W/m K"],
    "kelvin*joule/kilogram": ["(J/kg)*K", "(J/kg) K"],
    "kilogram/meter**3": ["kg/m3", "kgm-3", "Kg/cubic meter"],
    "millikelvin": ["mK"],
    "meter**2": ["m²", "m2", "sq m"],
    "micrometer": ["µm", "μm", "um", "micrometre"],
    "minute": ["Min", "mins", "min."],
    "1/second": ["/s", "1/s", "s-1", "per second"],
    "1/millisecond": ["1/ms", "ms**-1"],
    "1/(centimeter**2*second*teraelectron_volt)": ["cm-2 s-1 TeV-1"],
    "volt/hertz**0.5": ["V/√Hz", "V/sqrt(Hz)", "V Hz^(-1/2)"],
    "turn/minute": ["rev/min"],
    "percent": ["%", "wt%", "% RH", "per cent"],
    "count": ["counts", "Counts", "cts", "Imp"],
    "count/second": ["Imp/s", "counts/s"],
    "count/minute": ["cpm", "CPM"],
    "meter**3/hour": ["Nm3/h", "Sm³/h"],
    "liter/minute": ["NL/min", "Nl/min"],
    "newton/meter**3": ["Nm-3"],
    "kilohertz": ["kS/s", "kSa/s"],
    "millisiemens/second": ["mS/s"],
    "watt/gram": ["Wg^-1"],
    "kilogram": ["kgs"],
    "decibel": ["dB(A)", "dBA"],
    "mmHg": ["mm Hg"],
    "cmH2O": ["cm H2O"],
    "astronomical_unit": ["AU"],
    "dimensionless": ["", "-", "1", "pH", "a.u.", "arb. units", "Dimensionless"],
}


@pytest.mark.parametrize(
    ("text", "meaning"), [(text, meaning) for meaning, texts in SPELLINGS.items() for text in texts]
)
def test_spelling(text, meaning):
    assert parse_unit(text).pint == pint.Unit(meaning)


@pytest.mark.parametrize(
    "text", ["ms-1", "ms⁻²", "J/kg*K", "W/m2 K-1", "mb", "mpa", "gr", "ppt", "mil", "Gs"]
)
def test_a_spelling_with_two_meanings_is_refused(text):
    with pytest.raises(EqdiscError, match=r"ambiguous\. Write"):
        parse_unit(text)


@pytest.mark.parametrize(
    "text", ["m,s", "m//s", "m/", "(m", "m)", "m=s", "m**9**9**9", "blorp", "dc", "ph", "mass"]
)
def test_nonsense_is_refused(text):
    with pytest.raises(EqdiscError):
        parse_unit(text)


def test_the_names_that_pint_prints_keep_their_meaning():
    registry = pint.get_application_registry().get()
    for name in {registry.get_name(alias) for alias in registry} - {"ln10", "mil"}:
        assert parse_unit(name).pint == registry.Unit(name)


def test_everyday_units_leave_out_the_words_that_pint_happens_to_know():
    assert all(map(is_everyday_unit, ["s", "Volt", "km h-1", "Deg C", "%"]))
    assert not any(map(is_everyday_unit, ["dt", "a", "R", "red", "", "x [m]"]))


@given(
    st.dictionaries(
        st.sampled_from(["m", "kg", "s", "K", "A", "mol", "kPa", "µV", "Hz"]),
        st.integers(-4, 4).filter(bool),
        min_size=1,
    ),
    st.sampled_from([" ", ".", "·", "*"]),
    st.sampled_from(["{}", "^{}", "**{}", "^({})"]),
)
def test_any_product_of_powers(powers, times, power):
    text = times.join(name + power.format(exponent) for name, exponent in powers.items())
    plain = "*".join(f"{name}**{exponent}" for name, exponent in powers.items())
    assert parse_unit(text).pint == pint.Unit(plain)


@given(st.text("mskgKCNPa°µ %/*^().-·²⁻0129_", max_size=12))
def test_any_text_is_a_unit_or_a_clear_error(text):
    try:
        assert parse_unit(text).scale > 0
    except EqdiscError as error:
        assert "unit" in str(error)
