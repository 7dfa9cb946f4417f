import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import eqdisc as eq
from eqdisc.terms import evaluate, parse, text_of

x, y = sp.symbols("x y")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x^2 + y", x**2 + y),
        ("-x**2", -(x**2)),
        ("2**-x", 2 ** (-x)),
        ("x**2**3", x**8),
        ("x/2/y", x / (2 * y)),
        ("x² · y⁻¹ − 1", x**2 / y - 1),
        ("0.1*x", x / 10),
        ("x**0.8", x ** sp.Rational(4, 5)),
        ("I**2*R", sp.Symbol("I") ** 2 * sp.Symbol("R")),
        ("lambda*gamma", sp.Symbol("lambda") * sp.Symbol("gamma")),
        ("gamma(x)", sp.gamma(x)),
        ("`Body mass`*µ", sp.Symbol("Body mass") * sp.Symbol("µ")),
        ("ln(x) + arctan(y)", sp.log(x) + sp.atan(y)),
        ("sin(pi*x)*e**y", sp.sin(sp.pi * x) * sp.exp(y)),
        ("exp(x - 273.15)", sp.exp(x - sp.Rational(5463, 20))),
    ],
)
def test_text_becomes_the_expected_expression(text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found the end"),
        ("x +", "character 4"),
        ("2x", r"products with \*"),
        ("(x", r"expected '\)'"),
        ("sine(x)", "Did you mean 'sin'"),
        ("sin(x, y)", "takes 1 argument"),
        ("x/0", "undefined"),
        ("sqrt(-1)", "undefined"),
        ("__import__('os').getcwd()", "unknown function"),
        ("x.real", "expected an operator"),
        ("9**9**9", "limit is 200"),
        ("((9*x)**199)**199", "too large"),
        ("exp(1e99*log(9*x))", "limit is 200"),
        ("gamma(1e9)", "too large"),
        ("1e999", "outside the range"),
        ("(" * 500 + "x" + ")" * 500, "nested more than 40"),
        ("x+" * 20_000 + "x", "40,001 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_explained(text, message):
    with pytest.raises(eq.EqdiscError, match=message):
        parse(text)


def test_a_long_decimal_exponent_is_evaluated_numerically():
    value = evaluate(parse("(12*x)**0.623456789"), {"x": 2.0})
    assert value == pytest.approx(24**0.623456789)


LEAVES = st.sampled_from(
    ["x", "y", "`a b`", "pi", "e", "0", "1", "2", "0.37", "12", "1e200", "199"]
)
FUNCTIONS = st.sampled_from(["exp", "log", "sqrt", "sin", "tan", "abs", "asin", "gamma", "tanh"])
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds("({}{}{})".format, inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner),
        st.builds("{}({})".format, FUNCTIONS, inner),
        st.builds("max({}, {})".format, inner, inner),
        st.builds("-{}".format, inner),
    ),
    max_leaves=10,
)


@settings(max_examples=400)
@given(st.one_of(st.text(), st.text("xe019.+-*/^()`, ²⁻"), EXPRESSIONS))
def test_the_parser_returns_or_raises_an_eqdisc_error(text):
    try:
        result = parse(text)
    except eq.EqdiscError as error:
        assert str(error)
    else:
        assert isinstance(result, sp.Expr)


@settings(max_examples=200)
@given(EXPRESSIONS.filter(lambda text: "1e200" not in text and "199" not in text))
def test_printed_text_reads_back_as_the_same_function(text):
    try:
        expr = parse(text)
        values = {"x": 0.7, "y": 0.3, "a b": 1.9}
        expected = float(evaluate(expr, values))
    except eq.EqdiscError:
        return
    if math.isfinite(expected):
        again = float(evaluate(parse(text_of(expr)), values))
        assert again == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    "text",
    ["x**7/y**3", "sqrt(x)**3*y**-0.5", "cot(x) + sech(y)", "besselj(1, x)*erf(y)", "atan2(y, x)"],
)
def test_columns_agree_with_arbitrary_precision(text):
    expr = parse(text)
    expected = float(expr.evalf(30, subs={x: 1.3, y: 0.4}))
    assert evaluate(expr, {"x": np.array([1.3]), "y": 0.4})[0] == pytest.approx(expected, rel=1e-14)
