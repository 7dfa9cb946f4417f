"""The commands that need no library: discover, dynamics and bases."""

from pathlib import Path

import numpy as np
import pytest

import eqdisc as eq

PARABOLA = "x,y\n-2,-6\n-1,-2.5\n0,0\n1,1.5\n2,2\n"


def test_discover_finds_the_pendulum_and_ignores_its_mass(document):
    found = document("discover pendulum.csv --target period --effort 0.05 --save law.json")
    assert list(found["coefficients"]) == ["sqrt(length)"]
    period = eq.load("law.json").predict({"length": "1 m"}).m_as("s")
    assert period == pytest.approx([2 * np.pi / 9.81**0.5], rel=2e-3)


def test_discover_can_be_restricted(document):
    text = "x,twin,y\n" + "".join(f"{x},{x * x},{3 * x * x}\n" for x in range(1, 9))
    found = document("discover - --target y --inputs x --functions none", text)
    assert found["equation"] == "y = 3*x**2"


@pytest.mark.parametrize(("flag", "outliers"), [("", (6,)), ("--keep-outliers", ())])
def test_discover_keeps_outliers_on_request(document, flag, outliers):
    text = "x,y\n" + "".join(f"{x},{-999 if x == 7 else 3 * x * x}\n" for x in range(1, 21))
    document(f"discover - --target y --effort 0.1 --save law.json {flag}", text)
    assert eq.load("law.json").details.outliers == outliers


def test_dynamics_finds_the_oscillator_and_predicts_its_rates(run, document):
    found = document("dynamics oscillator.csv --time t --save system.json --report page.html")
    position, velocity = (
        {term: weight["value"] for term, weight in law["coefficients"].items()}
        for law in found["equations"]
    )
    assert position == pytest.approx({"v": 1}, rel=0.01)
    assert velocity == pytest.approx({"x": -9, "v": -0.4}, rel=0.01)
    assert "a simulation from the start" in Path("page.html").read_text(encoding="utf-8")
    rates = document("predict system.json -", "x [m],v [m/s]\n0.01,0\n")["predictions"]
    assert rates["dv_dt_predicted"] == {"unit": "cm/s²", "values": pytest.approx([-9], rel=0.01)}


def test_dynamics_takes_several_files_and_labelled_runs(document):
    for name, starts in (("a.csv", (1, 2)), ("b.csv", (3,))):
        rows = (f"{x0},{t / 5},{x0 * np.exp(-t / 10)}\n" for x0 in starts for t in range(30))
        Path(name).write_text("trial,time [s],x [m]\n" + "".join(rows))
    line = "dynamics a.csv b.csv --time time --run trial --degree 2 --autonomous --report page.html"
    (law,) = document(line)["equations"]
    assert list(law["coefficients"]) == ["x"]
    assert law["coefficients"]["x"]["value"] == pytest.approx(-0.5, rel=1e-5)
    assert "Run 3: x" in Path("page.html").read_text(encoding="utf-8")


def test_bases_counts_terms(run, document):
    line = "bases '-x**2/2 + 2*x' --shift x=1 --range x=-2:2"
    assert [row["terms"] for row in document(line)["bases"]] == [2, 3, 3, 3]
    assert "3/2 + (x - 1) - (x - 1)**2/2" in run(line).stdout
    assert run(f"{line} --format latex").stdout.startswith("\\begin{tabular}")


def test_bases_saves_the_sparsest_form(run):
    run("bases 'h = 9 - 6*t + t**2' --save law.json --report page.html")
    assert str(eq.load("law.json")) == "h = (t - 3)**2"
    assert "Term counts by basis" in Path("page.html").read_text(encoding="utf-8")


def test_bases_refits_a_saved_equation(run):
    run("fit - --target y --save law.json", PARABOLA)
    line = "bases law.json --data - --basis monomial,orthogonal,hermite --solver least-squares"
    assert "predict the same in every basis" in run(line, PARABOLA).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("discover pendulum.csv --target perod", "Did you mean 'period'?"),
        ("discover pendulum.csv --target period --time-limit 0", "positive"),
        ("discover pendulum.csv --target period --functions sine", "Did you mean 'sin'?"),
        ("dynamics oscillator.csv --time time", "no column 'time'"),
        ("dynamics oscillator.csv pendulum.csv", "run 2"),
        ("dynamics oscillator.csv spring.csv --save spring.csv", "input file"),
        ("bases 'x +'", "Cannot read"),
        ("bases x --basis legendr", "Did you mean 'legendre'?"),
        ("bases x --basis orthogonal", "--data"),
        ("bases absent.json", "Cannot read absent.json"),
    ],
)
def test_bad_input_is_one_line(refusal, line, message):
    assert message in refusal(line)


def test_dynamics_fits_written_equations(run, document):
    rates = {1: 0.2, 2: 0.55}
    rows = (f"{n},{t},{5 * np.exp(-k * t):.4f}\n" for n, k in rates.items() for t in range(9))
    Path("cups.csv").write_text("cup,t [s],y [m]\n" + "".join(rows))
    line = "dynamics cups.csv --equations 'dx/dt = -k*x' --observe y=x --initial 'x=5 m'"
    assert "2: k = (0.55" in run(f"{line} --by cup").stdout
    (law,) = document(f"{line} --run cup --save cups.json")["equations"]
    assert -0.55 < law["coefficients"]["x"]["value"] < -0.2
