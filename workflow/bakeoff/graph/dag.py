"""Directed acyclic graphs. Planning asks about them on every run, so this imports nothing heavy."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from bakeoff.errors import SettingError

Edge = tuple[str, str]


def causal_order(parents: Mapping[str, Iterable[str]], *place: str) -> list[str]:
    """Causes before their effects, whatever the order of `parents`. Refuses a cycle."""
    try:
        sorter = TopologicalSorter({name: sorted(parents[name]) for name in sorted(parents)})
        return list(sorter.static_order())
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise SettingError(
            f"{cycle} is a cycle, and no variable can cause itself. Remove one of these links.",
            *place,
        ) from error


class Dag:
    def __init__(self, edges: Iterable[Edge]) -> None:
        self.edges = sorted(set(edges))
        self.parents: dict[str, list[str]] = defaultdict(list)
        self.children: dict[str, list[str]] = defaultdict(list)
        for cause, effect in self.edges:
            self.parents[effect].append(cause)
            self.children[cause].append(effect)

    def ancestors(self, *nodes: str) -> set[str]:
        """The nodes and all their causes."""
        return _reachable(nodes, self.parents)

    def descendants(self, *nodes: str) -> set[str]:
        """The nodes and all their effects."""
        return _reachable(nodes, self.children)

    def without(self, node: str) -> Dag:
        return Dag(edge for edge in self.edges if node not in edge)

    def open_walk(
        self, start: str, end: str, given: Collection[str], through_colliders: bool = True
    ) -> list[str] | None:
        """A shortest walk that d-connects two nodes, or None if `given` d-separates them.

        The only members of `given` on the walk are those whose conditioning opens it.
        """
        came_from: dict[tuple[str, bool], tuple[str, bool] | None] = {(start, False): None}
        queue = deque(came_from)
        while queue:
            node, from_parent = here = queue.popleft()
            if node == end:
                walk, step = [end], came_from[here]
                while step:
                    walk.append(step[0])
                    step = came_from[step]
                return walk[::-1]
            moves = [] if node in given else [(child, True) for child in self.children[node]]
            bounces = from_parent and through_colliders
            if bounces if node in given else not from_parent:
                moves += [(parent, False) for parent in self.parents[node]]
            for move in moves:
                if move not in came_from:
                    came_from[move] = here
                    queue.append(move)
        return None


def _reachable(nodes: Iterable[str], links: Mapping[str, list[str]]) -> set[str]:
    found = set(nodes)
    frontier = list(found)
    while frontier:
        new = set(links[frontier.pop()]) - found
        found |= new
        frontier += new
    return found
