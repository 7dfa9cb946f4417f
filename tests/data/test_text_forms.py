"""Each form that a table is saved in gives what the clean file gives."""

import gzip
import io
import subprocess
import sys

import numpy as np
import pytest

import eqdisc as eq

CLEAN = "t [s],T [°C]\n0.5,-20.25\n1,3\n1.5,1200.5\n"
ROWS = CLEAN.partition("\n")[2]
ALIGNED = "  0.5   -20.25\n  1       3\n  1.5  1200.5  \n"
EUROPEAN = "0,5;-20,25\n1;3\n1,5;1200,5\n"

FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": "t [s];T [°C]\n" + EUROPEAN,
    "decimal commas and tabs": "t [s]\tT [°C]\n" + EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": "t/s T/°C\n" + EUROPEAN.replace(";", " "),
    "quoted decimal commas": 't [s],T [°C]\n"0,5","-20,25"\n1,3\n"1,5","1200,5"\n',
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "thousands points": "t [s];T [°C]\n" + EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": "t [s];T [°C]\n" + EUROPEAN.replace("1200", "1\u202f200"),
    "aligned": "  t [s]   T [°C]\n" + ALIGNED,
    "aligned, single spaces": "t (s) T (deg C)\n" + ALIGNED,
    "aligned, ruled": "t / s    T / °C\n-----  ------\n" + ALIGNED,
    "aligned, units row": "t  T\ns  deg C\n" + ALIGNED,
    "long rule": CLEAN.replace("1,3\n", "1,3\n" + "-" * 200 + " pause\n"),
    "markdown": "| t [s] | T [°C] |\n|---|---:|\n| 0.5 | -20.25 |\n| 1 | 3 |\n| 1.5 | 1200.5 |\n",
    "space after comma": CLEAN.replace(",", ", "),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": "t [s],T [°C]\n" + ROWS.replace("\n", ",\n"),
    "spacer columns": ",t [s],,T [°C]\n,0.5,,-20.25\n,1,,3\n,1.5,,1200.5\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "empty rows": "\n,\nt [s],T [°C]\n\n0.5,-20.25\n,\n1,3\n  \n1.5,1200.5\n,\n\n",
    "title": "Cooling, run 7\n\n" + CLEAN,
    "title touching": "Cooling, second run\n" + CLEAN,
    "padded title": "Cooling,\n,\n" + CLEAN,
    "settings": "Model,DS1054\nRate,1000\nGain,2.5\nProbe,10\nDate,2024-01-05\n" + CLEAN,
    "many settings": "".join(f"key{n};{n};V\n" for n in range(40)) + "\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# by A, 2024\nt [s],T [°C]\n# start\n0.5,-20.25\n#9,9\n1,3 # odd\n1.5,1200.5\n",
    "header in a comment": "# Logger 2\n# t[s],T[°C]\n" + ROWS,
    "header and units in comments": "% t T\n% s °C\n" + ALIGNED,
    "savetxt header": "# t [s],T [°C]\n" + ALIGNED,
    "units row": "t,T\ns,Deg C\n" + ROWS,
    "units row in brackets": "Title\nt;T\n(s);[°C]\n" + EUROPEAN,
    "units row and another": "t,T\nsecond,℃\nAvg,Smp\n" + ROWS,
    "units row that repeats": "t [s],T [°C]\ns,-\n" + ROWS,
    "group names": "Clock,Probe\n" + CLEAN,
    "line break in header": '"t\n(s)","T\n(°C)"\n' + ROWS,
    "repeated header": CLEAN.replace("1,3\n", "1,3\nt [s],T [°C]\n"),
    "event among rows": CLEAN.replace("1,3\n", "1,3\nheater on\n"),
    "footer": CLEAN + "\nEnd of run 7\nExported by: A, B, C\n",
    "totals": CLEAN + "Total,1183.25\nMean,394.4\n",
    "units in cells": "t,T\n0.5 s,-20.25 °C\n1000 ms,3°C\n1.5 s,1200.5 °C\n",
    "typography": "t [s],T [°C]\n5×10⁻¹,−20.25\n+1.,3.0D+00\n１.５,1.2005 x 10^3\n",
}


def assert_clean(data):
    assert data.names == ("t", "T")
    assert [str(data.unit(name)) for name in data.names] == ["s", "°C"]
    assert data.values("t").tolist() == [0.5, 1, 1.5]
    assert data.values("T").tolist() == [-20.25, 3, 1200.5]


@pytest.mark.parametrize("form", FORMS)
def test_form(read, form):
    assert_clean(read(FORMS[form]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encoding(read, encoding):
    assert_clean(read(CLEAN.encode(encoding)))


def test_other_encodings_are_named(read):
    with pytest.raises(eq.EqdiscError, match="--encoding"):
        read(CLEAN.encode("utf-16-le"))
    assert_clean(read(CLEAN.encode("utf-16-le"), encoding="utf-16-le"))


def test_standard_input_open_files_and_gzip(monkeypatch, save):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("cp1252"))))
    assert_clean(eq.read("-"))
    assert_clean(eq.read(io.StringIO(CLEAN)))
    assert_clean(eq.read(save(gzip.compress(CLEAN.encode()), ".csv.gz")))


def test_a_small_file_imports_neither_pandas_nor_arrow(save):
    script = (
        "import sys, eqdisc as eq; eq.read(sys.argv[1]); eq.Dataset({'x': [1]});"
        "print({'pandas', 'pyarrow', 'rich', 'sympy'} & set(sys.modules))"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, save(CLEAN)], capture_output=True, text=True
    )
    assert run.stdout == "set()\n"


def test_a_clean_file_needs_no_notes(read):
    assert read(CLEAN).notes == ()


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("units row and another", "Line 3, 'Avg,Smp'"),
        ("repeated header", "header were skipped: line 4"),
        ("event among rows", "text among the rows were skipped: line 4"),
        ("totals", "below the table were skipped: lines 5, 6"),
        ("comments", "Comments among the rows were skipped: line 5"),
    ],
)
def test_skipped_lines_are_noted(read, form, note):
    assert note in " ".join(read(FORMS[form]).notes)


def test_text_beside_numbers(read):
    data = read('run,x,remark\nA 1,1.5,"slow, then\nfast"\nNa,2.5,\n3,3.5,a;b\n')
    assert data.numeric_names == ("x",)
    assert data.labels("run").tolist() == ["A 1", "Na", "3"]
    assert data.labels("remark").tolist() == ["slow, then\nfast", "", "a;b"]
    assert data.values("x").tolist() == [1.5, 2.5, 3.5]
    with pytest.raises(eq.EqdiscError, match=r"'run' holds text.*row 1 \(line 2.*'A 1'"):
        data.values("run")


def test_totals_beside_labels_are_dropped_but_categories_are_kept(read):
    assert len(read("kind,x\na,1\nb,2\nTotal,3\n")) == 2
    assert len(read("kind,x\nlow,1\nhigh,2\nmax,3\n")) == 3
    assert len(read("kind,x\nmin,1\nmax,2\nmin,3\nmax,4\n")) == 4


def test_missing_cells_keep_their_rows(read):
    data = read("x,y,z\n,NA,1\n2,n/a,-999.0\n3,5\n4,6,7\n", missing=-999)
    np.testing.assert_array_equal(data.values("x"), [np.nan, 2, 3, 4])
    np.testing.assert_array_equal(data.values("z"), [1, np.nan, np.nan, 7])
    assert data.complete(["x", "y"]).row_numbers.tolist() == [2, 3]


@pytest.mark.parametrize("text", ["1,2\n3,4\n", "# two runs of a test\n1 2\n3 4\n"])
def test_no_header(read, text):
    data = read(text)
    assert data.names == ("column_1", "column_2")
    assert data.values("column_2").tolist() == [2, 4]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("nm,400,500\n0.5,1,2\n1.5,3,4\n", ("nm", "400", "500")),
        ("probe,10 Hz,20 Hz\na,1,2\nb,3,4\n", ("probe", "10 Hz", "20 Hz")),
        ("0,1,2\n0.5,1.5,2.5\n1.5,3.5,4.5\n", ("0", "1", "2")),
        ("1/T,1/V\n1,2\n3,4\n", ("1/T", "1/V")),
        ("Operator,Bob\nt,m\n1,2\n3,4\n", ("t", "m")),
        ("Gas law,Run A\n\nT,V\n1,2\n3,4\n", ("T", "V")),
        ("Star   d\nAlpha Cen  1.3\nVega  7.7\n", ("Star", "d")),
        ("element,Z\nH,1\nHe,2\n", ("element", "Z")),
        ("x,y\nNA,oops\n1,2\n", ("x", "y")),
        ("NA,f\n1,2\n3,4\n", ("NA", "f")),
        ("run,y\nA,#DIV/0!\nB,2\n", ("run", "y")),
        ("# Gas law\nT V\n1 2\n3 4\n", ("T", "V")),
        ("Body mass (kg)\n1.5\n2.5\n", ("Body mass",)),
        ("Body mass  Leg length\n1 2\n3 4\n", ("Body mass", "Leg length")),
    ],
)
def test_headers_that_could_pass_for_something_else(read, text, names):
    data = read(text)
    assert (data.names, len(data)) == (names, 2)


@pytest.mark.parametrize(
    "text", [",x,y\n0,1.5,2\n1,2.5,3\n", '"x" "y"\n"1" 1.5 2\n"2" 2.5 3\n'], ids=["pandas", "R"]
)
def test_a_saved_index_is_not_a_variable(read, text):
    data = read(text)
    assert data.numeric_names == ("x", "y")
    assert data.values("x").tolist() == [1.5, 2.5]


def test_percent_may_start_a_row_of_units(read):
    assert read("RH,t\n%,s\n50,1\n")["RH"].m_as("") == [0.5]


def test_a_header_that_may_be_units_is_noted(read):
    text = "length,mass\nm,t\n1,2\n"
    assert "--units-line 2" in read(text).notes[0]
    assert read(text, units_line=2)["mass"].m_as("kg") == [2000]


def test_percent_signs_in_cells(read):
    data = read("x,share\n1,5%\n2,7.5 %\n")
    assert data["share"].m_as("").tolist() == [0.05, 0.075]
