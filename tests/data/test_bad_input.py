"""Nothing is misread in silence: an error names the place, the cause and the mend."""

import gzip

import pytest

import eqdisc as eq


@pytest.mark.parametrize("cell", ["ERR", "#DIV/0!", "1_000", "1.2.3", "<0.5", "0x10", "3 4", "2e"])
@pytest.mark.parametrize("row", [1, 2, 3])
def test_a_bad_cell_stops_only_its_own_column(read, cell, row):
    cells = ["1.5", "2.5", "3.5"]
    cells[row - 1] = cell
    text = "Title\n\ny,x\n" + "".join(f"{y},{x}\n" for x, y in enumerate(cells))
    data = read(text)
    assert data.values("x").tolist() == [0, 1, 2]
    assert data.numeric_names == ("y", "x")
    with pytest.raises(eq.EqdiscError, match=rf"'y', row {row} \(line {row + 3} .*--missing") as e:
        data.complete(["x", "y"])
    assert data.notes == (str(e.value),)
    assert len(read(text, missing=[cell]).complete(["y"])) == 2


def test_a_mostly_failed_measurement_is_not_taken_for_labels(read):
    assert read("x,y [V],z\n1,ERR,ERR\n2,ERR,ERR\n3,4,0.5\n").numeric_names == ("x", "y", "z")


@pytest.mark.parametrize("header", ["x [metr],y [s]", "x,y\nmetr,s"])
def test_an_unknown_unit_stops_only_its_own_column(read, header):
    data = read(header + "\n1,2\n3,4\n")
    assert str(data.unit("y")) == "s"
    with pytest.raises(eq.EqdiscError, match=r"'x'.*'metr'.*Did you mean.*--units"):
        data["x"]
    assert "metr" in data.notes[0]
    assert str(read(header + "\n1,2\n3,4\n", units={"x": "m"}).unit("x")) == "m"


@pytest.mark.parametrize(
    ("text", "mark"),
    [("x\ty\n1\t1,250\n2\t2,500\n", ","), ("x;y\n1;1.250\n2;2.500\n", ".")],
)
def test_a_mark_that_may_be_decimal_or_thousands(read, text, mark):
    with pytest.raises(eq.EqdiscError, match=r"ambiguous.*decimal=.*--decimal.*--thousands"):
        read(text).values("y")
    assert read(text, decimal=mark).values("y").tolist() == [1.25, 2.5]
    assert read(text, thousands=mark).values("y").tolist() == [1250, 2500]


def test_other_columns_settle_the_mark(read):
    assert read("x\ty\n0,5\t1,250\n1,5\t2,500\n").values("y").tolist() == [1.25, 2.5]
    assert read("x\ty\n0.5\t1,250\n1.5\t2,500\n").values("y").tolist() == [1250, 2500]


def test_one_point_among_decimal_commas_is_not_a_thousand(read):
    with pytest.raises(eq.EqdiscError, match=r"row 2.*'3\.125'.*--thousands"):
        read("x;y\n1;1,5\n2;3.125\n3;2,5\n").values("y")


def test_one_column_of_decimal_commas_or_two_without_a_header(read):
    text = "x\n1,5\n2,5\n"
    with pytest.raises(eq.EqdiscError, match=r"--header-line.*--decimal"):
        read(text)
    assert read(text, decimal=",").values("x").tolist() == [1.5, 2.5]
    assert read(text, header_line=0).values("column_2").tolist() == [5, 5]


def test_lines_and_delimiter_can_be_named(read):
    data = read("a:b\nt:u\nx:y\n1:2\n3:4\n", delimiter=":", header_line=1, units_line=2)
    assert (data.names, str(data.unit("a")), len(data)) == (("a", "b"), "t", 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows of numbers"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "Line 3 .* 3 cell"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "Line 3 .* 2 cell"),
        ("t,x\n0,1,2,5\n0,2,3,5\n", "line 1 names 2 column.*4 cells"),
        ('x,note\n1,"open\n2,b\n3,c\n', "Line 2 .* never closed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\x81\x8d", "not a workbook, Parquet, or text"),
        (b"\xd0\xcf\x11\xe0 and so on", "not a readable workbook"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
        (b"PAR1 cut short", "not a readable Parquet"),
        ("# %ECSV 1.0\n# ---\n# datatype: [\nx\n1\n", "YAML header"),
        ('{"a":[1,2,3],' * 10_000, "limit is 20,000"),
        ("1," * 4_100_000, "limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_unusable_files(read, content, message):
    with pytest.raises(eq.EqdiscError, match=message):
        read(content)


def test_unusable_paths(save, tmp_path):
    save("x\n1\n")
    with pytest.raises(eq.EqdiscError, match=r"no file.*Did you mean 'table0\.csv'"):
        eq.read(tmp_path / "tabel0.csv")
    with pytest.raises(eq.EqdiscError, match="Cannot read"):
        eq.read(tmp_path)
    with pytest.raises(eq.EqdiscError, match="Cannot read"):
        eq.read(save(gzip.compress(b"x\n1\n" * 50)[:-12], ".gz"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delimeter": ";"}, "Did you mean 'delimiter'"),
        ({"delimiter": "::"}, "one character"),
        ({"decimal": ";"}, "must be"),
        ({"decimal": ",", "thousands": ","}, "different"),
        ({"header_line": -1}, "line number"),
        ({"header_line": 9}, "no rows"),
        ({"time_format": "iso"}, "dmy"),
        ({"encoding": "klingon"}, "Cannot decode"),
        ({"units": {"xx": "m"}}, "Did you mean 'x'"),
    ],
)
def test_unusable_options(read, options, message):
    with pytest.raises(eq.EqdiscError, match=message):
        read("x,y\n1,2\n", **options)
