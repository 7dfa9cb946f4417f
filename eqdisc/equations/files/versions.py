"""The versions of the saved format, and the step from each to the next."""

from typing import Any

FORMAT = "eqdisc"
VERSION = 2


def migrated(entry: dict[str, Any], version: int) -> dict[str, Any]:
    """One saved equation, without its rivals, as the current version would hold it."""
    if version < 2:
        kinds = ["other"] * len(entry["notes"])
        entry = entry | {"note_kinds": kinds, "name": None, "share": None}
        entry |= {"recorded": {}, "declared": {}, "order": [*entry["units"], *entry["constants"]]}
        entry["left"] = entry["left"] | {"space": []}
    return entry
