from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import eqdisc as eq

SECONDS = [0, 90, 86400 * 20 + 13 * 3600]
MOMENTS = [datetime(2024, 2, 11, 9, 30) + timedelta(seconds=s) for s in SECONDS]
MOMENTS[0:0], SECONDS[0:0] = [datetime(2024, 2, 13, 9, 30)], [2 * 86400]


def table(cells):
    return "when;x\n" + "".join(f"{cell};1\n" for cell in cells)


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y/%m/%d %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",
        "%d.%m.%y %H:%M:%S,000",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %H:%M:%S",
    ],
)
def test_timestamps_are_seconds_since_the_earliest(read, pattern):
    data = read(table(moment.strftime(pattern) for moment in MOMENTS))
    assert data["when"].m_as("s").tolist() == SECONDS
    assert "since 2024-02-11 09:30:00" in data.notes[0]


@pytest.mark.parametrize(
    ("header", "row", "name"),
    [
        ("Date,Time,x", "%d/%m/%Y,%H:%M:%S,1", "Time"),
        ("stamp x", "%Y-%m-%d %H:%M:%S 1", "stamp"),
        (",x", "%Y-%m-%d %H:%M:%S,1", "time"),
    ],
)
def test_dates_in_their_own_or_an_unnamed_column(read, header, row, name):
    data = read("\n".join([header, *(moment.strftime(row) for moment in MOMENTS)]))
    assert data.numeric_names == (name, "x")
    assert data.values(name).tolist() == SECONDS


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["2024-03-31T01:30:00+01:00", "2024-03-31T03:30:00+02:00"], 3600),
        (["2024-01-01 00:00:00.000000001", "2024-01-01 00:00:00.000000003"], 2e-9),
        (["09:59:58.5", "10:00:01"], 2.5),
        (["00:00:00", "25:00:00"], 90000),
        (["01:02.5", "01:03.0"], 0.5),
        (["2024-02-28", "2024-03-01"], 2 * 86400),
    ],
)
def test_intervals(read, cells, seconds):
    assert read(table(cells)).values("when").tolist() == [0, seconds]


@pytest.mark.parametrize(
    ("cells", "readings"),
    [
        (["01/02/2024", "01/03/2024"], {"dmy": 29 * 86400, "mdy": 86400, "%m/%d/%Y": 86400}),
        (["12:30", "12:31"], {"hm": 60, "ms": 1}),
    ],
)
def test_an_unclear_order_is_asked_for(read, cells, readings):
    with pytest.raises(eq.EqdiscError, match=r"ambiguous.*time_format=.*--time-format"):
        read(table(cells)).values("when")
    for order, seconds in readings.items():
        assert read(table(cells), time_format=order).values("when").tolist() == [0, seconds]


def test_bad_times_are_reported(read):
    with pytest.raises(eq.EqdiscError, match=r"row 2.*'2024-02-30' is not a time"):
        read(table(["2024-02-28", "2024-02-30", "2024-03-01"])).values("when")
    with pytest.raises(eq.EqdiscError, match="midnight"):
        read(table(["23:59:59", "00:00:01"])).values("when")


def test_times_in_memory():
    stamps = pd.DatetimeIndex(MOMENTS).tz_localize("Europe/Paris")
    frame = pd.DataFrame({"lag [ms]": pd.to_timedelta(SECONDS, "s")}, index=stamps)
    data = eq.Dataset(frame)
    assert data.values("time").tolist() == SECONDS
    assert data.values("lag").tolist() == [1000 * s for s in SECONDS]
    listed = eq.Dataset({"t": [*MOMENTS, None]})
    np.testing.assert_array_equal(listed.values("t"), [*SECONDS, np.nan])
    assert listed.take([0]).values("t") == SECONDS[0]
    assert listed.take([0]).notes == listed.notes


def test_an_index_of_periods_is_the_time_of_their_starts():
    months = pd.period_range("2020-01", periods=3, freq="M")
    data = eq.Dataset(pd.DataFrame({"y": [1.0, 2, 3]}, index=months))
    assert (data.values("time") / 86400).tolist() == [0, 31, 60]
