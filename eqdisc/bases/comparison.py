"""`compare_bases`: one equation in several bases, side by side."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, Unpack

import numpy as np

from eqdisc.analysis.arguments import LawLike, as_equation
from eqdisc.analysis.diagnostics.diagnose import diagnose
from eqdisc.bases.algebra.axis import Namer
from eqdisc.bases.algebra.weights import monomial_weights
from eqdisc.bases.change import Rewriting
from eqdisc.bases.compared import BasisComparison, BasisRow
from eqdisc.bases.kinds.basis import Basis, Setting, checked_degree, library_of
from eqdisc.bases.kinds.custom import CustomBasis, as_basis
from eqdisc.bases.kinds.families import Chebyshev, Legendre, Monomial, Shifted
from eqdisc.bases.kinds.orthogonal import MAX_FUNCTIONS, Orthogonal
from eqdisc.bases.kinds.shift import sparsest_shift
from eqdisc.bases.precision import LostDigitsError
from eqdisc.data import Dataset, as_dataset
from eqdisc.equations import Equation, inputs, right_side
from eqdisc.errors import EqdiscError
from eqdisc.fitting import FitOptions, check_options, fit
from eqdisc.solvers import Solver
from eqdisc.terms import Library, names_in
from eqdisc.units import convert, quantity

_PROBES = 4096


def compare_bases(
    law: LawLike,
    bases: Iterable[Any] | None = None,
    data: Any = None,
    solver: Solver | None = None,
    *,
    degree: int | None = None,
    **options: Unpack[FitOptions],
) -> BasisComparison:
    """An equation's term count and size in each basis, with that basis's conditioning.

    Args:
        bases: By default the monomials, a shift (the sparsest, if it saves a term and is near
            the data), the polynomials that are orthogonal on ``data``, Legendre and Chebyshev.
        data: The rows for coherence, conditioning and refits. By default those that a basis was
            made for, or else points spread evenly over the ranges.
        solver: If given, the target is fitted afresh with it in each basis.
        degree: The degree of the bases for conditioning and refits; by default the equation's.
        **options: Those of ``fit``. ``sigma`` and ``weights`` weight the columns too.

    >>> [row.terms for row in compare_bases("2*x - x**2/2", [Monomial(), Legendre((-2, 2))])]
    [2, 3]
    """
    law, degree = as_equation(law), checked_degree(degree)
    check_options(options)
    sample = None if data is None else as_dataset(data)
    listed = [bases] if isinstance(bases, Basis | Library) else bases
    chosen = _default_bases(law, sample) if listed is None else [as_basis(b) for b in listed]
    if not chosen:
        raise EqdiscError("There is nothing to compare: give at least one basis.")
    rewritings = [Rewriting.of(law, basis) for basis in chosen]
    if sample is None:
        sample = next((as_dataset(b.data) for b in chosen if b.data is not None), None)
    if solver is not None and (sample is None or law.left.is_dynamic):
        raise EqdiscError("A refit needs data, and an equation that is not dynamic.")
    points, where = (sample, "the data") if sample is not None else _probes(law, chosen)
    rows, notes = [], []
    for rewriting in rewritings:
        try:
            rows.append(_row(rewriting, points, solver, degree, options))
        except LostDigitsError as error:
            if listed is not None:
                raise
            notes.append(f"One basis is left out. {error}")
    if any(row.coherence is not None for row in rows):
        notes.append(f"Coherence and condition are of each whole basis, on {where}.")
    if any(row.uncertain for row in rows):
        notes.append("Doubtful terms are not zero, but the data cannot tell them from zero.")
    if sample is not None and solver is not None and len(rows) > 1:
        notes.append(_agreement([row.refit for row in rows if row.refit], sample))
    return BasisComparison(tuple(rows), tuple(notes))


def _default_bases(law: Equation, data: Dataset | None) -> list[Basis]:
    bases: list[Basis] = [Monomial()]
    # Either may be past its limits, which is no reason to withhold the others.
    with suppress(EqdiscError):
        bases += _telling_shift(law, data)
    if data is not None:
        with suppress(EqdiscError):
            bases.append(Rewriting.of(law, Orthogonal(data)).basis)
    return [*bases, Legendre(data), Chebyshev(data)]


def _telling_shift(law: Equation, data: Dataset | None) -> list[Basis]:
    """The sparsest shift, if it is near the data; or one to the middle or end of each range."""
    setting, shift = Setting.of(law), sparsest_shift(law)
    moved = [axis for axis in shift.axes(setting) if axis.origin]
    if moved and all(_is_near(axis.origin, setting.extent(axis.name, data)) for axis in moved):
        return [shift]
    ranges = Legendre(data).axes(setting)
    origins = {}
    for axis in ranges:
        own = law.recorded.get(axis.name, axis.unit)
        place = convert(float(axis.origin or axis.scale or 1), axis.unit, own)
        origins[axis.name] = quantity(place if own == axis.unit else round(place, 10), own)
    return [Shifted(origins)] if origins else []


def _is_near(origin: Fraction, extent: tuple[float, float] | None) -> bool:
    """Whether an origin is within one width of the observed range, if there is one."""
    low, high = extent or (-math.inf, math.inf)
    return low - (high - low) <= origin <= high + (high - low)


def _row(
    rewriting: Rewriting,
    points: Dataset | None,
    solver: Solver | None,
    degree: int | None,
    options: FitOptions,
) -> BasisRow:
    law, changed = rewriting.law, rewriting.equation()
    coherence, condition, refit = None, None, None
    library = None if points is None else _whole_basis(law, rewriting.basis, points, degree)
    if library is not None:
        found = diagnose(
            points, library, sigma=options.get("sigma"), weights=options.get("weights")
        )
        coherence, condition = found.coherence, found.condition
    if solver is not None:
        if library is None:
            raise EqdiscError(f"A refit is limited to bases of {MAX_FUNCTIONS:,} functions.")
        refit = fit(points, law.target, library, solver, **options)
    uncertain = len(rewriting.uncertain)
    return BasisRow(rewriting.basis, changed, uncertain, coherence, condition, refit)


def _whole_basis(
    law: Equation, basis: Basis, points: Dataset, degree: int | None
) -> Library | None:
    """Each factor that passes through, times the functions up to its degree; None if too many."""
    if isinstance(basis, CustomBasis):
        return basis.library()
    setting = Setting.of(law)
    names = [axis.name for axis in basis.axes(setting)]
    degrees: dict[Any, int] = {}
    for own, rest in monomial_weights(law, names):
        degrees[rest] = max(degrees.get(rest, 0), sum(own)) if degree is None else degree
    if not 0 < sum(math.comb(len(names) + k, k) for k in degrees.values()) <= MAX_FUNCTIONS:
        return None
    inner = {name: c for name, c in law.constants.items() if name in names_in(*degrees)}
    namer = Namer({*points.names, *inner})
    terms = [
        function * rest
        for rest, highest in degrees.items()
        for function in basis.functions(setting, namer, highest, strict=False)
    ]
    return library_of(terms, inner | namer.constants)


def _probes(law: Equation, bases: Sequence[Basis]) -> tuple[Dataset | None, str]:
    """Points over the ranges that the bases name, or else the observed ones, or else -1 to 1."""
    ranges = dict(law.ranges)
    for basis in reversed([b for b in bases if isinstance(b, Legendre | Chebyshev)]):
        for axis in basis.axes(Setting.of(law)):
            half = axis.scale or 1
            ranges[axis.name] = (float(axis.origin - half), float(axis.origin + half))
    box = {name: ranges.get(name, (-1.0, 1.0)) for name in law.variables}
    if not box or not all(condition.holds_on(box, law.values) for condition in law.domain):
        return None, ""
    count = len(box)
    if count <= 3:
        side = round(_PROBES ** (1 / count))
        shares = (np.indices([side] * count).reshape(count, -1) + 0.5) / side
    else:
        shares = np.random.default_rng(0).random((count, _PROBES))
    pairs = zip(box.items(), shares, strict=True)
    columns = {name: low + (high - low) * own for (name, (low, high)), own in pairs}
    units = {name: law.symbol_units[name] for name in box}
    spans = (
        f"{n} from {low:.6g} to {high:.6g} {units[n]}".strip() for n, (low, high) in box.items()
    )
    return Dataset(columns, units), f"points spread evenly over {', '.join(spans)}"


def _agreement(refits: Sequence[Equation], data: Dataset) -> str:
    rows = data.complete([name for law in refits for name in law.variables])
    predictions = np.array(
        [right_side(law, rows, inputs(law, rows, law.variables)) for law in refits]
    )
    gap = float(np.ptp(predictions, axis=0).max())
    if gap <= 1e-8 * np.abs(predictions).max():
        return "The refits predict the same in every basis."
    amount = f"{gap:.3g} {refits[0].unit}".strip()
    return f"The refits depend on the basis: on these rows they differ by up to {amount}."
