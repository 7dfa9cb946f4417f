"""Streams and Dask frames give what the table in memory gives."""

import io
import os
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import eqdisc as eq
from eqdisc.data import as_dataset, as_source, reading
from eqdisc.data.formats import files, parquet
from eqdisc.data.text import rows

NAMES = ["when", "T", "y"]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(reading, "LARGE_BYTES", 1000)
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 5000)
    monkeypatch.setattr(rows, "BULK_CHARACTERS", 1000)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 500)


@pytest.fixture
def frame():
    generator = np.random.default_rng(0)
    seconds = generator.permutation(1000)
    return pd.DataFrame(
        {
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s"),
            "T [°C]": generator.normal(size=1000),
            "y": np.where(seconds % 7, seconds / 3, np.nan),
            "run": generator.choice(["a", "b\nc"], 1000, p=[0.99, 0.01]),
        }
    )


def usable_rows(part):
    kept = part.complete(NAMES)
    return np.column_stack([kept.row_numbers, *kept.working(NAMES).values()])


def assert_same(source, frame):
    whole = eq.Dataset(frame)
    parts = list(source.map(usable_rows, NAMES))
    assert len(parts) > 2
    np.testing.assert_array_equal(np.vstack(parts), usable_rows(whole))
    assert (source.names, source.numeric_names) == (whole.names, whole.numeric_names)
    assert source.unit("T") == whole.unit("T")
    assert set(source.notes) == set(whole.notes)


@pytest.mark.parametrize(
    "write",
    [
        lambda frame, path: frame.to_csv(path, index=False),
        lambda frame, path: frame.to_csv(
            path, index=False, sep=";", decimal=",", encoding="utf-16"
        ),
        lambda frame, path: frame.to_parquet(path, row_group_size=300),
    ],
    ids=["csv", "european", "parquet"],
)
def test_a_large_file_is_streamed(small_blocks, frame, tmp_path, write):
    write(frame, tmp_path / "large")
    assert_same(as_source(tmp_path / "large"), frame)
    loaded = eq.read(tmp_path / "large")
    np.testing.assert_array_equal(usable_rows(loaded), usable_rows(eq.Dataset(frame)))
    assert loaded.labels("run").tolist() == frame["run"].tolist()


def test_faults_far_down_a_stream(small_blocks, save):
    text = "x,y\n" + "1.5,2.5\n\n" * 2000 + "# paused\n1.5,oops\n" + "1.5,2.5\n" * 2000
    source = as_source(save(text))
    assert sum(source.map(lambda part: part.values("x").sum(), ["x"])) == 1.5 * 4001
    assert source.notes == ("Comments among the rows were skipped: line 4002.",)
    with pytest.raises(eq.EqdiscError, match=r"'y', row 2001 \(line 4003 "):
        list(source.map(lambda part: part.values("y"), ["y"]))
    with pytest.raises(eq.EqdiscError, match="no column 'z'"):
        list(source.map(len, ["z"]))
    with pytest.raises(eq.EqdiscError, match="all rows in memory"):
        as_dataset(source)


def test_a_stream_holds_only_a_block(small_blocks, save):
    source = as_source(save("x,y\n" + "1.25,2.25\n" * 200_000))
    tracemalloc.start()
    total = sum(source.map(len, ["x", "y"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 200_000
    assert peak < 200_000 * 2 * 8 / 4


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_only_on_a_terminal(small_blocks, save, monkeypatch, capsys, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    list(as_source(save("x\n" + "1.5\n" * 5000)).map(len, ["x"]))
    assert ("Reading table0.csv" in screen.getvalue()) == is_terminal
    assert capsys.readouterr().out == ""


def test_dask_partitions_are_visited_on_the_workers(frame):
    dataframe = pytest.importorskip("dask.dataframe")
    distributed = pytest.importorskip("distributed")
    lazy = dataframe.from_pandas(frame, npartitions=4)
    with pytest.raises(eq.EqdiscError, match=r"all rows in memory.*compute\(\)"):
        as_dataset(lazy)
    source = as_source(lazy)
    assert_same(source, frame)
    with distributed.Client(n_workers=1, threads_per_worker=1, dashboard_address=None):
        visits = list(source.map(lambda part: (os.getpid(), part.row_numbers[0]), ["y"]))
    assert [first_row for _, first_row in visits] == [0, 250, 500, 750]
    assert os.getpid() not in dict(visits)
