from pathlib import Path

import numpy as np
import pytest

import eqdisc as eq

SPRING = "fit spring.csv --target F"
PARABOLA = "x,y\n-2,-6\n-1,-2.5\n0,0\n1,1.5\n2,2\n"


def table(**columns):
    rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
    return "\n".join([",".join(columns), *rows])


def values(entry):
    return {term: weight["value"] for term, weight in entry["coefficients"].items()}


def test_the_result_goes_to_stdout_and_the_columns_to_stderr(run):
    result = run(f"{SPRING} --degree 3 --sigma dF")
    assert result.stdout.startswith("F = (0.2498 N/cm)*x\n")
    assert result.stderr.startswith("Read 20 rows from spring.csv:\n  x   cm  0.5 to 10\n")
    assert run(f"{SPRING} --quiet").stderr == ""


def test_json_has_the_weighted_least_squares_slope_and_loads(run, document):
    x, force, sigma = np.loadtxt("spring.csv", delimiter=",", skiprows=2).T
    found = document(f"{SPRING} --degree 2 --sigma dF")
    precision = np.sum((x / sigma) ** 2)
    assert found["coefficients"] == {
        "x": {
            "value": pytest.approx(np.sum(x * force / sigma**2) / precision),
            "stderr": pytest.approx(precision**-0.5),
            "unit": "N/cm",
        }
    }
    assert (found["variables"], found["unit"]) == ({"x": "cm"}, "N")
    assert any("conditional" in note for note in found["notes"])
    Path("printed.json").write_text(run(f"{SPRING} --format json --save saved.json").stdout)
    assert eq.load("printed.json") == eq.load("saved.json")


@pytest.mark.parametrize(
    "terms",
    [
        '--terms "1, x, x**2"',
        "--terms 1 --terms x --terms x^2",
        "--terms 'x, max(x, 1)' --terms x**2,",
        "--degree 1 --terms x**2",
        "--inputs x",
        "",
    ],
)
def test_ways_to_list_terms(document, terms):
    found = document(f"fit - --target y {terms}", PARABOLA)
    assert values(found) == pytest.approx({"x": 2, "x**2": -0.5})


def test_names_with_commas_and_spaces(document):
    text = '"mass, wet";dry mass\n1;2\n2;4\n3;6\n4;8\n'
    found = document("fit - --target 'mass, wet' --terms 'dry mass, 1'", text)
    assert values(found) == pytest.approx({"`dry mass`": 0.5})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--solver lasso --penalty 0.5", {"x": 2 - 0.5 / 10**0.5, "x**2": 0.5 / 34**0.5 - 0.5}),
        ("--solver Lasso --penalty 0.5 --refit", {"x": 2, "x**2": -0.5}),
        ("--solver lasso --penalty 1 --scale none", {"x": 1.9, "x**2": 1 / 34 - 0.5}),
        ("--solver ridge --penalty 1", {"x": 1, "x**2": -0.25}),
        ("--solver elastic_net --l1 3 --l2 1", {"x": 1 - 1.5 / 10**0.5}),
        ("--solver thresholded --threshold 0.5", {"x": 2}),
        ("--solver basis-pursuit --tolerance 0", {"x": 2, "x**2": -0.5}),
        ("--size 1", {"x": 2}),
        ("--size 1 --keep x**2", {"x**2": -0.5}),
        ("--solver least-squares --constraint 'coef(y, x) = 3'", {"x": 3, "x**2": -0.5}),
    ],
)
def test_solvers_on_orthogonal_columns(document, options, expected):
    found = document(f"fit - --target y --terms x,x**2 {options}", PARABOLA)
    assert values(found) == pytest.approx(expected)


def test_several_targets_keep_a_constraint(document):
    generator, x = np.random.default_rng(0), np.linspace(0, 1, 30)
    a, b = np.outer([3, -3], x) + generator.normal(0, 0.02, (2, 30))
    line = "fit - --target a,b --sigma a=0.02,b=0.02 --constraint 'a + b = 0'"
    first, second = document(line, table(x=x, a=a, b=b))["equations"]
    assert values(first) == pytest.approx({"x": 3}, rel=0.01)
    assert values(second)["x"] == pytest.approx(-values(first)["x"], rel=1e-12)


def test_an_identity_between_targets_is_pointed_out(run):
    x = np.arange(8)
    assert "a + b = 0 holds" in run("fit - --target a --target b", table(x=x, a=x, b=-x)).stdout


def test_a_robust_loss_and_weights_each_disarm_an_outlier(document):
    x = np.arange(1.0, 21)
    y = 2 * x + np.random.default_rng(0).normal(0, 0.01, 20) + 50 * (x == 7)
    text = table(x=x, y=y, w=(x != 7) * 1)
    for options in ("--loss huber --inputs x", "--weights w --degree 2"):
        found = document(f"fit - --target y {options}", text)
        assert values(found) == pytest.approx({"x": 2}, rel=1e-3)


@pytest.mark.parametrize(
    "options",
    ["--formula 'U0*exp(-t/tau)'", "--terms '1, exp(-t/tau)' --parameter 'tau=1 s'"],
)
def test_constants_inside_functions(document, options):
    t = np.linspace(0, 10, 20)
    found = document(
        f"fit - --target U --units t=s,U=V {options}", table(t=t, U=5 * np.exp(-t / 2))
    )
    assert found["parameters"]["tau"]["value"] == pytest.approx(2)
    assert found["parameters"]["tau"]["unit"] == "s"


def test_a_declared_domain_excludes_a_pole(document):
    found = document(f"{SPRING} --terms 'x, 1/x, sin(x/L)' --constant 'L=2 cm' --domain 'x=0 cm:'")
    assert list(found["details"]["excluded"]) == ["1/x"]


def test_a_split_scores_rows_that_were_held_out(document):
    x, y = np.arange(1.0, 7), np.array([1.1, 1.9, 3.2, 3.9, 5.3, 5.8])
    group = np.repeat(["a", "b"], 3)
    line = "fit - --target y --terms x --solver least-squares --split group:run"
    found = document(line, table(x=x, y=y, run=group))
    slopes = [x[rest] @ y[rest] / (x[rest] @ x[rest]) for rest in (group != own for own in group)]
    assert found["held_out"]["y"]["rmse"] == pytest.approx(np.mean((y - slopes * x) ** 2) ** 0.5)
    assert any("held out by group (run)" in note for note in found["notes"])


def test_reading_options(document):
    text = "Run 1\nx|y\n1,000|2,000\n2,000|4,000\n3,000|-999\n4,000|8,000\n"
    options = "--delimiter '|' --decimal , --missing -999 --header-line 2 --units 'y=m/s'"
    found = document(f"fit - --target y {options}", text)
    assert found["equation"] == "y = (2 m/s)*x"
    assert (found["details"]["dropped"], found["ranges"]["x"]) == (1, [1, 4])


def test_latex_is_alone_on_stdout(run):
    result = run(f"{SPRING} --sigma dF --format latex --digits 2 --siunitx --symbol 'x=\\xi'")
    assert result.stdout == "F = \\left(\\qty{0.25}{N.cm^{-1}}\\right)\\,\\xi\n"
    assert "Note: Standard errors" in result.stderr
    assert "\\toprule" in run(f"{SPRING} --format latex --named").stdout
    assert "0.2498 ± 0.0018" in run(f"{SPRING} --sigma dF --uncertainty").stdout.splitlines()[0]


def test_names_stay_text_on_a_terminal(run):
    result = run("fit - --target y", '"[bold]a[/bold]z","b\x1bc",y\n1,1,2\n2,1,4\n3,1,6\n5,1,10\n')
    assert "[bold]a[/bold]z" in result.stdout and "[bold]a[/bold]z" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit sprng.csv --target F", "Did you mean 'spring.csv'?"),
        ("fit spring.csv --target f", "Did you mean 'F'?"),
        (f"{SPRING} --terms 'x +'", "Cannot read 'x +'"),
        (f"{SPRING} --terms ''", "empty"),
        (f"{SPRING} --terms 'sin(x)'", "cm"),
        (f"{SPRING} --degree 99999", "limit"),
        (f"{SPRING} --solver laso", "Did you mean 'lasso'?"),
        (f"{SPRING} --penalty 0", "--solver ridge or lasso"),
        (f"{SPRING} --solver lasso --penalty -1", "zero or more"),
        (f"{SPRING} --sigma 0", "positive"),
        (f"{SPRING} --loss hubber", "'huber'"),
        (f"{SPRING} --units mm", "NAME=VALUE"),
        (f"{SPRING} --units x=mm --units x=m", "two values"),
        (f"{SPRING} --terms x --domain x=3", "two ends"),
        (f"{SPRING} --terms x --inputs x", "--inputs"),
        (f"{SPRING} --constant L=2", "--terms"),
        (f"{SPRING} --formula k*x --degree 0", "--formula"),
        (f"{SPRING} --split grup:x", "Did you mean 'group'?"),
    ],
)
def test_bad_input_is_one_line(refusal, line, message):
    assert message in refusal(line)


def test_a_dropped_ball(document, shared_data):
    ball = shared_data / "measured" / "bowling_ball_drop.csv"
    found = document(f"fit '{ball}' --target h --degree 2")["coefficients"]["t**2"]
    assert (found["value"], found["unit"]) == (pytest.approx(-5.02, abs=0.005), "m/s²")


def test_the_polynomial_leaves_out_the_error_column_and_says_so(run):
    printed = run(f"{SPRING} --degree 2").stdout
    assert "dF was left out" in printed and "--sigma" in printed
    assert "tie" not in printed and "Alternatives" not in printed
    assert "left out" not in run(f"{SPRING} --degree 2 --sigma dF").stdout


def test_every_rival_that_a_note_counts_is_listed(run):
    printed = run(f"{SPRING} --inputs x,dF").stdout
    listed = printed.partition("Alternatives\n")[2].count("[RMSE")
    assert f"cannot reject {listed} rival equations" in printed


@pytest.mark.parametrize(
    "command", ["fit --terms x", "fit --formula k*x", "discover --effort 0.01 --functions none"]
)
def test_the_shared_flags_mean_the_same_in_every_command(document, command):
    x = np.arange(1.0, 13)
    rows = table(x=x, y=np.where(x == 5, -999, 2 * x + 0.01 * (-1) ** (x // 2)), w=np.ones(12))
    flags = "--sigma 0.01 --weights w --loss huber --errors auto --constraint y(x=0)=0 --seed 1"
    found = document(f"{command} - --target y {flags} --validate --folds 2", rows)
    assert found["held_out"]["y"]["rmse"] < 0.02


@pytest.mark.parametrize("model", ["--terms x", "--formula k*x"])
def test_errors_in_an_input_and_kept_outliers(document, model):
    x, y = np.array([1.0, 2, 3, 4]), np.array([1.5, 1.6, 3.9, 3.4])
    flags = "--sigma 0.5 --input-sigma x=0.5 --keep-outliers"
    found = document(f"fit - --target y {model} {flags}", table(x=x, y=y))
    normal = np.linalg.svd(np.column_stack([x, y]))[2][-1]
    assert list(values(found).values()) == pytest.approx([-normal[0] / normal[1]])


def test_groups_are_fitted_saved_and_predicted(run, document):
    x = np.tile(np.arange(5.0), 2)
    Path("runs.csv").write_text(
        table(run=np.repeat(["a", "b"], 5), x=x, y=2 * x + (np.arange(10) > 4))
    )
    found = document(
        "fit runs.csv --target y --formula 'm*x + c' --by run --shared m --save f.json"
    )
    assert found["family"]["sharing"] == [["m"]]
    assert [law["parameters"]["c"]["value"] for law in found["equations"]] == pytest.approx([0, 1])
    last = run("predict f.json runs.csv").stdout.splitlines()[-1]
    assert float(last.split(",")[-1]) == pytest.approx(9)
