"""Arrow columns as NumPy arrays. Arrow's own conversion imports pandas, which numbers can avoid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqdisc.arrays import Floats


def arrow_array(column: Any) -> NDArray[Any]:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return arrow_floats(column.cast(pa.float64(), safe=False))
    return np.asarray(column.to_numpy(zero_copy_only=False))


def arrow_floats(column: Any) -> Floats:
    """A copy of a float64 column, with NaN for nulls."""
    values = np.empty(len(column))
    start = 0
    for chunk in filter(len, getattr(column, "chunks", [column])):
        validity, content = chunk.buffers()
        own = slice(chunk.offset, chunk.offset + len(chunk))
        target = values[start : start + len(chunk)]
        target[:] = np.frombuffer(content, np.float64, own.stop)[own]
        if chunk.null_count:
            valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[own]
            target[valid == 0] = np.nan
        start += len(chunk)
    return values
