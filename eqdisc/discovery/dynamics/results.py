"""From a fitted model to Equations, with standard errors that allow for noise in the states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.fits.trajectory import Choice, free_factors
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.sums import Term
from eqdisc.discovery.dynamics.sides.vocabulary import Spelling, Vocabulary
from eqdisc.equations import Constant, Equation, FitDetails, Metrics, constant_names
from eqdisc.noise import Uncertainty
from eqdisc.solvers.inference import Directions
from eqdisc.terms import names_in, symbol


@dataclass(frozen=True)
class Outcome:
    """A fitted model, with all that is needed to write it down.

    `held` are rows over the coefficients whose values constraints hold fixed. `detailed` is a
    longer model that this one was preferred to for its brevity.
    """

    layout: Layout
    vocabulary: Vocabulary
    record: Record
    choice: Choice
    details: FitDetails
    held: Floats | None = None
    detailed: "Outcome | None" = None

    def equation(self, equation: int) -> Equation:
        layout, spelling = self.layout, self._spelling
        left, side = layout.lefts[equation], self.choice.fit.estimate.model[equation]
        order = sorted(range(len(side.terms)), key=lambda index: _rank(side.terms[index]))
        terms = tuple(spelling.terms[side.terms[index]] for index in order)
        inner = {name: c for name, c in spelling.constants.items() if name in names_in(*terms)}
        names = constant_names(len(terms), {*layout.names, *spelling.constants})
        law = Equation(left, terms, tuple(map(symbol, names)), layout.units, inner)

        constants = {
            name: Constant(
                float(side.coefficients[index]), (law.unit / law.localise(term)[1]).reduced
            )
            for name, index, term in zip(names, order, terms, strict=True)
        } | inner
        nothing = np.zeros(self._factor.shape[1])
        rows = [self._rows[equation, index] for index in order]
        rows += [self._rows.get(name, nothing) for name in inner]
        factor = np.reshape(rows, (len(rows), len(nothing)))
        for (name, constant), row in zip(constants.items(), factor, strict=True):
            if constant.exact is None:
                constants[name] = replace(constant, error=float(np.linalg.norm(row)), dof=self._dof)
        observed = dict(zip(layout.names, self.record.observed, strict=True))
        return law.replace(
            constants=constants,
            uncertainty=Uncertainty(factor, self._dof),
            ranges={n: (float(observed[n].min()), float(observed[n].max())) for n in layout.units},
            metrics=replace(self._metrics(equation), unit=law.unit),
            details=self.details,
        )

    def rivals(self, equation: int) -> list[Equation]:
        return [
            replace(self, choice=replace(self.choice, fit=fit)).equation(equation)
            for fit in self.choice.rivals.get(equation, ())
        ]

    @cached_property
    def _spelling(self) -> Spelling:
        model = self.choice.fit.estimate.model
        return self.vocabulary.spell([term for e in self.layout.lefts for term in model[e].terms])

    @property
    def _dof(self) -> float:
        return max(self.choice.independent - self.choice.fit.sensitivities.shape[1], 1.0)

    @cached_property
    def _factor(self) -> Floats:
        """A factor of the covariance of all coefficients, and then all inner constants' steps."""
        fit, held = self.choice.fit, self.held
        if not fit.sensitivities.size:
            return np.zeros((0, 0))
        if held is not None:
            held = np.pad(held, ((0, 0), (0, fit.sensitivities.shape[1] - held.shape[1])))
        directions = Directions(
            [fit.sensitivities], fixed=held if held is not None and held.size else None
        )
        return directions.even_factor(np.array([[fit.squares / self._dof]]))

    @cached_property
    def _rows(self) -> dict[object, Floats]:
        """The factor's row for each (equation, term), and for each inner constant's name."""
        model, remaining = self.choice.fit.estimate.model, iter(self._factor)
        rows: dict[object, Floats] = {
            (equation, index): next(remaining)
            for equation in self.layout.lefts
            for index in range(len(model[equation].terms))
        }
        for factor in free_factors(self.record, model):
            names: Sequence[str] = self._spelling.names[factor.tie]
            for index, (name, value) in enumerate(zip(names, factor.constants, strict=True)):
                rows[name] = next(remaining) * (1.0 if index in factor.shape.offsets else value)
        return rows

    def _metrics(self, equation: int) -> Metrics:
        """The errors of the mean rate over a few samples at a time."""
        record, estimate = self.record, self.choice.fit.estimate
        form = record.broad
        observed = form.left @ record.observed[record.roles.targets[equation]] / form.duration
        rates = record.values(estimate.states).total(estimate.model[equation])
        return Metrics.of(observed, observed - form.integral @ rates / form.duration)


def _rank(term: Term) -> tuple[object, ...]:
    """Monomials by degree, then other functions."""
    return sum(factor.shape.cost for factor in term), len(term), [f.variables for f in term]
