"""From a function that takes groups of options to a command that fails politely."""

import dataclasses
import inspect
import warnings
from collections.abc import Callable
from typing import Any

import typer

from eqdisc.cli.streams import tell
from eqdisc.errors import EqdiscError


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter into its fields, which is how commands share options."""
    own = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in own if dataclasses.is_dataclass(each.annotation)
    }
    spread = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for each in own
        for parameter in (
            inspect.signature(each.annotation).parameters.values()
            if each.name in groups
            else [each]
        )
    ]

    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(*(given.pop(field.name) for field in dataclasses.fields(group)))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            try:
                function(**given)
            except EqdiscError as error:
                tell(f"Error: {error}")
                raise typer.Exit(1) from None

    run.__name__, run.__doc__ = function.__name__, function.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    run.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    return run
