"""`check_residuals`: what any equation leaves unexplained in any table."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.analysis.arguments import LawLike, as_equation
from eqdisc.analysis.residuals import residuals_of
from eqdisc.analysis.results import terms_cell, unit_header
from eqdisc.analysis.table import Cell, Table, Tabular
from eqdisc.arrays import Floats
from eqdisc.data import as_dataset
from eqdisc.equations import Equation, Metrics, Note
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Weighting, chi_square_chance, pattern_review
from eqdisc.noise import Noise, Residuals, noise_of
from eqdisc.noise.residuals import ROUNDING
from eqdisc.terms import names_in
from eqdisc.units import conversion_factor, quantity

_FALSE_ALARMS = 0.001


@dataclass(frozen=True, eq=False, repr=False)
class ResidualCheck(Tabular):
    """An equation's residuals on some rows.

    Attributes:
        residuals: Observed less predicted, as a quantity.
        missing_term: A term that would explain a pattern in them, as a hypothesis.
        notes: One sentence for each finding; none if the residuals look like noise.
    """

    law: Equation
    residuals: Any
    metrics: Metrics
    missing_term: sp.Expr | None
    notes: tuple[Note, ...]

    @property
    def passed(self) -> bool:
        """Whether nothing was found."""
        return not self.notes

    def table(self) -> Table:
        metrics, term = self.metrics, self.missing_term
        errors = [unit_header(label, metrics.unit) for label in ("RMSE", "MAE")]
        row: list[Cell] = [metrics.typical_error, metrics.absolute_error / metrics.rows, metrics.r2]
        row.append("none" if term is None else terms_cell(term))
        title = f"Residuals of {self.law.target} on {metrics.rows:,} rows"
        notes = self.notes or ("No pattern was found in the residuals.",)
        return Table((*errors, "R²", "missing term"), [row], title, notes)


def check_residuals(
    law: LawLike, data: Any, *, sigma: Any = None, weights: Any = None
) -> ResidualCheck:
    """Test for structure that an equation leaves in a table, which need not be the fitted one.

    It looks for a missing term, which may use any column; a smooth pattern; rows that dominate;
    and constants that no longer fit. ``sigma`` and ``weights`` are as in ``fit``.

    >>> x = np.linspace(-2, 2, 20)
    >>> check_residuals("y = 2*x", {"x": x, "y": 2 * x - x**2 / 2}).missing_term
    x**2
    """
    law, table = as_equation(law), as_dataset(data)
    if law.left.is_dynamic:
        raise EqdiscError("A dynamic equation is checked by simulation: call the system's score.")
    observed = [law.target] if law.left.expr is None else sorted(names_in(law.left.expr))
    recorded = table.unit(law.target) if law.left.expr is None else law.unit
    weighting = Weighting.of(table, recorded, sigma, weights)
    used = table.complete([*law.variables, *observed])
    if (roots := weighting.roots(used)) is not None:
        used, roots = used.take(roots > 0), roots[roots > 0]
        if sigma is not None:
            roots = roots * conversion_factor(law.unit, recorded.working)
    metrics = law.score(used)
    # A fit knows the variables that it was offered, and one that it left out may be missed.
    others = (n for n in law.symbol_units if n in used.numeric_names and n not in observed)
    names = [name for name in others if np.isfinite(used.values(name)).all()]
    fit = residuals_of(law, used, roots, names)
    noise, reserved = noise_of(fit, sets_aside=False), [*observed, *weighting.columns(table)]
    review = pattern_review(law, fit, noise, table, reserved, is_allowed_for=True)
    notes = list(map(Note.of, review.notes))
    if review.missing_term is None:
        notes += _drift_notes(law, fit, noise)
    if sigma is not None and weights is None:
        notes += _excess_notes(fit.raw, noise)
    own = quantity(fit.observed - fit.prediction, law.unit)
    return ResidualCheck(law, own, metrics, review.missing_term, tuple(notes))


def _drift_notes(law: Equation, fit: Residuals, noise: Noise) -> list[Note]:
    """Whether a refit would move the constants by more than their errors and the noise allow."""
    from scipy.special import fdtrc

    known, count, total = law.uncertainty, len(fit.basis), float(fit.raw @ fit.raw)
    sizes = fit.weighted(fit.magnitudes)
    if not count or fit.spare < 1 or total <= ROUNDING**2 * (sizes @ sizes):
        return []
    along = fit.basis @ fit.raw
    variance = max(total - float(along @ along), 1e-14 * total) / fit.spare
    spread, dof = np.zeros((count, 0)), float(fit.spare)
    if known is not None and np.isfinite(known.factor).all():
        spread, dof = fit.basis @ fit.weighted(fit.slopes).T @ known.factor, min(dof, known.dof)
    covariance = variance * np.eye(count)
    if noise.correlation is not None:
        own = noise.level * noise.whitener(fit).coloured(fit.weighted(fit.basis))
        covariance, dof = own @ own.T, min(dof, noise.correlation.dof)
    covariance += spread @ spread.T
    statistic = along @ np.linalg.lstsq(covariance, along)[0] / count
    if fdtrc(count, dof, statistic) >= _FALSE_ALARMS:
        return []
    share = f"{along @ along / total:.0%} of the squared error"
    text = f"The constants do not suit these rows: refitting them would remove {share}."
    return [Note(text, "pattern")]


def _excess_notes(scores: Floats, noise: Noise) -> list[Note]:
    rows = math.ceil(noise.correlation.independent_rows) if noise.correlation else len(scores)
    ratio = math.sqrt(scores @ scores / len(scores))
    if chi_square_chance(rows * ratio**2, rows) >= _FALSE_ALARMS:
        return []
    return [Note(f"The residuals are {ratio:.2g} times the declared sigma.", "errors")]
