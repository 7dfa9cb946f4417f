"""Lists and NAME=VALUE pairs as people type them."""

from collections.abc import Collection, Iterable
from typing import Any

import typer

from eqdisc.errors import EqdiscError


def option(panel: str, text: str, metavar: str | None = None, *flags: str) -> Any:
    """An option, listed under a heading of the help."""
    return typer.Option(
        *flags, help=text, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def switch(panel: str, text: str, flag: str) -> Any:
    """An option that takes no value and has no ``--no-`` twin."""
    return option(panel, text, " ", flag)


def items(given: Iterable[str] | None, names: Collection[str] = ()) -> list[str]:
    """The items of a repeated option, split at commas outside brackets and backticks.

    Text that is one of ``names`` is never split.

    >>> items(["1, max(x, y)", "`a, b`"])
    ['1', 'max(x, y)', '`a, b`']
    """
    parts = (part for text in given or () for part in ([text] if text in names else _split(text)))
    return [part.strip() for part in parts if part.strip()]


def pairs(given: Iterable[str], flag: str, example: str) -> dict[str, str]:
    """Items of the form NAME=VALUE."""
    found: dict[str, str] = {}
    for text in given:
        name, sign, value = (part.strip() for part in text.rpartition("="))
        if not (name and sign):
            raise EqdiscError(f"{flag} takes NAME=VALUE, as in {flag} {example!r}, not {text!r}.")
        if found.setdefault(name.strip("`"), value) != value:
            raise EqdiscError(f"{flag} gives two values for {name!r}; keep one.")
    return found


def one_or_pairs(
    given: Iterable[str] | None, names: Collection[str], flag: str, example: str
) -> str | dict[str, str] | None:
    """One value for everything, or one for each name."""
    listed = items(given, names)
    if len(listed) == 1 and (listed[0] in names or "=" not in listed[0]):
        return listed[0]
    return pairs(listed, flag, example) or None


def ranges(given: Iterable[str] | None, flag: str) -> dict[str, tuple[str | None, str | None]]:
    """Items of the form NAME=LOW:HIGH, of which either end may be left out."""
    found = {}
    for name, text in pairs(items(given), flag, "x=0 cm:9 cm").items():
        low, colon, high = text.partition(":")
        if not colon:
            raise EqdiscError(f"{flag} takes two ends, as in {flag} '{name}=0:9', not {text!r}.")
        found[name] = (low.strip() or None, high.strip() or None)
    return found


def given_only(**settings: Any) -> dict[str, Any]:
    """The settings that the user gave, so that the library keeps its own defaults."""
    return {
        name: value
        for name, value in settings.items()
        if value is not None and value is not False and value not in ([], {})
    }


def _split(text: str) -> list[str]:
    parts, depth, is_quoted = [""], 0, False
    for character in text:
        is_quoted ^= character == "`"
        if not is_quoted:
            depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth and not is_quoted:
            parts.append("")
        else:
            parts[-1] += character
    return parts
