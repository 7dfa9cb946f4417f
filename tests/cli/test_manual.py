import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_command_in_the_manual_runs(run):
    page = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    lines = re.findall(r"^eqdisc (.*)$", page, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        assert run(line.replace("examples/", "")).stdout.strip()
