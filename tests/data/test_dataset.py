import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pint
import pyarrow as pa
import pytest

import eqdisc as eq
from eqdisc.data import as_dataset, as_source

OTHER = pint.UnitRegistry()


def pint_pandas_frame():
    pytest.importorskip("pint_pandas")
    return pd.DataFrame({"x": pd.Series([1.0, None], dtype="pint[cm]")})


def astropy_table(kind):
    tables = pytest.importorskip("astropy.table")
    column = tables.MaskedColumn([1, 7], unit="cm", mask=[False, True])
    return getattr(tables, kind)({"x": column})


TABLES = {
    "list": lambda: {"x [cm]": [1, None]},
    "masked array": lambda: {"x [cm]": np.ma.array([1, 7], mask=[0, 1])},
    "column vector": lambda: {"x [cm]": np.array([[1], [np.nan]])},
    "decimals": lambda: {"x [cm]": [Decimal(1), Decimal("NaN")]},
    "text": lambda: {"x": ["1 cm", ""]},
    "quantity": lambda: {"x": pint.Quantity([1, np.nan], "cm")},
    "other registry": lambda: {"x": OTHER.Quantity([1, np.nan], "cm")},
    "quantity under a header": lambda: {"x [cm]": OTHER.Quantity([10, np.nan], "mm")},
    "list of quantities": lambda: {"x": [OTHER.Quantity(1, "cm"), None]},
    "records": lambda: [{"x [cm]": 1}, {}],
    "structured array": lambda: np.array([(1,), (np.nan,)], [("x [cm]", "f4")]),
    "DataFrame": lambda: pd.DataFrame({"x [cm]": [1, None]}),
    "nullable DataFrame": lambda: pd.DataFrame({"x [cm]": [1, None]}, dtype="Int64"),
    "two-level DataFrame": lambda: pd.DataFrame({("x", "cm"): [1, None]}),
    "named index": lambda: pd.DataFrame({"x [cm]": [1, None], "y": 1}).set_index("x [cm]"),
    "Arrow": lambda: pa.table({"x [cm]": [5, 1, None]}).slice(1),
    "pint-pandas": pint_pandas_frame,
    "Astropy Table": lambda: astropy_table("Table"),
    "Astropy QTable": lambda: astropy_table("QTable"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_keeps_its_unit_and_its_gap(kind):
    data = as_dataset(TABLES[kind]())
    assert data["x"].units == pint.Unit("cm")
    np.testing.assert_array_equal(data["x"].magnitude, [1, np.nan])


def test_separate_quantities_are_converted_or_refused():
    data = eq.Dataset({"x": [1 * OTHER.m, 50 * OTHER.cm], "y": [1 * OTHER.m, 1 * OTHER.s]})
    assert data.values("x").tolist() == [1, 0.5]
    with pytest.raises(eq.EqdiscError, match="row 2"):
        data.values("y")


@pytest.mark.parametrize("single", ["0.1 m", "10cm", pint.Quantity(0.1, "m"), "1e-4 km"])
def test_single_values_are_repeated(single):
    assert eq.Dataset({"x": single})["x"].m_as("m") == pytest.approx([0.1])
    data = eq.Dataset({"x": single, "n": range(3), "k [mm]": 2})
    assert data["x"].m_as("m") == pytest.approx([0.1] * 3)
    assert data.values("k").tolist() == [2, 2, 2]


def test_a_row_of_a_frame_is_a_table():
    assert as_dataset(pd.DataFrame({"x": [1, 2], "y": [3, 4]}).iloc[1]).values("y") == [4]


def test_it_cannot_be_changed():
    original = np.array([1.0, 2.0])
    data = eq.Dataset({"x [m]": original})
    original[0] = 9
    data["x"].ito("mm")
    with pytest.raises(ValueError, match="read-only"):
        data.values("x")[0] = 9
    assert data.values("x").tolist() == [1, 2]


def test_working_units():
    data = eq.Dataset({"C": 20, "F": 68, "a [deg]": 30, "n [rpm]": 60}, {"C": "°C", "F": "°F"})
    working = np.concatenate(list(data.working(data.names).values()))
    assert working == pytest.approx([293.15, 293.15, np.pi / 6, 2 * np.pi])


def test_rows_keep_their_numbers():
    data = eq.Dataset({"x": [1, None, 3, 4], "y": [1, 2, 3, np.inf]})
    kept = data.complete(["x"])
    assert kept.row_numbers.tolist() == [0, 2, 3]
    assert kept.take([True, False, True]).take(slice(1, None)).row_numbers.tolist() == [3]
    assert len(kept.take([])) == 0
    with pytest.raises(eq.EqdiscError, match="'y' is infinite in row 4"):
        kept.complete(["y"])


def test_empty_and_text_columns_are_no_variables_and_are_noted():
    data = eq.Dataset({"x": [1, 2], "gap": [None, None], "run": ["a", "b"]})
    assert data.numeric_names == ("x",)
    assert len(data.notes) == 2


def test_it_is_a_source_of_one_partition():
    assert list(as_source({"x": [1, 2]}).map(len, ["x"])) == [2]


def test_frames_and_pickles_give_it_back(read):
    data = read(
        "t,T [°C],c [J/kg K],r [-],n [1/ms],run\n2024-01-01,1,2,3,4,a\n2024-01-02,5,,7,8,b\n"
    )
    assert repr(eq.Dataset(data.to_frame())) == repr(data)
    assert repr(pickle.loads(pickle.dumps(data))) == repr(data)
    assert repr(eq.Dataset(data)) == repr(data)


def test_a_frame_passes_faults_on_without_hiding_them(read):
    copy = eq.Dataset(read("x [metr],day,y\n1,01/02/2024,2\n3,01/03/2024,4\n").to_frame())
    assert copy.values("y").tolist() == [2, 4]
    with pytest.raises(eq.EqdiscError, match="metr"):
        copy["x"]
    with pytest.raises(eq.EqdiscError, match="ambiguous"):
        copy["day"]


def test_other_values_keep_the_unit_and_the_rows():
    data = eq.Dataset({"x [cm]": [1, 2, 3]}).take([2, 0])
    moved = data.with_values({"x": np.array([5.0, 6.0])})
    assert moved["x"].m_as("mm").tolist() == [50, 60]
    assert moved.row_numbers.tolist() == [2, 0]
    assert data.values("x").tolist() == [3, 1]


def test_description():
    data = eq.Dataset({"x [m/s2]": [1, None, 3], "n": [1, "two", 3], "run": ["a", "b", "c"]})
    assert data.describe().splitlines() == [
        "x    m/s²     1 to 3, 1 missing",
        "n    no unit  1 to 3, 1 unreadable",
        "run  labels   such as 'a'",
    ]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: eq.Dataset({"mass": [1]})["mas"], "Did you mean 'mass'"),
        (lambda: eq.Dataset({"x": [1]}, {"x": "metr"}), "Unknown unit"),
        (lambda: eq.Dataset({"x": [1]}, ["m"]), "must map"),
        (lambda: eq.Dataset({"x [s]": 1 * OTHER.m})["x"], "dimensions differ"),
        (lambda: eq.Dataset({"x": [1], "y": [1, 2]}), "x has 1, y has 2"),
        (lambda: eq.Dataset({"x": np.ones((2, 2))}), "shape"),
        (lambda: eq.Dataset({"x": [[1, 2], [3, 4]]})["x"], "not numbers"),
        (lambda: eq.Dataset({"x": np.array([1j])})["x"], "complex"),
        (lambda: eq.Dataset({"x": "2 metrs"})["x"], "2 metrs"),
        (lambda: eq.Dataset({}), "no columns"),
        (lambda: eq.Dataset(np.ones((2, 2))), "no named columns"),
        (lambda: eq.Dataset({"x": [1]}).take([3]), "cannot be taken"),
    ],
)
def test_mistakes(use, message):
    with pytest.raises(eq.EqdiscError, match=message):
        use()
