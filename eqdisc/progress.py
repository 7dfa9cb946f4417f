"""A progress bar on standard error, which appears only once a job has lasted a second."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 1.0
_REFRESH = 0.1


@contextmanager
def progress_bar(label: str, shown: bool | None) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share done; until then the bar only pulses.

    With None, it shows in a terminal only.
    """
    shares: list[float] = []
    if not (sys.stderr is not None and sys.stderr.isatty() if shown is None else shown):
        yield lambda share: None
        return
    is_over = threading.Event()

    def draw() -> None:
        if is_over.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task(escape(label), total=None)
            while not is_over.wait(_REFRESH):
                if shares:
                    progress.update(task, total=1.0, completed=shares[-1])

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield shares.append
    finally:
        is_over.set()
        drawer.join()
