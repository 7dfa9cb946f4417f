"""The constants of a family as one table, in text and LaTeX."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from eqdisc.data import label_of
from eqdisc.equations.notation.latex_names import escaped
from eqdisc.equations.notation.plain import TextNotation
from eqdisc.equations.parts.family_record import FamilyRecord
from eqdisc.equations.printing import rendering
from eqdisc.equations.printing.rounding import rounded_together
from eqdisc.equations.printing.summary import listed, share_text, standing
from eqdisc.units import ONE, Unit

AnyFamily: TypeAlias = FamilyRecord[Any]
MOST_SHOWN = 60
"""Groups. ``latex_table`` and ``table`` hold them all."""


class Cells(NamedTuple):
    """Each heading with its unit, a row for each group, and each shared constant with its unit."""

    headings: list[tuple[str, Unit]]
    rows: list[list[str]]
    shared: dict[str, str]


def _cells(family: AnyFamily, notation: TextNotation, style: Any, most: int | None) -> Cells:
    """A row opens with the labels, as plain text. A shared constant gets the most digits needed."""
    with_errors, constants = style.get("uncertainty", True), family.first.constants
    headings = [(name, family.columns[name].unit or ONE) for name in family.by]
    headings += [(name, constants[name].as_shown().unit) for name in family.own]
    rows, finest = [], rounded_together(family.first, style.get("digits"))
    for place, law in enumerate(islice(family.values(), most)):
        rounded, labels = rounded_together(law, style.get("digits")), []
        for column in map(family.columns.__getitem__, family.by):
            labels.append(
                label_of((column.values if column.words is None else column.words)[place])
            )
        shown = {name: law.constants[name].as_shown() for name in family.own}
        numbers = [notation.alone(own, rounded[n], with_errors, False) for n, own in shown.items()]
        rows.append(
            [
                *labels,
                *(
                    own.removeprefix("(")[:-1] if own[0] + own[-1] == "()" else own
                    for own in numbers
                ),
            ]
        )
        finest = {
            n: max(own, rounded[n], key=lambda d: len(d.as_tuple().digits))
            for n, own in finest.items()
        }
    shared = {
        name: notation.alone(own.as_shown(), finest[name], with_errors)
        for name, own in constants.items()
        if name not in family.own
    }
    return Cells(headings, rows, shared)


def text_cells(family: AnyFamily, style: rendering.TextStyle) -> tuple[list[str], list[list[str]]]:
    """A line for each constant that has one value, and a table of the others under its headings."""
    notation = TextNotation(list(family.first.symbol_units))
    headings, rows, shared = _cells(family, notation, style, MOST_SHOWN)
    lines = [
        f"{n} = {text}" + " in all groups" * (n in family.shared) for n, text in shared.items()
    ]
    rows.insert(0, [name if unit == ONE else f"{name} [{unit}]" for name, unit in headings])
    if len(family) > MOST_SHOWN:
        rows.append([f"{len(family) - MOST_SHOWN:,} more", *["..."] * (len(headings) - 1)])
    return lines, rows if family.own else []


def text_table(family: AnyFamily, style: rendering.TextStyle) -> str:
    lines, rows = text_cells(family, style)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines += ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(f"  {line}" for line in lines)


def latex_with(formula: str, family: AnyFamily, style: rendering.LatexStyle) -> str:
    heading, rows, shared = _latex_cells(family, style, MOST_SHOWN)
    rows += [[r"\vdots"]] * (len(family) > MOST_SHOWN)
    body = " \\\\\n".join(
        [" & ".join(heading), r"\hline " + " & ".join(rows[0]), *map(" & ".join, rows[1:])]
    )
    table = f"\\begin{{array}}{{{_alignment(family)}}}\n{body}\n\\end{{array}}"
    lines = [rf"\displaystyle {formula}", *shared, *[table] * bool(family.own)]
    return "\\begin{array}{l}\n" + " \\\\\n".join(lines) + "\n\\end{array}"


def latex_table(family: AnyFamily, style: rendering.LatexStyle) -> str:
    heading, rows, shared = _latex_cells(family, style, None)

    def line(parts: Iterable[str]) -> str:
        return " & ".join(f"${part}$" for part in parts) + r" \\"

    lines = [f"\\begin{{tabular}}{{{_alignment(family)}}}", r"\toprule", line(heading), r"\midrule"]
    lines += [*map(line, rows), *[r"\midrule"] * bool(shared)]
    lines += [rf"\multicolumn{{{len(heading)}}}{{l}}{{All groups: ${own}$}} \\" for own in shared]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _latex_cells(
    family: AnyFamily, style: rendering.LatexStyle, most: int | None
) -> tuple[list[str], list[list[str]], list[str]]:
    notation, count = rendering.latex_notation(family.first, style), len(family.by)
    headings, rows, shared = _cells(family, notation, style, most)
    return (
        [notation.name(n) + rf"\;({notation.unit(unit)})" * (unit != ONE) for n, unit in headings],
        [[*(rf"\text{{{escaped(own)}}}" for own in row[:count]), *row[count:]] for row in rows],
        [f"{notation.name(name)} = {text}" for name, text in shared.items()],
    )


def _alignment(family: AnyFamily) -> str:
    return "l" * len(family.by) + "r" * len(family.own)


def verdicts(family: AnyFamily) -> list[str]:
    """Which constants differ between the groups, and how surely."""
    return [
        f"{name} is shared ({share_text(1 - chance)} sure)."
        if name in family.shared
        else f"{name} differs between groups ({share_text(chance)} sure)."
        for name, chance in family.differs.items()
    ]


def summary(family: AnyFamily) -> str:
    law, rivals = family.first, []
    facts = [*standing(law), f"{len(family):,} groups by {', '.join(family.by)}"]
    for rival in family.alternatives:
        known = [*standing(rival.first), f"RMSE {rival.metrics.typical_error:.3g}"]
        rivals.append(f"{rendering.text(rival.first, named=True)}   [{'; '.join(known)}]")
    head = [rendering.text(law, named=True), text_table(family, {})]
    sections = [
        "\n".join([*head, f"  {'; '.join(facts)}", f"  {family.metrics}"]),
        listed("Shared or separate", verdicts(family)),
        listed("Notes", family.notes),
        listed("Alternatives", rivals),
    ]
    return "\n\n".join(filter(None, sections))
