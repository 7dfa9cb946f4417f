"""The ways in: from anything that holds a table to a Dataset or a Source."""

import csv
import os
from typing import Any

from eqdisc.data.dataset import Dataset
from eqdisc.data.source import Source


def read(path: str | os.PathLike[str]) -> Dataset:
    """Read a CSV file."""
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return Dataset(dict(zip(header, zip(*rows, strict=True), strict=True)))


def as_dataset(data: Any) -> Dataset:
    if isinstance(data, Dataset):
        return data
    return read(data) if isinstance(data, str | os.PathLike) else Dataset(data)


def as_source(data: Any) -> Source:
    return as_dataset(data)
