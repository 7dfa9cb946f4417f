"""The catalogue of known laws, as data."""

import pytest

import eqdisc as eq
from eqdisc.search.prior.kinds import KINDS
from eqdisc.search.prior.roles import ROLES
from examples import build_laws


def test_every_entry_is_complete():
    assert len(eq.laws) >= 100
    for law in eq.laws.values():
        assert {symbol.name for symbol in law.expr.free_symbols} == {*law.constants, *law.inputs}
        assert all(own.role in ROLES and own.meaning for own in law.constants.values()), law
        kinds = [*law.usual, *(kind for own in law.other_names.values() for kind in own)]
        assert {part for kind in kinds for part in kind.split(" from ")} <= KINDS | {"any"}, law


def test_names_are_forgiving_but_never_guessed():
    assert eq.laws["debye-huckel"].name == "Debye–Hückel"
    assert eq.laws["Langmuir"].formula == eq.laws["Michaelis–Menten"].formula
    with pytest.raises(eq.EqdiscError, match="Gaussian peak"):
        eq.laws["Gaussian"]
    with pytest.raises(eq.EqdiscError, match="Did you mean 'Gompertz'"):
        eq.laws["Gomperz"]


def test_a_sum_keeps_its_constants_apart():
    law = eq.laws["Gaussian peak"] + eq.laws["Lorentzian peak"] + eq.laws["Straight line"]
    assert list(law.constants) == ["A", "x0", "w", "A1", "x01", "w1", "a", "b"]
    assert len(law.expr.free_symbols) == 9


def test_the_manual_lists_the_catalogue_as_it_is():
    assert build_laws.PAGE.read_text(encoding="utf-8") == build_laws.page()
