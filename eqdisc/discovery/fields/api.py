"""`discover_pde`: partial differential equations from noisy fields."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from eqdisc.data.fields import Names, listed_names, read_fields
from eqdisc.discovery.fields import candidates as offered
from eqdisc.discovery.fields.candidates import FieldTerm
from eqdisc.discovery.fields.joint import FieldChoice, solve_jointly
from eqdisc.discovery.fields.record import FieldRecord
from eqdisc.discovery.fields.results import equations
from eqdisc.discovery.fields.selection import FieldContest
from eqdisc.discovery.fields.side import Side
from eqdisc.discovery.fields.sources import angle_candidates, with_known_sources
from eqdisc.equations import FieldSystem, FitDetails
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Libraries
from eqdisc.solvers import BestSubset, Solver
from eqdisc.terms import Library, as_library

_MOST_FIELDS, _MOST_RIVALS, _LEAST_SHARE = 6, 3, 0.02
_PATCHWORK = 20.0
"""No equation in the textbooks costs more nats than this."""
_MENDED = 0.1
"""A second try is taken only if it leaves no more than this share of the misfit."""


def discover_pde(
    data: Any,
    time: str = "t",
    space: Names = None,
    library: "Libraries | None" = None,
    solver: Solver | None = None,
    *,
    fields: Names = None,
    units: Mapping[str, object] | None = None,
    order: int | None = None,
    periodic: bool | Names = None,
    constraints: str | Sequence[str] = (),
    known_laws: bool = True,
) -> FieldSystem:
    """Find the partial differential equation of each field on a regular grid.

    Args:
        data: An xarray Dataset, a mapping of axes and of arrays indexed [time, *space], a long
            table, or a NetCDF, ``.npz`` or table file. NaN marks a missing cell.
        space: One to three axes. By default the other axes; in a table, x, y and z.
        library: The candidate terms, in names such as ``u``, ``u_x``, ``u_xy`` and ``u_t``;
            or a mapping from fields to their own.
        solver: Chooses the terms in place of the evidence, such as ``eq.LeastSquares()``.
        fields: The arrays to use; by default all.
        units: Units for names that lack them, such as ``{"x": "mm"}``.
        order: 1 or 2, the order in time. By default the data decide.
        periodic: Whether space is periodic, or the axes that are. By default the data decide.
        constraints: As in ``fit``. A field's name stands for its right side.
        known_laws: Whether to try known laws in place of a polynomial source.

    >>> t, x = np.linspace(0, 1, 50), np.arange(64) * np.pi / 32
    >>> u = sum(np.exp(-0.3 * k**2 * t[:, None]) * np.sin(k * x + k**2) for k in (1, 2, 3))
    >>> print(discover_pde({"t [s]": t, "x [m]": x, "u [K]": u}).text(digits=2))
    ∂u/∂t = (0.3 m²/s)*u_xx
    """
    if order not in (None, 1, 2):
        raise EqdiscError(f"order is 1 or 2, the order in time, not {order!r}.")
    if solver is not None and not isinstance(solver, Solver):
        raise EqdiscError(f"solver is one such as eq.BestSubset(3), not {solver!r}.")
    record = FieldRecord(read_fields(data, time, space, fields, units))
    names, texts = record.names, listed_names(constraints)
    libraries = _libraries(library, names.fields)
    bound, undefined = record.bind(reduce(add, libraries.values())) if libraries else (None, [])
    if bound is None:
        candidates = [*offered.default_candidates(names, record.is_isotropic)]
        candidates += angle_candidates(record) if known_laws else ()
    else:
        candidates = [*offered.listed_candidates(names, bound)]
    offers = dict.fromkeys(names.fields, candidates)
    if isinstance(library, Mapping):
        offers = {n: [t for t in candidates if t.written in own] for n, own in libraries.items()}
    is_free = solver is None and not texts
    may_widen = is_free and bound is None

    def contests(wrapped: Sequence[str]) -> dict[str, FieldContest]:
        weak, orders = record.weak(wrapped), [order] if order else [1, 2]
        found = {name: FieldContest([Side.blank(weak, name, n) for n in orders]) for name in offers}
        for name, contest in found.items():
            contest.search(offers[name])
            if may_widen:
                found[name] = _widened(contest, record, candidates, known_laws)
        return found

    with np.errstate(all="ignore"):
        wrapped = _periodic_axes(record, periodic)
        found = contests(wrapped)
        # Ends that only seem to join act as a source there.
        is_spent = any(contest.is_spent for contest in found.values())
        is_doubtful = periodic is None and wrapped and not is_spent and _strain(found)
        if is_doubtful and _strain(windowed := contests([])) < _MENDED * _strain(found):
            wrapped, found = [], windowed
        if is_free:
            choice = FieldChoice({name: _with_shares(contest) for name, contest in found.items()})
        else:
            choice = solve_jointly(
                record, found, candidates, offers, solver or BestSubset(), texts, bound
            )
        details = FitDetails(
            next(iter(found.values())).best.rows,
            solver=type(solver).__name__ if solver else "weak form",
            settings={"periodic": ", ".join(wrapped)},
            excluded=dict.fromkeys(undefined, "is undefined for some values of the fields"),
            constraints=choice.reports,
        )
        return FieldSystem(equations(record, choice, details, bound))


def _libraries(library: "Libraries | None", fields: Sequence[str]) -> dict[str, Library]:
    if library is None and len(fields) > _MOST_FIELDS:
        raise EqdiscError(
            f"There are {len(fields)} fields. Name at most {_MOST_FIELDS}, or give a library."
        )
    if not isinstance(library, Mapping):
        return {} if library is None else dict.fromkeys(fields, as_library(library))
    if not library or not library.keys() <= set(fields):
        raise EqdiscError(f"The keys of library must be among the fields, {', '.join(fields)}.")
    return {name: as_library(own) for name, own in library.items()}


def _widened(
    contest: FieldContest, record: FieldRecord, candidates: list[FieldTerm], known_laws: bool
) -> FieldContest:
    if known_laws:
        for leader in (leaders := contest.leaders):
            contest.screen(with_known_sources(leader, record, candidates))
        if contest.leaders != leaders:
            contest.improve(candidates)
    if contest.is_spent or not contest.best.misfit:
        return contest
    wider = copy(contest)
    wider.search([*candidates, *offered.rarer_candidates(record.names, record.is_isotropic)])
    return wider if wider.best.misfit < _MENDED * contest.best.misfit else contest


def _periodic_axes(record: FieldRecord, periodic: bool | Names) -> list[str]:
    space = record.names.axes[1:]
    if isinstance(periodic, bool):
        return list(space) if periodic else []
    for axis in set(listed_names(periodic)) - set(space):
        raise EqdiscError(f"periodic names {axis!r}, which is not among {', '.join(space)}.")
    return record.periodic if periodic is None else listed_names(periodic)


def _strain(found: Mapping[str, FieldContest]) -> float:
    """In nats, the misfit and any patchwork of rare terms that hides it."""
    sides = [contest.best for contest in found.values()]
    return sum(side.misfit / 2 + max(side.cost - _PATCHWORK, 0) for side in sides)


def _with_shares(contest: FieldContest) -> list[tuple[float | None, Side]]:
    scores, sides = zip(*contest.ranked, strict=True)
    odds = np.exp(np.subtract(scores, scores[0]))
    pairs = zip(odds / odds.sum(), sides[: 1 + _MOST_RIVALS], strict=False)
    return [(float(share), side) for share, side in pairs if share > _LEAST_SHARE]
