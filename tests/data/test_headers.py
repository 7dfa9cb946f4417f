import pint
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eqdisc as eq
from eqdisc.units import parse_unit


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        *[
            (text, "t", "s")
            for text in ("t [s]", "t[s]", "t (s)", "t(s)", "t / s", "t/s", "t in s")
        ],
        ("t, s", "t", "s"),
        ("Time (S)", "Time", "s"),
        ("v / m s-1", "v", "m/s"),
        ("v/(m/s)", "v", "m/s"),
        ("v (m/s)", "v", "m/s"),
        ("c (J/(kg K))", "c", "J/(kg*K)"),
        ("dx/dt [m/s]", "dx/dt", "m/s"),
        ("dx/dt (m/s)", "dx/dt", "m/s"),
        ("1/T (1/K)", "1/T", "1/K"),
        ("Body mass (kg)", "Body mass", "kg"),
        ("[A] (mol/L)", "[A]", "mol/L"),
        ("x(t) [m]", "x(t)", "m"),
        ("T [C]", "T", "degC"),
        ("Temperature (F)", "Temperature", "degF"),
        ("Q [C]", "Q", "coulomb"),
        ("t/h", "t", "hour"),
        ("ratio [-]", "ratio", ""),
    ],
)
def test_a_header_with_a_unit(header, name, unit):
    data = eq.Dataset({header: [1]})
    assert (data.names, data.unit(name), data.has_unit(name)) == ((name,), parse_unit(unit), True)


@pytest.mark.parametrize(
    "header",
    [
        *["ox/red", "dx/dt", "1/T", "x/L", "a/b", "p/p0", "S/N", "m/z", "log(m)", "ln (K)", "x(t)"],
        *["x[0]", "x(2)", "[A]", "mass (adult)", "a&b", r"\input{x}", "born in a", "log(t/s)"],
    ],
)
def test_a_header_that_is_only_a_name(header):
    data = eq.Dataset({header: [1]})
    assert (data.names, data.has_unit(header)) == ((header,), False)


@pytest.mark.parametrize("header", ["p [10^5 Pa]", "p (1e2 kPa)", "p / 10⁻¹ MPa", "p [1000 mbar]"])
def test_a_power_of_ten_before_the_unit(header):
    assert eq.Dataset({header: [2]})["p"].m_as("bar") == pytest.approx([2])


def test_another_column_is_not_a_unit():
    assert eq.Dataset({"V": 1, "I/V": 2, "P(V)": 3}).names == ("V", "I/V", "P(V)")


def test_naming_the_whole_header_keeps_it_whole():
    assert eq.Dataset({"F/m": [1]}, units={"F/m": "N/kg"}).names == ("F/m",)


def test_a_mistyped_unit_in_round_brackets_is_noted():
    assert "'secnds' is no known unit" in eq.Dataset({"t (secnds)": [1]}).notes[0]


def test_a_shared_name_picks_neither_column(read):
    data = read("x [m],x [mm],x_1,\n1,2,3,4\n")
    assert data.names == ("x_2", "x_3", "x_1", "column_4")
    assert "shares its name" in data.notes[0]


@given(
    st.from_regex(r"[A-Za-zλ]([A-Za-z0-9_ ]{0,8}[0-9_])?", fullmatch=True).filter(
        lambda name: "  " not in name and not name.lower().startswith("log")
    ),
    st.sampled_from(["s", "mm", "m/s2", "deg C", "kg m-3", "%", "µV", "J/(kg K)", "Nm", "kOhm"]),
    st.sampled_from(["{} [{}]", "{}[{}]", "{} ({})", "{}({})", "{} / {}", "{}/{}"]),
)
def test_every_form_of_every_header(name, unit, form):
    data = eq.Dataset({form.format(name, unit): [1]})
    assert (data.names, data.unit(name)) == ((name,), parse_unit(unit))


@given(st.lists(st.text("xsmT1 /[](),°_", max_size=8), min_size=1, max_size=4, unique=True))
def test_any_headers_give_distinct_names(headers):
    names = eq.Dataset(dict.fromkeys(headers, 1)).names
    assert len(set(names) - {""}) == len(headers)


@pytest.mark.parametrize(
    "header",
    ["N/N0", "C/C0", "V/V0", "m/m0", "I/I0", "N / N0", "m1/m2", "Vout/V1", "A/A₀", "V/V_0"],
)
def test_a_ratio_to_a_reference_value_is_a_name(header):
    data = eq.Dataset({header: [0.5]})
    assert (data.names, data.has_unit(header), data.values(header)[0]) == ((header,), False, 0.5)


def test_a_power_after_a_slash_is_still_a_unit():
    assert eq.Dataset({"A/m2": [1]}).unit("A") == parse_unit("m^2")


@pytest.mark.parametrize("names", [("T (in)", "T (out)"), ("Height (max)", "Height (min)")])
def test_qualifiers_of_one_name_are_read_alike(read, names):
    data = read(",".join(names) + ",t (min)\n1,2,3\n")
    assert data.names == (*names, "t")
    assert [data.has_unit(name) for name in data.names] == [False, False, True]


def test_letters_under_what_may_be_a_title_get_a_note(read):
    text = "Diode test,Monday\nT,V\n1,2\n3,4\n"
    assert "header_line=2" in read(text).notes[0]
    assert read(text, header_line=2).names == ("T", "V")
    assert read(text, units_line=2).notes == read("x,F\nm,N\n1,2\n").notes == ()


@pytest.mark.parametrize(
    "name", ["ΔT", "∆T", "delta_T", "Delta T", "deltaT", "dT", "dT_1", "T2-T1", "Temperature rise"]
)
def test_a_temperature_difference_gains_no_offset(read, name):
    data = read(f"{name} [°C],Q [J]\n1,4.18\n2,8.36\n5,20.9\n7,29.26\n")
    assert data[name].m_as("K").tolist() == [1, 2, 5, 7]
    assert "Δ°C" in data.describe() and "named as a difference" in data.notes[0]
    [slope] = eq.fit(data, "Q").coefficients.values()
    assert slope.value.m_as("J/K") == pytest.approx(4.18)


@pytest.mark.parametrize(
    ("columns", "units"),
    [
        ({"dT (F)": [9]}, None),
        ({"dT": [9]}, {"dT": "degF"}),
        ({"dT": ["5 °C"]}, None),
        ({"dT [K]": pint.Quantity([5], "degC")}, None),
        ({"dT [°F]": pint.Quantity([5], "K")}, None),
        *[({f"x [{unit}]": [5]}, None) for unit in ("Δ°C", "∆°C", "delta_degC", "delta °C", "ΔK")],
        ({"x / Δ°F": [9]}, None),
    ],
)
def test_every_way_to_give_a_difference(columns, units):
    data = eq.Dataset(columns, units)
    for table in (data, eq.Dataset(data.to_frame())):
        assert table[table.names[0]].m_as("K") == pytest.approx([5])


@pytest.mark.parametrize("name", ["T", "dew point", "dry temp", "Temp-Top", "phase change temp"])
def test_other_temperatures_keep_their_offset(name):
    assert eq.Dataset({f"{name} [°C]": [5]})[name].m_as("K") == pytest.approx([278.15])


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("Heat flux W/m2", "Heat flux W/m2", ""),
        ("Density_g/cm3", "Density_g/cm3", ""),
        ("Dose mg/kg", "Dose mg/kg", ""),
        ("Flux, W/m²", "Flux", "W/m²"),
        ("Mass m/g", "Mass m", "g"),
        ("Volume V/cm3", "Volume V", "cm³"),
        ("T_min/°C", "T_min", "°C"),
        ("H (m a.s.l.)", "H", "m"),
    ],
)
def test_a_compound_unit_is_not_cut_at_its_slash(header, name, unit):
    data = eq.Dataset({header: [1, 2]})
    assert (data.names, str(data.unit(name))) == ((name,), unit)
