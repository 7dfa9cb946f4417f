"""Each kind of layout that instruments write, in a small imitation."""

import json
import re

import numpy as np
import pint
import pytest

import eqdisc as eq
from eqdisc.data.formats import files

ROWS = "0.5\t20.25\n1.5\t21.5\n2.5\t23.75\n"
ALIGNED = "      0     0.5   20.25\n      1     1.5    21.5\n      2     2.5   23.75\n"
INDENTED = "".join(f"\t{line}\n" for line in ROWS.splitlines())
NAMED, NUMBERED = {"t": "s", "m": "mg"}, {"column_1": "", "column_2": ""}

LAYOUTS = {
    "short row of units": ("  Index       t       m\n            [s]    [mg]\n" + ALIGNED, NAMED),
    "short row of names": ("              t       m\n              s      mg\n" + ALIGNED, NAMED),
    "odd units": (
        "n\tt\tU\n#\ts\tV vs. Ref.\n" + "".join(f"1\t{row}\n" for row in ROWS.splitlines()),
        {"t": "s", "U": "V"},
    ),
    "odd letter among the units": (
        "B\tt\tm\nG\ts\tmg\n" + "".join(f"1\t{row}\n" for row in ROWS.splitlines()),
        NAMED,
    ),
    "settings beside the units": ("t\tm\tStep\ns\tmg\t1e-3\n" + ROWS, NAMED),
    "run after the unit": ("t (s) Run #1\tm [mg] #2\n" + ROWS, {"t Run #1": "s", "m #2": "mg"}),
    "serial after the unit": ("t, s\tT, °C (S/N: 7)\n" + ROWS, {"t": "s", "T (S/N: 7)": "°C"}),
    "descriptions": ('MAX=9\t30\nDEF="Zeit" t / s\t"Masse" m / mg\n' + ROWS, NAMED),
    "numbered signals": ("Sig1\tt (s)\nSig2\tm (mg)\nBy\tAB\nStartOfData\n-3\t0\n" + ROWS, NAMED),
    "numbered columns": ("# Column 1: time (s)\n# Column 2: mass (mg)\nt\tm\n" + ROWS, NAMED),
    "axis labels": ('@ xaxis label "t (s)"\n@ yaxis label "m (mg)"\n@TYPE xy\n' + ROWS, NAMED),
    "legends": ('@ xaxis label "t (s)"\n@ yaxis label "(mg)"\n@ s0 legend "m"\n' + ROWS, NAMED),
    "line of units": ("# Units: s, mg\nt\tm\n" + ROWS, NAMED),
    "units of each axis": (
        "Horizontal Units\tS\nProbe\t10\nVertical Units\tmg\nOffset\t0\nt\tm\n" + ROWS,
        NAMED,
    ),
    "no first column": (
        "Samples\t3\t3\t\nY_Unit_Label\tSeconds\tg\t\nX0\t0\t0\t\n***End_of_Header***\t\t\t\n"
        "X_Value\tt\tAcceleration\tComment\n" + INDENTED,
        {"t": "s", "Acceleration": "g_0"},
    ),
    "settings to the left": (
        "Length,3,,0.5,20.25\nVertical Units,V,,1.5,21.5\nHorizontal Units,s,,2.5,23.75\n",
        {"column_1": "s", "column_2": "V"},
    ),
    "names over two lines": (
        "n\tRun\tNet\n\ttime\tmass\n" + INDENTED.replace("\n\t", "\n1\t"),
        {"Run time": "", "Net mass": ""},
    ),
    "marker below settings": ("Points\t3\n[Scan points]\nt\tm\n" + ROWS, {"t": "", "m": ""}),
    "marker": ("Scans: 5\n>>>>>Begin Data<<<<<\n" + ROWS + ">>>>>End Data<<<<<\n", NUMBERED),
    "marker of two words": ("Begin Data\n" + ROWS.replace("\t", " "), NUMBERED),
    "settings that fit": ("TITLE\tfoam\nORIGIN\tlab\nFIRSTX\t0.5\nXYDATA\n" + ROWS, NUMBERED),
    "key and value": ("Sample: foam\n" + ROWS.replace("\t", " "), NUMBERED),
    "key and value in a comment": ("##PLACE=Ouro, Brazil\n" + ROWS.replace("\t", ", "), NUMBERED),
    "numbers among the settings": ("foam\n400.0\n-1\n3\n#DATA\n" + ROWS, NUMBERED),
    "settings below": ("t/s\tm/mg\n" + ROWS + "\n[Method]\nCycles\t1\n" + "Lamp\ton\n" * 40, NAMED),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(read, layout):
    text, units = LAYOUTS[layout]
    data = read(text)
    assert {name: str(data.unit(name)) for name in data.numeric_names[-2:]} == units
    assert [data.values(name).tolist() for name in units] == [[0.5, 1.5, 2.5], [20.25, 21.5, 23.75]]
    assert any("no header" in note for note in data.notes) == ("column_1" in units)


@pytest.mark.parametrize(
    "text",
    [
        "i t m\ns mg\n0 1 2\n3 4 5\n",
        "% Length unit: mm\n% x y\n1 2\n3 4\n",
        '@ yaxis label "(K), (bar)"\n0 1 2 3\n4 5 6 7\n',
        "x,Speed m/s\n1,2\n3,4\n",
        "x,F (N) x 10^3\n1,2\n3,4\n",
    ],
)
def test_a_unit_that_is_seen_and_not_used_is_noted(read, text):
    data = read(text)
    assert not any(map(data.has_unit, data.names))
    assert "unit" in " ".join(data.notes)


SECOND = "0.5\t7\n1.5\t8\n2.5\t9\n"
TWO_TABLES = {
    "other names": f"t [s]\tm [mg]\n{ROWS}t [s]\tP [mW]\n{SECOND}",
    "other unit": f"t\ty\ns\tmg\n{ROWS}\nt\ty\ns\tmW\n{SECOND}",
    "other width": f"t\tm\n{ROWS}\nn\tt\tP\n1\t4\t7\n2\t5\t8\n3\t6\t9\n",
    "other comment": f"# t\tm\n{ROWS}\n# t\tP\n{SECOND}",
    "other run": f"Run 1\nt\tm\n{ROWS}\nRun 2\nt\tm\n{SECOND}",
    "other step": f"t\tm\nStep: R=1K\n{ROWS}Step: R=2K\n{SECOND}",
}


@pytest.mark.parametrize("kind", TWO_TABLES)
def test_a_second_table_is_never_appended(read, kind):
    first, second = read(TWO_TABLES[kind]), read(TWO_TABLES[kind], table=2)
    assert first.values(first.names[-1]).tolist() == [20.25, 21.5, 23.75]
    assert "2 tables" in first.notes[0] and "table=2" in first.notes[0]
    assert second.values(second.names[-1]).tolist() == [7, 8, 9]
    if "table='all'" in first.notes[0]:
        assert read(TWO_TABLES[kind], table="all").values("m")[2:4].tolist() == [23.75, 7]
    else:
        with pytest.raises(eq.EqdiscError, match="cannot be joined"):
            read(TWO_TABLES[kind], table="all")
    assert ("table='all'" in first.notes[0]) == (kind in ("other run", "other step"))


def test_a_later_table_without_a_header_takes_that_of_the_first(read):
    assert read(TWO_TABLES["other step"], table=2).names == ("t", "m")


def test_a_small_table_above_the_measurements_is_passed_over(read):
    data = read("area\tpeak\n1.5\t2.5\n\nt\tm\n" + ROWS)
    assert data.names == ("t", "m") and "table=1" in data.notes[0]


@pytest.mark.parametrize(
    "between", ["t\tm\n", "Logger started\nt\tm\n", "heater on\n", "# pause\n"]
)
def test_a_record_that_goes_on_is_one_table(read, between):
    assert len(read("t\tm\n" + ROWS + between + "3.5\t7\n4.5\t8\n")) == 5


def test_a_second_table_far_down_is_refused_until_one_is_chosen(read, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 100)
    text = "t\ty\ns\tmg\n" + ROWS * 10 + "t\ty\ns\tmW\n" + SECOND
    with pytest.raises(eq.EqdiscError, match=r"Line 34.*another table.*table=1"):
        read(text)
    assert (len(read(text, table=1)), str(read(text, table=2).unit("y"))) == (30, "mW")


@pytest.mark.parametrize(
    "content",
    [
        "x:y\n1.5:2\n3.5:4\n",
        "x\n1,5\n2,5\n",
        "x,y\n1,ERR\n2,OVER\n3,4\n4,5\n5,6\n",
        "k,x,y\na,1,2\nb,3,4\nk,u [V],v [V]\na,5,6\nb,7,8\n",
        "x,y\n1,2\n3,4\n".encode("utf-16-le"),
        "x,y\n1,2\n3,4\n# \x81\n".encode("latin-1"),
    ],
)
def test_an_option_that_an_error_suggests_reads_the_file(read, content):
    def numbers(**options):
        data = read(content, **options)
        return data.complete(data.numeric_names)

    with pytest.raises(eq.EqdiscError) as error:
        numbers()
    suggested = re.findall(r"(\w+)=('[^']*'|\d+|\[.*?\]) \(--", str(error.value))
    assert suggested
    for name, value in suggested:
        assert len(numbers(**{name: json.loads(value.replace("'", '"'))})) >= 2


def test_packed_points_are_refused(read):
    with pytest.raises(eq.EqdiscError, match="x, y pairs"):
        read("##XYDATA=(X++(Y..Y))\n400 1 2 3\n403 4 5 6\n")


def test_a_byte_that_is_no_text_far_down_is_an_error(read, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 100)
    content = ("x,note\n" + "1.5,a\n" * 3000 + "2.5,é\n").encode("cp1252")
    with pytest.raises(eq.EqdiscError, match="encoding='cp1252'"):
        read(content)
    assert read(content, encoding="cp1252").labels("note")[-1] == "é"


def test_awkward_files(shared_data):
    for entry in json.loads((shared_data / "awkward" / "index.json").read_text(encoding="utf-8")):
        data = eq.read(shared_data / "awkward" / entry["file"])
        assert len(data) == entry["rows"]
        for column in entry["columns"]:
            expected = pint.Quantity(column["first"], column["unit"] or "")
            own = data[column["name"]]
            assert (own.units, own.magnitude[0]) == (expected.units, expected.magnitude)


def test_a_word_matches_its_column_in_any_case():
    x = np.arange(1.0, 9)
    data = eq.Dataset({"Length": x, "Period": 2 * np.sqrt(x), "dT": x, "Vin": x, "VIN": x})
    law = eq.fit(data, "period", ["sqrt(length)"])
    assert (law.target, law.variables) == ("Period", ("Length",))
    assert law.predict({"LENGTH": [4]}).magnitude == pytest.approx([4])
    assert data["length"].magnitude[0] == 1
    for unclear in ("dt", "vin"):
        with pytest.raises(eq.EqdiscError, match="no column"):
            data[unclear]
