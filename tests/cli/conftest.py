import json
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from eqdisc.cli import app


@pytest.fixture(autouse=True)
def among_examples(tmp_path, monkeypatch):
    for table in (Path(__file__).parents[2] / "examples").glob("*.csv"):
        shutil.copy(table, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    """Runs a command line, which must exit with the given code."""

    def invoke(line, stdin=None, code=0):
        result = CliRunner().invoke(app, shlex.split(line), input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result

    return invoke


@pytest.fixture
def document(run):
    return lambda line, stdin=None: json.loads(run(f"{line} --format json", stdin).stdout)


@pytest.fixture
def refusal(run):
    """The message of a command that must fail in one line and print no result."""

    def invoke(line, stdin=None):
        result = run(f"{line} --quiet", stdin, code=1)
        assert result.stdout == ""
        assert result.stderr.startswith("Error: ") and result.stderr.count("\n") == 1
        return result.stderr

    return invoke
