"""xlsx, Parquet and ECSV, written by the libraries that users write them with; real exports."""

import json
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pint
import pyarrow as pa
import pytest
from pyarrow import parquet

import eqdisc as eq


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_xlsx(tmp_path):
    path = tmp_path / "run.xlsx"
    rows = [
        ["Cooling"],
        [],
        [None, "when", "T", "share", "run"],
        [None, None, "deg C", "%"],
        [None, datetime(2024, 1, 1), 1 / 3, 0.07, "a"],
        [None, datetime(2024, 1, 1, 0, 1), "2.5", 0.5],
        [None, datetime(2024, 1, 1, 0, 2), "#DIV/0!", None, "b"],
    ]
    book = workbook(path, Cover=[["Version", 2]], Data=rows)
    book["Data"]["D5"].number_format = book["Data"]["D6"].number_format = "0%"
    book.save(path)
    data = eq.read(path)
    assert data.names == ("when", "T", "share", "run")
    assert data.values("when").tolist() == [0, 60, 120]
    np.testing.assert_array_equal(data["share"].m_as("percent"), [7, 50, np.nan])
    assert data.take([0, 1])["T"].m_as("degC").tolist() == [1 / 3, 2.5]
    with pytest.raises(eq.EqdiscError, match=r"row 3 \(line 7 of run\.xlsx\), '#DIV/0!'"):
        data.values("T")


def test_several_sheets_of_numbers_need_a_choice(tmp_path):
    path = tmp_path / "runs.xlsx"
    workbook(path, First=[["x"], [1], [2]], Second=[["x"], [3], [4]])
    with pytest.raises(eq.EqdiscError, match=r"'First', 'Second'.*--sheet"):
        eq.read(path)
    assert eq.read(path, sheet="Second").values("x").tolist() == [3, 4]
    assert eq.read(path, sheet=2).values("x").tolist() == [1, 2]
    with pytest.raises(eq.EqdiscError, match="Did you mean 'Second'"):
        eq.read(path, sheet="secnd")


def test_parquet_from_pandas(tmp_path):
    frame = pd.DataFrame(
        {"x (mm)": [0.1, None], "n": [1, -999], "run": pd.Categorical(["a", "b"])},
        index=pd.to_datetime(["2024-01-01", "2024-01-02"]).tz_localize("UTC"),
    )
    frame.to_parquet(tmp_path / "run.parquet")
    data = eq.read(tmp_path / "run.parquet", missing=-999)
    np.testing.assert_array_equal(data["x"].m_as("mm"), [0.1, np.nan])
    np.testing.assert_array_equal(data.values("n"), [1, np.nan])
    assert data.labels("run").tolist() == ["a", "b"]
    assert data.values("time").tolist() == [0, 86400]


def test_parquet_with_units_on_its_fields(tmp_path):
    schema = pa.schema([pa.field("v", pa.float32(), metadata={"unit": "m s-1"})])
    parquet.write_table(pa.table({"v": [1.5]}, schema), tmp_path / "run.parquet")
    assert eq.read(tmp_path / "run.parquet")["v"].m_as("m/s") == [1.5]


@pytest.mark.parametrize(
    ("name", "options"), [("a.ecsv", {}), ("b.ecsv", {"delimiter": ","}), ("c.parquet", {})]
)
def test_files_from_astropy(tmp_path, name, options):
    tables = pytest.importorskip("astropy.table")
    table = tables.QTable(
        {"H": [70.5, 67.25], "T in": [1.0, 2.0], "star": ["a b", "c"], "L": [1.0, 2.0]},
        units={"H": "km/(s Mpc)", "T in": "deg_C", "L": "solMass"},
    )
    table.write(tmp_path / name, **options)
    data = eq.read(tmp_path / name)
    assert data["H"].m_as("km/s/Mpc").tolist() == [70.5, 67.25]
    assert str(data.unit("T in")) == "°C"
    assert data.labels("star").tolist() == ["a b", "c"]
    with pytest.raises(eq.EqdiscError, match="solMass"):
        data["L"]


@pytest.mark.parametrize(
    "file",
    [
        "avimeca_semicolon.txt",
        "crab_spectrum.ecsv",
        "logger_units_row.csv",
        "oscilloscope.csv",
        "regavi_units_row.txt",
    ],
)
def test_real_exports(shared_data, file):
    expected = json.loads((shared_data / "exports" / "index.json").read_text())[file]
    data = eq.read(shared_data / "exports" / file)
    assert list(data.names) == [name or "time" for name in expected["columns"]]
    assert len(data) == expected["rows"]
    ends = zip(expected["first_row"], expected["last_row"], strict=True)
    for name, unit, (first, last) in zip(data.names, expected["units"], ends, strict=True):
        if name == "time":
            elapsed = datetime.fromisoformat(last) - datetime.fromisoformat(first)
            unit, first, last = "s", 0, elapsed.total_seconds()
        assert data[name].units == pint.Unit(unit or "")
        assert data.values(name)[[0, -1]].tolist() == [first, last]
