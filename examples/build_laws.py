"""Writes the table of docs/laws.md from the catalogue: python examples/build_laws.py"""

from pathlib import Path

import eqdisc as eq

PAGE = Path(__file__).parents[1] / "docs" / "laws.md"
HEAD = "| Law | Formula | Constants | Usual for |\n|---|---|---|---|\n"


def row(law: eq.KnownLaw) -> str:
    names = "; ".join([f"**{law.name}**", *law.other_names])
    ranges = {"any": "", "positive": " > 0", "below the data": " < x", "above the data": " > x"}
    constants = (f"`{name}`{ranges[c.allowed]}: {c.meaning}" for name, c in law.constants.items())
    usual = "only " * law.is_exclusive + ", ".join(law.usual)
    return f"| {names} | `{law.formula}` | {'; '.join(constants)} | {usual} |\n"


def page() -> str:
    opening = PAGE.read_text(encoding="utf-8").partition(HEAD)[0]
    return opening + HEAD + "".join(map(row, eq.laws.values()))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
