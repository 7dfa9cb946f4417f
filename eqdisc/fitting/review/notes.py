"""The sentences that tell users what was left out and what the data cannot decide."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import sympy as sp

from eqdisc.arrays import Indices
from eqdisc.equations import Equation, Note
from eqdisc.solvers import Dependency
from eqdisc.terms import Printer, SignedText, exact, names_in
from eqdisc.units import Unit

FALSE_ALARMS = 1e-3
"""The chance that a test of sound data gives a note."""
_MOST_LISTED = 8


def listed(items: Sequence[str]) -> str:
    """Items as they stand in a sentence: "a, b and c", cut short if there are many."""
    if len(items) > _MOST_LISTED:
        return f"{', '.join(items[:_MOST_LISTED])} and {len(items) - _MOST_LISTED:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def listed_rows(positions: Indices | Sequence[int]) -> str:
    """Rows as users count them, from 1."""
    return f"row{'s' * (len(positions) > 1)} {listed([str(row + 1) for row in positions])}"


def dropped_notes(dropped: int, used: int) -> list[Note]:
    verb = "row with a missing value was" if dropped == 1 else "rows with missing values were"
    return [Note(f"{dropped:,} {verb} dropped; {used:,} were used.", "data")] if dropped else []


def outlier_notes(positions: Sequence[int], was_asked: bool = False) -> list[Note]:
    text = f"Outliers were set aside, and are not in the metrics: {listed_rows(positions)}."
    advice = "" if was_asked else " If they are real, pass keep_outliers=True."
    return [Note(text + advice, "outliers")] if positions else []


def excluded_notes(excluded: Mapping[str, str]) -> list[Note]:
    by_reason = defaultdict(list)
    for term, reason in excluded.items():
        by_reason[reason].append(term)
    verbs = ("was excluded: it", "were excluded: each")
    return [
        Note(f"{listed(terms)} {verbs[len(terms) > 1]} {reason}.", "excluded")
        for reason, terms in by_reason.items()
    ]


def tie_note(relation: str) -> Note:
    text = f"{relation} on these rows, so these terms tie: the data cannot tell them apart."
    return Note(text, "inseparable")


def pole_notes(law: Equation) -> list[Note]:
    return [
        Note(f"The equation {condition.failure()}, which falls between the rows.", "pole")
        for condition in law.domain
        if condition.relation == "!="
        and law.unknown not in names_in(condition.expr)
        and not condition.holds_on(law.ranges, law.values)
    ]


def narrow_ranges(
    ranges: Mapping[str, tuple[float, float]], units: Mapping[str, Unit]
) -> Iterator[tuple[str, str, str]]:
    """Each variable that lies far from zero: its name, a clause that says so, and its start."""
    for name, (low, high) in ranges.items():
        if 0 < high - low < 1e-2 * abs(high):
            clause = f"{name} varies by only {(high - low) / abs(high):.0e} of its size"
            yield name, clause, f"{low:.12g} {units[name]}".strip()


def remote_notes(law: Equation) -> list[Note]:
    """Why a formula may have failed: against Unix time, A in A*exp(-t/tau) is beyond float64."""
    return [
        Note(
            f"{clause}, which can put the constants out of reach. Count it from its start: "
            f"write ({name} - start), with constants={{'start': '{start}'}}.",
            "scaling",
        )
        for name, clause, start in narrow_ranges(law.ranges, law.symbol_units)
    ]


def is_bound(constraint: str) -> bool:
    return any(sign in constraint for sign in "<>≤≥")


def bound_note(constraint: str) -> Note:
    return Note(f"The bound {constraint!r} is active: the fit rests on it.", "constraint")


def contradiction_note(constraints: Sequence[str], target: str, cost: float) -> Note:
    """``cost`` is the squared error with the constraints, over that without them."""
    change = f"is {math.sqrt(cost):.3g} times worse" if cost < 1e12 else "is no longer zero"
    return Note(
        f"The data contradict {listed(list(map(repr, constraints)))}: under the constraints, "
        f"the RMSE of {target} {change}.",
        "constraint",
    )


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
    sides: tuple[list[SignedText], list[SignedText]] = ([], [])
    for position, weight in pairs:
        ratio = exact(f"{weight / pairs[0][1]:.6g}")
        term = terms[position]
        piece = printer.product([abs(ratio), *sp.Mul.make_args(term)])
        if abs(ratio) != 1 and term.is_Mul and term.args[0].is_Number:
            piece = SignedText(f"{float(abs(ratio)):g}*({printer.print(term)})")
        sides[int(bool(ratio < 0))].append(piece)
    return " = ".join(map(printer.joined, sides))
