"""`Form`: a known law or a free form as a model of the core, with its price under the prior."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.model import Model
from eqdisc.search.measurements import variable_name
from eqdisc.search.prior import KnownLaw
from eqdisc.search.prior.roles import ROLES, Likely
from eqdisc.search.proposals.screening import Screened
from eqdisc.search.trees.refine import TreeFit, refine
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import EXTREMES, Factor, Sum, TreeTerm, variables_of
from eqdisc.terms.functions import BY_NAME

FEW_ROWS = 12.0
"""Misfit and drift do not average out, so forms are also judged as if rows were this few."""


@dataclass(frozen=True, eq=False)
class Form:
    """
    Attributes:
        source: The quick fit that proposed it.
        nats: The negative logarithm of its prior probability.
    """

    source: TreeFit | Screened
    nats: float
    has_pole: bool = False

    @property
    def law(self) -> KnownLaw | None:
        return self.source.trial.law if isinstance(self.source, Screened) else None

    @cached_property
    def variables(self) -> tuple[int, ...]:
        if isinstance(self.source, Screened):
            return self.source.trial.variables
        return tuple(sorted(variables_of(self.source.model)))

    @property
    def size(self) -> int:
        """The number of its constants."""
        return len(self.source.values)

    def length(self, rows: float = math.inf) -> float:
        """A quick stand-in for the score, as if no more than so many rows were independent."""
        sample, squares = self.source.sample, self.source.squares
        nats = self.nats + (self.source.surprise if isinstance(self.source, Screened) else 0.0)
        share = max(squares, sample.floor) / sample.variation
        rows = min(rows, len(sample))
        return nats + self.size * (1 + math.log(rows) / 2) + rows / 2 * math.log(share)

    @property
    def likely(self) -> Mapping[str, Likely]:
        """What is known beforehand of some of its constants."""
        return self.source.trial.likely if isinstance(self.source, Screened) else {}

    def prior_at(self, values: Floats) -> tuple[Floats, float]:
        """The prior width of each constant, NaN if unknown, and the nats against these values."""
        widths, surprise = np.full(len(values), np.nan), 0.0
        for position, name in enumerate(self.model.constants):
            if likely := self.likely.get(name):
                deviate = likely.deviate(values[position])
                widths[position] = abs(likely.at(deviate)[1])
                surprise += float(deviate) ** 2 / 2
        return widths, surprise

    @property
    def model(self) -> Model:
        return self._written[0]

    @property
    def start(self) -> Floats:
        return self._written[1]

    @cached_property
    def _written(self) -> tuple[Model, Floats]:
        if isinstance(self.source, TreeFit):
            writer = _Writer()
            expr = sp.Add(*writer.terms(self.source.model))
            return Model(expr, tuple(writer.values)), np.array(list(writer.values.values()))
        law, values = self.source.trial.law, self.source.values
        names = zip(law.inputs, map(variable_name, self.variables), strict=True)
        expr = law.expr.xreplace({sp.Symbol(own): sp.Symbol(name) for own, name in names})
        bounds = {name: (ROLES[law.constants[name].role].lower, np.inf) for name in self.likely}
        return Model(expr, tuple(values), bounds), np.array(list(values.values()))


def with_offsets(forms: Sequence[Form], space: Space) -> list[Form]:
    """The forms, and the free ones with an offset that only a constraint may call for."""
    fits = [own.source for own in forms if isinstance(own.source, TreeFit)]
    bare = (fit for fit in fits if all(term.factors for term in fit.model))
    with np.errstate(all="ignore"):
        shifted = list(
            filter(None, (refine((TreeTerm(0.0), *fit.model), fit.sample) for fit in bare))
        )
    return [*forms, *(Form(fit, space.price(fit.model)) for fit in shifted)]


@dataclass
class _Writer:
    values: dict[str, float] = field(default_factory=dict)

    def terms(self, terms: Sum) -> list[sp.Expr]:
        return [sp.Mul(self._coefficient(t), *map(self._factor, t.factors)) for t in terms]

    def _coefficient(self, term: TreeTerm) -> sp.Expr:
        return self._constant(term.coefficient) if term.fitted else sp.sign(term.coefficient)

    def _factor(self, factor: Factor) -> sp.Expr:
        base, power, fitted = factor
        if isinstance(base, int):
            written = sp.Symbol(variable_name(base))
        elif base.function in EXTREMES:
            written = BY_NAME[base.function].head(*self.terms(base.terms), evaluate=False)
        else:
            written = sp.Add(*self.terms(base.terms))
            if base.function:
                written = BY_NAME[base.function].head(written, evaluate=False)
        simple = sp.Rational(Fraction(power).limit_denominator(1000))
        return written ** (self._constant(power) if fitted else simple)

    def _constant(self, value: float) -> sp.Symbol:
        name = f"c{len(self.values)}"
        self.values[name] = value
        return sp.Symbol(name)
