"""Equations as the source of standalone NumPy functions."""

import inspect
import keyword
import re
from collections.abc import Iterable, Mapping, Sequence

from eqdisc.equations.calculation.evaluation import first_guess, outcome
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.errors import EqdiscError
from eqdisc.solvers import roots
from eqdisc.terms import BY_HEAD, BY_NAME, ClassicalPolynomial, Printer, SignedText, derivative

_RESERVED = {"np", "scipy", "float", "find_roots", "mismatch"}


class _PythonPrinter(Printer):
    def __init__(self, identifiers: Mapping[str, str], constants: Iterable[str]) -> None:
        super().__init__(
            list(identifiers), {name: SignedText(identifiers[name]) for name in constants}
        )
        self._identifiers = identifiers

    def name(self, name: str) -> str:
        return self._identifiers[name]

    def built_in(self, name: str) -> str:
        return f"np.{name}"

    def polynomial(self, call: ClassicalPolynomial, arguments: Sequence[str]) -> str:
        return self.call(BY_HEAD[call.func].name, arguments)

    def call(self, name: str, arguments: Sequence[str]) -> str:
        if name == "sqrt":
            return f"np.sqrt({arguments[0]})"
        function = BY_NAME[name]
        ufunc = function.ufunc_name if "." in function.ufunc_name else f"np.{function.ufunc_name}"
        if len(arguments) > 2:
            return f"{ufunc}({arguments[0]}, {self.call(name, arguments[1:])})"
        call = f"{ufunc}({', '.join([*arguments, '0.5'] if name == 'heaviside' else arguments)})"
        return f"(1/{call})" if function.reciprocal else call


def identifiers_for(names: Sequence[str]) -> dict[str, str]:
    """A distinct, harmless Python name for each name from a file."""
    identifiers: dict[str, str] = {}
    for name in names:
        candidate = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "x"
        candidate = "x" * candidate[0].isdigit() + candidate
        while keyword.iskeyword(candidate) or candidate in {*_RESERVED, *identifiers.values()}:
            candidate += "_"
        identifiers[name] = candidate
    return identifiers


def module_source(laws: Mapping[str, EquationRecord]) -> str:
    """One function for each equation, under the given names."""
    functions = "\n\n".join(_function(name, law) for name, law in laws.items())
    imports = "import numpy as np\n" + "import scipy.special\n" * ("scipy.special." in functions)
    if any(law.unknown for law in laws.values()):
        # The root finder stands alone, so that the function solves exactly as `predict` does.
        imports += "\n" + inspect.getsource(roots).partition("import Floats\n")[2].lstrip()
        imports = "from __future__ import annotations\n\n" + imports
    return f"{imports}\n\n{functions}"


def _function(name: str, law: EquationRecord) -> str:
    if not name.isidentifier() or keyword.iskeyword(name) or name in _RESERVED:
        raise EqdiscError(f"{name!r} cannot be the name of a Python function.")
    identifiers = identifiers_for([*law.variables, *law.constants, *filter(None, [law.unknown])])
    arguments = [identifiers[variable] for variable in law.variables]
    units = [f"{identifiers[v]} {law.symbol_units[v].describe()}" for v in law.variables]
    description = "; ".join([*units, f"the result, {law.target}, {law.unit.describe()}."])
    lines = [f"def {name}({', '.join(arguments)}):", repr(description)]
    lines += [f"{argument} = np.asarray({argument}, dtype=float)" for argument in arguments]
    lines += [f"{identifiers[key]} = {float(value)!r}" for key, value in law.values.items()]
    printer = _PythonPrinter(identifiers, law.constants)
    if law.unknown is not None:
        unknown, slope = identifiers[law.unknown], derivative(law.mismatch, law.unknown)
        start = f"np.full(np.broadcast({', '.join([*arguments, '0'])}).shape, {first_guess(law)!r})"
        lines += [
            f"def mismatch({unknown}):",
            f"    return {printer.print(law.mismatch)}, {printer.print(slope)}",
            f"{unknown} = find_roots(mismatch, {start})",
        ]
    lines.append(f"return {printer.print(outcome(law))}")
    return "\n    ".join(lines) + "\n"
