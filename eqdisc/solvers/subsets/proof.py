"""Branch and bound over subsets.

A node stands for all subsets that hold its chosen columns and any of its free ones. None fits
better than all the free columns together, and one that leaves a column out loses at least what
the whole loses without it. That forces the clear terms in; one or two further terms are checked
all at once; only what is still open is branched on.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.solvers.linear import drop_losses, invert_upper, nonzero_or_one, squares, triangular
from eqdisc.solvers.subsets.contest import SearchColumns, SubsetContest, Support
from eqdisc.solvers.subsets.moves import Additions


@dataclass(frozen=True, eq=False)
class Node:
    """``block`` is [free columns | targets] outside the span of the chosen columns.

    ``bounds[i]`` is a lower bound on the RSS with i free columns added; it is infinite for a
    count that is settled.
    """

    chosen: Support
    free: Indices
    block: Floats
    bounds: Floats

    def open_counts(self, contest: SubsetContest) -> Indices:
        """The numbers of additions with which this node might still take the lead."""
        ceilings = contest.ceilings[len(self.chosen) :][: len(self.bounds)]
        return (self.bounds[: len(ceilings)] < ceilings).nonzero()[0]

    @property
    def operations(self) -> int:
        return self.block.size * (len(self.free) + min(len(self.block), len(self.free)))


def root(design: SearchColumns, kept: Support) -> Node:
    """The node of all subsets that hold the kept columns."""
    free = np.arange(design.columns.shape[1])
    block = np.concatenate([design.columns, design.targets], axis=1)
    if kept:
        free = np.delete(free, kept)
        order = np.concatenate([kept, free, np.arange(len(free) + len(kept), block.shape[1])])
        block = triangular(block[:, order])[len(kept) :, len(kept) :]
    return Node(kept, free, block, np.zeros(len(free) + 1))


def explore(
    nodes: list[Node], contest: SubsetContest, least_rss: Callable[[Support], float] | None = None
) -> list[Node]:
    """Branch depth first while the effort lasts, and return the nodes that are still open.

    ``least_rss`` is a further lower bound, on all the subsets of some columns.
    """
    nodes = list(nodes)
    while nodes:
        node = nodes.pop()
        if not len(node.open_counts(contest)):
            continue
        if least_rss is not None:
            least = least_rss((*node.chosen, *node.free.tolist()))
            node = replace(node, bounds=np.maximum(node.bounds, least))
        if not contest.can_afford(node.operations):
            nodes.append(node)
            break
        nodes += branch(node, contest)
    return [node for node in nodes if len(node.open_counts(contest))]


def gap(nodes: list[Node], contest: SubsetContest) -> float:
    """The share by which the open nodes might still lower the objective."""
    lowest = contest.objective
    for node in nodes:
        bounds = node.bounds[: len(contest.ceilings) - len(node.chosen)]
        sizes = slice(len(node.chosen), len(node.chosen) + len(bounds))
        lowest = min(
            lowest, contest.criterion.objective(bounds, sizes, contest.best.rounding).min()
        )
    return 1 - lowest / contest.objective if lowest < contest.objective else 0.0


def branch(node: Node, contest: SubsetContest) -> list[Node]:
    """Settle what can be settled of a node, and return its open children, best last."""
    contest.spend(3, node.operations)
    counts = node.open_counts(contest)
    if not len(counts) or counts[-1] <= 2:
        node = _settle_additions(node, contest)
        return [node] if len(node.open_counts(contest)) else []
    node, without = _ranked(node, contest)
    counts = node.open_counts(contest)
    if not len(counts):
        return []
    forced = int(np.count_nonzero(without >= contest.ceilings[len(node.chosen) + counts[0]]))
    node = _settle_additions(_with_leading(node, forced), contest)
    counts = node.open_counts(contest)
    if not len(counts):
        return []
    if counts[0] <= 2:
        return [node]
    # Child i takes the i strongest free columns and goes without the next one.
    children = []
    for taken, least in enumerate(without[forced:][: counts[-1] + 1]):
        rest = _with_leading(node, taken)
        bounds = np.maximum(rest.bounds[:-1], least)
        children.append(Node(rest.chosen, rest.free[1:], rest.block[:, 1:], bounds))
    if counts[-1] == len(node.free):
        children.append(_with_leading(node, len(node.free)))
    return [child for child in children if len(child.open_counts(contest))]


def rank_columns(block: Floats, count: int) -> tuple[Indices, Floats]:
    """The first ``count`` columns of a block, strongest first, and a bound without each.

    The bounds end with one more entry, the RSS with all the columns.
    """
    if len(block) <= count:
        columns = block[:, :count]
        gains = squares(block[:, count:].T @ columns) / nonzero_or_one(squares(columns))
        return np.argsort(-gains, kind="stable"), np.zeros(count + 1)
    factor = triangular(block)
    losses = drop_losses(invert_upper(factor[:count, :count]), factor[:count, count:])
    order = np.argsort(-losses, kind="stable")
    rest = factor[count:, count:]
    return order, np.vdot(rest, rest) + np.concatenate([losses[order], [0.0]])


def dispensable(design: SearchColumns, ceiling: float) -> Flags:
    """The columns that a subset might lack and still have an RSS below the ceiling."""
    width = design.columns.shape[1]
    # No subset without a column does better than all the other columns together.
    order, bounds = rank_columns(np.concatenate([design.columns, design.targets], axis=1), width)
    flags = np.zeros(width, dtype=bool)
    flags[order] = bounds[:-1] <= ceiling
    return flags


def reordered(block: Floats, order: Indices, count: int) -> tuple[Floats, Floats]:
    """The factor of some of the first ``count`` columns and the targets; each prefix's RSS."""
    factor = triangular(np.concatenate([block[:, order], block[:, count:]], axis=1))
    rss = squares(factor[::-1, len(order) :].T).cumsum()[::-1]
    return factor, np.concatenate([rss, [0.0]])[: len(order) + 1]


def _ranked(node: Node, contest: SubsetContest) -> tuple[Node, Floats]:
    """The node with its strongest columns first and tighter bounds; the bound without each."""
    count = len(node.free)
    order, bounds = rank_columns(node.block, count)
    factor, rss = reordered(node.block, order, count)
    contest.offer_prefixes(node.chosen, node.free[order], rss)
    # With i additions, one of the i + 1 strongest columns is left out.
    return Node(node.chosen, node.free[order], factor, np.maximum(node.bounds, bounds)), bounds[:-1]


def _with_leading(node: Node, count: int) -> Node:
    """The subsets of a triangular node that hold its first free columns."""
    chosen = (*node.chosen, *node.free[:count].tolist())
    return Node(chosen, node.free[count:], node.block[count:, count:], node.bounds[count:])


def _settle_additions(node: Node, contest: SubsetContest) -> Node:
    """Offer every subset with up to two additions that might lead, while the effort lasts."""
    size, width = len(node.chosen), len(node.free)
    counts = [count for count in node.open_counts(contest)[:3].tolist() if count <= 2]
    bounds = node.bounds.copy()
    if counts[:1] == [0]:
        contest.offer(node.chosen)
        bounds[counts.pop(0)] = np.inf
    if counts:
        additions = Additions(node.block[:, :width], node.block[:, width:])
    for count in counts:
        candidates = additions.singles if count == 1 else additions.pairs
        for bound, positions in candidates(contest.ceilings[size + count]):
            if bound < contest.ceilings[size + count]:
                if contest.steps_left <= 0:
                    return replace(node, bounds=bounds)
                contest.offer((*node.chosen, *node.free[positions].tolist()))
        bounds[count] = np.inf
    return replace(node, bounds=bounds)
