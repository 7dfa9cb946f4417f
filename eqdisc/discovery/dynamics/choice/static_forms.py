"""Right-hand sides from the static search and its known laws, for what the tiers only approximate.

An approximation that follows the runs closely knows their rates far better than any difference
does, so its own values are the table that the search gets.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.data import Dataset
from eqdisc.discovery.dynamics.choice.finalists import Finalist
from eqdisc.discovery.dynamics.sides.shapes import Shape
from eqdisc.discovery.dynamics.sides.sums import SideFactor, Sum, Term, variable_term
from eqdisc.discovery.static.api import Search, ranked_forms
from eqdisc.errors import EqdiscError
from eqdisc.terms import compiled, expression_size, names_in, substitute, symbol

_SEARCH = Search(time_limit=None, effort=0.5)
_ROWS, _FORMS, _MOST_VARIABLES = 150, 3, 3
# Scatter of this share of the rates hides the approximation's own wiggles.
_BLUR = 2e-3
# Nats for each part of a function: more than the tiers' own, as there are more to choose from.
_PART = 0.9


def static_sides(closest: Finalist, equation: int) -> Iterator[Sum]:
    """The leading forms for the rates that one of a finalist's equations gives."""
    layout, record, side = closest.division.layout, closest.division.record, closest.model[equation]
    used = sorted({v for term in side.terms for factor in term for v in factor.variables})
    if not 0 < len(used) <= _MOST_VARIABLES or record.roles.clock in used:
        return
    random, states = np.random.default_rng(0), closest.fit.estimate.states
    rows = random.permutation(states.shape[1])[:_ROWS]
    rates = record.values(states).total(side)[rows]
    columns = {f"v{v}": states[v, rows] for v in used}
    units = {f"v{v}": record.roles.kinds[v] for v in used}
    columns["rate"] = random.normal(rates, _BLUR * rates.std())
    table = Dataset(columns, units | {"rate": layout.lefts[equation].unit(layout.units)})
    with suppress(EqdiscError):
        inputs = list(units)
        forms = ranked_forms(table, "rate", inputs, _SEARCH, {"progress": False})
        for ranked in forms.ranked[:_FORMS]:
            with suppress(EqdiscError):
                parts = sp.Add.make_args(sp.expand_mul(forms.equation(ranked).expr, deep=False))
                weights, shapes = zip(*(part.as_coeff_Mul() for part in parts), strict=True)
                terms = tuple(map(_term, shapes))
                closest.division.vocabulary.spell(terms)  # Refuses what has no consistent units.
                yield Sum(terms, np.array(weights, dtype=float))


def _term(expr: sp.Expr) -> Term:
    """A monomial, times one factor in which each fitted number is an inner constant."""
    monomial, rest = [], sp.S.One
    for factor in sp.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        if base.is_Symbol and power.is_Integer and power > 0:
            monomial += [int(base.name[1:])] * int(power)
        else:
            rest *= factor
    if rest == 1:
        return variable_term(*sorted(monomial))
    variables, numbers = sorted(names_in(rest)), sorted(rest.atoms(sp.Float))
    names = [*variables, *(f"c{place}" for place in range(len(numbers)))]
    form = rest.xreplace({n: symbol(f"c{place}") for place, n in enumerate(numbers)})

    def formula(m: Any, x: Sequence[Any], c: Sequence[Any]) -> Any:
        values = dict(zip(names, [*x, *c], strict=True))
        return substitute(form, values) if m is sp else compiled(form).slopes(values)[0]

    shape = Shape(formula, _PART * expression_size(form))
    places = tuple(int(name[1:]) for name in variables)
    return (
        *variable_term(*sorted(monomial)),
        SideFactor(shape, places, tuple(map(float, numbers))),
    )
