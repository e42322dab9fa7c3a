"""A scenario's graph in words, for `bakeoff check`."""

from collections.abc import Sequence
from itertools import pairwise

from bakeoff.core.design import Design
from bakeoff.graph.adjustment import CausalQuery


def names_or_nothing(names: Sequence[str]) -> str:
    return ", ".join(names) or "nothing"


def variable_roles(design: Design, query: CausalQuery) -> dict[str, str]:
    in_graph = {name for edge in query.dag.edges for name in edge}
    others = {*design.covariates, *design.hidden, *in_graph} - {design.treatment, design.outcome}
    return query.roles([query.treatment, query.outcome, *sorted(others)])


def why_unidentified(query: CausalQuery) -> str:
    walk = query.back_doors.open_walk(query.treatment, query.outcome, query.ancestral)
    assert walk is not None
    steps = (
        f"{'->' if after in query.dag.children[before] else '<-'} {after}"
        for before, after in pairwise(walk)
    )
    return (
        f"No set of observed variables is valid: {walk[0]} {' '.join(steps)} stays open, "
        "so effects are marked unidentified."
    )


def describe(design: Design) -> list[str]:
    if design.treatment is None:
        return []
    default = f"Default covariates: {names_or_nothing(design.default_covariates)}"
    query = CausalQuery.of(design)
    if query is None:
        return [default, "There is no graph, so these are assumed to be a valid adjustment set."]
    by_role: dict[str, list[str]] = {}
    for name, role in variable_roles(design, query).items():
        by_role.setdefault(role, []).append(f"{name} (hidden)" if name in design.hidden else name)
    lines = [f"{role.capitalize()}: {names_or_nothing(names)}" for role, names in by_role.items()]
    minimal = query.minimal_set()
    if minimal is None:
        return [*lines, default, why_unidentified(query)]
    return [*lines, default, f"A minimal valid set: {names_or_nothing(minimal)}"]
