import io
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import eqdisc as eq
from eqdisc.data.text import rows
from eqdisc.units import parse_unit

NAMES = ["t", "x", "Voltage", "p_in", "Länge", "E"]
UNITS = ["s", "m/s2", "°C", "µm", "kOhm", "%"]
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9999, 9999).map(float)


@st.composite
def saved_tables(draw):
    """A table, and the bytes that some program would save it as."""
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=4, unique=True))
    units = [draw(st.sampled_from(UNITS)) for _ in names]
    delimiter = draw(st.sampled_from([",", ", ", ";", "\t", " ", "    ", "|"]))
    decimal = "." if "," in delimiter else draw(st.sampled_from(".,"))
    row = st.lists(NUMBERS, min_size=len(names), max_size=len(names))
    # A half proves which mark is the decimal one.
    values = [*draw(st.lists(row, max_size=5)), [0.5] * len(names)]
    lines = [[repr(value).removesuffix(".0").replace(".", decimal) for value in v] for v in values]
    form = draw(st.sampled_from(["{} [{}]", "{} ({})", "{}/{}", None]))
    header = [list(map(form.format, names, units))] if form else [names, units]
    if draw(st.booleans()):
        header = [["label", *header[0]], *(["-", *cells] for cells in header[1:])]
        lines = [[f"run{number}", *cells] for number, cells in enumerate(lines)]
    ending = draw(st.sampled_from(["", delimiter]))
    marker = draw(st.sampled_from(["", "# "]))
    text = [
        *draw(st.sampled_from([[], ["Results", ""], ["# saved 2024-01-05; v1.2, by A"]])),
        *(marker + delimiter.join(cells) + ending for cells in header),
        *(delimiter.join(cells) + ending for cells in lines),
        *draw(st.sampled_from([[], [""], ["", "End"]])),
    ]
    newline = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return names, units, np.array(values), newline.join(text).encode(encoding)


@settings(max_examples=250)
@given(saved_tables(), st.sampled_from([0, rows.BULK_CHARACTERS]))
def test_a_saved_table_reads_back_to_the_last_bit(table, bulk_characters):
    names, units, values, content = table
    with mock.patch.object(rows, "BULK_CHARACTERS", bulk_characters):
        data = eq.read(io.BytesIO(content))
    assert list(data.numeric_names) == names
    assert [data.unit(name) for name in names] == list(map(parse_unit, units))
    np.testing.assert_array_equal(np.column_stack([data.values(name) for name in names]), values)


PIECES = [
    *',,;\t "#.-\n\n\n',
    "1",
    "2.5",
    "3,5",
    "x",
    "y [m]",
    "s",
    "NA",
    "2024-01-02",
    "1:30",
    "%",
]


def outcome(text):
    try:
        data = eq.read(io.StringIO(text))
    except eq.EqdiscError as error:
        return str(error)
    return repr(data), data.notes, [data.labels(name).astype(str).tolist() for name in data.names]


@settings(max_examples=250)
@given(st.sampled_from(["", "x,y\n1,2\n", "a b\n1 2\n"]), st.lists(st.sampled_from(PIECES)))
def test_any_text_is_read_or_refused_alike_by_both_splitters(start, pieces):
    text = start + "".join(pieces)
    by_row = outcome(text)
    with mock.patch.object(rows, "BULK_CHARACTERS", 0):
        assert outcome(text) == by_row
