"""What an Equation and a System share: printing, notebooks and saving."""

from abc import ABC, abstractmethod
from os import PathLike

from eqdisc.equations.files.writing import SAVED_RESULT, write_atomically


class Publishable(ABC):
    __slots__ = ()

    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def latex(self) -> str: ...

    @abstractmethod
    def to_json(self) -> str: ...

    def save(self, path: str | PathLike[str]) -> None:
        """Write a JSON file that ``eqdisc.load`` reads back. It replaces no other kind of file."""
        write_atomically(path, self.to_json() + "\n", SAVED_RESULT)

    def __str__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex()}$"
