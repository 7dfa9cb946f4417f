"""``eqdisc fit``."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

import eqdisc
from eqdisc.cli import candidates, solver
from eqdisc.cli.arguments import given_only, items, option, switch
from eqdisc.cli.candidates import LibraryFlags
from eqdisc.cli.output import Output, Style
from eqdisc.cli.reading import ReadFlags, TableFile, title_of
from eqdisc.cli.shared import (
    GroupFlags,
    HoldOut,
    SharedOptions,
    score_fields,
    with_scores,
)
from eqdisc.cli.solver import SolverChoice
from eqdisc.errors import EqdiscError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from eqdisc.analysis import Validation
    from eqdisc.data import Source
    from eqdisc.terms import Library

_FORMULA_FLAGS = ("target", "parameter", "constant")


@dataclass(frozen=True)
class Question:
    """What is fitted, and to what."""

    target: Annotated[
        list[str],
        typer.Option(
            help="The column to explain, or an expression such as 'log(y)'; may be several.",
            metavar="NAME",
            show_default=False,
        ),
    ]
    inputs: Annotated[
        list[str] | None,
        option(candidates.PANEL, "Variables of the polynomial; by default all that vary.", "NAMES"),
    ] = None
    formula: Annotated[
        str | None,
        option(candidates.PANEL, "Fit the constants of this formula; select no terms.", "TEXT"),
    ] = None
    law: Annotated[
        str | None,
        option(candidates.PANEL, "Fit this known law, such as Hill, in --inputs.", "NAME"),
    ] = None
    keep: Annotated[list[str] | None, option(solver.PANEL, "Terms that must stay.", "TERMS")] = None
    shared_support: Annotated[
        bool, switch(solver.PANEL, "All targets use the same terms.", "--shared-support")
    ] = False


def fit(
    file: TableFile,
    question: Question,
    terms: LibraryFlags,
    choice: SolverChoice,
    common: SharedOptions,
    groups: GroupFlags,
    hold_out: HoldOut,
    output: Output,
    style: Style,
    reading: ReadFlags,
) -> None:
    """Choose a few terms from a library, and fit their coefficients.

    The library is --degree N, --terms, or both; by default the quadratic polynomial.

    Example: eqdisc fit spring.csv --target F --terms "1, x, x**2" --sigma dF
    """
    output.check([file])
    source = reading.dataset(file) if hold_out.is_asked or groups.by else reading.source(file)
    options = common.options(source.names) | groups.options(source.names, "none")
    fitter = _selected if question.formula is None and question.law is None else _formula
    laws, held_out = fitter(source, question, terms, choice, options, hold_out)
    laws = [with_scores(law, held_out) for law in laws]
    result = laws[0] if len(laws) == 1 else eqdisc.System(laws)
    text = style.formatted(result, output.format, **score_fields(held_out))
    output.deliver(text, result, result, source, title=title_of(file), sigma=options.get("sigma"))


def _selected(
    source: "Source",
    question: Question,
    terms: LibraryFlags,
    choice: SolverChoice,
    shared: dict[str, Any],
    hold_out: HoldOut,
) -> "tuple[list[Any], Mapping[str, Validation]]":
    own = given_only(keep=items(question.keep), shared_support=question.shared_support)
    options = shared | own | hold_out.options
    library, left_out = _library(source, question, terms, options)
    arguments = (source, items(question.target, source.names), library, choice.built())
    system = eqdisc.fit(*arguments, **options)
    if isinstance(system, eqdisc.Family):
        return [system], hold_out.validated(*arguments, **options)
    is_open = len(system) > 1 and "constraints" not in options
    hints = [
        f"{text} holds within the scatter; --constraint can impose it."
        for text in (eqdisc.near_identities(system) if is_open else [])
    ]
    laws = [
        law.replace(notes=dict.fromkeys([*left_out, *law.notes, *hints])) for law in system.values()
    ]
    return laws, hold_out.validated(*arguments, **options)


def _library(
    source: "Source", question: Question, terms: LibraryFlags, options: dict[str, Any]
) -> "tuple[Library | None, tuple[str, ...]]":
    """The library, and notes on the columns that its polynomial leaves out."""
    from eqdisc.fitting import DEFAULT_DEGREE, default_inputs

    targets, inputs = items(question.target, source.names), items(question.inputs, source.names)
    if inputs and terms.degree is None:
        if terms.terms is not None:
            raise EqdiscError("--inputs are the variables of --degree; --terms name their own.")
        terms = replace(terms, degree=DEFAULT_DEGREE)
    if inputs or terms.degree is None:
        return terms.library(source.names, lambda: inputs), ()
    offered = default_inputs(source, targets, options)
    return terms.library(source.names, lambda: offered.names), offered.notes


def _formula(
    source: "Source",
    question: Question,
    terms: LibraryFlags,
    choice: SolverChoice,
    shared: dict[str, Any],
    hold_out: HoldOut,
) -> "tuple[list[Any], Mapping[str, Validation]]":
    targets = items(question.target, source.names)
    given = given_only(**vars(question), **vars(terms), **vars(choice))
    flags = (*(["formula"] if question.law is None else ["law", "inputs"]), *_FORMULA_FLAGS)
    if idle := [name.replace("_", "-") for name in given if name not in flags]:
        raise EqdiscError(f"--{flags[0]} selects no terms, so leave out --{idle[0]}.")
    if len(targets) != 1:
        raise EqdiscError(f"--{flags[0]} fits one target. Run it once for each.")
    own = given_only(formula=question.formula, start=terms.parameters, constants=terms.constants)
    if question.law is not None:
        known, inputs = eqdisc.laws[question.law], items(question.inputs, source.names)
        own["formula"] = known.of(*inputs) if inputs else known
    options = shared | own
    law = eqdisc.fit_formula(source, targets[0], **options)
    return [law], hold_out.validated(source, targets, **options)
