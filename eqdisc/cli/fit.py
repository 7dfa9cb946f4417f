"""``eqdisc fit``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from eqdisc.cli import candidates, solver
from eqdisc.cli.arguments import given_only, items, one_or_pairs, option, switch
from eqdisc.cli.candidates import Candidates
from eqdisc.cli.output import Output, Style
from eqdisc.cli.reading import Reading, TableFile, name_of
from eqdisc.cli.solver import Constraints, SolverChoice
from eqdisc.errors import EqdiscError

if TYPE_CHECKING:
    from eqdisc.data import Source
    from eqdisc.equations import Equation, System
    from eqdisc.fitting import FitOptions

_ERRORS = "Errors and validation"
_FORMULA_OPTIONS = {"sigma", "weights", "errors", "seed"}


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
        option(candidates.PANEL, "Variables of the polynomial; by default all others.", "NAMES"),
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
    split: Annotated[
        str | None,
        option(_ERRORS, "Hold rows out: random, group:NAME, time:NAME or region:NAME.", "SPLIT"),
    ] = None
    folds: Annotated[int | None, option(_ERRORS, "The number of held-out parts.", "N")] = None
    seed: Annotated[int | None, option(_ERRORS, "The seed of the split.", "N")] = None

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
    source = reading.source(file)
    options = fitting.options(source)
    if model.formula is None:
        result = _selected(source, model, terms, choice, options)
    else:
        result = _formula(source, model, terms, choice, options)
    page = {"title": Path(name_of(file)).name, "sigma": options.get("sigma")}
    output.deliver(style.formatted(result, output.format), result, result, source, **page)


def _selected(
    source: "Source", model: Model, terms: Candidates, choice: SolverChoice, options: "FitOptions"
) -> "Equation | System":
    from eqdisc import fitting
    from eqdisc.fitting.planning import DEFAULT_DEGREE

    targets, inputs = items(model.target, source.names), items(model.inputs, source.names)
    if inputs and terms.degree is None:
        if terms.terms is not None:
            raise EqdiscError("--inputs are the variables of --degree; --terms name their own.")
        terms = replace(terms, degree=DEFAULT_DEGREE)
    library = terms.library(
        source.names, lambda: inputs or fitting.default_inputs(source, targets, options)
    )
    target: Any = targets[0] if len(targets) == 1 else targets
    result: Equation | System = fitting.fit(source, target, library, choice.built(), **options)
    return result


def _formula(
    source: "Source", model: Model, terms: Candidates, choice: SolverChoice, options: "FitOptions"
) -> "Equation":
    from eqdisc.fitting import fit_formula

    targets = items(model.target, source.names)
    selects = given_only(d=terms.degree, t=terms.terms, r=terms.domain, i=model.inputs)
    if len(targets) != 1 or selects or choice.built() or options.keys() - _FORMULA_OPTIONS:
        raise EqdiscError(
            "--formula fits one target and selects no terms. Of the options for fitting it takes "
            "only --parameter, --constant, --sigma, --weights, --errors and --seed."
        )
    own: dict[str, Any] = dict(options)
    start = terms.parameters or None
    return fit_formula(
        source, targets[0], str(model.formula), start, constants=terms.constants, **own
    )
