"""``eqdisc bases``."""

import json
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

import eqdisc
from eqdisc.cli.arguments import items, option, pairs, ranges
from eqdisc.cli.documents import as_json
from eqdisc.cli.output import Format, Output
from eqdisc.cli.reading import ReadFlags
from eqdisc.cli.solver import SolverChoice
from eqdisc.cli.streams import tell
from eqdisc.errors import EqdiscError, suggestion

if TYPE_CHECKING:
    from eqdisc.bases import Basis
    from eqdisc.data import Dataset
    from eqdisc.equations import Equation

_PANEL = "Bases"
_NAMES = ("monomial", "shifted", "orthogonal", "legendre", "chebyshev", "hermite")


@dataclass(frozen=True)
class Comparing:
    """What to compare, and on which points."""

    basis: Annotated[list[str] | None, option(_PANEL, f"Some of {', '.join(_NAMES)}.", "NAMES")] = (
        None
    )
    shift: Annotated[
        list[str] | None,
        option(_PANEL, "The shifted origin; by default the sparsest.", "NAME=VALUE"),
    ] = None
    range: Annotated[
        list[str] | None, option(_PANEL, "The range of Legendre and Chebyshev.", "NAME=LOW:HIGH")
    ] = None
    data: Annotated[
        str | None, option(_PANEL, "A table, for the orthogonal basis and for refits.", "FILE")
    ] = None
    target: Annotated[str | None, option(_PANEL, "Which equation of a saved system.", "NAME")] = (
        None
    )

    def bases(self, law: "Equation", data: "Dataset | None") -> "list[Basis] | None":
        """None leaves the choice to ``compare_bases``."""
        if not (self.basis or self.shift or self.range):
            return None
        usual = [name for name in _NAMES[:-1] if name != "orthogonal" or data is not None]
        return [self._basis(name.lower(), law, data) for name in items(self.basis) or usual]

    def _basis(self, name: str, law: "Equation", data: "Dataset | None") -> "Basis":
        match name:
            case "monomial":
                return eqdisc.Monomial()
            case "shifted":
                origin = pairs(items(self.shift), "--shift", "x=1")
                return eqdisc.Shifted(origin) if origin else eqdisc.sparsest_shift(law)
            case "orthogonal":
                if data is None:
                    raise EqdiscError("The orthogonal basis is made for a table; pass --data FILE.")
                return eqdisc.Orthogonal(data)
            case "legendre" | "chebyshev":
                family = eqdisc.Legendre if name == "legendre" else eqdisc.Chebyshev
                return family(ranges(self.range, "--range") or data)
            case "hermite":
                return eqdisc.Hermite(data)
        raise EqdiscError(
            f"There is no basis {name!r}.{suggestion(name, _NAMES)} "
            f"The bases are {', '.join(_NAMES)}."
        )


def bases(
    equation: Annotated[
        str,
        typer.Argument(
            help="Such as '2*x - x**2/2', or a file from --save.",
            metavar="EQUATION",
            show_default=False,
        ),
    ],
    comparing: Comparing,
    choice: SolverChoice,
    output: Output,
    reading: ReadFlags,
) -> None:
    """Write one equation in several bases, and compare their term counts.

    --solver refits --data in each basis. --save keeps the form with the fewest terms.

    Example: eqdisc bases "2*x - x**2/2" --shift x=1 --range x=-2:2
    """
    output.check([equation, *filter(None, [comparing.data])])
    data = None if comparing.data is None else reading.dataset(comparing.data)
    if equation.endswith(".json") or os.path.isfile(equation):
        law = _loaded(equation, comparing.target)
    else:
        law = _typed(equation, data, reading)
    comparison = eqdisc.compare_bases(law, comparing.bases(law, data), data, choice.built())
    if output.format is Format.LATEX:
        for note in comparison.notes:
            tell(f"Note: {note}")
        text = comparison.latex()
    elif output.format is Format.JSON:
        text = as_json(json.loads(comparison.to_json()))
    else:
        text = str(comparison)
    sparsest = min(comparison, key=lambda row: (row.terms, row.size))
    output.deliver(text, sparsest.equation, law, data, analyses=[comparison])


def _loaded(path: str, target: str | None) -> "Equation":
    saved = eqdisc.load(path)
    if isinstance(saved, eqdisc.Family):
        raise EqdiscError("A family has one form for all its groups, so its basis cannot change.")
    system = saved if isinstance(saved, eqdisc.System) else eqdisc.System([saved])
    if target is None and len(system) > 1:
        raise EqdiscError(f"{path} has equations for {', '.join(system)}; pick one with --target.")
    return system[target or next(iter(system))]


def _typed(text: str, data: "Dataset | None", reading: ReadFlags) -> "Equation":
    """An equation in the units of the table, if there is one."""
    if data is None:
        return eqdisc.equation(text, reading.declared_units)
    names = eqdisc.equation(text).symbol_units
    return eqdisc.equation(text, {n: data.unit(n) if n in data.names else None for n in names})
