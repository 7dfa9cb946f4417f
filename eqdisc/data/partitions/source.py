"""What a fit needs of a table, whether or not it fits in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np

from eqdisc.data.column import SIGMA_MARK
from eqdisc.data.dataset import Dataset, Result
from eqdisc.data.descriptions import time_note
from eqdisc.data.partitions.parts import Origins, TablePart
from eqdisc.units import Unit

_NO_ROWS = np.arange(0)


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

    def sigma_of(self, name: str) -> str | None:
        """The name of the column that holds this column's standard uncertainty, if one does."""
        ...

    def describe(self) -> str: ...

    def origins(self, names: Iterable[str]) -> dict[str, str]:
        """For those of the columns that hold timestamps, the instant that they count from."""
        ...

    def map(self, function: Callable[[Dataset], Result], names: Iterable[str]) -> Iterator[Result]:
        """``function`` of each partition in order; a partition holds at least these columns."""
        ...


class Partitioned(ABC):
    """A Source that is not in memory. It knows its columns from its opening rows."""

    def __init__(self, opening: TablePart, title: str) -> None:
        self._title = title
        self._columns = {name: column.take(_NO_ROWS) for name, column in opening.columns.items()}
        self._empty = TablePart(self._columns, 0, None, opening.notes).dataset()
        self._origins: Origins = {}

    @property
    def names(self) -> tuple[str, ...]:
        return self._empty.names

    @property
    def numeric_names(self) -> tuple[str, ...]:
        return self._empty.numeric_names

    @property
    def notes(self) -> tuple[str, ...]:
        return self._empty.notes + tuple(map(time_note, self._origins, self._origins.values()))

    def origins(self, names: Iterable[str]) -> dict[str, str]:
        """They are known once a pass has read these columns."""
        return {name: str(self._origins[name]) for name in names if name in self._origins}

    def unit(self, name: str) -> Unit:
        return self._empty.unit(name)

    def has_unit(self, name: str) -> bool:
        return self._empty.has_unit(name)

    def sigma_of(self, name: str) -> str | None:
        return self._empty.sigma_of(name)

    def describe(self) -> str:
        return self._empty.describe()

    def __repr__(self) -> str:
        return f"Partitions of {self._title}\n{self.describe()}"

    @abstractmethod
    def map(
        self, function: Callable[[Dataset], Result], names: Iterable[str]
    ) -> Iterator[Result]: ...

    @abstractmethod
    def refusal(self) -> str:
        """What to tell a user who asks for something that needs all rows at once."""

    def _checked(self, names: Iterable[str]) -> list[str]:
        """The columns to read, after any mistyped name has been refused."""
        chosen = list(names) or [self.names[0]]
        for name in chosen:
            self._empty.labels(name)
        return [name if name in self._columns else name.removeprefix(SIGMA_MARK) for name in chosen]

    def _times(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._columns[name].instants is not None]

    def _set_origins(self, of_parts: Iterable[Origins]) -> None:
        """All partitions must count their seconds from the same instant."""
        for origins in of_parts:
            for name, origin in origins.items():
                self._origins[name] = min(origin, self._origins.get(name, origin))
