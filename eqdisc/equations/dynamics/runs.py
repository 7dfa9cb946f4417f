"""The times, states and inputs that a dynamical system is given, as plain numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.units import Unit, convert, parse_quantity, split_quantity

Signal: TypeAlias = Callable[[float], float]


def velocity_name(position: str) -> str:
    """What a second-order equation calls the first derivative of its state."""
    return f"{position}_dot"


def is_held(values: Floats) -> bool:
    """Whether an input keeps each value until the next sample, as a switch or a set point does."""
    return bool(np.mean(values[1:] == values[:-1]) >= 0.5)


def plain(given: Any, unit: Unit, what: str) -> Floats:
    """A quantity, or text such as "2 cm", in `unit`. Plain numbers are taken to be in it."""
    try:
        magnitude, own = parse_quantity(given) if isinstance(given, str) else split_quantity(given)
        values = np.asarray(magnitude, dtype=float)
        values = np.asarray(values if own is None else convert(values, own, unit))
    except (TypeError, ValueError) as error:
        raise EqdiscError(f"Cannot use {what}: {error}") from None
    if not np.isfinite(values).all():
        raise EqdiscError(f"Cannot use {what}: every value must be finite.")
    return values


def one_number(given: Any, unit: Unit, what: str) -> float:
    values = plain(given, unit, what)
    if values.size != 1:
        raise EqdiscError(f"Cannot use {what}: it has {values.size} values, and needs one.")
    return float(values.item())


def in_order(given: Any, names: Sequence[str], what: str) -> list[Any]:
    """One entry for each name, from a mapping or from a sequence in the same order."""
    needed = f"Give {what} as {{name: value}} for: {', '.join(names) or 'nothing'}."
    if not isinstance(given, Mapping):
        is_single = isinstance(given, str) or not np.iterable(given)
        entries = [given] if is_single else list(given)
        if len(entries) != len(names):
            raise EqdiscError(f"Expected {len(names)} values but got {len(entries)}. {needed}")
        return entries
    for name in (name for name in given if name not in names):
        raise EqdiscError(f"The system has no use for {name!r}.{suggestion(name, names)} {needed}")
    for name in (name for name in names if name not in given):
        raise EqdiscError(f"There is no value for {name!r}. {needed}")
    return [given[name] for name in names]


def signal(given: Any, times: Floats | None, unit: Unit, name: str) -> Signal:
    """An input as a function of time, from a function, a constant or one value for each time."""
    what = f"the input {name!r}"
    if callable(given):
        return lambda time: one_number(given(time), unit, what)
    values = plain(given, unit, what)
    if values.size == 1:
        constant = float(values.item())
        return lambda time: constant
    if times is None or values.shape != times.shape:
        raise EqdiscError(
            f"Cannot use {what}: give a function of time, a constant, or in a simulation one "
            "value for each time."
        )
    order = np.argsort(times)
    times, values = times[order], values[order]
    if is_held(values):
        return lambda time: float(values[max(int(times.searchsorted(time, "right")) - 1, 0)])
    from scipy.interpolate import Akima1DInterpolator

    # Akima's curve is accurate on smooth inputs and does not ring around sharp changes.
    curve = Akima1DInterpolator(times, values, method="makima", extrapolate=True)
    return lambda time: float(curve(time))
