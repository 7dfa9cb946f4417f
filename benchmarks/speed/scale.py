"""Ten million rows × 286 terms, streamed from a file by a fresh process."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.speed.common import (
    TRUE_TERMS,
    duration,
    print_header,
    print_row,
    sparse_problem,
    table,
)

PARTS, PART_ROWS = 40, 250_000
# Linux's own high-water mark, because getrusage would inherit this process's.
FIT = """
import sys, eqdisc as eq
law = eq.fit(sys.argv[1], "y", eq.polynomial([f"x{index}" for index in range(10)], 3))
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(peak, law.details.rows, *law.terms)
"""


def main() -> None:
    print_header("File", "Size", "Time", "Peak memory")
    schema = pa.table(table(*sparse_problem(1, 10))).schema
    for name, writer in (("rows.parquet", parquet.ParquetWriter), ("rows.csv", csv.CSVWriter)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / name
            with writer(path, schema) as file:
                for part in range(PARTS):
                    file.write_table(pa.table(table(*sparse_problem(PART_ROWS, 10, part))))
            start = time.perf_counter()
            output = subprocess.check_output([sys.executable, "-c", FIT, path], text=True)
            elapsed = time.perf_counter() - start
            kilobytes, rows, *terms = output.split()
            assert (int(rows), set(terms)) == (PARTS * PART_ROWS, TRUE_TERMS)
            size, peak = path.stat().st_size / 1e9, int(kilobytes) * 1024 / 1e6
            print_row([path.suffix[1:], f"{size:.1f} GB", duration(elapsed), f"{peak:.0f} MB"])
