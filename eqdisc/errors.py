"""The one error and the one warning that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class EqdiscError(ValueError):
    """Input that eqdisc cannot use. The message names the cause and the mend."""


class UnknownKeyError(EqdiscError, KeyError):
    """A missing term or name. It is a KeyError too, so that ``in`` and ``get`` work."""

    __str__ = EqdiscError.__str__


class EqdiscWarning(UserWarning):
    """A result that needs care, such as a prediction outside the observed range."""


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that proposes the choice nearest to a mistyped name, or an empty string."""
    by_folded_case = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name).casefold(), by_folded_case, n=1)
    return f" Did you mean {by_folded_case[nearest[0]]!r}?" if nearest else ""
