"""Saved models, predictions, and what may be overwritten."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

import eqdisc as eq

SPRING = "fit spring.csv --target F --sigma dF"


@pytest.fixture(autouse=True)
def hooke(among_examples):
    eq.fit({"x [cm]": [1, 2, 3], "F [N]": [0.5, 1, 1.5]}, "F", ["x"]).save("hooke.json")


def test_predict_converts_units_and_keeps_every_row(run):
    result = run("predict hooke.json - --quiet", "x [mm],probe\n10,A\n,B\n100,C\n")
    assert result.stdout == "x [mm],probe,F_predicted [N]\n10,A,0.5\n,B,\n100,C,5\n"
    assert "Warning: Extrapolation: x is outside the observed range, 1 to 3 cm" in result.stderr
    assert ".py" not in result.stderr


def test_predict_in_json_and_latex(run, document):
    text = "x [mm],n\n10,1\n,2\n100,3\n"
    assert document("predict hooke.json -", text) == {
        "rows": 3,
        "predictions": {"F_predicted": {"unit": "N", "values": [0.5, None, 5]}},
        "extrapolated": [False, False, True],
    }
    assert "$100$ & $5$ \\\\" in run("predict hooke.json - --format latex", text).stdout


def test_predictions_stand_beside_measurements_in_their_unit(run):
    Path("heat.csv").write_text("t [s],T [°C]\n0,20\n1,22\n2,24\n3,26\n")
    run("fit heat.csv --target T --save heat.json")
    result = run("predict heat.json heat.csv --save out.csv")
    assert "Against T: RMSE" in result.stderr
    assert Path("out.csv").read_text(encoding="utf-8") == result.stdout
    assert eq.read("out.csv")["T_predicted"].m_as("degC") == pytest.approx([20, 22, 24, 26])


def test_intervals_are_those_of_the_library(run, document):
    run(f"{SPRING} --save spring.json")
    found = document("predict spring.json spring.csv --interval prediction --level 0.5")
    low, high = eq.load("spring.json").interval("spring.csv", 0.5, "prediction")
    assert found["predictions"]["F_low"]["values"] == pytest.approx(low.magnitude)
    assert found["predictions"]["F_high"]["values"] == pytest.approx(high.magnitude)


def test_solve_reads_a_calibration_backwards(run, document):
    x = [0, 1, 2, 3, 4, 5, 6]
    law = eq.fit({"T [°C]": x, "U [V]": [0, 5.1, 8, 8.9, 8.1, 5, 0]}, "U", ["1", "T", "T**2"])
    law.save("arch.json")
    text = "U [mV],probe\n5000,A\n,B\n12000,C\n"
    result = run("predict arch.json - --solve T", text)
    assert "No value of T gives the U of 1 of 3 rows, first row 3" in result.stderr
    assert "More than one value" in result.stderr
    table = eq.read(io.StringIO(result.stdout))
    both = [table[name].m_as("degC")[0] for name in ("T_solved", "T_solved_2")]
    assert both == pytest.approx([1, 5], abs=0.02)
    found = document("predict arch.json - --solve T --within 3,9 --interval prediction", text)
    low, _ = law.solve("T", {"U": 5}, within=(3, 9), kind="prediction").interval()
    assert found["predictions"]["T_low"]["values"] == [pytest.approx(low.m_as("degC")), None, None]


def test_solve_uses_each_rows_other_variables(document):
    eq.equation("z = x*y + x**3").save("two.json")
    found = document("predict two.json - --solve x", "y,z\n1,2\n2,12\n0,-27\n")
    assert found["predictions"]["x_solved"]["values"] == pytest.approx([1, 2, -3])


def test_predict_passes_other_columns_through(run):
    rows = ["12345678901234567,007,2024-03-01T10:00:00+01:00,1.10", "2,010,,2"]
    printed = run("predict hooke.json -", "\n".join(["id,code,when,x [cm]", *rows])).stdout
    assert [line.rpartition(",")[0] for line in printed.splitlines()[1:]] == rows
    printed = run("predict hooke.json -", "code;x [10^-2 m];y\n007;2;1,5\n008;3;2,5\n").stdout
    assert printed.splitlines()[:2] == ["code,x [m],y,F_predicted [N]", "007,0.02,1.5,1"]
    when = pd.to_datetime(["2024-03-01T10:00:00+01:00"])
    pd.DataFrame({"id": [2**60 + 1], "when": when, "x [cm]": [2]}).to_parquet("new.parquet")
    identifier, instant, *_ = (
        run("predict hooke.json new.parquet").stdout.splitlines()[1].split(",")
    )
    assert (int(identifier), pd.Timestamp(instant).isoformat()) == (2**60 + 1, when[0].isoformat())


def test_cells_stay_text_in_a_spreadsheet(run):
    text = "x [cm],=B1+B2,offset\n1,=1+1,-2\n2,@A1,-3\n3,-A1+2,4\n3,+A1,5\n"
    assert list(csv.reader(io.StringIO(run("predict hooke.json -", text).stdout))) == [
        ["x [cm]", "'=B1+B2", "offset", "F_predicted [N]"],
        ["1", "'=1+1", "-2", "0.5"],
        ["2", "'@A1", "-3", "1"],
        ["3", "'-A1+2", "4", "1.5"],
        ["3", "'+A1", "5", "1.5"],
    ]


def test_a_column_that_is_not_needed_may_be_unreadable(run):
    result = run("predict hooke.json -", "x [cm],level [blargs]\n2,7\n")
    assert result.stdout.splitlines()[1] == "2,7,1"


def test_predict_refuses_a_wrong_table_or_model(refusal):
    assert "is in s" in refusal("predict hooke.json -", "x [s]\n1\n")
    assert "no column 'x'" in refusal("predict hooke.json pendulum.csv")
    assert "not a saved equation" in refusal("predict spring.csv hooke.json")


def test_show_prints_what_fit_printed(run):
    printed = run(f"{SPRING} --save spring.json").stdout
    assert run("show spring.json --report page.html").stdout == printed
    assert "0.2498" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{SPRING} --save ./spring.csv", "input file"),
        (f"{SPRING} --report link.html", "input file"),
        (f"{SPRING} --save pendulum.csv", "another kind"),
        (f"{SPRING} --save same --report same", "same file"),
        (f"{SPRING} --save absent/model.json", "no folder"),
        (f"{SPRING} --report .", "name of a file"),
        ("predict hooke.json spring.csv --save spring.csv", "input file"),
        ("predict hooke.json spring.csv --report hooke.json", "input file"),
    ],
)
def test_nothing_is_overwritten_by_mistake(refusal, line, message):
    Path("link.html").symlink_to("spring.csv")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert message in refusal(line)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_an_earlier_result_is_replaced(run):
    run(f"{SPRING} --save hooke.json")
    assert eq.load("hooke.json").details.rows == 20
