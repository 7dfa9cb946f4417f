"""From the fit of written equations to a system for some runs, with its review."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from eqdisc.arrays import Flags
from eqdisc.equations import (
    Constant,
    Equation,
    Experiment,
    FitDetails,
    FittedSystem,
    Metrics,
    Note,
    Review,
)
from eqdisc.estimation import Fit
from eqdisc.fitting.dynamics.problem import DynamicsFit
from eqdisc.fitting.review import notes as say
from eqdisc.fitting.review.findings import Findings
from eqdisc.fitting.review.patterns import correlation_note
from eqdisc.observation.trajectories import Run
from eqdisc.terms import exact

# Slopes are integrated to about six digits. A combination of the constants that moves the fit by
# less than this share of what each does alone has no effect.
_NO_EFFECT = 1e-5
# Constants whose errors exceed them are named if they are correlated so closely.
_ENTANGLED = 0.99


class _RunFindings(Findings):
    def pattern(self) -> Review:
        """No missing term is sought, since it would belong to a rate and not to these rows."""
        found = self.noise.correlation
        return Review((correlation_note(found, True),) if found else ())


@dataclass(frozen=True, eq=False)
class DynamicsResult:
    planned: DynamicsFit
    fit: Fit

    def system(self, members: Sequence[int]) -> FittedSystem:
        """Of some runs that share all their constants but the initial values."""
        planned, fit, written = self.planned, self.fit, self.planned.written
        runs, rows = [planned.observation.runs[member] for member in members], fit.residuals
        is_kept = np.isin(planned.owners, members) & fit.applied.keeps(rows.numbers)
        time, sizes = written.dynamics.time, np.max([run.sizes for run in runs], axis=0).tolist()
        ranges = {n: (-size, size) for n, size in zip(written.dynamics.states, sizes, strict=True)}
        ranges[time] = (min(run.times[0] for run in runs), max(run.times[-1] for run in runs))
        metrics = {}
        for place, law in enumerate(written.outputs):
            own = is_kept & (planned.outputs == place)
            observed, predicted = rows.observed[own], rows.prediction[own]
            metrics[law.target] = Metrics.of(observed, observed - predicted, law.unit)
            if law.physical.is_Symbol and len(observed):
                metrics.setdefault(law.physical.name, metrics[law.target])
                ranges[law.physical.name] = (float(observed.min()), float(observed.max()))
        details = FitDetails(
            len(np.unique((planned.numbers * len(planned.tables) + planned.owners)[is_kept])),
            planned.dropped,
            "fit_dynamics",
            converged=fit.optimum.converged,
            outliers=tuple(planned.numbers[list(fit.applied.aside)].tolist()),
            origins=planned.tables[0].table.origins([time]),
        )
        review = cache(lambda: self._review(runs[0], details))

        def of_all_runs(law: Equation) -> Equation:
            more = {"ranges": ranges, "details": details, "review": review}
            return self._filled(law, runs[0], metrics=metrics.get(law.target), **more)

        experiments = [
            Experiment(
                planned.tables[member].key,
                float(run.times[0]),
                float(run.times[-1]),
                tuple(self._filled(law, run) for law in written.starts),
            )
            for member, run in zip(members, runs, strict=True)
        ]
        outputs = map(of_all_runs, written.outputs)
        return FittedSystem(map(of_all_runs, written.rates), outputs, experiments)

    def _filled(self, law: Equation, run: Run, **more: Any) -> Equation:
        known, names = self.fit.uncertainty, self.planned.written.dynamics.constants
        places: Mapping[str, int] = dict(zip(names, run.places.tolist(), strict=True))
        constants, rows = dict(law.constants), np.zeros((len(law.constants), known.factor.shape[1]))
        for row, (name, old) in zip(rows, law.constants.items(), strict=True):
            if name in places:
                row[:] = known.factor[places[name]]
                error = math.nan if self._is_undetermined[places[name]] else math.hypot(*row)
                value = float(self.fit.values[places[name]])
                if error:  # Even exact data give no more digits than the integrator has.
                    error = max(error, self.fit.problem.accuracy * abs(value))
                constants[name] = Constant(value, old.unit, error, known.dof)
            elif old.exact is None:
                constants[name] = Constant.given(exact(run.given[name]), old.unit)
        uncertainty = replace(known, factor=rows, scatter=None)
        return law.replace(constants=constants, uncertainty=uncertainty, **more)

    @cached_property
    def _is_undetermined(self) -> Flags:
        is_free = ~self.fit.is_at_bound
        slopes = self.fit.whitener(self.fit.residuals.slopes) * is_free[:, None]
        norms = np.linalg.norm(slopes, axis=1, keepdims=True)
        unit = slopes / np.where(norms > 0, norms, 1.0)
        directions, effects, _ = np.linalg.svd(unit, full_matrices=False)
        return np.asarray(
            (np.sum(directions[:, effects < _NO_EFFECT] ** 2, axis=1) > 1e-4) & is_free
        )

    def _review(self, run: Run, details: FitDetails) -> Review:
        planned, fit = self.planned, self.fit
        weighted = fit.whitener(fit.residuals.observed - fit.residuals.prediction)
        law = self._filled(
            planned.written.everything, run, details=replace(details, rows=len(weighted))
        )
        table, squares = planned.tables[0].table, float(weighted @ weighted)
        findings = _RunFindings(
            law, fit.residuals, fit.noise, fit.applied, fit.assumptions, table, (), squares, 0
        )
        return findings.review([*dict.fromkeys(planned.notes), *self._notes_on_constants()])

    def _notes_on_constants(self) -> Iterator[Note]:
        def named(flags: Flags) -> str:
            return say.listed(list(dict.fromkeys(np.array(self.planned.names)[flags].tolist())))

        fit, factor = self.fit, self.fit.uncertainty.factor
        if fit.is_at_bound.any():
            yield Note(f"The fit rests on a bound of {named(fit.is_at_bound)}.", "constraint")
        if self._is_undetermined.any():
            yield Note(
                f"The measurements do not determine {named(self._is_undetermined)}: other values "
                "fit exactly as well. Fix one, or measure another state.",
                "inseparable",
            )
        errors = np.linalg.norm(factor, axis=1)
        partners = (np.abs(factor @ factor.T) > _ENTANGLED * np.outer(errors, errors)).sum(axis=1)
        is_loose = (errors > np.abs(fit.values)) & (partners > 1) & ~self._is_undetermined
        if is_loose.any():
            text = f"The measurements hardly separate {named(is_loose)} from the other constants."
            yield Note(text, "inseparable")
