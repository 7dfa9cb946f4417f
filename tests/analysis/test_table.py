"""Every result shows itself, and the names in it stay text."""

import pickle
import shutil
import subprocess

import numpy as np
import pytest

import eqdisc as eq
from eqdisc.analysis import Table

NAME = r"<b>a&\input{x}"


@pytest.fixture(scope="module")
def results():
    x = np.linspace(1, 2, 12)
    data = eq.Dataset({NAME: x, "<i>": x**2 + np.cos(40 * x) / 50}, units={NAME: "µm", "<i>": "%"})
    library = eq.polynomial([NAME], 3)
    law = eq.fit(data, "<i>", library)
    return [
        eq.lasso_path(data, "<i>", library),
        eq.best_subsets(data, "<i>", library),
        eq.validate(data, "<i>", libraries={NAME: library, "50%": ["1"]}, folds=2),
        eq.validate(data, "<i>", library, folds=2),
        eq.validation_curve(data, "<i>", degrees=[1, 2]),
        eq.stability(data, "<i>", library, resamples=5),
        eq.diagnose(data, library, "<i>"),
        eq.contributions(law),
        eq.check_residuals(law, data),
        eq.next_measurement(law),
    ]


def test_names_stay_text_in_html(results):
    for result in results:
        page = result._repr_html_()
        assert "&lt;" in page and "<b>" not in page and "<i>" not in page
        assert str(result) == repr(result) == result.table().text()


def test_results_are_immutable_and_can_be_pickled(results):
    for result in results:
        with pytest.raises(AttributeError):
            result.notes = ()
        assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")
def test_every_table_compiles(results, tmp_path):
    odd = Table(["[x]", "R²", None], [["[1]", 1.5e-12, np.inf], ["*", -3, np.nan]])
    body = "\n\n".join(result.latex() for result in [*results, odd])
    assert r"\input" not in body and r"$1.5 \times 10^{-12}$" in body
    opening = r"\documentclass{article}\usepackage{amsmath,booktabs}\begin{document}"
    (tmp_path / "tables.tex").write_text(f"{opening}\n{body}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "tables.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1500:]
