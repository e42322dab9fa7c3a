"""Where to draw a graph: causes to the left of their effects, and edges around the nodes."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from statistics import fmean

from bakeoff.graph.dag import Dag, Edge, causal_order

LANE = 0.3  # the height that a passing edge takes, where a node takes 1
SWEEPS = 6

Point = tuple[int, float]
Link = tuple[Hashable, Hashable]


@dataclass(frozen=True)
class Layout:
    nodes: dict[str, Point]
    """Each node's column, and its height above the middle."""
    routes: dict[Edge, list[Point]]
    """Each edge's point in every column from its cause to its effect."""
    n_columns: int
    height: float


def lay_out(names: Sequence[str], dag: Dag) -> Layout:
    order = causal_order({name: dag.parents[name] for name in names})
    column: dict[Hashable, int] = {}
    for name in order:
        column[name] = max((column[parent] + 1 for parent in dag.parents[name]), default=0)
    for name in order:
        if dag.children[name] and not dag.parents[name]:
            column[name] = min(column[child] for child in dag.children[name]) - 1
    # An edge that skips columns gets a stop in each, so that it has room of its own.
    stops: dict[Edge, list[Hashable]] = {}
    for edge in dag.edges:
        passed = {(edge, i): i for i in range(column[edge[0]] + 1, column[edge[1]])}
        column.update(passed.items())
        stops[edge] = [edge[0], *passed, edge[1]]
    columns = [[n for n in column if column[n] == i] for i in range(max(column.values()) + 1)]
    links = [link for route in stops.values() for link in pairwise(route)]
    heights = _untangled(columns, links)
    return Layout(
        {name: (column[name], heights[name]) for name in names},
        {edge: [(column[s], heights[s]) for s in route] for edge, route in stops.items()},
        len(columns),
        max(sum(map(_room, stack)) for stack in columns),
    )


def _room(item: Hashable) -> float:
    return 1 if isinstance(item, str) else LANE


def _stacked(stack: list[Hashable]) -> dict[Hashable, float]:
    heights, top = {}, sum(map(_room, stack)) / 2
    for item in stack:
        heights[item] = top - _room(item) / 2
        top -= _room(item)
    return heights


def _untangled(columns: list[list[Hashable]], links: list[Link]) -> dict[Hashable, float]:
    """Sort each column by its neighbours' heights, back and forth; keep the fewest crossings."""
    heights = {item: y for stack in columns for item, y in _stacked(stack).items()}
    before, after = defaultdict(list), defaultdict(list)
    for left, right in links:
        after[left].append(right)
        before[right].append(left)
    tried = []
    for sweep in range(SWEEPS):
        near, stacks = (after, columns[::-1]) if sweep % 2 else (before, columns)
        for stack in stacks:
            pull = {item: fmean(heights[n] for n in near[item] or [item]) for item in stack}
            stack.sort(key=pull.__getitem__, reverse=True)
            heights |= _stacked(stack)
        crossings = sum(
            (heights[a] - heights[b]) * (heights[c] - heights[d]) < 0
            for stack in columns
            for a, b in combinations(stack, 2)
            for c in after[a]
            for d in after[b]
        )
        tried.append((crossings, dict(heights)))
    return min(tried, key=lambda attempt: attempt[0])[1]
