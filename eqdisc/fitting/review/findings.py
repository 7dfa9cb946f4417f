"""The review itself. An entry point adds only what is particular to its way of choosing a form."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from eqdisc.data import Source
from eqdisc.equations import Equation, Note, Review
from eqdisc.estimation import Assumptions
from eqdisc.fitting.review import notes as say
from eqdisc.fitting.review.patterns import pattern_review
from eqdisc.noise import Noise, Residuals, noise_of


@dataclass(frozen=True, eq=False)
class Findings:
    """What a fit knows about itself.

    Attributes:
        fit: On every row, or an excerpt of a long table, with every variable that was on offer.
        applied: The part of ``noise`` that the constants were fitted under.
        reserved: The columns that are targets, errors or weights.
        weighted_error: The sum of squared weighted residuals.
        undetermined: The number of combinations of constants that have no effect.
    """

    law: Equation
    fit: Residuals
    noise: Noise
    applied: Noise
    assumptions: Assumptions
    source: Source
    reserved: Collection[str]
    weighted_error: float
    undetermined: int

    def review(self, own: Sequence[Note] = (), rivals: Sequence[Equation] = ()) -> Review:
        law, details = self.law, self.law.details
        assert details is not None
        pattern = self.pattern()
        notes = [
            *say.outlier_notes(details.outliers, self.assumptions.loss != "squared"),
            *(Note.of(text, "data") for text in self.source.notes),
            *say.dropped_notes(details.dropped, details.rows),
            *say.excluded_notes(details.excluded),
            *own,
            *self._weighting_notes(),
            *say.pole_notes(law),
            *pattern.notes,
        ]
        if rivals and not any(note.kind == "rival" for note in own):
            count = f"{len(rivals)} rival equations" if len(rivals) > 1 else "a rival equation"
            text = f"The data cannot reject {count}, such as {rivals[0]}; see the alternatives."
            notes.append(Note(text, "rival"))
        return Review((*notes, *self._error_notes()), tuple(rivals), pattern.missing_term)

    def pattern(self) -> Review:
        noise, is_allowed_for = self.noise, self.assumptions.errors != "classical"
        if not is_allowed_for:
            noise = noise_of(self.fit, noise, sets_aside=False)
        return pattern_review(self.law, self.fit, noise, self.source, self.reserved, is_allowed_for)

    def _weighting_notes(self) -> Iterator[Note]:
        if self.applied.scatter is not None:
            yield Note(
                "The scatter is far from even, so each row was weighted by the scatter near it. "
                "Declare sigma, or pass errors='classical', to decide the weights yourself.",
                "uneven scatter",
            )
        shifts = self.applied.nearest.shifts if self.applied.nearest else {}
        if noisy := [name for name in shifts if name in self.law.variables]:
            yield Note(f"The fit allows for the declared error of {say.listed(noisy)}.", "errors")

    def _error_notes(self) -> Iterator[Note]:
        """What the standard errors rest on, and whether the fit converged."""
        law, known, details = self.law, self.law.uncertainty, self.law.details
        assert known is not None and details is not None
        if not details.converged:
            text = "The solver did not converge, so the numbers may be off the optimum."
            yield Note(text, "unproved")
        if self.undetermined:
            yield Note(
                "These rows do not determine every constant: some can trade off against each "
                "other with no effect on the fit.",
                "inseparable",
            )
        if known.dof < 0.01:
            yield Note(
                "There are as many constants as rows, so the fit is exact whatever the law, and "
                "its errors cannot be estimated.",
                "errors",
            )
            return
        if any(own.error > 1e-11 * abs(own.magnitude) for own in law.constants.values()):
            basis = {
                "even scatter": "",
                "uneven scatter": " They allow for uneven scatter.",
                "correlated noise": " They allow for correlated noise.",
                "declared sigma": " They follow from the declared sigma.",
            }[known.basis]
            text = f"Standard errors and intervals are conditional on the chosen terms.{basis}"
            yield Note(text, "errors")
        dof, statistic = details.rows - known.factor.shape[1], self.weighted_error
        is_testable = self.fit.is_declared and self.applied.is_white and dof > 0
        if is_testable and say.chi_square_chance(statistic, dof) < say.FALSE_ALARMS:
            yield Note(
                f"The residuals are {math.sqrt(statistic / dof):.2g} times the declared sigma "
                f"(χ² = {statistic:.4g} on {dof:,} degrees of freedom). Either a term is missing "
                "or sigma is too small"
                + (
                    ", and the standard errors with it." if known.basis == "declared sigma" else "."
                ),
                "errors",
            )
