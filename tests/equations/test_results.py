import copy
import dataclasses
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy import special

import eqdisc as eq

X = np.linspace(1, 5, 40)
NOISE = np.random.default_rng(0).normal(0, 0.01, 40)
DATA = {"x [cm]": X, "a [N]": 2 * np.sin(X / 2) + NOISE * X**2, "b [kN]": 1 / X + NOISE}


@pytest.fixture(scope="module")
def system():
    library = eq.Library(["1", "x", "1/x", "sin(x/L)"], constants={"L": "20 mm"})
    return eq.fit(DATA, ["a", "b"], library, constraints=["coef(a, 1) >= 0"])


def test_expr_form_and_predictions_agree(system):
    law, x = system["a"], sp.Symbol("x")
    assert law.expr.free_symbols == {x}
    filled = law.form.subs({name: c.value.magnitude for name, c in law.constants.items()})
    for expr in (law.expr, filled):
        np.testing.assert_allclose(
            sp.lambdify(x, expr)(X), law.predict({"x [m]": X / 100}).m_as("N")
        )
    assert law.score(DATA).rmse.magnitude == pytest.approx(law.metrics.rmse.magnitude)


def test_a_fitted_offset_inside_exp_does_not_overflow():
    x = np.linspace(995, 1005, 30)
    law = eq.fit_formula({"x": x, "y": 1 / (1 + np.exp(x - 1000))}, "y", "1/(1 + exp(x - m))")
    assert sp.lambdify(sp.Symbol("x"), law.expr)(1000.0) == pytest.approx(0.5)


def test_results_are_immutable(system):
    law = system["b"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        law.terms = ()
    for mapping in (law.constants, law.coefficients, law.ranges, system):
        with pytest.raises(TypeError):
            mapping["x"] = 1
    with pytest.raises(ValueError, match="read-only"):
        law.uncertainty.factor[0] = 0


def test_a_prediction_outside_the_domain_is_an_error(system):
    with pytest.raises(eq.EqdiscError, match="pole at x = 0, so it is undefined on row 2"):
        system["b"].predict({"x [cm]": [1, 0]})


def test_a_missing_input_gives_a_missing_prediction(system):
    assert np.isnan(system["b"].predict({"x [cm]": [2, np.nan]}).magnitude).tolist() == [
        False,
        True,
    ]


def test_timestamps_count_from_the_fitted_table_also_after_saving(tmp_path):
    hours = np.arange(10)
    times = np.datetime64("2020-05-01T00:00") + hours * np.timedelta64(1, "h")
    eq.fit({"t": times, "y": 5.0 + hours}, "y", ["1", "t"]).save(tmp_path / "law.json")
    assert eq.load(tmp_path / "law.json").predict({"t": times[7:]}).m == pytest.approx([12, 13, 14])
    assert eq.load(tmp_path / "law.json").at({"t": times[7]}).magnitude == pytest.approx(12)


def test_unknown_keys_get_a_suggestion(system):
    assert "x**7" not in system["a"].coefficients
    with pytest.raises(eq.EqdiscError, match="Did you mean 'a'"):
        system["A"]


def test_an_equation_by_hand_is_exact():
    x = sp.Symbol("x")
    assert eq.equation("y = 2*x - x**2/2").expr == 2 * x - x**2 / 2
    law = eq.equation("F = k*x", units={"x": "cm", "F": "N"}, constants={"k": "50 N/m"})
    assert law.predict({"x [mm]": [100]}).m_as("N") == pytest.approx([5])
    with pytest.raises(eq.EqdiscError, match="dimensions differ"):
        eq.equation("z = x + t", units={"x": "m", "t": "s"})


def test_saving_pickling_and_copying_keep_everything(system, tmp_path):
    system.save(tmp_path / "model.json")
    for again in (
        eq.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(system)),
        copy.deepcopy(system),
    ):
        assert again == system
        assert again.summary() == system.summary()
        assert again["a"].expr == system["a"].expr
        for kind in ("confidence", "prediction"):
            new, old = (own["a"].interval(DATA, kind=kind)[0].m for own in (again, system))
            np.testing.assert_array_equal(new, old)


def test_a_file_with_sorted_keys_keeps_its_covariance(tmp_path):
    law = eq.fit_formula(DATA, "b", "z + k/x", {"z": None, "k": None})
    (tmp_path / "law.json").write_text(json.dumps(json.loads(law.to_json()), sort_keys=True))
    np.testing.assert_allclose(
        eq.load(tmp_path / "law.json").interval(DATA)[0].m, law.interval(DATA)[0].m
    )


def test_a_version_1_file_opens_whole():
    path = Path(__file__).with_name("version_1.json")
    system, saved = eq.load(path), json.loads(path.read_text(encoding="utf-8"))
    law, entry = system["a"], saved["equations"][0]
    expected = entry["constants"]["c0"]["magnitude"] * np.sin(1.5)
    assert law.predict({"x [mm]": [30]}).m_as("N") == pytest.approx([expected])
    assert (list(law.notes), law.constants["c0"].error) == (
        entry["notes"],
        entry["constants"]["c0"]["error"],
    )
    assert system.constraints[0].text == "coef(a, 1) >= 0"
    assert {note.kind for note in system.notes} == {"other"}
    assert (law.name, law.share) == (None, None)
    assert pickle.loads(pickle.dumps(system)) == system


def test_kinds_names_and_shares_survive_and_are_shown(system, tmp_path):
    rival = system["b"].replace(name="Boyle", share=0.004)
    notes = [eq.Note("Row 3 was set aside.", "outliers"), "Plain."]
    law = system["a"].replace(notes=notes, alternatives=[rival], name="Hooke", share=0.9)
    both = eq.System([law, system["b"].replace(notes=[])])
    both.save(tmp_path / "both.json")
    for again in (both, eq.load(tmp_path / "both.json"), pickle.loads(pickle.dumps(both))):
        assert again.notes == ("a: Row 3 was set aside.", "a: Plain.")
        assert [note.kind for note in again.notes] == ["outliers", "other"]
        for shown in (again.summary(), eq.report(again)):
            assert all(part in shown for part in ("Hooke; 90 % of the", "Boyle", "under 1 %"))
    for note in (
        copy.copy(notes[0]),
        copy.deepcopy(notes[0]),
        pickle.loads(pickle.dumps(notes[0])),
    ):
        assert (note, note.kind) == (notes[0], "outliers")


def test_a_bessel_term_and_a_users_unit_load_in_a_fresh_process(tmp_path):
    report = "print(law.predict({'x [m]': [3.4036]}).m_as('V')[0], law.units['x'], law.latex())"
    writer = (
        "import pint, numpy as np, eqdisc as eq; from scipy.special import j0;"
        "pint.get_application_registry().define('smoot = 1.7018 m'); x = np.linspace(0, 9, 30);"
        "library = eq.Library(['x', 'besselj(0, x/L)'], constants={'L': '1 smoot'});"
        "law = eq.fit({'x [smoot]': x, 'y [V]': 3 * j0(x)}, 'y', library); law.save('law.json');"
    )
    reader = "import eqdisc as eq; law = eq.load('law.json');"
    written, read = (
        subprocess.check_output([sys.executable, "-c", code + report], cwd=tmp_path, text=True)
        for code in (writer, reader)
    )
    assert written == read
    assert float(read.split()[0]) == pytest.approx(3 * special.j0(2))
    assert read.split()[1] == "smoot"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "[1, 2]", "not an equation saved by eqdisc"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer"),
        (lambda text: text.replace('"weights"', '"w"'), "'weights' is missing"),
        (lambda text: text.replace('"sin"', '"__import__"'), "not a known function"),
        (lambda text: text.replace('"-1"', '"-99999999"'), "damaged"),
        (lambda text: text.replace('"c0": {', '"k": {'), "damaged"),
    ],
)
def test_a_bad_file_is_explained(system, tmp_path, damage, message):
    (tmp_path / "bad.json").write_text(damage(system.to_json()), encoding="utf-8")
    with pytest.raises(eq.EqdiscError, match=message):
        eq.load(tmp_path / "bad.json")


def test_a_failed_save_leaves_the_old_file(system, tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    old = system["a"].to_json()
    path.write_text(old, encoding="utf-8")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(eq.EqdiscError, match="No space left"):
        system.save(path)
    assert [file.read_text(encoding="utf-8") for file in tmp_path.iterdir()] == [old]


def test_saving_replaces_only_its_own_kind_and_keeps_the_mode(system, tmp_path):
    path = tmp_path / "file"
    for content in ("x,y\n1,2\n", '{"format": "other"}'):
        path.write_text(content)
        for write in (system.save, lambda path: eq.report(system, path=path)):
            with pytest.raises(eq.EqdiscError, match="will not overwrite"):
                write(path)
        assert path.read_text() == content
    path.write_text("")
    path.chmod(0o640)
    system["a"].save(path)
    system.save(path)
    assert eq.load(path) == system
    assert path.stat().st_mode & 0o777 == 0o640


def test_the_numpy_export_stands_alone():
    odd = '""" import os'
    law = eq.equation(f"y = besselj(1, lambda)*cot(`{odd}`) + max(np, 1, lambda)**2/3 + pi")
    namespace = {}
    exec(law.to_python("model"), namespace)
    values = {"lambda": [1, 2], "np": [3, 0], odd: [0.5, 0.7]}
    exported = namespace["model"](*(values[name] for name in law.variables))
    np.testing.assert_allclose(exported, law.predict(values).magnitude)
    assert "os" not in namespace
