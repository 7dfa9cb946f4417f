"""The flags that mean the same in every command that fits."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import eqdisc
from eqdisc.cli.arguments import given_only, items, one_or_pairs, option, pairs, switch
from eqdisc.cli.documents import scores_document

if TYPE_CHECKING:
    from eqdisc.analysis import Validation

_PANEL, _VALIDATION = "Errors and constraints", "Validation"


@dataclass(frozen=True)
class SharedOptions:
    """``Options`` as flags."""

    sigma: Annotated[
        list[str] | None,
        option(_PANEL, "A column or a value such as '0.1 N'; or NAME=SIGMA for each.", "SIGMA"),
    ] = None
    weights: Annotated[
        list[str] | None, option(_PANEL, "A column of row weights, or TARGET=COLUMN.", "COLUMN")
    ] = None
    input_sigma: Annotated[
        list[str] | None, option(_PANEL, "An input's error, as in 'x=dx'.", "NAME=SIGMA")
    ] = None
    loss: Annotated[
        str | None, option(_PANEL, "squared; or huber or bisquare, against outliers.", "LOSS")
    ] = None
    keep_outliers: Annotated[
        bool, switch(_PANEL, "Fit even the rows that are wildly off.", "--keep-outliers")
    ] = False
    errors: Annotated[
        str | None, option(_PANEL, "Standard errors: auto, classical or robust.", "KIND")
    ] = None
    constraint: Annotated[
        list[str] | None, option(_PANEL, "Such as 'k > 0', 'a + b = 0' or 'y(x=0) = 0'.", "TEXT")
    ] = None
    seed: Annotated[int | None, option(_PANEL, "The seed of every random choice.", "N")] = None

    def options(self, names: Collection[str]) -> dict[str, Any]:
        """For a table with these columns."""
        return given_only(
            sigma=one_or_pairs(self.sigma, names, "--sigma", "F=dF"),
            weights=one_or_pairs(self.weights, names, "--weights", "F=w"),
            input_sigma=pairs(items(self.input_sigma), "--input-sigma", "x=dx"),
            loss=self.loss,
            keep_outliers=self.keep_outliers,
            errors=self.errors,
            constraints=self.constraint,
            seed=self.seed,
        )


@dataclass(frozen=True)
class GroupFlags:
    """``GroupOptions`` as flags."""

    by: Annotated[
        list[str] | None,
        option("Groups", "Fit one form to the groups with these labels.", "COLUMNS"),
    ] = None
    shared: Annotated[
        list[str] | None,
        option("Groups", "Constants in common; or 'auto', or 'none'.", "NAMES"),
    ] = None

    def options(self, names: Collection[str], default: str) -> dict[str, Any]:
        by, shared = items(self.by, names), items(self.shared) or [default]
        if not by and not self.shared:
            return {}
        return {
            "by": by[0] if len(by) == 1 else by or None,
            "shared": [n for n in shared if n != "none"],
        }


@dataclass(frozen=True)
class HoldOut:
    """Whether and how a command validates its result."""

    validate: Annotated[
        bool, switch(_VALIDATION, "Also score the whole procedure on held-out rows.", "--validate")
    ] = False
    split: Annotated[
        str | None,
        option(_VALIDATION, "Hold out by: random, group:NAME, time:NAME or region:NAME.", "SPLIT"),
    ] = None
    folds: Annotated[int | None, option(_VALIDATION, "The number of held-out parts.", "N")] = None

    @property
    def is_asked(self) -> bool:
        return self.validate or bool(self.options)

    @property
    def options(self) -> dict[str, Any]:
        return given_only(split=self.split, folds=self.folds)

    def validated(
        self, data: Any, targets: list[str], *arguments: Any, **options: Any
    ) -> "Mapping[str, Validation]":
        """What ``validate`` gives for each target, if it was asked for."""
        if not self.is_asked:
            return {}
        return eqdisc.validate(data, targets, *arguments, **options | self.options)


def with_scores(law: Any, held_out: "Mapping[str, Validation]") -> Any:
    """The equation or family with its held-out figures among its notes."""
    if (own := held_out.get(law.target)) is None:
        return law
    if isinstance(law, eqdisc.Family):
        return replace(law, equations={n: with_scores(law[n], held_out) for n in law})
    return law.replace(notes=dict.fromkeys([*law.notes, f"{own.table().title}.", *own.notes]))


def score_fields(held_out: "Mapping[str, Validation]") -> dict[str, Any]:
    """The same figures for a JSON document."""
    return given_only(held_out={name: scores_document(own) for name, own in held_out.items()})
