import dataclasses
import shutil
import subprocess

import numpy as np
import pytest

import eqdisc as eq
from eqdisc.units import parse_unit

ODD_NAMES = [
    "T_in_max",
    "focal",
    "a&b",
    r"\input{x}",
    "50%",
    "x^2#$~",
    "größe",
    "λ_1",
    "温度",
    "a-b",
]
ODD_UNITS = ["°C", "%", "µm", "Ω", "deg", "Å", "kg/(m*s^2)", "1/s", "‰", "m^0.5"]


def measured(value, error, unit="m"):
    law = eq.fit({f"y [{unit}]": [1.0, 2.0]}, "y", ["1"], eq.LeastSquares())
    constant = dataclasses.replace(law.constants["c0"], magnitude=value, error=error)
    return law.replace(constants={"c0": constant}, metrics=None)


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [
        (10.5, 1.0, "(10.5 ± 1.0) m"),
        (1.99286, 0.0267, "(1.993 ± 0.027) m"),
        (-5.0223, 0.05, "(-5.02 ± 0.05) m"),
        (6.6743e-11, 1.5e-15, "(6.67430 ± 0.00015)e-11 m"),
        (12345.0, 250.0, "(12350 ± 250) m"),
        (0.001, 0.5, "(0.0 ± 0.5) m"),
        (-1e-17, 2e-9, "(0.0 ± 2.0)e-9 m"),
        (9192631770.0012, 2.4e-4, "(9192631770.00120 ± 0.00024) m"),
        (2.0000000000000004, 1e-16, "2 m"),
    ],
)
def test_the_uncertainty_sets_the_digits(value, error, expected):
    assert str(eq.Constant(value, parse_unit("m"), error)) == expected


def test_digits_on_request():
    assert measured(12.34, 0.01).text(digits=2) == "y = 12 m"
    assert measured(12.34, 0.01).latex(digits=2) == r"y = 12\,\mathrm{m}"


def test_value_error_and_unit_together():
    law = measured(10.5, 1.0)
    assert law.text(uncertainty=True) == "y = (10.5 ± 1.0) m"
    assert law.latex(uncertainty=True) == r"y = (10.5 \pm 1.0)\,\mathrm{m}"
    assert law.latex(uncertainty=True, siunitx=True) == r"y = \qty{10.5 +- 1.0}{m}"
    assert law.latex(named=True, symbols={"c0": r"\ell_0"}) == r"y = \ell_0"
    assert r"$c_{0}$ & $10.5 \pm 1.0$ & $\mathrm{m}$ \\" in law.latex_table()


@pytest.mark.parametrize(
    ("written", "text", "latex"),
    [
        ("2*x - x**2/2", "2*x - x**2/2", r"2\,x - \frac{x^{2}}{2}"),
        ("-x + 1", "1 - x", "1 - x"),
        ("a*(1 - exp(-x))", "a*(1 - exp(-x))", r"a\,\left(1 - \exp\left(-x\right)\right)"),
        ("1/sqrt(1 - x^2)", "1/sqrt(1 - x**2)", r"\frac{1}{\sqrt{1 - x^{2}}}"),
        ("x**1.5/(a*b)", "x**(3/2)/(a*b)", r"\frac{x^{3/2}}{a\,b}"),
        ("-sin(x)^2*abs(a)", "-abs(a)*sin(x)**2", r"-\left|a\right|\,\sin^{2}\left(x\right)"),
        ("theta_dot**2", "theta_dot**2", r"\dot{\theta}^{2}"),
        ("3*2**x", "3*2**x", r"3 \cdot 2^{x}"),
        ("focal*T_in_max", "T_in_max*focal", r"T_{\mathrm{in\_max}}\,\mathrm{focal}"),
        ("`a&b`/x1", "`a&b`/x1", r"\frac{\mathrm{a\&b}}{x_{1}}"),
    ],
)
def test_layout(written, text, latex):
    law = eq.equation(written)
    assert (str(law), law.latex()) == (f"y = {text}", f"y = {latex}")


def test_a_negative_constant_turns_the_sign_before_it():
    x = np.linspace(0, 2, 20)
    start = {"a": -1, "k": -1, "b": -1}
    law = eq.fit_formula(
        {"x": x, "y": -2 * np.exp(0.5 * x) / (x - 3)}, "y", "a*exp(-k*x)/(x + b)", start
    )
    assert str(law) == "y = -2*exp(0.5*x)/(x - 3)"


def test_text_without_units_holds_in_the_equations_units():
    law = eq.equation("z = a + b", units={"a": "cm", "b": "m", "z": "mm"})
    assert law.text(units=False) == "z = 10*a + 1000*b"


def test_a_system_is_aligned_and_numbers_its_constants_once():
    x = np.arange(6.0)
    system = eq.fit({"x": x, "a": 1 + x, "b": 2 * x}, ["a", "b"], ["1", "x"])
    assert system.text(named=True) == "a = c0 + c1*x\nb = c2*x"
    assert system.latex() == "\\begin{aligned}\na &= 1 + x \\\\\nb &= 2\\,x\n\\end{aligned}"


def test_a_mistyped_option_is_an_error():
    with pytest.raises(eq.EqdiscError, match="Did you mean 'digits'"):
        eq.equation("x").latex(digit=2)


def latex_samples():
    generator = np.random.default_rng(0)
    columns = dict(zip(ODD_NAMES, generator.uniform(1, 2, (10, 60)), strict=True))
    target = sum(columns.values()) + generator.normal(0, 0.01, 60)
    units = dict(zip(ODD_NAMES, ODD_UNITS, strict=True))
    data = eq.Dataset(columns | {"P_out [W]": target, "Δp [µPa]": -1e9 * target}, units=units)
    functions = "besselj(1, x)*erf(x)**2 + max(x, 2*z)/atan2(x, z) + log10(x)**(1/3) - e**x*pi"
    t = np.linspace(0, 5, 40)
    decay = {"t [ms]": t, "U [mV]": 5 * np.exp(-t / 2) + generator.normal(0, 0.05, 40)}
    return [
        eq.fit(data, ["P_out", "Δp"], eq.polynomial(ODD_NAMES, 1), eq.LeastSquares()),
        eq.fit_formula(decay, "U", "U0*exp(-t/tau)"),
        eq.fit_formula(decay, "U", "a*exp(-((t - m)/s)**2)"),
        eq.equation(functions),
    ]


def latex_document():
    styles = [{}, {"uncertainty": True}, {"uncertainty": True, "siunitx": True}, {"named": True}]
    body = []
    for result in latex_samples():
        body += [f"\\[{result.latex(**style)}\\]" for style in styles]
        body += [result.latex_table(), result.latex_table(siunitx=True)]
    preamble = r"\documentclass{article}\usepackage{amsmath,booktabs,siunitx}\begin{document}"
    return "\n\n".join([preamble, *body, r"\end{document}"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_everything_compiles_with_pdflatex(tmp_path):
    document = latex_document()
    assert r"\input" not in document
    (tmp_path / "all.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1500:]
    assert "Overfull" not in run.stdout
    assert "Missing character" not in (tmp_path / "all.log").read_text(errors="replace")


def test_a_notebook_gets_the_equation_as_mathematics():
    assert eq.equation("y = 2*x")._repr_latex_() == r"$\displaystyle y = 2\,x$"


def test_a_carry_does_not_cost_the_error_its_digit():
    assert str(eq.Constant(0.9984, error=0.038)) == "1.00 ± 0.04"
