"""Tables of measurements: reading them, their headers and their units."""

from eqdisc.data.bookkeeping import Inputs, error_columns, without_bookkeeping
from eqdisc.data.dataset import Dataset
from eqdisc.data.notation.headers import column_named, unit_in_header
from eqdisc.data.options import ReadOptions
from eqdisc.data.partitions.source import Source
from eqdisc.data.reading import as_dataset, as_source, read

__all__ = [
    "Dataset",
    "Inputs",
    "ReadOptions",
    "Source",
    "as_dataset",
    "as_source",
    "column_named",
    "error_columns",
    "read",
    "unit_in_header",
    "without_bookkeeping",
]
