"""The full account of a result in plain text, as the command line prints it."""

import textwrap
from collections.abc import Sequence

import sympy as sp

from eqdisc.equations.notation.plain import TextNotation
from eqdisc.equations.parts.details import ConstraintReport
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.equations.printing.rendering import text
from eqdisc.equations.printing.rounding import as_printed, rounded_together
from eqdisc.terms import Printer, SignedText
from eqdisc.units import ONE, conversion_factor

_WIDTH = 100


def summary(
    laws: Sequence[EquationRecord], constraints: Sequence[ConstraintReport], notes: Sequence[str]
) -> str:
    sections = ["\n".join(map(text, laws)), *map(_fit_text, laws)]
    recognised = [recognised_text(law.recognised) for law in laws if law.recognised is not None]
    rivals = [_rival_text(rival) for law in laws for rival in law.alternatives]
    sections += [
        listed("With known constants", recognised),
        listed("Constraints", [str(report) for report in constraints]),
        listed("Notes", notes),
        listed("Alternatives", rivals),
    ]
    return "\n\n".join(section for section in sections if section)


def recognised_text(law: EquationRecord) -> str:
    """An equation with known constants by name, and their values after it."""
    notation = TextNotation(list(law.symbol_units))
    values = rounded_together(law).items()
    named = ", ".join(
        f"{name} = {notation.alone(law.constants[name].as_shown(), v)}" for name, v in values
    )
    return text(law, named=True) + (f", where {named}" if named else "")


def share_text(share: float) -> str:
    """A share of the evidence is never printed as all or nothing."""
    return "over 99 %" if share > 0.99 else "under 1 %" if share < 0.01 else f"{100 * share:.0f} %"


def standing(law: EquationRecord) -> list[str]:
    """The known law that an equation is, and its share of the evidence, where it has them."""
    name = [law.name] if law.name else []
    return name if law.share is None else [*name, f"{share_text(law.share)} of the evidence"]


def _rival_text(rival: EquationRecord) -> str:
    facts = standing(rival)
    if rival.metrics:
        facts.append(f"RMSE {rival.metrics.typical_error:.3g}")
    return text(rival) + (f"   [{'; '.join(facts)}]" if facts else "")


def _fit_text(law: EquationRecord) -> str:
    count = len(law.terms)
    facts = [*standing(law), f"{count} term{'s' * (count != 1)}, size {law.size}"]
    if law.details and law.details.proved:
        facts.append("proved the best subset")
    lines = [_constants_text(law), f"  {'; '.join(facts)}"]
    return "\n".join(line for line in [*lines, f"  {law.metrics}" if law.metrics else ""] if line)


def constant_rows(law: EquationRecord) -> list[tuple[str, str, str]]:
    """Each constant's name, its value with error and unit, and the term that it weighs."""
    law, notation = as_printed(law), TextNotation(list(law.symbol_units))
    term_of = dict(zip(law.weights, law.terms, strict=True))
    printer = Printer(
        law.variables, {name: SignedText(notation.name(name)) for name in law.constants}
    )
    rows = []
    for name, value in rounded_together(law).items():
        constant = law.constants[name].as_shown()
        shown = notation.alone(constant, value)
        is_ratio = constant.unit.dimension.is_dimensionless and not constant.unit.angle
        if is_ratio and constant.unit.scale != 1:
            shown += f" = {constant.magnitude * conversion_factor(constant.unit, ONE):.6g}"
        term = term_of.get(sp.Symbol(name), term_of.get(-sp.Symbol(name)))
        rows.append((name, shown, "" if term is None else printer.print(term)))
    return rows


def _constants_text(law: EquationRecord) -> str:
    rows = constant_rows(law)
    if not rows:
        return ""
    names, values = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [
        f"  {name:<{names}} = {shown:<{values}}   {term}".rstrip() for name, shown, term in rows
    ]
    return "\n".join([text(law, named=True), *lines])


def listed(title: str, items: Sequence[str]) -> str:
    wrapped = [
        textwrap.fill(
            item,
            _WIDTH,
            initial_indent="- ",
            subsequent_indent="  ",
            break_on_hyphens=False,
            break_long_words=False,
        )
        for item in items
    ]
    return "\n".join([title, *wrapped]) if items else ""
