"""Resampling the whitened rows of a fitted formula, which are independent whatever its noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eqdisc.analysis.procedures.repeatable import CalledFit
from eqdisc.analysis.procedures.subjects import as_formula
from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.estimation import Estimation, Fit
from eqdisc.estimation.fit import about
from eqdisc.estimation.jumps import with_jumps_placed
from eqdisc.fitting import Formula, FormulaFit, Options
from eqdisc.noise import Whitener
from eqdisc.noise.residuals import ROUNDING
from eqdisc.observation import RowObservation


@dataclass(frozen=True, eq=False)
class WhitenedFit:
    """A fit to rows that hold no outliers, whose noise model stays as it is in each resample."""

    fit: Fit

    @classmethod
    def of(cls, law: Equation, method: CalledFit, data: Dataset) -> "WhitenedFit":
        given, again = method.options_for(data), as_formula(law)
        options: Any = {name: given[name] for name in given.keys() & Options.__annotations__}
        options |= {"constraints": again["constraints"], "keep_outliers": True}
        formula = Formula(law, {name: law.values[name] for name in again["start"]})
        planned = FormulaFit.of(
            data,
            method.responses[0],
            formula,
            options,
            effort=0.0,
            reweights=method.is_search,
            is_found=True,
        )
        return cls(planned.run())

    def gain(self, counts: Floats) -> float:
        """The log likelihood when each whitened row counts so often, less that of the rows."""
        try:
            return self._likelihood(counts) - self._on_all_rows
        except EqdiscError:  # The constraints cannot be met, so this form is out.
            return -math.inf

    def constants(self, rows: Indices) -> Floats:
        """Fitted to the curve plus these whitened residuals, with their correlation put back."""
        fit, whitener = self.fit, self._whitener
        white = whitener(fit.residuals.observed - fit.residuals.prediction)[rows]
        noise = replace(whitener, roots=None).coloured(white - white.mean())
        observed = fit.residuals.prediction + noise / (
            1 if whitener.roots is None else whitener.roots
        )
        observation = self._problem.observation
        assert isinstance(observation, RowObservation)
        problem = replace(self._problem, observation=replace(observation, observed=observed))
        optimum = problem.refined(fit.whitener, fit.values)
        return with_jumps_placed(problem, fit.whitener, optimum).values

    @cached_property
    def _problem(self) -> Estimation:
        return about(self.fit.problem, self.fit.applied.nearest)

    @cached_property
    def _whitener(self) -> Whitener:
        return replace(self.fit.noise, nearest=self.fit.applied.nearest).whitener(
            self.fit.residuals
        )

    @cached_property
    def _on_all_rows(self) -> float:
        return self._likelihood(np.ones(len(self.fit.residuals)))

    def _likelihood(self, counts: Floats) -> float:
        whitener = replace(self._whitener, counts=counts)
        cost = self._problem.refined(whitener, self.fit.values).cost
        target = whitener(self.fit.residuals.observed)
        scales = 0.0 if whitener.roots is None else float(counts @ np.log(whitener.roots))
        return scales - len(counts) / 2 * math.log(cost + ROUNDING**2 * (target @ target) + 1e-300)
