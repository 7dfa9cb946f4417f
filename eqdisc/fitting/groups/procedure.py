"""A formula and a table with labels, checked and ready for the estimator of groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eqdisc.arrays import Flags, Indices
from eqdisc.data import (
    TABLE_NUMBER,
    Dataset,
    Grouping,
    as_one_table,
    column_named,
    described,
    is_list_of_tables,
)
from eqdisc.equations import Note
from eqdisc.errors import EqdiscError, list_of, suggestion
from eqdisc.estimation import GroupFit, Groups, Opening, SharingChoice, estimate_groups
from eqdisc.fitting.formula.procedure import FormulaFit
from eqdisc.fitting.measurements.inputs import default_inputs
from eqdisc.fitting.measurements.response import Response, Target
from eqdisc.fitting.options import GroupOptions
from eqdisc.fitting.review.notes import listed_rows
from eqdisc.solvers.grouped import Blocks


@dataclass(frozen=True, eq=False)
class Labelled:
    """A table, and the group of each of its rows.

    Attributes:
        shared: The names of the constants to share, or None if the evidence is to decide.
    """

    data: Dataset
    by: tuple[str, ...]
    grouping: Grouping
    shared: Sequence[str] | None

    @classmethod
    def of(cls, data: Any, options: GroupOptions, default: str | None = None) -> "Labelled | None":
        """None if no groups are asked for. ``default`` stands in for ``shared``."""
        by, shared = list_of(options.get("by")), options.get("shared")
        if not by and not is_list_of_tables(data):
            if shared is not None:
                raise EqdiscError("shared= needs groups: name their column, as in by='run'.")
            return None
        if not all(isinstance(name, str) for name in by):
            raise EqdiscError("by names one or more columns of labels, as in by='run'.")
        table = as_one_table(data)
        by = list(dict.fromkeys(column_named(name, table.names) for name in by)) or [TABLE_NUMBER]
        names = list_of(default if shared is None else shared)
        grouping = Grouping.of(table, dict.fromkeys(by))
        return cls(table, tuple(by), grouping, None if names == ["auto"] else names)

    def inputs(self, target: Target, options: Mapping[str, Any]) -> list[str]:
        """The default inputs, less those that are constant within each group and so describe it."""
        members = list(self.grouping.members().values()) or [np.arange(len(self.data))]
        blocks = Blocks(np.array([len(rows) for rows in members]))
        steady = described(self.data, np.concatenate(members), blocks.starts, self.by, ())
        return [n for n in default_inputs(self.data, [target], options).names if n not in steady]

    def only(self, rows: Indices, response: Response) -> Dataset:
        """The table with no target on the other rows, so that arrays of weights still match it."""
        name = next(iter(response.column_units))
        values = np.full(len(self.data), np.nan)
        values[rows] = self.data.values(name)[rows]
        return self.data.with_values({name: values})

    def within(self, rows: Indices) -> "Labelled":
        """With the other rows in no group."""
        of_row = np.full(len(self.data), -1)
        of_row[rows] = self.grouping.of_row[rows]
        return replace(self, grouping=self.grouping._replace(of_row=of_row))

    @property
    def notes(self) -> list[Note]:
        rows = self.data.row_numbers[self.grouping.of_row < 0]
        text = f"There is no {' or '.join(self.by)} on {listed_rows(rows)}, which no group holds."
        return [Note(text, "groups")] if len(rows) else []


@dataclass(frozen=True, eq=False)
class FamilyFit:
    """The joint fit of a formula, and the groups that it is of.

    Attributes:
        left_out: For each group that is not among the ``labels``, the reason.
        choice: How the evidence decided what is shared, if it did.
    """

    table: Labelled
    planned: FormulaFit
    labels: Sequence[str]
    left_out: Mapping[str, str]
    opening: Opening
    fit: GroupFit
    choice: SharingChoice | None


@dataclass(frozen=True, eq=False)
class FamilyPlan:
    """The rows of a formula's fit, sorted into the groups that have enough of them."""

    table: Labelled
    planned: FormulaFit
    labels: Sequence[str]
    left_out: Mapping[str, str]
    opening: Opening

    @classmethod
    def of(
        cls, table: Labelled, planned: FormulaFit, is_shared: Flags | None = None
    ) -> "FamilyPlan":
        """Without ``is_shared``, the table says what is shared."""
        is_shared = _flags(table, planned) if is_shared is None else is_shared
        needed, every = int((~is_shared).sum()), table.grouping.labels
        of_row = table.grouping.of_row[table.data.positions(planned.rows.numbers)]
        sizes = np.bincount(of_row[of_row >= 0], minlength=len(every))
        reasons = {
            group: f"it has {sizes[group]} usable row{'s' * int(sizes[group] != 1)}"
            + f" for {needed} constants of its own" * bool(sizes[group])
            for group in np.flatnonzero(sizes < max(needed, 1)).tolist()
        }
        while True:
            kept = np.setdiff1d(np.arange(len(every)), list(reasons))
            left_out = {
                every[g]: f"The group {every[g]!r} was left out: {why}."
                for g, why in sorted(reasons.items())
            }
            if not len(kept):
                cause = next(iter(left_out.values()), f"No row has a {' and '.join(table.by)}.")
                raise EqdiscError(f"No group can be fitted. {cause} Share some constants.")
            rows = np.flatnonzero(np.isin(of_row, kept))
            rows = rows[of_row[rows].argsort(kind="stable")]
            opening = _opening(planned, rows, sizes[kept], is_shared)
            if not len(failed := kept[opening.found.costs == np.inf]):
                return cls(table, planned, [every[g] for g in kept], left_out, opening)
            reasons |= dict.fromkeys(failed.tolist(), "the formula is undefined on its rows")

    @property
    def is_shared(self) -> Flags:
        return _flags(self.table, self.planned)

    def run(self) -> FamilyFit:
        """With the sharing that the user named, or else that the evidence chooses."""
        is_shared, start, choice = self.is_shared, self.opening.found.points, None
        if self.table.shared is None and len(self.labels) > 1:
            choice = self.opening.choice()
            is_shared, start, _ = choice.best
        plan = self
        if (self.opening.groups.blocks.sizes < (~is_shared).sum()).any():
            plan = FamilyPlan.of(self.table, self.planned, is_shared)
            start = plan.opening.found.points
        fit = estimate_groups(plan.opening, is_shared, start)
        return FamilyFit(
            plan.table, plan.planned, plan.labels, plan.left_out, plan.opening, fit, choice
        )


def _opening(planned: FormulaFit, rows: Indices, sizes: Indices, is_shared: Flags) -> Opening:
    whole = Groups(planned.problem, Blocks(np.array([len(planned.rows)])))
    groups = Groups(whole.take(rows).problem, Blocks(sizes))
    deviations = {name: own[rows] for name, own in planned.assumptions.input_deviations.items()}
    return Opening.of(groups, replace(planned.assumptions, input_deviations=deviations), is_shared)


def _flags(table: Labelled, planned: FormulaFit) -> Flags:
    """Which constants are shared; before the evidence has decided, all may be."""
    names = list(planned.formula.starts)
    for name in table.shared or ():
        if name not in names:
            raise EqdiscError(
                f"shared names {name!r}, which is not a fitted constant.{suggestion(name, names)} "
                f"They are {', '.join(names)}."
            )
    return np.array([table.shared is None or name in table.shared for name in names])
