"""Workbooks, Parquet and tables in memory, as the libraries that make them really behave."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl.cell.rich_text import CellRichText, InlineFont, TextBlock
from pyarrow import parquet

import eqdisc as eq
from eqdisc.data import as_source


@pytest.fixture
def sheet(tmp_path):
    """Reads rows after saving them as xlsx, perhaps with a change to the sheet."""

    def read(rows, change=lambda sheet: None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "book.xlsx")
        return eq.read(tmp_path / "book.xlsx")

    return read


@pytest.mark.parametrize(
    ("form", "unit", "shown"),
    [
        *[(form, "%", 25) for form in ("0%", "0.0%_)", "0.0%_);(0.0%)", "[Red]0%;@", '0%;0;"-"')],
        *[(form, "%", 0.25) for form in (r"0.0\%", '0.0" %"')],
        ('0.00 "mm"', "mm", 0.25),
        ('0.0,"kW"', "", 0.25),
        ("0.0_%", "", 0.25),
    ],
)
def test_number_formats(sheet, form, unit, shown):
    def change(own):
        own["B2"].number_format = own["B3"].number_format = form

    data = sheet([["x", "y"], [1, 0.25], [2, 0.5]], change)
    assert (str(data.unit("y")), data.values("y")[0]) == (unit, shown)


def test_raised_characters(sheet):
    def raised(before, power, after=""):
        return CellRichText(before, TextBlock(InlineFont(vertAlign="superscript"), power), after)

    data = sheet([[raised("p [10", "3", " Pa]"), "y"], [2, raised("1.5×10", "-2")], [3, 4]])
    assert data["p"].m_as("kPa").tolist() == [2, 3]
    assert data.values("y").tolist() == [0.015, 4]


def test_merged_cells_fill_their_rows_but_not_the_row_of_units(sheet):
    def change(own):
        own.merge_cells("A1:A2")
        own.merge_cells("A3:A4")

    data = sheet([["n", "x"], [None, "mm"], [7, 1], [None, 2], [None, 3]], change)
    np.testing.assert_array_equal(data.values("n"), [7, 7, np.nan])
    assert str(data.unit("x")) == "mm"


def test_a_merged_header_of_two_rows(sheet):
    def change(own):
        own.merge_cells("A1:A2")
        own.merge_cells("B1:C1")

    data = sheet([["m (g)", "t (s)"], [None, "Trial 1", "Trial 2"], [1, 2, 3], [4, 5, 6]], change)
    units = {name: str(data.unit(name)) for name in data.numeric_names}
    assert units == {"m": "g", "t Trial 1": "s", "t Trial 2": "s"}


def test_formulas_without_a_result(sheet):
    data = sheet([["x", "y"], [1, 2], [2, "=A3*2"], [3, 6]])
    assert "B3" in data.notes[0]
    with pytest.raises(eq.EqdiscError, match=r"formula '=A3\*2' has no result"):
        data["y"]


@pytest.mark.parametrize(("saved", "is_read"), [(b"<v>4</v>", True), (b"<v>0</v>", False)])
def test_the_saved_result_of_a_formula_unless_it_is_a_placeholder(sheet, tmp_path, saved, is_read):
    sheet([["x", "y"], [1, 2], [2, "=A3*2"], [3, 6]])
    with (
        zipfile.ZipFile(tmp_path / "book.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v></v>", saved).replace(b"<v />", saved))
    assert (eq.read(tmp_path / "b").labels("y").tolist() == [2, 4, 6]) == is_read


def ods(path, kind):
    names = "".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" '
        for name in ("office", "table", "text")
    )
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="{}" office:value="{}"/>'
    rows = [word.format("x [mm]") + word.format("y [%]")]
    rows += [number.format("float", x) + number.format(kind, x / 4) for x in (1, 2)]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {names}><office:body><office:spreadsheet>"
            f'<table:table table:name="A">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_ods_whose_percentages_are_never_guessed(tmp_path):
    data = eq.read(ods(tmp_path / "plain.ods", "float"))
    assert (data["x"].m_as("mm").tolist(), data.values("y").tolist()) == ([1, 2], [0.25, 0.5])
    path = ods(tmp_path / "shown.ods", "percentage")
    with pytest.raises(eq.EqdiscError, match="ambiguous"):
        eq.read(path)["y"]
    assert eq.read(path, units={"y": "1"})["y"].m_as("%").tolist() == [25, 50]


def test_xls(tmp_path):
    book = pytest.importorskip("xlwt").Workbook()
    own = book.add_sheet("A")
    for row, cells in enumerate([["x [mm]", "y"], [1, 1 / 3], [2, 5]]):
        for column, cell in enumerate(cells):
            own.write(row, column, cell)
    book.save(tmp_path / "old.xls")
    data = eq.read(tmp_path / "old.xls")
    assert (data["x"].m_as("mm").tolist(), data.values("y").tolist()) == ([1, 2], [1 / 3, 5])


@pytest.mark.parametrize(
    ("name", "options"), [("a.parquet", {}), ("a.ecsv", {"serialize_method": "data_mask"})]
)
def test_masks_and_units_in_astropy_files(tmp_path, name, options):
    tables = pytest.importorskip("astropy.table")
    masked = tables.MaskedColumn([2.0, -999, 6], mask=[0, 1, 0], unit="W / mK")
    tables.Table({"T": tables.Column([1, 2, 3], unit="C"), "y": masked}).write(
        tmp_path / name, **options
    )
    data = eq.read(tmp_path / name)
    assert (data.names, data["T"].m_as("coulomb")[0]) == (("T", "y"), 1)
    np.testing.assert_allclose(data["y"].m_as("kW/K"), [2, np.nan, 6])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"y": [1.0, 2, 3]}, index=pd.RangeIndex(10, 40, 10, name="t [s]")),
        pd.DataFrame({"y": [1.0, 2, 3]}, index=pd.Index([0.5, 1, 4], name="t")),
        pd.DataFrame({"y": [1.0, 2, 3]}, index=pd.to_timedelta([0, 1, 3], "s")),
        pd.DataFrame({("x", "cm"): [1.0, 2], ("F", "N"): [3, 4]}),
        pd.DataFrame({"y": pd.array([2**24 + 1, None], "Int32")}, index=[7, 3]),
    ],
)
def test_parquet_gives_what_its_frame_gives(tmp_path, frame):
    frame.to_parquet(tmp_path / "a.parquet")
    saved = eq.read(tmp_path / "a.parquet").to_frame()
    pd.testing.assert_frame_equal(saved, eq.Dataset(frame).to_frame(), check_exact=True)


def test_a_marker_for_missing_values_in_single_precision(tmp_path):
    parquet.write_table(pa.table({"y": np.array([1.5, -999.9], np.float32)}), tmp_path / "a")
    np.testing.assert_array_equal(
        eq.read(tmp_path / "a", missing=-999.9).values("y"), [1.5, np.nan]
    )


def test_a_folder_of_parquet_parts(tmp_path):
    for part in range(11):
        (folder := tmp_path / f"T={300 + part // 6}").mkdir(exist_ok=True)
        parquet.write_table(pa.table({"x [m]": [part]}), folder / f"part.{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    data = eq.read(tmp_path)
    assert data["x"].m_as("m").tolist() == list(range(11))
    assert data.values("T").tolist() == [300] * 6 + [301] * 5
    parquet.write_table(pa.table({"x [mm]": [1]}), folder / "part.11.parquet")
    with pytest.raises(eq.EqdiscError, match="other columns or units"):
        eq.read(tmp_path)


def test_series_are_paired_by_index():
    x = pd.Series([1.0, 2, 3])
    assert eq.Dataset({"x": x, "y": 2 * x[::-1]}).values("y").tolist() == [2, 4, 6]
    with pytest.raises(eq.EqdiscError, match=r"different indexes.*to_numpy"):
        eq.Dataset({"x": x[1:], "y": x[:-1]})


@pytest.mark.parametrize(
    "keys",
    [[("x", "min")], [("x", "min"), ("y", "mean")], [("y", "A"), ("y", "C")], [("y", "a", "m")]],
)
def test_a_level_that_holds_no_units(keys):
    data = eq.Dataset(pd.DataFrame(dict.fromkeys(keys, (1, 2))))
    assert data.names == tuple(map(" ".join, keys)) and not any(map(data.has_unit, data.names))


def test_arrow_categories_of_any_kind():
    codes = pa.array([1, 0, None], pa.uint32())
    column = pa.DictionaryArray.from_arrays(codes, pa.array(["a", "b"], pa.large_string()))
    assert eq.Dataset(pa.table({"c": column})).labels("c").tolist() == ["b", "a", ""]


def test_an_empty_first_dask_partition():
    dask = pytest.importorskip("dask.dataframe")
    frame = dask.from_pandas(pd.DataFrame({"x": range(6), "run": list("ababab")}), npartitions=3)
    source = as_source(frame[frame.x > 1])
    assert source.numeric_names == ("x",)
    assert sum(source.map(lambda part: part.values("x").sum(), ["x"])) == 14
