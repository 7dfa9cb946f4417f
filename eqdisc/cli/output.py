"""The options for results, and their way to standard output and to files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from eqdisc.cli.arguments import given_only, option, pairs, switch
from eqdisc.cli.destinations import check_destination
from eqdisc.cli.documents import as_json, result_document
from eqdisc.cli.streams import show_result, tell
from eqdisc.errors import EqdiscError

if TYPE_CHECKING:
    from eqdisc.equations import Equation, Family, System

_PANEL = "Output"


class Format(StrEnum):
    TEXT = "text"
    LATEX = "latex"
    JSON = "json"


@dataclass(frozen=True)
class Output:
    """Where a result goes."""

    format: Annotated[Format, option(_PANEL, "text (the default), latex or json.", "FORMAT")] = (
        Format.TEXT
    )
    save: Annotated[str | None, option(_PANEL, "Also save the result to a file.", "FILE")] = None
    report: Annotated[str | None, option(_PANEL, "Also write an HTML report.", "FILE")] = None

    def check(self, inputs: Sequence[str], saved_suffixes: Sequence[str] = (".json",)) -> None:
        from eqdisc.equations import SAVED_RESULT, WEB_PAGE

        if self.save is not None:
            check_destination("--save", self.save, saved_suffixes, inputs)
            if ".json" in saved_suffixes:
                SAVED_RESULT.require(self.save)
        if self.report is not None:
            check_destination("--report", self.report, (".html", ".htm"), inputs)
            WEB_PAGE.require(self.report)
            if self.save and os.path.realpath(self.save) == os.path.realpath(self.report):
                raise EqdiscError("--save and --report name the same file. Give each its own.")

    def deliver(self, text: str, saved: Any, reported: Any, data: Any, **page: Any) -> None:
        """Print the text, then write the files, even if nobody is reading the pipe."""
        try:
            show_result(text)
        finally:
            if self.save is not None:
                saved.save(self.save)
                tell(f"Saved {self.save}")
            if self.report is not None:
                from eqdisc.reporting import report

                report(reported, data, self.report, **page)
                tell(f"Wrote {self.report}")


@dataclass(frozen=True)
class Style:
    """How an equation is printed."""

    digits: Annotated[
        int | None, option(_PANEL, "Significant digits; by default the errors set them.", "N")
    ] = None
    uncertainty: Annotated[
        bool, switch(_PANEL, "Print each value with its error.", "--uncertainty")
    ] = False
    named: Annotated[
        bool, switch(_PANEL, "LaTeX: named constants and a table of them.", "--named")
    ] = False
    siunitx: Annotated[bool, switch(_PANEL, "LaTeX: units with siunitx.", "--siunitx")] = False
    symbol: Annotated[
        list[str] | None, option(_PANEL, "LaTeX for a name, as in 'period=T'.", "NAME=LATEX")
    ] = None

    def formatted(
        self, result: "Equation | System | Family", format: Format, **json_fields: Any
    ) -> str:
        """The result for standard output. Notes that LaTeX has no room for go to standard error."""
        numbers = given_only(digits=self.digits, uncertainty=self.uncertainty)
        if format is Format.JSON:
            return as_json(result_document(result) | json_fields)
        if format is Format.TEXT:
            return result.text(**numbers) + result.summary().removeprefix(result.text())
        symbols = pairs(self.symbol or (), "--symbol", "period=T")
        style = numbers | given_only(siunitx=self.siunitx, symbols=symbols)
        for note in result.notes:
            tell(f"Note: {note}")
        if self.named:
            return f"{result.latex(named=True, **style)}\n\n{result.latex_table(**style)}"
        return result.latex(**style)
