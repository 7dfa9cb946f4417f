"""The parts of the search that must be exactly right, each against an independent calculation."""

import itertools

import numpy as np
import pytest
import sympy as sp

from benchmarks.recovery import recovered
from eqdisc.search.trees.canonical import tidy
from eqdisc.search.trees.gaps import Gaps, is_aliased
from eqdisc.search.trees.program import Columns, TreeProgram
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import BRACKET, FUNCTIONS, Factor, TreeTerm, call, evaluate
from eqdisc.solvers.beam import Beam, Dictionary, Regression, pursue

COLUMNS = np.random.default_rng(0).uniform(0.5, 1.5, (3, 20))
SPACE = Space(np.zeros((3, 1)), np.zeros(1), *np.ones((4, 3), dtype=bool))


def random_sum(generator, depth):
    """An expression that is positive on COLUMNS."""

    def factor():
        power = float(generator.choice([-2, -1, -0.5, 0.5, 1, 2]))
        if not depth or generator.random() < 0.5:
            return Factor(int(generator.integers(3)), power, bool(generator.random() < 0.2))
        function = str(generator.choice([BRACKET, BRACKET, "tanh", "atan"]))
        return call(function, *random_sum(generator, depth - 1), power=power)

    def term():
        factors = tuple(factor() for _ in range(generator.integers(1, 4)))
        return TreeTerm(generator.uniform(0.5, 2), factors)

    return tuple(term() for _ in range(generator.integers(1, 4)))


def test_tidying_keeps_the_values():
    generator = np.random.default_rng(0)
    for _ in range(200):
        model = random_sum(generator, 2)
        np.testing.assert_allclose(evaluate(tidy(model, SPACE), COLUMNS), evaluate(model, COLUMNS))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_jacobian_matches_finite_differences(function):
    argument = TreeTerm(0.2, (Factor(0, 1.3, fitted=True), Factor(1))), TreeTerm(0.1)
    bracket = call(BRACKET, TreeTerm(2.0), TreeTerm(0.7, (call(function, *argument),)), power=0.6)
    model = TreeTerm(1.5, (Factor(2), bracket._replace(fitted=True))), TreeTerm(0.3, (Factor(0),))
    program = TreeProgram(model, Columns(COLUMNS))
    np.testing.assert_allclose(program.predict(program.start), evaluate(model, COLUMNS))
    jacobian = program.jacobian(program.start, np.ones(20))
    for slopes, step in zip(jacobian, 1e-6 * np.eye(len(jacobian)), strict=True):
        above, below = (evaluate(program.model(program.start + s), COLUMNS) for s in (step, -step))
        np.testing.assert_allclose(slopes, (above - below) / 2e-6, atol=1e-7)


def test_a_wide_beam_finds_the_best_weighted_subsets():
    generator = np.random.default_rng(0)
    columns, forced = generator.normal(size=(9, 30)), generator.normal(size=(2, 30))
    target, weights = generator.normal(size=30), generator.uniform(0.5, 2, 30)

    def squares(members):
        design = np.vstack([columns[list(members)] * weights, forced]).T
        return np.linalg.lstsq(design, target)[1][0]

    regression = Regression(target, weights, forced)
    levels = pursue(Dictionary(columns, np.zeros(9)), regression, Beam(3, 100, 30, 0.0))
    assert len(levels) == 3
    for size, (best, *_) in enumerate(levels, start=1):
        expected = min(itertools.combinations(range(9), size), key=squares)
        assert tuple(sorted(best.members)) == expected
        assert best.squares == pytest.approx(squares(expected))


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        ("2.01*x/(1.1 + y)", ""),
        ("2.01*x/(1.1 + y) + 0.01*x", "idle"),
        ("2.1*x/(1.1 + 0.9*y)", "idle"),
        ("2.0*x**1.01/(1.0 + y)", "error"),
        ("x*exp(-0.3*y)", "error"),
    ],
)
def test_the_benchmark_accepts_only_the_right_structure(found, reason):
    verdict = recovered(sp.S(found), sp.S("2*x/(1 + y)"), {"x": (1, 5), "y": (1, 3)})
    assert bool(verdict) == (not reason)
    assert verdict.reason.startswith(reason)


def on_a_grid(x):
    with np.errstate(all="ignore"):
        return Sample(x[None], 1 + x, np.ones(len(x)))


@pytest.mark.parametrize("side", [1.0, -1.0])
@pytest.mark.parametrize(("place", "is_clear"), [(4.3, False), (12.0, True)])
def test_a_pole_is_found_from_either_side(side, place, is_clear):
    divisor = call(BRACKET, TreeTerm(-place), TreeTerm(1.0, (Factor(0),)), power=-1.0)
    model = (TreeTerm(1.0, (call("exp", TreeTerm(side * 0.005, (divisor,))),)),)
    with np.errstate(all="ignore"):
        assert Gaps(on_a_grid(np.arange(1.0, 11))).are_clear_for(model) == is_clear


@pytest.mark.parametrize(("frequency", "expected"), [(1.5, False), (1.6, True)])
def test_a_wave_is_aliased_above_the_nyquist_rate(frequency, expected):
    wave = (TreeTerm(1.0, (call("sin", TreeTerm(frequency, (Factor(0),))),)),)
    assert is_aliased(wave, on_a_grid(np.arange(2.0, 40, 2))) == expected
