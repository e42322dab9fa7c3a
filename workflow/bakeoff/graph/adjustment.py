"""Which covariates identify the effect: the complete adjustment criterion.

A set is valid if it holds nothing on, or downstream of, a causal path from the treatment to the
outcome, and it blocks every other path between them.
"""

from collections.abc import Collection, Iterable, Sequence

from bakeoff.core.design import Design, Determined
from bakeoff.errors import SettingError
from bakeoff.graph.dag import Dag, Edge, causal_order
from bakeoff.graph.roles import roles, with_article


class CausalQuery:
    """The effect of a treatment on an outcome, where only `observed` can be adjusted for."""

    def __init__(
        self,
        edges: Iterable[Edge],
        treatment: str,
        outcome: str,
        observed: Iterable[str],
        determined: Determined = (),
    ) -> None:
        self.dag = dag = Dag(edges)
        self.treatment, self.outcome = treatment, outcome
        self.determined = determined
        self.observed = set(observed) - {treatment, outcome}
        causal = (dag.descendants(treatment) & dag.ancestors(outcome)) - {treatment}
        self.forbidden = dag.descendants(*causal)
        self.back_doors = Dag(e for e in dag.edges if not (e[0] == treatment and e[1] in causal))
        # If any set is valid, this one is.
        ancestors = dag.ancestors(treatment, outcome)
        stand_ins = {n for n in self.observed if self.known([n]) & (ancestors - self.observed)}
        self.ancestral = ((ancestors & self.observed) | stand_ins) - self.forbidden

    @classmethod
    def of(cls, design: Design) -> CausalQuery | None:
        if design.treatment is None or design.edges is None:
            return None
        return cls(
            design.edges, design.treatment, design.outcome, design.covariates, design.determined
        )

    def roles(self, names: Iterable[str]) -> dict[str, str]:
        return roles(self.dag, self.treatment, self.outcome, names)

    def known(self, columns: Iterable[str]) -> set[str]:
        """These, and all that they fix. To adjust for income is to adjust for its logarithm."""
        known = set(columns)
        while more := {n for n, by in self.determined if n not in known and known.issuperset(by)}:
            known |= more
        return known

    def is_valid(self, columns: Collection[str]) -> bool:
        return self.forbidden.isdisjoint(columns) and self._open_walk(columns) is None

    @property
    def identified(self) -> bool:
        return self.is_valid(self.ancestral)

    def default_set(self) -> tuple[str, ...]:
        """The variables caused by neither treatment nor outcome, or fewer if those are invalid."""
        before = self.observed - self.dag.descendants(self.treatment, self.outcome)
        if not self.identified:
            return tuple(
                n for n, role in self.roles(sorted(before)).items() if "collider" not in role
            )
        return tuple(sorted(before if self.is_valid(before) else self.ancestral))

    def minimal_set(self) -> tuple[str, ...] | None:
        """A valid set from which nothing can be dropped, or None if no set is valid."""
        if not self.identified:
            return None
        kept = set(self.ancestral)
        # Trying the outcome's parents last keeps those that make estimates more precise.
        for name in sorted(kept, key=lambda n: (n in self.dag.parents[self.outcome], n)):
            if self.is_valid(kept - {name}):
                kept.remove(name)
        return tuple(sorted(kept))

    def fault(self, columns: Collection[str]) -> str | None:
        """Why `columns` is not valid, for an effect that some other set identifies."""
        if banned := sorted(self.forbidden.intersection(columns)):
            named = self.roles(banned).items()
            return ", ".join(f"{name} is {with_article(role)}" for name, role in named)
        if walk := self._open_walk(columns, through_colliders=False):
            name = next(name for name in walk if name in self.known(self.observed))
            return f"{name}, {with_article(self.roles([name])[name])}, is left out"
        if walk := self._open_walk(columns):
            at = next(i for i, name in enumerate(walk) if name in self.known(columns))
            role = "descendant of a collider" if walk[at - 1] == walk[at + 1] else "collider"
            return f"{walk[at]} is a {role}"
        return None

    def _open_walk(
        self, columns: Collection[str], through_colliders: bool = True
    ) -> list[str] | None:
        return self.back_doors.open_walk(
            self.treatment, self.outcome, self.known(columns), through_colliders
        )


def mark(design: Design, columns: Sequence[str]) -> str:
    """The `adjustment` column of the result tables."""
    query = CausalQuery.of(design)
    if query is None:
        return "" if design.treatment is None else "assumed"
    if not query.identified:
        return "unidentified"
    fault = query.fault(columns)
    return f"invalid: {fault}" if fault else "valid"


def default_covariates(
    edges: Iterable[Edge],
    hidden: Iterable[str],
    treatment: str | None,
    outcome: str,
    observed: Iterable[str],
    determined: Determined = (),
) -> tuple[str, ...]:
    """What a model without `covariates` sees. With no treatment, that is everything observed."""
    visible = set(observed) - set(hidden) - {outcome}
    if treatment is None:
        return tuple(sorted(visible))
    return CausalQuery(edges, treatment, outcome, visible, determined).default_set()


def check_edges(edges: Iterable[Edge], treatment: str | None, outcome: str, *place: str) -> None:
    """Refuse a cycle, or an outcome that causes the treatment. `place` is the setting's key."""
    dag = Dag(edges)
    causal_order(dag.parents, *place)
    if treatment is not None and outcome in dag.ancestors(treatment):
        raise SettingError(
            f"the outcome '{outcome}' is a cause of the treatment '{treatment}'. "
            "Are the two swapped?",
            *place,
        )
