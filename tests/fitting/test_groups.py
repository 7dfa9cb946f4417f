"""One form for several groups, against dense global fits and simulations."""

import json
import pickle
import shutil
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import eqdisc as eq

CRICKETS = Path(__file__).resolve().parents[3] / "shared/data/real/cricket_species.csv"
DECAY = "A*exp(-k*t) + b"


def decays(seed=0, sizes=(12, 20, 9, 15), noise=0.02, rates=0.5, offsets=0.3):
    random, count = np.random.default_rng(seed), len(sizes)
    group = np.repeat(np.arange(count), sizes)
    t = np.concatenate([np.linspace(0, 8 + index % 3, size) for index, size in enumerate(sizes)])
    A, k, b, noise = (
        np.broadcast_to(own, count)[group]
        for own in (np.linspace(1, 3, count), rates, offsets, noise)
    )
    y = A * np.exp(-k * t) + b + noise * random.normal(size=len(t))
    return pd.DataFrame({"run": [f"r{g + 1}" for g in group], "t [s]": t, "y [V]": y})


def global_fit(frame, sigma=1.0, **options):
    """With k shared, in the order of Family.covariance."""
    group, t, y = pd.factorize(frame["run"])[0], frame["t [s]"].values, frame["y [V]"].values

    def residuals(p):
        return (p[1::2][group] * np.exp(-p[0] * t) + p[2::2][group] - y) / sigma

    start = np.r_[0.4, np.tile([2, 0.3], group.max() + 1)]
    return least_squares(residuals, start, "3-point", xtol=1e-15, ftol=1e-15, gtol=1e-15, **options)


def stacked(family):
    own = [law.values[name] for law in family.values() for name in family.own]
    return np.array([*(constant.magnitude for constant in family.shared.values()), *own])


@pytest.mark.skipif(not CRICKETS.exists(), reason="The measured table is not distributed.")
def test_crickets_share_a_slope():
    family = eq.fit_formula(CRICKETS, "r", "a + b*T", by="species", shared=["b"])
    slope = family.shared["b"]
    assert (slope.magnitude, slope.error) == pytest.approx((3.6028, 0.0973), abs=5e-5)
    assert family.metrics.squared_error == pytest.approx(89.35, abs=5e-3)


@pytest.mark.parametrize("sigma", [None, 0.02])
def test_constants_and_joint_covariance_are_those_of_the_global_fit(sigma):
    frame = decays().sample(frac=1, random_state=0)
    family = eq.fit_formula(frame, "y", DECAY, by="run", shared="k", sigma=sigma)
    found = global_fit(frame.sort_index(), sigma or 1.0)
    variance = 1.0 if sigma else 2 * found.cost / (len(frame) - len(found.x))
    assert list(family) == ["r1", "r2", "r3", "r4"]
    assert stacked(family) == pytest.approx(found.x, rel=1e-7)
    expected = variance * np.linalg.inv(found.jac.T @ found.jac)
    assert family.covariance() == pytest.approx(expected, rel=1e-5, abs=1e-12)


def test_unshared_groups_find_their_own_distant_optima():
    t, rates = np.linspace(0, 10, 80), [0.7, 9.0, 2.3, 5.1, 13.0, 3.7]
    tables = [{"t": t, "y": 2 * np.sin(w * t + 0.3 * w % 2)} for w in rates]
    family = eq.fit_formula(tables, "y", "a*sin(w*t + p)")
    assert [family[n + 1].values["w"] for n in range(6)] == pytest.approx(rates)
    assert family.predict(tables).magnitude == pytest.approx(np.hstack([t["y"] for t in tables]))


def test_bounds_and_other_constraints_hold_in_every_group():
    frame = decays(offsets=[0.1, 0.3, 0.5, 0.2])
    options = {"by": "run", "shared": "k", "errors": "classical"}
    bounded = eq.fit_formula(frame, "y", DECAY, constraints=["b <= 0.35"], **options)
    found = global_fit(frame, bounds=(-np.inf, np.r_[np.inf, np.tile([np.inf, 0.35], 4)]))
    assert stacked(bounded) == pytest.approx(found.x, rel=1e-5)
    assert bounded["r3"].values["b"] == 0.35
    for shared in ([], ["k"]):
        family = eq.fit_formula(frame, "y", DECAY, by="run", shared=shared, constraints=["A < 8*b"])
        assert all(law.values["A"] <= 8 * law.values["b"] + 1e-9 for law in family.values())


def test_a_noisy_group_does_not_drag_a_shared_constant():
    frame = decays(sizes=[20] * 4, noise=[0.002, 0.002, 0.3, 0.002])
    rate = eq.fit_formula(frame, "y", DECAY, by="run", shared="k").shared["k"]
    assert abs(rate.magnitude - 0.5) < 3 * rate.error < 0.003


def test_a_wild_row_is_set_aside_and_named():
    frame = decays()
    frame.loc[17, "y [V]"] = -999
    family = eq.fit_formula(frame, "y", DECAY, by="run", shared="k")
    assert stacked(family) == pytest.approx(global_fit(frame.drop(17)).x, rel=1e-6)
    assert family["r2"].details.outliers == (17,) and "row 18" in family.notes[0]


def test_input_errors_give_orthogonal_regression():
    random = np.random.default_rng(0)
    x = np.tile(np.linspace(0, 5, 30), 2)
    table = {"g": np.repeat([1, 2], 30), "x": x + random.normal(0, 0.5, 60)}
    table["y"] = table["g"] + x + random.normal(0, 0.5, 60)
    options = {"by": "g", "shared": "b", "sigma": 0.5, "input_sigma": {"x": 0.5}}
    points = np.column_stack([table["x"], table["y"]]).reshape(2, 30, 2)
    axis = np.linalg.svd(np.vstack([*points - points.mean(axis=1, keepdims=True)]))[2][0]
    slope = eq.fit_formula(table, "y", "a + b*x", **options).shared["b"]
    assert slope.magnitude == pytest.approx(axis[1] / axis[0], rel=1e-5)


def test_the_evidence_finds_what_is_shared_and_intervals_cover():
    right, covered = 0, []
    for seed in range(20):
        rates = np.array([0.3, 0.5, 0.8, 0.6]) if seed % 2 else np.full(4, 0.5)
        frame = decays(seed, noise=[0.01, 0.02, 0.04, 0.02], rates=rates)
        family = eq.fit_formula(frame, "y", DECAY, by="run", shared="auto")
        right += set(family.shared) == ({"b"} if seed % 2 else {"b", "k"})
        for law, amplitude in zip(family.values(), np.linspace(1, 3, 4), strict=True):
            low, high = law.constants["A"].interval()
            covered.append(low.magnitude < amplitude < high.magnitude)
    assert right >= 18 and 0.88 <= np.mean(covered) < 1
    assert "A differs between groups (over 99 % sure)" in family.summary()


def test_discover_then_a_law_for_the_constants():
    random = np.random.default_rng(3)
    dose, c = np.repeat([1.0, 2, 3, 4, 6, 8], 5), np.tile([0.5, 1, 3, 8, 20], 6)
    v = 5 * dose * c / (2 + c) * (1 + random.normal(0, 0.01, 30))
    table = {"flask": np.repeat(np.arange(6), 5), "E [mg]": dose, "c [mM]": c, "v [mM/s]": v}
    family = eq.discover(table, "v", by="flask")
    assert (family.name, list(family.shared)) == ("Michaelis–Menten", ["K"])
    constants = family.table()
    assert constants.values("±Vmax")[0] == family[0].constants["Vmax"].error
    line = eq.fit_formula(constants, "Vmax", "a*E")
    assert line.values["a"] == pytest.approx(5, rel=0.02)
    assert line.uncertainty.basis == "declared sigma"


def test_fit_chooses_terms_that_no_group_could():
    random = np.random.default_rng(0)
    group, (x, z) = np.repeat(np.arange(10), 5), random.uniform(-1, 1, (2, 50))
    y = 3 * np.sin(group) + 2 * x - (1 + group / 5) * x * z + random.normal(0, 0.03, 50)
    family = eq.fit({"g": group, "x": x, "z": z, "y": y}, "y", by="g", shared=["x"])
    assert set(map(str, family.first.terms)) == {"1", "x", "x*z"}
    assert family[4].coefficients["x"].magnitude == pytest.approx(2, abs=0.05)
    assert family[4].coefficients["x"] == family[7].coefficients["x"]


def test_short_groups_and_missing_labels_cost_the_others_nothing():
    frame = decays(sizes=(12, 20, 1, 15))
    frame.loc[3, "run"] = None
    family = eq.fit_formula(frame, "y", DECAY, by="run", shared="k")
    clean = frame.dropna().query("run != 'r3'")
    assert stacked(family) == pytest.approx(global_fit(clean).x, rel=1e-6)
    about = " ".join(note for note in family.notes if note.kind == "groups")
    assert "no run on row 4" in about and "'r3' was left out: it has 1 usable row" in about
    for message, rows in {
        "'r3' was left out": frame.dropna(),
        "Row 4 has no run": frame,
        "no group 'r9'": clean.assign(run="r9"),
    }.items():
        with pytest.raises(eq.EqdiscError, match=message):
            family.predict(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "rn"}, "Did you mean 'run'"),
        ({"by": "run", "shared": "K"}, "Did you mean 'k'"),
        ({"shared": "k"}, "needs groups"),
        ({"by": 3}, "names one or more columns"),
        ({"by": "y"}, "No group can be fitted"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.fit_formula(decays(), "y", DECAY, **options)


def test_labels_may_be_several_columns_and_quantities():
    frame = decays().assign(**{"T [degC]": lambda own: 20.5 + 5 * (own["run"] > "r2")})
    frame["run"] = frame["run"].map({"r1": "a", "r2": "b", "r3": "a", "r4": "b"})
    family = eq.fit_formula(frame, "y", DECAY, by=["run", "T"])
    assert list(family) == ["a, 20.5", "a, 25.5", "b, 20.5", "b, 25.5"]
    new = {"run": ["b"], "T [K]": [298.65], "t [ms]": [2000]}
    assert family.predict(new) == family["b", 25.5].predict(new)


def test_a_family_saves_prints_and_plots(tmp_path):
    frame = decays().replace({"r1": "<b>50% & $_"})
    family = eq.fit_formula(frame, "y", DECAY, by="run", shared="auto")
    family.save(path := tmp_path / "family.json")
    for copy in (eq.load(path), pickle.loads(pickle.dumps(family))):
        assert copy == family and copy.summary() == family.summary()
        assert (copy.covariance() == family.covariance()).all()
        assert copy.table().to_frame().equals(family.table().to_frame())
    document = json.loads(path.read_text(encoding="utf-8"))
    document["family"]["equations"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(eq.EqdiscError, match="damaged"):
        eq.load(path)
    assert len(eq.plot.fit(family, frame).get_legend().get_texts()) == 4
    plt.close("all")
    assert "<td>&lt;b&gt;50% &amp; $_</td>" in eq.report(family, frame)
    if shutil.which("pdflatex"):
        body = f"\\[{family.latex()}\\]{family.latex_table()}"
        source = "\\documentclass{article}\\usepackage{amsmath,booktabs}\\begin{document}"
        (tmp_path / "a.tex").write_text(f"{source}{body}\\end{{document}}", encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "a.tex"]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_validation_holds_out_whole_groups():
    forms = [DECAY, "A/(1 + k*t) + b"]
    result = eq.validate(decays(), "y", forms, by="run", shared=["k", "b"])
    assert result.best.name == DECAY
    assert result.typical_error == pytest.approx(0.02, rel=0.25)
    assert sorted(fold.rows for fold in result.folds) == [9, 12, 15, 20]


def test_a_note_suggests_by_only_where_labels_matter():
    frame = decays()
    [note] = [note for note in eq.fit_formula(frame, "y", DECAY).notes if note.kind == "groups"]
    assert "by='run'" in note
    frame["run"] = np.random.default_rng(0).permutation(frame["run"])
    assert "groups" not in [note.kind for note in eq.fit_formula(frame, "y", DECAY).notes]
