"""The sentences that tell users what was left out and what the data cannot decide."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import sympy as sp

from eqdisc.arrays import Indices
from eqdisc.equations import Equation
from eqdisc.solvers import Dependency
from eqdisc.terms import Piece, Printer, exact
from eqdisc.units import Unit

DOMINATED = "A few rows dominate the fit"
_MOST_LISTED = 8


def listed(items: Sequence[str]) -> str:
    """Items as they stand in a sentence: "a, b and c", cut short if there are many."""
    if len(items) > _MOST_LISTED:
        return f"{', '.join(items[:_MOST_LISTED])} and {len(items) - _MOST_LISTED:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def listed_rows(positions: Indices | Sequence[int]) -> str:
    """Rows as users count them, from 1."""
    return f"row{'s' * (len(positions) > 1)} {listed([str(row + 1) for row in positions])}"


def dropped_notes(dropped: int, used: int) -> list[str]:
    verb = "row with a missing value was" if dropped == 1 else "rows with missing values were"
    return [f"{dropped:,} {verb} dropped; {used:,} were used."] if dropped else []


def outlier_note(positions: Sequence[int]) -> str:
    return f"Outliers were set aside, and are not in the metrics: {listed_rows(positions)}."


def excluded_notes(excluded: Mapping[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for term, reason in excluded.items():
        by_reason[reason].append(term)
    return [
        f"{listed(terms)} {'was excluded: it' if len(terms) == 1 else 'were excluded: each'} "
        f"{reason}."
        for reason, terms in by_reason.items()
    ]


def tie_note(relation: str) -> str:
    return f"{relation} on these rows, so these terms tie: the data cannot tell them apart."


def pole_notes(law: Equation) -> list[str]:
    return [
        f"The equation {condition.failure()}, which falls between the rows."
        for condition in law.domain
        if condition.relation == "!=" and not condition.holds_on(law.ranges, law.values)
    ]


def narrow_ranges(
    ranges: Mapping[str, tuple[float, float]], units: Mapping[str, Unit]
) -> Iterator[tuple[str, str, str]]:
    """Each variable that lies far from zero: its name, a clause that says so, and its start."""
    for name, (low, high) in ranges.items():
        if 0 < high - low < 1e-2 * abs(high):
            clause = f"{name} varies by only {(high - low) / abs(high):.0e} of its size"
            yield name, clause, f"{low:.12g} {units[name]}".strip()


def remote_notes(law: Equation) -> list[str]:
    """Why a formula may have failed: against Unix time, A in A*exp(-t/tau) is beyond float64."""
    return [
        f"{clause}, which can put the constants out of reach. Count it from its start: write "
        f"({name} - start), with constants={{'start': '{start}'}}."
        for name, clause, start in narrow_ranges(law.ranges, law.symbol_units)
    ]


def error_notes(law: Equation, weighted_error: float, undetermined: int) -> list[str]:
    """What the standard errors rest on, and whether the fit converged."""
    known, details, notes = law.uncertainty, law.details, []
    assert known is not None and details is not None
    if not details.converged:
        notes.append("The solver did not converge, so the numbers may be off the optimum.")
    if undetermined:
        notes.append(
            "These rows do not determine every constant: some can trade off against each other "
            "with no effect on the fit."
        )
    if known.dof < 0.01:
        return [
            *notes,
            "There are as many constants as rows, so the fit is exact whatever the law, and its "
            "errors cannot be estimated.",
        ]
    if any(constant.error > 1e-11 * abs(constant.magnitude) for constant in law.constants.values()):
        basis = {
            "even scatter": "",
            "uneven scatter": " They allow for uneven scatter.",
            "declared sigma": " They follow from the declared sigma.",
        }[known.basis]
        notes.append(f"Standard errors and intervals are conditional on the chosen terms.{basis}")
    dof = details.rows - known.factor.shape[1]
    if (
        known.basis == "declared sigma"
        and dof > 0
        and chi_square_chance(weighted_error, dof) < 1e-3
    ):
        notes.append(
            f"The residuals are {math.sqrt(weighted_error / dof):.2g} times the declared sigma "
            f"(χ² = {weighted_error:.4g} on {dof:,} degrees of freedom). Either a term is "
            "missing or sigma is too small, and the standard errors with it."
        )
    return notes


def chi_square_chance(statistic: float, dof: float) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(dof, max(statistic, 0.0)))


def dependency_text(
    dependency: Dependency, terms: Sequence[sp.Expr], order: Iterable[str] = ()
) -> str:
    """An exact dependence between columns as an equation, such as x**2 + y**2 = 1."""
    positions = np.append(dependency.others, dependency.column).tolist()
    weights = np.append(dependency.weights, -1.0)
    pairs = sorted(
        zip(positions, weights, strict=True), key=lambda p: (terms[p[0]].is_number, p[0])
    )
    printer = Printer(list(order))
    sides: tuple[list[Piece], list[Piece]] = ([], [])
    for position, weight in pairs:
        ratio = exact(f"{weight / pairs[0][1]:.6g}")
        term = terms[position]
        piece = printer.product([abs(ratio), *sp.Mul.make_args(term)])
        if abs(ratio) != 1 and term.is_Mul and term.args[0].is_Number:
            piece = Piece(f"{float(abs(ratio)):g}*({printer.print(term)})")
        sides[int(bool(ratio < 0))].append(piece)
    return " = ".join(map(printer.joined, sides))
