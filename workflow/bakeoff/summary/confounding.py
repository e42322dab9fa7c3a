"""How far to trust a file that isn't an experiment: balance, and hidden confounding."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from bakeoff.core.sensitivity import Sensitivity, Strength
from bakeoff.models.balance import Balance
from bakeoff.models.estimators.base import EstimatorFit
from bakeoff.study.results import Case, Entry, Study, Tables
from bakeoff.summary.assembling import more_findings
from bakeoff.verdict.verdict import Verdict
from bakeoff.verdict.wording import short

SCORES = "(the verdict's weights)"


def tables(study: Study, verdicts: Mapping[str, Verdict], tables: Tables) -> Tables:
    balance, sensitivity, said = [], [], []
    for case in study.cases:
        for model, gaps in balances(case).items():
            balance += [{"scenario": case.name, "model": model, **vars(gap)} for gap in gaps]
        advice = verdicts[case.name].recommendation
        if advice and not (advice.withheld or case.design.randomised):
            strengths = _first(case, "strengths")
            strengths = dict(sorted(strengths.items(), key=lambda named: -named[1].factor))
            rows = _sensitivity(advice.sensitivities, strengths)
            sensitivity += [{"scenario": case.name, **row} for row in rows]
            said.append((case.name, "sensitivity", _sentence(advice.sensitivities, strengths)))
            said.append((case.name, "risk", _in_plain_words(advice.sensitivities, strengths)))
    made = {"balance": pd.DataFrame(balance), "sensitivity": pd.DataFrame(sensitivity)}
    made |= more_findings(tables, said)
    return {name: table for name, table in made.items() if len(table)}


def estimator_fits(case: Case) -> list[tuple[Entry, EstimatorFit]]:
    """Those of the first seed."""
    return [
        (entry, fit)
        for entry in case.entries
        if not entry.model.predicts
        for fit in entry.fits(case.seeds[0]).values()
        if isinstance(fit, EstimatorFit)
    ]


def balances(case: Case) -> dict[str, tuple[Balance, ...]]:
    """In the first seed: under the weights of the doubly robust scores, and of each estimator."""
    found = {SCORES: _first(case, "balance")}
    found |= {entry.name: fit.balance for entry, fit in estimator_fits(case)}
    return {name: gaps for name, gaps in found.items() if gaps}


def _first(case: Case, part: str) -> Any:
    each = case.select_blocks.each(part) if case.select_blocks else ()
    return next((found for _, found in each if found is not None), {})


def _sensitivity(
    targets: Mapping[str, Sensitivity], strengths: Mapping[str, Strength]
) -> Iterator[dict[str, Any]]:
    for target, found in targets.items():
        least, unsure = found.robustness, found.robustness_of_interval
        rows = [
            ("erases the estimate", "", Strength(least, least)),
            ("erases its significance", "", Strength(unsure, unsure)),
            *(("like a covariate", name, strength) for name, strength in strengths.items()),
        ]
        for confounder, covariate, strength in rows:
            lower, upper = found.bounds(strength)
            yield {
                "target": target,
                "estimate": found.mean.value,
                "confounder": confounder,
                "covariate": covariate,
                "outcome_share": strength.outcome,
                "treatment_share": strength.treatment,
                "lower": lower,
                "upper": upper,
            }


def _in_plain_words(targets: Mapping[str, Sensitivity], strengths: Mapping[str, Strength]) -> str:
    text = (
        "Hidden causes. Treatment isn't known to have been given at random, so something that the "
        "file leaves out could explain the result."
    )
    if not strengths:
        return text
    advice, (name, strongest) = targets["recommendation"], next(iter(strengths.items()))
    could = "could" if advice.scale * strongest.factor >= abs(advice.mean.value) else "could not"
    return f"{text} Something as telling as {short(name, 40)} {could} overturn this advice."


def _sentence(targets: Mapping[str, Sensitivity], strengths: Mapping[str, Strength]) -> str:
    *effects, advice = targets.values()
    effect = max(effects, key=lambda own: own.robustness)
    which = "the average effect" if len(effects) == 1 else "the clearest average effect"
    text = (
        f"A hidden confounder would have to explain {effect.robustness:.1%} of what is left "
        f"unexplained in both treatment and outcome to erase {which}, and "
        f"{advice.robustness:.1%} to overturn the recommendation"
    )
    if not strengths:
        return f"{text}."
    name, strongest = next(iter(strengths.items()))
    erases, overturns = (s.scale * strongest.factor >= abs(s.mean.value) for s in (effect, advice))
    could = {
        (True, True): "could do both",
        (True, False): "could erase the effect",
        (False, True): "could overturn the recommendation",
        (False, False): "could do neither",
    }[erases, overturns]
    return (
        f"{text}; one as strong as {short(name, 40)}, the strongest covariate "
        f"({strongest.treatment:.1%} and {strongest.outcome:.1%}), {could}."
    )
