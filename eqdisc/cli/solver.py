"""The options that make a solver and its constraints."""

import dataclasses
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from eqdisc.cli.arguments import given_only, option, switch
from eqdisc.errors import EqdiscError, suggestion

if TYPE_CHECKING:
    from eqdisc.solvers import Solver

PANEL = "Solver"
_CLASS_NAMES = {
    "best-subset": "BestSubset",
    "least-squares": "LeastSquares",
    "ridge": "Ridge",
    "lasso": "Lasso",
    "elastic-net": "ElasticNet",
    "basis-pursuit": "BasisPursuit",
    "thresholded": "Thresholded",
}

Constraints = Annotated[
    list[str] | None,
    option(PANEL, "Such as 'a + b = 0', 'coef(a, x) >= 0' or 'y(x=0) = 0'.", "TEXT"),
]


@dataclass(frozen=True)
class SolverChoice:
    """A solver's name, and settings named as its fields are."""

    solver: Annotated[
        str | None, option(PANEL, f"{', '.join(_CLASS_NAMES)}; the first by default.", "NAME")
    ] = None
    size: Annotated[int | None, option(PANEL, "best-subset: the most terms.", "N")] = None
    effort: Annotated[float | None, option(PANEL, "best-subset: length of the proof.", "X")] = None
    penalty: Annotated[
        float | None, option(PANEL, "lasso, ridge: by default cross-validated.", "X")
    ] = None
    l1: Annotated[float | None, option(PANEL, "elastic-net: the ℓ1 penalty.", "X")] = None
    l2: Annotated[float | None, option(PANEL, "elastic-net: the ℓ2 penalty.", "X")] = None
    threshold: Annotated[
        float | None, option(PANEL, "thresholded: a share of the target.", "X")
    ] = None
    tolerance: Annotated[
        float | None, option(PANEL, "basis-pursuit: the residual norm allowed.", "X")
    ] = None
    refit: Annotated[bool, switch(PANEL, "lasso, elastic-net: undo the shrinkage.", "--refit")] = (
        False
    )
    scale: Annotated[
        str | None, option(PANEL, "Column scale for penalties: norm, std, rms, none.", "KIND")
    ] = None

    def built(self) -> "Solver | None":
        """The solver; None if nothing was chosen."""
        from eqdisc import solvers

        settings = given_only(**asdict(self))
        if not settings:
            return None
        kinds = {name: getattr(solvers, kind) for name, kind in _CLASS_NAMES.items()}
        name = _full_name(settings.pop("solver", "best-subset"))
        for setting in settings:
            owners = [each for each, kind in kinds.items() if setting in _settings_of(kind)]
            if name not in owners:
                raise EqdiscError(
                    f"--{setting} is not a setting of {name}. "
                    f"Leave it out, or pass --solver {' or '.join(owners)}."
                )
        solver: Solver = kinds[name](**settings)
        return solver


def _settings_of(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def _full_name(given: str) -> str:
    """best-subset, best_subset and BestSubset are one name."""
    for name, kind in _CLASS_NAMES.items():
        if given.replace("-", "").replace("_", "").lower() == kind.lower():
            return name
    raise EqdiscError(
        f"There is no solver {given!r}.{suggestion(given, _CLASS_NAMES)} "
        f"The solvers are {', '.join(_CLASS_NAMES)}."
    )
