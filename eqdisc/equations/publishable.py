"""What an Equation and a System share: printing, notebooks, saving and pickling."""

from abc import ABC, abstractmethod
from os import PathLike
from typing import Any

from eqdisc.equations import storage


class Publishable(ABC):
    __slots__ = ()

    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def latex(self) -> str: ...

    def to_json(self) -> str:
        """The text that ``save`` writes."""
        return storage.to_json(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a JSON file that ``eqdisc.load`` reads back."""
        storage.write_atomically(path, self.to_json() + "\n")

    def __str__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex()}$"

    def __reduce__(self) -> tuple[Any, ...]:
        return storage.from_json, (self.to_json(),)
