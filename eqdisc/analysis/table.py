"""A small table that shows itself as text, LaTeX and HTML."""

import html
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from eqdisc.equations import escaped

_WIDTH = 100
_PLAIN_WORDS = re.compile(r"[A-Za-z0-9 .,:;()/=+'–-]*")


@dataclass(frozen=True)
class Math:
    """A cell that has its own form for LaTeX's math mode."""

    text: str
    latex: str


Cell: TypeAlias = str | int | float | Math | None


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of cells under headers. Text stays text in every format, and None is a blank.

    >>> print(Table(("term", "share"), [("x", 0.95), ("x**2", 0.125)], title="Chosen"))
    Chosen
    term  share
    x      0.95
    x**2  0.125
    """

    headers: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    notes: Sequence[str] = ()

    def text(self) -> str:
        grid = [[_text(cell) for cell in row] for row in (self.headers, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        layout = list(zip(self._alignments(), widths, strict=True))
        lines = [
            "  ".join(
                cell.rjust(width) if side == "r" else cell.ljust(width)
                for cell, (side, width) in zip(row, layout, strict=True)
            ).rstrip()
            for row in grid
        ]
        notes = [
            textwrap.fill(f"- {note}", _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
            for note in self.notes
        ]
        return "\n".join(filter(None, [self.title, *lines, *notes]))

    def latex(self) -> str:
        """A booktabs ``tabular``, without the title and the notes."""
        header, *body = (
            " & ".join(map(_latex, row)) + r" \\" for row in (self.headers, *self.rows)
        )
        opening = rf"\begin{{tabular}}{{{''.join(self._alignments())}}}"
        lines = [opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines)

    def html(self) -> str:
        sides = ["right" if side == "r" else "left" for side in self._alignments()]

        def line(row: Sequence[Cell], tag: str) -> str:
            cells = (
                f'<{tag} style="text-align: {side}">{html.escape(_text(cell))}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        caption = f"<caption>{html.escape(self.title)}</caption>" if self.title else ""
        body = "".join(line(row, "td") for row in self.rows)
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        table = f"<table>{caption}<thead>{line(self.headers, 'th')}</thead><tbody>{body}</tbody>"
        return f"{table}</table>" + (f"<ul>{notes}</ul>" if notes else "")

    def _alignments(self) -> list[str]:
        """Columns of numbers go to the right."""
        return [
            "r" if any(isinstance(row[column], int | float) for row in self.rows) else "l"
            for column in range(len(self.headers))
        ]

    __str__ = __repr__ = text
    _repr_html_ = html


class Tabular(ABC):
    """A result that shows itself as its table. Declare a dataclass of it with ``repr=False``."""

    @abstractmethod
    def table(self) -> Table:
        """The result as a table."""

    def latex(self) -> str:
        """The table for LaTeX; it needs the booktabs and amsmath packages."""
        return self.table().latex()

    def __repr__(self) -> str:
        return self.table().text()

    def _repr_html_(self) -> str:
        return self.table().html()


def _text(cell: Cell) -> str:
    if isinstance(cell, Math):
        return cell.text
    if isinstance(cell, float):
        return f"{cell + 0.0:.4g}"
    return "" if cell is None else str(cell)


def _latex(cell: Cell) -> str:
    if isinstance(cell, Math):
        return f"${cell.latex}$"
    text = _text(cell)
    if isinstance(cell, int | float):
        number = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text)
        return "$" + number.replace("inf", r"\infty").replace("nan", r"\text{--}") + "$"
    return (
        text.replace("–", "--")
        if _PLAIN_WORDS.fullmatch(text)
        else rf"$\mathrm{{{escaped(text)}}}$"
    )
