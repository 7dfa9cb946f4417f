"""The error and the warning that users see, and the checks that all arguments share."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

Value = TypeVar("Value")


class EqdiscError(ValueError):
    """Input that eqdisc cannot use. The message names the cause and the mend."""


class UnknownKeyError(EqdiscError, KeyError):
    """A missing term or name. It is a KeyError too, so that ``in`` and ``get`` work."""

    __str__ = EqdiscError.__str__


class EqdiscWarning(UserWarning):
    """A result that needs care, such as a prediction outside the observed range."""


def mapping_of(given: Mapping[str, Value] | None, what: str, example: str) -> dict[str, Value]:
    """An optional argument that gives a value for each name."""
    if given is not None and not isinstance(given, Mapping):
        raise EqdiscError(f"{what} maps names to values, as in {example}; it cannot be {given!r}.")
    return dict(given or {})


def list_of(given: Any) -> list[Any]:
    """An argument that is one item or several, as a list. Text is one item."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that proposes the choice nearest to a mistyped name, or an empty string."""
    by_folded_case = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name).casefold(), by_folded_case, n=1)
    return f" Did you mean {by_folded_case[nearest[0]]!r}?" if nearest else ""
