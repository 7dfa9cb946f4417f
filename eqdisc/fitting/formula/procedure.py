"""A formula and its options, checked against a table and ready for the estimator."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eqdisc.data import Dataset
from eqdisc.errors import EqdiscError, list_of
from eqdisc.estimation import Assumptions, Estimation, Fit, estimate
from eqdisc.fitting.constraints.constants import ConstantConstraints, tightened
from eqdisc.fitting.constraints.places import MOST_EXCHANGES
from eqdisc.fitting.formula.reading import Formula
from eqdisc.fitting.measurements.declared import Declared, input_deviations
from eqdisc.fitting.measurements.inputs import possible_causes
from eqdisc.fitting.measurements.response import Response
from eqdisc.fitting.measurements.rows import Rows, no_rows_error
from eqdisc.fitting.options import Options, assumptions_of
from eqdisc.model import Model
from eqdisc.observation import RowObservation
from eqdisc.terms import Box, names_in, require


@dataclass(frozen=True, eq=False)
class FormulaFit:
    """Everything about the fit of one formula but its result.

    Attributes:
        reserved: The columns that are the target, errors or weights.
    """

    data: Dataset
    formula: Formula
    rows: Rows
    ranges: Box
    declared: Declared
    constraints: ConstantConstraints
    problem: Estimation
    assumptions: Assumptions
    reserved: tuple[str, ...]

    @classmethod
    def of(
        cls,
        data: Dataset,
        response: Response,
        formula: Formula,
        options: Options,
        *,
        effort: float = 1.0,
        reweights: bool = False,
        is_found: bool = False,
    ) -> "FormulaFit":
        """See ``Estimation`` for the effort, and ``Assumptions`` for ``reweights``.

        If a search found the formula, the options may speak of columns that it does not use.
        """
        law, names = formula.law, tuple(formula.starts)
        declared = Declared.of(data, [response], data.names if is_found else law.variables, options)
        errors = {n: own for n, own in declared.input_errors.items() if n in law.variables}
        declared = replace(declared, input_errors=errors)
        rows, used = Rows.of(data, law.variables, [response], declared.weightings)
        if not len(rows):
            raise no_rows_error(rows.dropped, [*law.variables, response.name])
        if len(rows) < len(names):
            raise EqdiscError(
                f"The formula has {len(names)} constants to fit, but there are only {len(rows)} "
                "usable rows. Add rows, or fix some constants with constants={...}."
            )
        given = {name: value for name, value in law.values.items() if name not in names}
        for condition in law.domain:
            if names_in(condition.expr).isdisjoint([*names, law.target]):
                require(condition, {**rows.values, **given}, used, "The formula")
        constraints = ConstantConstraints.of(list_of(options.get("constraints")), law, used)
        model = Model(law.form, names, constraints.bounds, given, law.domain)
        reserved = (*response.column_units, *declared.columns(data))
        problem = Estimation(
            RowObservation(model, rows.values, rows.observed[0], rows.roots[0], law.unknown),
            np.array(list(formula.starts.values())),
            constraints.restrictions,
            effort,
            options.get("seed", 0),
            declared.weightings[0].sigma is not None,
            rows.numbers,
            partial(possible_causes, data, (*reserved, *law.variables)),
        )
        assumptions = assumptions_of(options, reweights=reweights)
        if declared.input_errors:
            deviations = input_deviations(declared.input_errors, used)
            assumptions = replace(assumptions, input_deviations=deviations)
        return cls(
            data,
            formula,
            rows,
            rows.ranges(),
            declared,
            constraints,
            problem,
            assumptions,
            reserved,
        )

    def run(self) -> Fit:
        fit = estimate(self.problem, self.assumptions)
        rows = self.problem.observation
        assert isinstance(rows, RowObservation)
        for _ in range(MOST_EXCHANGES):
            before = fit.problem.restrictions
            after = tuple(tightened(own, rows.model, fit.values) for own in before)
            if after == before:
                break
            problem = replace(fit.problem, start=fit.values, restrictions=after, effort=0.0)
            fit = estimate(problem, self.assumptions)
        return fit
