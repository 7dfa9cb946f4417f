"""`eq.laws`: the known laws by name, as laws.toml lists them."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from importlib.resources import files
from typing import Any

from eqdisc.errors import UnknownKeyError, suggestion
from eqdisc.search.prior.known_law import KnownLaw, LawConstant


class Catalogue(Mapping[str, KnownLaw]):
    """The known laws. Case, accents and dashes do not matter in a name, and its start is enough.

    >>> laws["michaelis-menten"]
    Michaelis–Menten: Vmax*x/(K + x)
    >>> laws["Langmuir"].constants["K"].meaning
    'where half of it is reached'
    """

    @cached_property
    def _entries(self) -> dict[str, KnownLaw]:
        listed = tomllib.loads(files(__package__).joinpath("laws.toml").read_text("utf-8"))
        return {name: _law(name, entry) for name, entry in listed.items()}

    def __getitem__(self, name: str) -> KnownLaw:
        if name in self._entries:
            return self._entries[name]
        named = {own: law for law in self.values() for own in (law.name, *law.other_names)}
        key = _plain(str(name))
        found = [own for own in named if _plain(own) == key]
        found = found or [own for own in named if key and _plain(own).startswith(key)]
        if len(found) == 1:
            return replace(named[found[0]], name=found[0])
        hint = (
            f" It could be {' or '.join(map(repr, found))}." if found else suggestion(name, named)
        )
        raise UnknownKeyError(f"There is no law {name!r}.{hint} print(eq.laws) lists them all.")

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.values()))


def _plain(name: str) -> str:
    return re.sub(r"[^a-z]", "", unicodedata.normalize("NFKD", name).lower())


def _law(name: str, entry: Mapping[str, Any]) -> KnownLaw:
    constants = {}
    for symbol, text in entry["constants"].items():
        role, meaning = text.split(": ")
        constants[symbol] = LawConstant(meaning, *role.split(" of "))
    kinds = entry.get("only") or entry.get("usual", "any")
    return KnownLaw(
        name,
        entry["formula"],
        constants,
        usual=tuple(kinds.split(", ")),
        is_exclusive="only" in entry,
        weight=entry["weight"],
        other_names={own: tuple(text.split(", ")) for own, text in entry.get("also", {}).items()},
        odds={key: entry[key] for key in ("offset", "trend", "tail", "twice") if key in entry},
    )


laws = Catalogue()
