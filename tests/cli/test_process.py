"""What only a real process shows."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import typer.core

import eqdisc as eq
from eqdisc import cli

EQDISC = [sys.executable, "-m", "eqdisc"]


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "eqdisc", "fit", "--help"]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--target" in done.stdout and "typer" in imported
    assert not imported & {"numpy", "scipy", "sympy", "pint", "pandas", "matplotlib"}


def test_output_is_utf8_whatever_the_locale():
    done = subprocess.run(
        [*EQDISC, "fit", "-", "--target", "y"],
        input="θ [s],y [m]\n1,2\n2,8\n3,18\n4,32\n".encode(),
        capture_output=True,
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
        check=True,
    )
    assert done.stdout.decode().startswith("y = (2 m/s²)*θ**2")


def test_a_closed_pipe_is_quiet_and_the_model_is_still_saved():
    reader, writer = os.pipe()
    os.close(reader)
    line = [*EQDISC, "fit", "spring.csv", "--target", "F", "--quiet", "--save", "model.json"]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.stderr == "Saved model.json\n"
    assert eq.load("model.json").target == "F"


def test_a_file_on_standard_input_is_not_overwritten():
    table = Path("spring.csv").rename("table.json")
    before = table.read_bytes()
    with table.open() as stdin:
        line = [*EQDISC, "fit", "-", "--target", "F", "--save", "table.json"]
        done = subprocess.run(line, stdin=stdin, capture_output=True, text=True)
    assert done.returncode == 1 and "input file" in done.stderr
    assert table.read_bytes() == before


def test_windows_does_not_expand_a_product_as_file_names(tmp_path, monkeypatch, capsys):
    (tmp_path / "motion.csv").write_text("m,v,p\n1,2,2\n2,3,6\n3,5,15\n4,2,8\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**{**vars(os), "name": "nt"}))
    monkeypatch.setattr(cli, "gc", mock.Mock())
    monkeypatch.setattr(
        sys, "argv", ["eqdisc", "fit", "motion.csv", "--target", "p", "--terms", "m*v"]
    )
    with pytest.raises(SystemExit) as ending:
        cli.main()
    assert ending.value.code == 0 and "m*v" in capsys.readouterr().out
