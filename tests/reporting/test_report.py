import base64
import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import eqdisc as eq

NAME = '</pre><img src=x onerror="alert(1)">&amp;'
X = np.linspace(1, 1.5, 20)
DATA = {f"{NAME} [µm]": X, "y [‰]": 3 * X**2 + np.random.default_rng(0).normal(0, 0.1, 20)}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]


@pytest.fixture(scope="module")
def law():
    return eq.fit(DATA, "y", eq.polynomial([NAME], 3))


@pytest.fixture(scope="module")
def file(law, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    diagnosis = eq.diagnose(DATA, eq.polynomial([NAME], 1))
    eq.report(law, DATA, path, title=NAME, analyses=[diagnosis])
    return path


@pytest.fixture(scope="module")
def page(file):
    return Page(file.read_text(encoding="utf-8"))


def test_it_holds_the_latex_the_notes_the_rivals_and_the_plots(law, page):
    assert law.alternatives
    assert {law.latex(uncertainty=True), law.text(), law.notes[-1]} <= set(page.texts)
    # One rival is named in a note too.
    assert len(page.all("math")) == 3 + len(law.constants) + len(law.alternatives)
    images = [base64.b64decode(image["src"].partition(",")[2]) for image in page.all("img")]
    assert len(images) == 5 and all(b"<svg" in image for image in images)


def test_formulas_in_notes_are_typeset_and_prose_is_not():
    note = "The residuals of y (in m/s) follow x**2 + sin(x), and 1/x <b>too</b>; x - x is a/b."
    html = eq.report(eq.equation("y = 2*x").replace(notes=[note]))
    item = html[html.index("<li>") : html.index("</li>")]
    assert item.count("<math") == 2 and "<msup>" in item and "<mfrac>" in item
    assert "of y (in m/s) follow" in item and "&lt;b&gt;too&lt;/b&gt;; x - x is a/b." in item


def test_it_refers_to_nothing_outside_itself(page):
    addresses = [own[key] for _, own in page.elements for key in ("src", "href") if key in own]
    assert addresses and all(address.startswith("data:") for address in addresses)
    assert not any("url(" in text or "@import" in text for text in page.texts)


def test_names_stay_text(page):
    assert NAME in page.texts
    assert not any("onerror" in attributes for _, attributes in page.elements)


def test_no_latex_command_is_left_in_the_typeset_equations():
    names = ["T_in_max", "a&b", "lambda", "é-1%"]
    text = "y = besselj(0, lambda)*abs(`a&b`) + log10(`é-1%`)*erf(T_in_max)**2 - sqrt(lambda)/7"
    system = eq.System([eq.equation(text, dict.fromkeys(names)), eq.equation("z = exp(-x)")])
    html = eq.report(system)
    typeset = "".join(Page(html[html.index("<math") : html.index("</math>")]).texts)
    assert "\\" not in typeset and "λ" in typeset and "a&b" in typeset
    assert typeset.count("&") == 1


def test_units_are_upright_and_any_script_is_shown():
    html = eq.report(eq.equation("ж = 2 + 3*m", {"ж": "m", "m": "kg"}))
    assert all(part in html for part in ("<mtext>m</mtext>", "<mi>m</mi>", "<mtext>ж</mtext>"))


def test_a_table_in_partitions_is_sampled():
    import dask.dataframe

    x = np.linspace(0, 1, 4000)
    frame = dask.dataframe.from_pandas(pd.DataFrame({"x": x, "y": 2 * x}), npartitions=2)
    assert "It shows 400 rows spread over the table." in eq.report(eq.equation("y = 2*x"), frame)


def test_it_does_not_overwrite_its_table(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("x,y\n1,2\n")
    with pytest.raises(eq.EqdiscError, match="overwrite"):
        eq.report(eq.equation("y = 2*x"), table, str(table))
    assert table.read_text() == "x,y\n1,2\n"


def test_a_browser_runs_its_script_and_reports_no_fault(file, tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync "
    flags += "--disable-background-networking --disable-component-update --enable-logging=stderr"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    line = [chromium, *flags.split(), f"--user-data-dir={tmp_path}", "--dump-dom", file.as_uri()]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", timeout=120, check=True)
    buttons = Page(done.stdout).all("button")
    assert buttons and not any("hidden" in button for button in buttons)
    assert ":CONSOLE" not in done.stderr
