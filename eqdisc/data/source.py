"""What a fit needs of a table, whether or not it fits in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from eqdisc.data.dataset import Dataset, Result
from eqdisc.units import Unit


class Source(Protocol):
    """A table that is visited one partition at a time. A :class:`Dataset` has one partition."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def numeric_names(self) -> tuple[str, ...]: ...

    @property
    def notes(self) -> tuple[str, ...]: ...

    def unit(self, name: str) -> Unit: ...

    def has_unit(self, name: str) -> bool: ...

    def describe(self) -> str: ...

    def map(self, function: Callable[[Dataset], Result], names: Iterable[str]) -> Iterator[Result]:
        """``function`` of each partition in order; a partition holds at least these columns."""
        ...
