"""The result of `compare_bases`, and its layout for a terminal and for a page."""

import json
import math
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from eqdisc.analysis.results import equation_cell, unit_header
from eqdisc.analysis.table import Cell, Math, Table, Tabular
from eqdisc.bases.kinds.basis import Basis
from eqdisc.equations import Equation, escaped

_TERMINAL_WIDTH = 80


@dataclass(frozen=True)
class BasisRow:
    """An equation in one basis.

    Attributes:
        uncertain: How many of its terms are indistinguishable from zero.
        coherence: The largest cosine between two columns of the whole basis, up to the
            equation's degree; None if there are no points to find it on.
        condition: The condition number of those columns, each divided by its norm.
        refit: The fit in this basis, if a solver was given.
    """

    basis: Basis
    equation: Equation
    uncertain: int
    coherence: float | None
    condition: float | None
    refit: Equation | None

    @property
    def name(self) -> str:
        return self.basis.name

    @property
    def terms(self) -> int:
        return len(self.equation.terms)

    @property
    def size(self) -> int:
        return self.equation.size


@dataclass(frozen=True, repr=False)
class BasisComparison(Tabular):
    """One row for each basis, in the order given."""

    rows: tuple[BasisRow, ...]
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[BasisRow]:
        return iter(self.rows)

    def __getitem__(self, position: int) -> BasisRow:
        return self.rows[position]

    def table(self) -> Table:
        return self._table()

    def _table(self, without: Collection[str] = ()) -> Table:
        """Without the columns whose headers open with these words."""
        refits = [row.refit for row in self if row.refit is not None]
        columns: list[tuple[Cell, Sequence[Cell]]] = [
            ("basis", [row.name for row in self]),
            ("terms", [row.terms for row in self]),
            ("doubtful", [row.uncertain or None for row in self]),
            ("size", [row.size for row in self]),
            ("coherence", [row.coherence and round(row.coherence, 5) for row in self]),
            ("condition", [row.condition for row in self]),
            ("equation", [equation_cell(row.equation) for row in self]),
            ("refit terms", [len(law.terms) for law in refits]),
            (
                unit_header("refit RMSE", self[0].equation.unit),
                [law.metrics.typical_error for law in refits if law.metrics],
            ),
            ("refit", [equation_cell(law) for law in refits]),
        ]
        shown = [
            (header, cells)
            for header, cells in columns
            if any(cell is not None for cell in cells)
            and not getattr(header, "text", str(header)).startswith(tuple(without))
        ]
        rows = list(zip(*(cells for _, cells in shown), strict=True))
        return Table([header for header, _ in shown], rows, notes=self.notes)

    def __repr__(self) -> str:
        """The table; or, if a terminal is too narrow for it, the figures and then the equations."""
        lines = [replace(self.table(), notes=()).text()]
        if not _fits(lines[0]):
            figures = replace(self._table(without=("equation", "refit")), notes=())
            names = [row.name for row in self]
            if not _fits(figures.text()):
                names = [f"{number}. {name}" for number, name in enumerate(names, 1)]
                figures = replace(
                    figures, rows=[[f"{n}.", *row[1:]] for n, row in enumerate(figures.rows, 1)]
                )
            lines = [figures.text(), ""]
            for name, row in zip(names, self, strict=True):
                lines += [_wrapped(f"{name}:", ""), _wrapped(str(row.equation), "  ")]
                if row.refit is not None:
                    lines.append(_wrapped(f"{_refit_text(row.refit)} {row.refit}", "  "))
        return "\n".join([*lines, *(_wrapped(f"- {note}", "") for note in self.notes)])

    def latex(self) -> str:
        """A booktabs table as wide as the line, with each equation under its figures."""
        figures = self._table(without=("equation", "refit"))
        rows = [
            [Math(row.name, _paragraph(0.27, _words(row.name))), *cells[1:]]
            for row, cells in zip(self, figures.rows, strict=True)
        ]
        opening, _, rest = Table(figures.headers, rows).latex().partition("\\midrule\n")
        lines, across = rest.splitlines(), rf"\multicolumn{{{len(figures.headers)}}}{{l}}"
        for position, row in enumerate(self):
            below = [_breakable(row.equation)]
            if row.refit is not None:
                below.append(f"{_words(_refit_text(row.refit))} {_breakable(row.refit)}")
            spanning = (rf"{across}{{\quad{_paragraph(0.92, text)}}} \\" for text in below)
            lines[position] = "\n".join([lines[position], *spanning, r"\addlinespace"])
        return "\n".join([opening + r"\midrule", *lines])

    def to_json(self) -> str:
        """Each row's figures, with its equations as ``Equation.to_json`` writes them."""
        rows = [
            {
                "basis": row.name,
                "terms": row.terms,
                "uncertain": row.uncertain,
                "size": row.size,
                "coherence": row.coherence,
                "condition": "inf" if row.condition == math.inf else row.condition,
                "equation": json.loads(row.equation.to_json()),
                "refit": row.refit and json.loads(row.refit.to_json()),
            }
            for row in self
        ]
        return json.dumps({"bases": rows, "notes": self.notes}, ensure_ascii=False, indent=1)


def _refit_text(law: Equation) -> str:
    count = len(law.terms)
    error = f", RMSE {law.metrics.typical_error:.4g} {law.unit}".rstrip() if law.metrics else ""
    return f"Refit, {count} term{'s' * (count != 1)}{error}:"


def _fits(text: str) -> bool:
    return max(map(len, text.splitlines())) <= _TERMINAL_WIDTH


def _wrapped(text: str, indent: str) -> str:
    return textwrap.fill(
        text,
        _TERMINAL_WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_on_hyphens=False,
        break_long_words=False,
    )


def _paragraph(share: float, latex: str) -> str:
    return rf"\parbox[t]{{{share}\linewidth}}{{\raggedright\strut {latex}\strut}}"


def _words(text: str) -> str:
    """Word by word, so that a line can break between them."""
    return " ".join(
        w if w.isascii() and w.isalnum() else rf"$\mathrm{{{escaped(w)}}}$" for w in text.split()
    )


def _breakable(law: Equation) -> str:
    """TeX breaks a formula by itself, but not between brackets that grow."""
    latex = re.sub(r"\\(left|right)(?=[][()|])", "", law.latex(width=None))
    return "$" + latex.replace(r" \times ", r"{\times}") + "$"
