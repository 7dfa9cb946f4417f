"""A set of constraints on named responses, as solvers need it and as users read it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.equations import ConstraintReport
from eqdisc.errors import EqdiscError
from eqdisc.fitting.constraints.rows import ConstraintRow, Context
from eqdisc.solvers import Infeasible, LinearConstraints
from eqdisc.solvers.constrained.constraints import linked_sets


@dataclass(frozen=True)
class Constraints:
    """Linear rows, each with the text that it came from."""

    rows: tuple[ConstraintRow, ...] = ()
    texts: tuple[str, ...] = ()

    @classmethod
    def of(cls, texts: Iterable[str], context: Context) -> "Constraints":
        pairs = [(row, text) for text in texts for row in context.rows_of(text)]
        return cls(tuple(row for row, _ in pairs), tuple(text for _, text in pairs))

    def __bool__(self) -> bool:
        return bool(self.rows)

    def responses_by_text(self) -> dict[str, set[str]]:
        involved: dict[str, set[str]] = {text: set() for text in self.texts}
        for row, text in zip(self.rows, self.texts, strict=True):
            involved[text].update(response for response, _ in row.weights)
        return involved

    def groups(self, responses: Sequence[str]) -> list[list[int]]:
        """The positions of the responses, in sets that constraints tie together."""
        involved = self.responses_by_text().values()
        occurs = np.array([[name in own for name in responses] for own in involved], dtype=bool)
        return [own.tolist() for own in linked_sets(occurs.reshape(-1, len(responses)))]

    def linear(
        self, responses: Sequence[str], columns: int, offsets: Sequence[int] | None = None
    ) -> LinearConstraints | None:
        """For a summary of so many columns, in which each response's terms start at an offset."""
        if not self:
            return None
        from scipy.sparse import csr_array

        starts = {
            name: position * columns + (offsets[position] if offsets else 0)
            for position, name in enumerate(responses)
        }
        weights = [weight for row in self.rows for weight in row.weights.values()]
        indices = [starts[name] + term for row in self.rows for name, term in row.weights]
        ends = np.cumsum([0, *(len(row.weights) for row in self.rows)])
        shape = (len(self.rows), columns * len(responses))
        matrix = csr_array((np.array(weights), np.array(indices, np.intp), ends), shape=shape)
        lower, upper = np.array([(row.lower, row.upper) for row in self.rows]).T
        return LinearConstraints(matrix, lower, upper)

    def conflict(self, error: Infeasible) -> EqdiscError:
        """The solver's complaint, in the user's words."""
        texts = [repr(text) for text in dict.fromkeys(self.texts[row] for row in error.rows)]
        if len(texts) == 1:
            return EqdiscError(
                f"The constraint {texts[0]} cannot hold with the terms that are allowed. Add the "
                "terms that it needs to the library, or loosen it."
            )
        return EqdiscError(
            f"The constraints {', '.join(texts[:-1])} and {texts[-1]} contradict each other. "
            "Remove or loosen one of them."
        )

    def reports(
        self, linear: LinearConstraints, coefficients: Floats
    ) -> dict[str, ConstraintReport]:
        flat = coefficients.T.ravel()
        values, sizes = linear.matrix @ flat, abs(linear.matrix) @ np.abs(flat)
        misses = np.maximum(np.maximum(linear.lower - values, values - linear.upper), 0)
        residuals = misses / np.where(sizes + misses > 0, np.maximum(sizes, misses), 1)
        active, texts = linear.active(coefficients), np.array(self.texts)
        return {
            text: ConstraintReport(
                text, float(residuals[texts == text].max()), bool(active[texts == text].any())
            )
            for text in dict.fromkeys(self.texts)
        }
