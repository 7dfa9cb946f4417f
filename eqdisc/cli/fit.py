"""``eqdisc fit``."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

import eqdisc
from eqdisc.cli import candidates, solver
from eqdisc.cli.arguments import given_only, items, one_or_pairs, option, switch
from eqdisc.cli.candidates import Candidates
from eqdisc.cli.documents import scores_document
from eqdisc.cli.output import Output, Style
from eqdisc.cli.reading import Reading, TableFile, title_of
from eqdisc.cli.solver import Constraints, SolverChoice
from eqdisc.errors import EqdiscError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from eqdisc.analysis import Validation
    from eqdisc.data import Source
    from eqdisc.equations import Equation, System
    from eqdisc.fitting import FitOptions
    from eqdisc.terms import Library

_ERRORS = "Errors and validation"
_FORMULA_FLAGS = ("parameter", "constant", "sigma", "weights", "errors", "seed")


@dataclass(frozen=True)
class Model:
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


@dataclass(frozen=True)
class Fitting:
    """``FitOptions`` as flags."""

    constraint: Constraints = None
    keep: Annotated[list[str] | None, option(solver.PANEL, "Terms that must stay.", "TERMS")] = None
    shared_support: Annotated[
        bool, switch(solver.PANEL, "All targets use the same terms.", "--shared-support")
    ] = False
    sigma: Annotated[
        list[str] | None,
        option(_ERRORS, "A column or a value such as '0.1 N'; or NAME=SIGMA for each.", "SIGMA"),
    ] = None
    weights: Annotated[
        list[str] | None, option(_ERRORS, "A column of row weights, or TARGET=COLUMN.", "COLUMN")
    ] = None
    loss: Annotated[
        str | None, option(_ERRORS, "squared; or huber or bisquare, against outliers.", "LOSS")
    ] = None
    errors: Annotated[
        str | None, option(_ERRORS, "Standard errors: auto, classical or robust.", "KIND")
    ] = None
    validate: Annotated[
        bool, switch(_ERRORS, "Also score the whole procedure on held-out rows.", "--validate")
    ] = False
    split: Annotated[
        str | None,
        option(_ERRORS, "Validate by: random, group:NAME, time:NAME or region:NAME.", "SPLIT"),
    ] = None
    folds: Annotated[int | None, option(_ERRORS, "The number of held-out parts.", "N")] = None
    seed: Annotated[int | None, option(_ERRORS, "The seed of the split.", "N")] = None

    @property
    def holds_out(self) -> bool:
        return self.validate or self.split is not None or self.folds is not None

    def options(self, source: "Source") -> "FitOptions":
        options = given_only(
            constraints=self.constraint,
            keep=items(self.keep),
            shared_support=self.shared_support,
            sigma=one_or_pairs(self.sigma, source.names, "--sigma", "F=dF"),
            weights=one_or_pairs(self.weights, source.names, "--weights", "F=w"),
            loss=self.loss,
            errors=self.errors,
            split=self.split,
            folds=self.folds,
            seed=self.seed,
        )
        return cast("FitOptions", options)


def fit(
    file: TableFile,
    model: Model,
    terms: Candidates,
    choice: SolverChoice,
    fitting: Fitting,
    output: Output,
    style: Style,
    reading: Reading,
) -> None:
    """Choose a few terms from a library, and fit their coefficients.

    The library is --degree N, --terms, or both; by default the quadratic polynomial.

    Example: eqdisc fit spring.csv --target F --terms "1, x, x**2" --sigma dF
    """
    output.check([file])
    source = reading.dataset(file) if fitting.holds_out else reading.source(file)
    result: Equation | System
    if model.formula is None:
        result, held_out = _selected(source, model, terms, choice, fitting)
    else:
        result, held_out = _formula(source, model, terms, choice, fitting), {}
    scores = given_only(held_out={name: scores_document(own) for name, own in held_out.items()})
    page = {"title": title_of(file), "sigma": fitting.options(source).get("sigma")}
    output.deliver(style.formatted(result, output.format, **scores), result, result, source, **page)


def _selected(
    source: "Source", model: Model, terms: Candidates, choice: SolverChoice, fitting: Fitting
) -> "tuple[Equation | System, Mapping[str, Validation]]":
    targets, options = items(model.target, source.names), fitting.options(source)
    library, left_out = _library(source, model, terms, options)
    arguments = (source, targets, library, choice.built())
    system = eqdisc.fit(*arguments, **options)
    held_out = eqdisc.validate(*arguments, **options) if fitting.holds_out else {}
    identities = (
        eqdisc.near_identities(system) if len(system) > 1 and not fitting.constraint else []
    )
    hints = [f"{text} holds within the scatter; --constraint can impose it." for text in identities]
    laws = []
    for name, law in system.items():
        notes = [*left_out, *law.notes, *hints]
        if name in held_out:
            notes += [f"{held_out[name].table().title}.", *held_out[name].notes]
        laws.append(law.replace(notes=dict.fromkeys(notes)))
    return laws[0] if len(laws) == 1 else eqdisc.System(laws), held_out


def _library(
    source: "Source", model: Model, terms: Candidates, options: "FitOptions"
) -> "tuple[Library | None, tuple[str, ...]]":
    """The library, and notes on the columns that its polynomial leaves out."""
    from eqdisc.fitting import DEFAULT_DEGREE, default_inputs

    targets, inputs = items(model.target, source.names), items(model.inputs, source.names)
    if inputs and terms.degree is None:
        if terms.terms is not None:
            raise EqdiscError("--inputs are the variables of --degree; --terms name their own.")
        terms = replace(terms, degree=DEFAULT_DEGREE)
    if inputs or terms.degree is None:
        return terms.library(source.names, lambda: inputs), ()
    offered = default_inputs(source, targets, options)
    return terms.library(source.names, lambda: offered.names), offered.notes


def _formula(
    source: "Source", model: Model, terms: Candidates, choice: SolverChoice, fitting: Fitting
) -> "Equation":
    targets = items(model.target, source.names)
    given = given_only(**vars(model), **vars(terms), **vars(choice), **vars(fitting))
    if len(targets) != 1 or given.keys() - {"target", "formula", *_FORMULA_FLAGS}:
        raise EqdiscError(
            "--formula fits one target and selects no terms. Of the options for fitting it takes "
            f"only --{', --'.join(_FORMULA_FLAGS)}."
        )
    own: dict[str, Any] = dict(fitting.options(source))
    start = terms.parameters or None
    return eqdisc.fit_formula(
        source, targets[0], str(model.formula), start, constants=terms.constants, **own
    )
