"""From a fitted model to Equations, with standard errors that allow for noise in the states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.fits.trajectory import TrajectoryFit, free_factors
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.sums import Term
from eqdisc.discovery.dynamics.sides.vocabulary import SideVocabulary, Spelling
from eqdisc.equations import (
    Constant,
    Equation,
    FitDetails,
    constant_names,
)
from eqdisc.noise import Residuals, Uncertainty, noise_of
from eqdisc.solvers.inference import Directions
from eqdisc.terms import names_in, symbol


@dataclass(frozen=True)
class Outcome:
    """A fitted model, with all that is needed to write it down.

    `held` are rows over the coefficients whose values constraints hold fixed. `rivals` are
    the close losers for each state. `information` stands for the slopes of all rows, where the
    record is thinned. `departure` is the share of each state's spread beyond law and noise.
    """

    layout: Layout
    vocabulary: SideVocabulary
    record: Record
    fit: TrajectoryFit
    details: FitDetails
    held: Floats | None = None
    information: Floats | None = None
    departure: Floats | None = None
    rivals: Mapping[str, Sequence["Outcome"]] = field(default_factory=dict)

    def equation(self, equation: int) -> Equation:
        layout, spelling = self.layout, self._spelling
        left, side = layout.lefts[equation], self.fit.estimate.model[equation]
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
        observed = layout.named(self.record.observed)
        return law.replace(
            constants=constants,
            uncertainty=Uncertainty(factor, self._dof),
            ranges={n: (float(observed[n].min()), float(observed[n].max())) for n in layout.units},
            details=self.details,
            recorded=layout.runs.recorded,
        )

    @cached_property
    def _spelling(self) -> Spelling:
        model = self.fit.estimate.model
        return self.vocabulary.spell([term for e in self.layout.lefts for term in model[e].terms])

    @property
    def _dof(self) -> float:
        return self._noise[1]

    @cached_property
    def _noise(self) -> tuple[float, float]:
        """The variance of a whitened row along the slopes, and its degrees of freedom.

        The rows are independent if the law is exact and the noise white. What correlation is left
        in each equation's rows goes to the noise model.
        """
        fit, rows, count = self.fit, self.record.fine.rows, len(self.record.roles.targets)
        dof = max(rows * len(self.layout.lefts) - fit.sensitivities.shape[1], 1.0)
        variance = fit.squares / dof
        if not fit.sensitivities.size:
            return variance, dof
        basis, variances = Directions([fit.sensitivities]).images[0], 0.0
        for equation in range(count):
            own, slopes = fit.residual[equation::count], basis[equation::count].T
            # The constants are shared among the equations, so none is charged with them all.
            fitted = slopes[np.sum(slopes**2, axis=1) > 0.5]
            residuals = Residuals(own, 0 * own, fitted, {}, np.arange(rows), np.ones(rows))
            noise = noise_of(residuals, sets_aside=False)
            if noise.correlation is not None:
                coloured = noise.whitener(residuals).coloured(slopes) * noise.level
                variances += np.sum(coloured**2, axis=1)
                dof = min(dof, noise.correlation.dof)
            else:
                variances += variance * np.sum(slopes**2, axis=1)
        return float(np.max(variances, initial=variance)), dof

    @cached_property
    def _factor(self) -> Floats:
        """A factor of the covariance of all coefficients, and then all inner constants' steps."""
        fit, held = self.fit, self.held
        if not fit.sensitivities.size:
            return np.zeros((0, 0))
        if held is not None:
            held = np.pad(held, ((0, 0), (0, fit.sensitivities.shape[1] - held.shape[1])))
        slopes = fit.sensitivities if self.information is None else self.information
        directions = Directions([slopes], fixed=held if held is not None and held.size else None)
        return directions.even_factor(np.array([[self._noise[0]]]))

    @cached_property
    def _rows(self) -> dict[object, Floats]:
        """The factor's row for each (equation, term), and for each inner constant's name."""
        model, remaining = self.fit.estimate.model, iter(self._factor)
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


def _rank(term: Term) -> tuple[object, ...]:
    """Monomials by degree, then other functions."""
    return sum(factor.shape.cost for factor in term), len(term), [f.variables for f in term]
