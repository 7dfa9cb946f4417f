"""From the text of differential equations to equations with units, but no values yet."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import sympy as sp

from eqdisc.equations import Constant, Equation, LeftSide, split_formula, velocity_name
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting.formula.reading import as_ratios, with_references
from eqdisc.observation.trajectories import Dynamics
from eqdisc.terms import Measure, exact, in_table_units, infer_units, names_in, parse, symbol
from eqdisc.units import Unit

_NAME = r"(`[^`]+`|[^\W\d]\w*)"
_SQUARED = r"(?:\^?2|²|\*\*2)"
_LEFT_SIDES = (
    (2, rf"d{_SQUARED}\s*{_NAME}\s*/\s*d\s*TIME{_SQUARED}"),
    (1, rf"d\s*{_NAME}\s*/\s*d\s*TIME"),
    (2, rf"{_NAME}\s*(?:''|″|′′)"),
    (1, rf"{_NAME}\s*['′]"),
)


class Request(NamedTuple):
    """All that decides the equations' form and units. It can be hashed, and so cached.

    Attributes:
        columns: The unit that each numeric column was recorded in, or None if it has none.
        initial: For some states an expression, or else the unit of a given value, if it has one.
        started: The unit of each start, if it has one.
    """

    time: str
    equations: tuple[str, ...]
    observe: tuple[tuple[str, str], ...]
    columns: tuple[tuple[str, Unit | None], ...]
    initial: tuple[tuple[str, sp.Expr | Unit | None], ...]
    started: tuple[tuple[str, Unit | None], ...]
    fixed: tuple[tuple[str, Measure], ...]


@dataclass(frozen=True, eq=False)
class WrittenSystem:
    """The user's equations, with the value 1 for each constant that is to be fitted.

    Attributes:
        outputs: An equation for each measured column.
        starts: One for each state's initial value.
        everything: An equation that holds all constants, for constraints and starts to refer to.
        own: The constants that are initial values, which every run has to itself, by state.
        given: The names of the initial values that the runs give, by state.
    """

    rates: Sequence[Equation]
    outputs: Sequence[Equation]
    starts: Sequence[Equation]
    everything: Equation
    dynamics: Dynamics
    inputs: tuple[str, ...]
    own: Mapping[str, str]
    given: Mapping[str, str]


def expression(text: str, names: Sequence[str] = ()) -> sp.Expr:
    """In it x' and x_dot both mean the rate of x, and a lone e is a name."""
    text = re.sub(rf"{_NAME}['′]", lambda found: f"`{velocity_name(found[1].strip('`'))}`", text)
    return parse(text, [*names, *["e"] * (not re.search(r"\be\s*(\*\*|\^)", text))])


@lru_cache(maxsize=64)
def written(request: Request) -> WrittenSystem:
    time, columns = request.time, dict(request.columns)
    sides = dict(_equation(text, time, list(columns)) for text in request.equations)
    second = [left.target for left in sides if left.order == 2]
    states = (*(left.target for left in sides), *map(velocity_name, second))
    if len(set(states)) < len(request.equations) + len(second) or time in states:
        raise EqdiscError("Each state needs exactly one equation, and the time needs none.")
    outputs = _outputs(request, states)
    starts, own, given, units = _starts(
        request, states, names_in(*sides.values(), *outputs.values())
    )
    used = names_in(*sides.values(), *outputs.values(), *starts.values())
    inputs = tuple(name for name in columns if name in used and name not in (*states, time))
    fixed = {name: value for name, value in request.fixed if name in used}
    fitted = sorted(used - {*states, *columns, *fixed, *given.values()}, key=lambda n: (len(n), n))
    _check_names(request, states, fitted, used | outputs.keys())

    for name in (time, *inputs, *outputs):
        units[name] = (columns[name] or Unit()).working
    like = list(units.values())
    known = {}
    for name, measure in fixed.items():
        value, units[name] = in_table_units(measure, like)
        known[name] = Constant.given(exact(value), units[name])
    for name, unit in request.started:
        if unit is not None:
            units[name] = in_table_units((1.0, unit), like, True)[1]
    for name in second:
        if name in units:
            units.setdefault(velocity_name(name), units[name] / units[time])
    for left, side in sides.items():
        sides[left] = with_references(as_ratios(side, units, fitted), units, known, used)

    # Each side over its left side is a pure number. What that leaves open is a pure number too.
    per = {left: symbol(left.target) / symbol(time) ** left.order for left in sides}
    pairs = [(symbol(name), side) for name, side in (*outputs.items(), *starts.items())]
    pairs += [(symbol(velocity_name(name)), symbol(name) / symbol(time)) for name in second]
    pairs += [(per[left], side) for left, side in sides.items()]
    ratios = [
        sp.Mul(part, 1 / left, evaluate=False)
        for left, side in pairs
        for part in sp.Add.make_args(side)
        if part != 0
    ]
    unknown = [name for name in (*fitted, *given.values(), *states) if name not in units]
    units |= infer_units(sp.Add(*ratios, evaluate=False), Unit(), units, unknown)
    constants = {name: Constant(1.0, units[name]) for name in (*fitted, *given.values())} | known
    variables = {name: units[name] for name in (*states, *inputs, time)}
    recorded = {name: unit for name, unit in columns.items() if unit is not None}

    def law(left: LeftSide, side: sp.Expr) -> Equation:
        used = {name: own for name, own in constants.items() if name in names_in(side)}
        terms, weights = split_formula(side, list(used), list(variables))
        symbols = variables | {left.target: units[left.target]}
        try:
            result = Equation(left, terms, weights, symbols, used, recorded=recorded)
            result.form  # noqa: B018 - building it checks the dimensions
        except EqdiscError as error:
            raise EqdiscError(
                f"The units do not agree in the equation for {left.target}. {error} A plain number "
                "has no unit; name one that has, as in constants={'g': '9.81 m/s^2'}."
            ) from None
        return result

    rates = [law(left, side) for left, side in sides.items()]
    seen, begun = ([law(LeftSide(n), e) for n, e in each.items()] for each in (outputs, starts))
    shown = {n: c for each in (*begun, *seen, *rates) for n, c in each.constants.items()}
    everything = Equation(
        LeftSide(time), (), (), variables, {n: shown[n] for n in constants if n in shown}
    )
    first = [symbol(velocity_name(r.target)) if r.left.order == 2 else r.form for r in rates]
    dynamics = Dynamics(
        states,
        time,
        (*first, *(rate.form for rate in rates if rate.left.order == 2)),
        tuple(start.form for start in begun),
        tuple(output.form for output in seen),
        tuple(fitted),
    )
    return WrittenSystem(rates, seen, begun, everything, dynamics, inputs, own, given)


def _equation(text: str, time: str, columns: Sequence[str]) -> tuple[LeftSide, sp.Expr]:
    left, _, right = text.partition("=")
    # People write d/dt whatever the column is called.
    clocks = [time] if "t" in columns else [time, "t"]
    for clock, (order, form) in product(clocks, _LEFT_SIDES):
        if found := re.fullmatch(form.replace("TIME", f"`?{re.escape(clock)}`?"), left.strip()):
            side = expression(right, columns).xreplace({symbol(clock): symbol(time)})
            return LeftSide(found[1].strip("`"), order, time), side
    raise EqdiscError(
        f"Cannot read the left side of {text!r}. Write dx/d{time} = ... or d2x/d{time}2 = ..., "
        "or x' = ... or x'' = ..."
    )


def _outputs(request: Request, states: Sequence[str]) -> dict[str, sp.Expr]:
    """Every column that has a state's name measures it, unless `observe` says otherwise."""
    columns = list(dict(request.columns))
    outputs = {name: symbol(name) for name in states if name in columns}
    for name, text in request.observe:
        if name not in columns or name == request.time:
            hint = suggestion(name, columns)
            raise EqdiscError(f"observe names {name!r}, which is not a measured column.{hint}")
        outputs[name] = expression(text, columns)
        if name in states and outputs[name] != symbol(name):
            raise EqdiscError(f"The column {name!r} has the name of a state; rename the state.")
        if names_in(outputs[name]).isdisjoint(states):
            raise EqdiscError(f"observe gives {name} as {text!r}, in which there is no state.")
    if not outputs:
        raise EqdiscError(
            f"No column has the name of a state ({', '.join(states)}). Say what was measured, as "
            f"in observe={{{columns[-1]!r}: {states[0]!r}}}."
        )
    return outputs


def _starts(
    request: Request, states: Sequence[str], used: frozenset[str] | set[str]
) -> tuple[dict[str, sp.Expr], dict[str, str], dict[str, str], dict[str, Unit]]:
    """Each state's initial value; the names of those fitted and given; and the units they show."""
    initial, columns = dict(request.initial), dict(request.columns)
    for name in initial.keys() - set(states):
        raise EqdiscError(f"initial names {name!r}, which is no state.{suggestion(name, states)}")
    starts, units = {}, {}
    own, given = dict[str, str](), dict[str, str]()
    for state in states:
        if isinstance(value := initial.get(state), sp.Expr):
            if names_in(value) & {*states, *columns}:
                raise EqdiscError(f"The initial {state} may hold constants only, unlike {value}.")
            starts[state] = value
            continue
        name = f"{state}_0"
        while name in used or name in columns:
            name += "_"
        starts[state], (given if state in initial else own)[state] = symbol(name), name
        if value is not None and state not in columns:
            like = [unit.working for unit in columns.values() if unit is not None]
            units[state] = in_table_units((1.0, value), like, True)[1]
    return starts, own, given, units


def _check_names(
    request: Request, states: Sequence[str], fitted: Sequence[str], used: frozenset[str] | set[str]
) -> None:
    started, columns = dict(request.started), dict(request.columns)
    for name in (*started, *dict(request.fixed)):
        if name in columns or name in states:
            hint = f" For its initial value use initial=, or the start {name}_0." * (name in states)
            raise EqdiscError(f"{name!r} is a column or a state, and not a constant.{hint}")
    for name in started.keys() - set(fitted):
        hint = suggestion(name, fitted)
        raise EqdiscError(f"{name!r} has a start but is not a constant to be fitted.{hint}")
    spare = [name for name in columns if name not in used]
    for name in (name for name in fitted if name not in started):
        if name.endswith("_dot") or (len(name) > 2 and get_close_matches(name, spare, cutoff=0.75)):
            raise EqdiscError(
                f"{name!r} is neither a state nor a column.{suggestion(name, [*spare, *states])} "
                f"If it is a constant to fit, list it: start={{{name!r}: None}}."
            )
    if not fitted:
        raise EqdiscError("The equations have no constant to fit, and no initial value is open.")
