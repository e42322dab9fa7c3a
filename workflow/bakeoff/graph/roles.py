"""What each variable is to the effect of a treatment on an outcome."""

from collections.abc import Iterable
from itertools import permutations

from bakeoff.graph.dag import Dag


def roles(dag: Dag, treatment: str, outcome: str, names: Iterable[str]) -> dict[str, str]:
    after_treatment = dag.descendants(treatment)
    causes_treatment = dag.ancestors(treatment)
    mediators = after_treatment & dag.ancestors(outcome)
    no_treatment, no_outcome = dag.without(treatment), dag.without(outcome)
    causes_outcome = no_treatment.ancestors(outcome)
    # Associated with one of the pair by a path that avoids the other.
    near_treatment = no_outcome.descendants(*no_outcome.ancestors(treatment))
    near_outcome = no_treatment.descendants(*causes_outcome)
    confounders = (causes_treatment & near_outcome) | (causes_outcome & near_treatment)
    confounders -= after_treatment | {outcome}
    colliders = {
        name
        for name, parents in dag.parents.items()
        if any(a in near_treatment and b in near_outcome for a, b in permutations(parents, 2))
    }
    first_that_fits = {
        "treatment": {treatment},
        "outcome": {outcome},
        "mediator": mediators,
        "confounder": confounders,
        "instrument": causes_treatment,
        "cause of the outcome": causes_outcome,
        "collider": colliders,
        "descendant of the outcome": dag.descendants(outcome),
        "descendant of a mediator": dag.descendants(*mediators - {treatment}),
        "descendant of the treatment": after_treatment,
        "descendant of a collider": dag.descendants(*colliders - dag.ancestors(treatment, outcome)),
        "proxy of a confounder": dag.descendants(*confounders),
    }
    return {
        name: next((role for role, who in first_that_fits.items() if name in who), "bystander")
        for name in names
    }


def with_article(role: str) -> str:
    return f"{'an' if role[0] in 'aeiou' else 'a'} {role}"
