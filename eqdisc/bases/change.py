"""`change_basis`: the same equation, written in other functions."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any, overload

import numpy as np
import sympy as sp

from eqdisc.analysis.arguments import LawLike, as_equation, for_each
from eqdisc.bases.algebra.axis import Namer, graded_rank, product_function
from eqdisc.bases.algebra.long_sums import without_collections
from eqdisc.bases.algebra.weights import LEVEL, ErrorScale, Weight, mapped, weights_along
from eqdisc.bases.kinds.basis import Basis, Setting
from eqdisc.bases.kinds.custom import as_basis
from eqdisc.bases.precision import require_same_predictions
from eqdisc.equations import Equation, Note, Review, System, constant_names
from eqdisc.fitting import listed
from eqdisc.terms import Localiser, names_in, text_of
from eqdisc.units import Unit


@dataclass(frozen=True)
class Rewriting:
    """An equation's weights on the functions of a basis, some of which may be zero."""

    law: Equation
    basis: Basis
    weights: Mapping[sp.Expr, Weight]
    namer: Namer

    @classmethod
    def of(cls, law: Equation, basis: Basis, setting: Setting | None = None) -> "Rewriting":
        setting, noise = setting or Setting.of(law), ErrorScale.of(law)
        axes = basis.axes(setting)
        along = weights_along(law, axes)
        rests = {rest: rank for rank, rest in enumerate(dict.fromkeys(s.rest for s in along))}
        order = sorted(along, key=lambda s: (s.rest != 1, rests[s.rest], graded_rank(s.degrees)))
        along = {slot: along[slot] for slot in order if along[slot].value or along[slot].error}
        conditions = (condition.expr for condition in law.conditions)
        namer = Namer({*law.symbol_units, *names_in(*rests, *conditions)})
        mix = basis.mix(setting, namer, {slot.degrees for slot in along if along[slot].value})
        if mix is None:
            pairs = [(product_function(axes, s.degrees, namer) * s.rest, along[s]) for s in along]
        else:
            with without_collections():
                pairs = mix.coefficients(along, noise)
        return cls(law, basis, _merged(pairs, noise), namer)

    @property
    def uncertain(self) -> list[sp.Expr]:
        """The terms whose weights are not zero, but indistinguishable from it."""
        noise = ErrorScale.of(self.law)
        return [term for term, w in self.weights.items() if w.value and noise.is_uncertain(w)]

    def equation(self) -> Equation:
        law = self.law
        weights = {term: weight for term, weight in self.weights.items() if weight.value}
        sums = self.namer.sums
        factors = {term: sp.Mul.make_args(term) for term in weights}
        used = names_in(*(condition.expr for condition in law.conditions))
        for factor in chain.from_iterable(factors.values()):
            used |= sums[factor][1] if factor in sums else names_in(factor)
        available = {**law.constants, **self.namer.constants}
        inner = {name: constant for name, constant in available.items() if name in used}
        names = constant_names(len(weights), {*law.symbol_units, *inner})
        localise = Localiser({**law.symbol_units, **{n: c.unit for n, c in inner.items()}})
        dof = ErrorScale.of(law).dof

        def unit(term: sp.Expr) -> Unit:
            if not any(factor in sums for factor in factors[term]):
                return localise(term)[1]
            return Unit.product(sums[f][0] if f in sums else localise(f)[1] for f in factors[term])

        constants = {
            name: weight.constant(law.unit / unit(term), dof)
            for name, (term, weight) in zip(names, weights.items(), strict=True)
        }
        known = law.uncertainty
        if known is not None:
            rows = dict(zip(law.constants, known.factor, strict=True))
            rows = {
                name: row
                for name, row in rows.items()
                if name in inner and name not in self.namer.constants
            }
            rows |= {name: weight.row for name, weight in zip(names, weights.values(), strict=True)}
            spread = np.zeros((len(names) + len(inner), known.factor.shape[1]))
            for position, name in enumerate([*names, *inner]):
                if name in rows:
                    spread[position] = rows[name]
            known = dataclasses.replace(known, factor=spread)
        changed = law.replace(
            terms=tuple(weights),
            weights=tuple(map(sp.Symbol, names)),
            constants=constants | inner,
            uncertainty=known,
            # The subset was the best among other terms than these.
            details=law.details and dataclasses.replace(law.details, proved=None, gap=None),
            review=self._review,
        )
        # Those polynomials are centred on their sample, and slow to evaluate.
        if not sums:
            require_same_predictions(law, changed, self.basis.name)
        return changed

    def _review(self) -> Review:
        law, noise = self.law, ErrorScale.of(self.law)
        notes = []
        unknown = [name for name in self.basis.variables if name not in law.variables]
        if unknown and law.variables:
            notes.append(f"{listed(unknown)} is unused: the equation has no such variable.")
        if uncertain := self._listed(self.uncertain):
            notes.append(
                f"the coefficient of {uncertain} is not zero, but indistinguishable from "
                f"zero at the {LEVEL:.0%} level. Refit in this basis to see if it can go."
            )
        vanished = [
            term for term, w in self.weights.items() if not w.value and w.error > w.rounding
        ]
        if vanished and not noise.is_rounding:
            notes.append(
                f"the coefficient of {self._listed(vanished)} comes out as zero, but the "
                "data leave it uncertain. Intervals now take it to be exactly zero."
            )
        earlier = [note for note in law.notes if note.kind != "basis"]
        own = [Note(f"In this basis, {note}", "basis") for note in notes]
        return Review((*earlier, *own), law.alternatives, law.missing_term)

    def _listed(self, terms: list[sp.Expr]) -> str:
        return listed([text_of(term, self.law.variables) for term in terms])


def _merged(pairs: list[tuple[sp.Expr, Weight]], noise: ErrorScale) -> dict[sp.Expr, Weight]:
    """Equal terms as one: x - 1 times a factor 1/(x - 1) is the term 1."""
    rows: dict[sp.Expr, dict[int, Fraction]] = defaultdict(dict)
    for position, (term, _) in enumerate(pairs):
        rows[term][position] = Fraction(1)
    if len(rows) == len(pairs):
        return dict(pairs)
    return noise.cleared(mapped(rows, [weight for _, weight in pairs]))


@overload
def change_basis(law: LawLike, basis: Any) -> Equation: ...
@overload
def change_basis(law: System, basis: Any) -> System: ...
def change_basis(law: LawLike | System, basis: Any) -> Equation | System:
    """The same function as a weighted sum of the functions of another basis.

    Exact numbers stay exact. Fitted ones bring their units and covariance along; a coefficient
    that is zero but for rounding is dropped, and one that is merely within its error of zero is
    kept, with a note. Factors that are not polynomials pass through.

    Args:
        law: An Equation, a System, or text such as ``"y = 2*x - x**2/2"``.
        basis: Such as ``Shifted({"x": 1})``; or a list of functions.

    >>> from eqdisc import Legendre, Shifted
    >>> print(change_basis("y = 2*x - x**2/2", Shifted({"x": 1})))
    y = 3/2 + (x - 1) - (x - 1)**2/2
    >>> print(change_basis("y = 2*x - x**2/2", Legendre({"x": (-2, 2)})))
    y = -2/3 + 4*P_1(x/2) - 4*P_2(x/2)/3
    """
    if isinstance(law, System):
        return for_each(law, partial(_in_system, as_basis(basis), law))
    return Rewriting.of(as_equation(law), as_basis(basis)).equation()


def _in_system(basis: Basis, system: System, law: Equation) -> Equation:
    """One equation of a system may well lack a variable that the basis names."""
    units = {name: own.symbol_units[name] for own in system.values() for name in own.variables}
    setting = dataclasses.replace(Setting.of(law), recorded=units)
    return Rewriting.of(
        law.replace(symbol_units=units | dict(law.symbol_units)), basis, setting
    ).equation()
