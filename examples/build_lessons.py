"""Write each lesson's page and figure to docs/lessons/, by running its script cell by cell."""

import contextlib
import io
import re
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt

EXAMPLES = Path(__file__).resolve().parent
PAGES = EXAMPLES.parent / "docs" / "lessons"


def page_of(script: Path, figures: Path) -> str:
    """The lesson in Markdown, with what it prints. Its figure is saved in ``figures``."""
    image, namespace, blocks = f"{name_of(script)}.png", {"__name__": "__main__"}, []
    _, *cells = re.split(r"^# %%", script.read_text(encoding="utf-8"), flags=re.MULTILINE)
    for cell in cells:
        kind, _, body = cell.partition("\n")
        if "[markdown]" in kind:
            blocks.append(re.sub(r"^# ?", "", body, flags=re.MULTILINE).strip())
            continue
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), mock.patch.object(plt, "show") as show:
            exec(compile(body, str(script), "exec"), namespace)
        blocks.append(f"```python\n{body.strip()}\n```")
        if printed.getvalue():
            blocks.append(f'```text title="Output"\n{printed.getvalue()}```')
        if show.called:
            titles = [axes.get_title() for axes in plt.gcf().axes if axes.get_title()]
            blocks.append(f"![{'; '.join(titles)}]({image})")
            plt.savefig(figures / image, dpi=100)
            plt.close()
    blocks.append(f"This page is made from `examples/{script.name}`, which opens as a notebook.")
    return "\n\n".join(blocks) + "\n"


def name_of(script: Path) -> str:
    return script.stem.removeprefix("lesson_").replace("_", "-")


if __name__ == "__main__":
    for lesson in sorted(EXAMPLES.glob("lesson_*.py")):
        (PAGES / f"{name_of(lesson)}.md").write_text(page_of(lesson, PAGES), encoding="utf-8")
