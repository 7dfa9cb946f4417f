"""Each lesson runs, draws its figure, and is what its page shows."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize("number", range(1, 7))
def test_a_lesson_matches_its_page(number, tmp_path):
    builder = runpy.run_path(str(EXAMPLES / "build_lessons.py"))
    [script] = EXAMPLES.glob(f"lesson_{number}_*.py")
    name, pages = builder["name_of"](script), builder["PAGES"]
    page = builder["page_of"](script, tmp_path)
    stale = "run `python examples/build_lessons.py`"
    assert page == (pages / f"{name}.md").read_text(encoding="utf-8"), stale
    assert (tmp_path / f"{name}.png").exists() and (pages / f"{name}.png").exists()
