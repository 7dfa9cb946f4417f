"""Every snippet of the manual and the README runs, and prints what the page says it does."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import eqdisc

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_commands(script):
    """The eqdisc commands of a shell block; installing and benchmarking are not repeated here."""
    printed = ""
    for line in script.replace("\\\n", " ").splitlines():
        command = line.removeprefix("$ ")
        if re.search(r"(^|\| )eqdisc ", command):
            program = f"{shlex.quote(sys.executable)} -m eqdisc "
            run = subprocess.run(
                re.sub(r"(^|\| )eqdisc ", lambda match, p=program: match[1] + p, command),
                shell=True,
                capture_output=True,
                encoding="utf-8",
            )
            assert run.returncode == 0, f"{command}\n{run.stderr}"
            printed += run.stdout
    return printed


@pytest.mark.filterwarnings("ignore::eqdisc.EqdiscWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace, printed = {"__name__": "__main__"}, ""
    for language, label, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
            printed = capsys.readouterr().out
        elif language in ("sh", "bash", "console", "shell"):
            printed = run_commands(code)
        elif 'title="Output"' in label:
            assert code.strip() in printed
    plt.close("all")


def test_every_page_is_in_the_navigation():
    navigation = (ROOT / "mkdocs.yml").read_text(encoding="utf-8")
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in PAGES[1:]]
    assert [page for page in pages if page not in navigation] == []


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in eqdisc.__all__ if f".{name}\n" not in reference] == []
