"""Tables of measurements: reading them, their headers and their units."""

from eqdisc.data.dataset import Dataset
from eqdisc.data.headers import unit_in_header
from eqdisc.data.options import ReadOptions
from eqdisc.data.reading import as_dataset, as_source, read
from eqdisc.data.source import Source

__all__ = ["Dataset", "ReadOptions", "Source", "as_dataset", "as_source", "read", "unit_in_header"]
