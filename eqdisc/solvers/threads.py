"""Keeping two pools of BLAS threads from fighting over the cores."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

# Narrower factors are too small for BLAS to use threads on.
_NARROWEST = 64


def one_thread_pool(columns: int) -> AbstractContextManager[Any]:
    """Hold SciPy's own BLAS to one thread, while NumPy's keeps all of its threads.

    The wheels of NumPy and SciPy each bring a BLAS, whose idle threads spin for a while after a
    call. Work that alternates between the two then takes over twice as long.
    """
    if columns < _NARROWEST:
        return nullcontext()
    limit: AbstractContextManager[Any] = _scipy_pool().limit(limits=1)
    return limit


@cache
def _scipy_pool() -> Any:
    import scipy.linalg
    from threadpoolctl import ThreadpoolController

    pools, folder = ThreadpoolController(), str(Path(scipy.__file__).resolve().parent)
    paths = [pool.filepath for pool in pools.lib_controllers]
    return pools.select(filepath=[path for path in paths if path.startswith(folder)])
