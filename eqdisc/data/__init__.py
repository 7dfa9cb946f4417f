"""Tables of measurements: reading them, their headers and their units."""

from eqdisc.data.bookkeeping import Inputs, error_columns, without_bookkeeping
from eqdisc.data.column import Column
from eqdisc.data.dataset import Dataset
from eqdisc.data.grouping import (
    TABLE_NUMBER,
    Grouping,
    as_one_table,
    column_of,
    described,
    is_list_of_tables,
    label_of,
    table_of,
)
from eqdisc.data.notation.headers import column_named, unit_in_header
from eqdisc.data.options import ReadOptions
from eqdisc.data.partitions.source import Source
from eqdisc.data.reading import as_dataset, as_source, read

__all__ = [
    "TABLE_NUMBER",
    "Column",
    "Dataset",
    "Grouping",
    "Inputs",
    "ReadOptions",
    "Source",
    "as_dataset",
    "as_one_table",
    "as_source",
    "column_named",
    "column_of",
    "described",
    "error_columns",
    "is_list_of_tables",
    "label_of",
    "read",
    "table_of",
    "unit_in_header",
    "without_bookkeeping",
]
