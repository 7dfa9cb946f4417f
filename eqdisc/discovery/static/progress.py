"""A progress bar on standard error, which appears only once a search has lasted a second."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

_PATIENCE = 1.0


@contextmanager
def progress_bar(target: str, shown: bool | None) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share done. With None, it shows in a terminal only."""
    started = time.monotonic()
    shown = sys.stderr is not None and sys.stderr.isatty() if shown is None else shown
    with ExitStack() as stack:

        @cache
        def bar() -> Callable[[float], None]:
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import Progress

            progress = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            label = f"Searching for {escape(target)} (Ctrl-C keeps the best so far)"
            task = progress.add_task(label, total=1.0)
            return lambda share: progress.update(task, completed=share)

        def report(share: float) -> None:
            if shown and time.monotonic() - started > _PATIENCE:
                bar()(share)

        yield report
