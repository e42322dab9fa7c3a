"""The tables behind a recommendation: each policy's value, each fold's choice, and curves."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from bakeoff.core.mean import Mean
from bakeoff.policy.decision import Decision
from bakeoff.policy.recommendation import Recommendation
from bakeoff.policy.selection import Selection
from bakeoff.policy.spending import ALL_OFFERS, FLAT, Point, counts_rows
from bakeoff.policy.uplift import SHARES
from bakeoff.study.results import Study
from bakeoff.summary.assembling import Row, by_scenario
from bakeoff.verdict.advice import NO_ONE, everyone
from bakeoff.verdict.verdict import Verdict

TARGETED, UNTARGETED = "targeted", "untargeted"


def tables(study: Study, verdicts: Mapping[str, Verdict]) -> dict[str, pd.DataFrame]:
    made = {}
    for case in study.cases:
        if advice := verdicts[case.name].recommendation:
            selections = case.selections()
            made[case.name] = {
                "policies": _policies(advice, study.model_names),
                "choices": _choices(selections, advice.decision),
                "uplift": _uplift(list(selections.values()), study.model_names),
                "offers": _offers(advice),
                "spending": _spending(advice),
            }
    return by_scenario(made)


def _cells(mean: Mean, name: str, prefix: str = "") -> Row:
    spread = {"se": mean.se, "lower": mean.lower, "upper": mean.upper}
    return {name: mean.value} | {prefix + key: own for key, own in spread.items()}


def _policies(advice: Recommendation, models: list[str]) -> Iterator[Row]:
    policies = [
        (TARGETED, "chosen", advice.targeted),
        (UNTARGETED, "chosen", advice.untargeted),
        (everyone(advice.decision, advice.constants), "fixed", advice.everyone),
        *((name, "model", advice.models[name]) for name in models if name in advice.models),
    ]
    for name, kind, policy in policies:
        yield {
            "policy": name,
            "kind": kind,
            "recommended": policy is advice.policy and not advice.withheld,
            "share_treated": policy.share_treated,
            **_cells(policy.value, "value"),
            **_cells(policy.from_targeting, "gain", "gain_"),
        }


def _choices(selections: Mapping[int, Selection], decision: Decision) -> Iterator[Row]:
    for seed, selection in selections.items():
        for fold, choice in enumerate(selection.fold_choices, 1):
            pays = decision.pays(choice.constants)
            untargeted = everyone(decision, choice.constants) if pays else NO_ONE
            yield {"seed": seed, "fold": fold, TARGETED: choice.model, UNTARGETED: untargeted}


def _uplift(selections: Sequence[Selection], models: list[str]) -> Iterator[Row]:
    for name in models:
        if curves := [s.curves[name] for s in selections if name in s.curves]:
            for share, value in zip(SHARES, np.mean(curves, axis=0), strict=True):
                yield {"model": name, "share_treated": share, "value": value}


def _offers(advice: Recommendation) -> Iterator[Row]:
    for at, use in enumerate(advice.policy.uses):
        arm, effect = advice.decision.offers[at], advice.effects[at].on_all
        yield {
            "arm": arm,
            "call": "" if advice.withheld else use.call,
            "share": use.share,
            "spend": use.spend,
            **_cells(effect, "effect"),
            "adds": use.adds.value,
            "adds_lower": use.adds.lower,
            "adds_upper": use.adds.upper,
        }


def _spending(advice: Recommendation) -> Iterator[Row]:
    for key, (enough, *points) in advice.spending.items():
        policy = {ALL_OFFERS: TARGETED, FLAT: UNTARGETED}.get(key, "one offer")
        arm = advice.decision.offers[key - 1] if key > 0 else ""
        # Points past what any row would gain from are all the same.
        distinct = {
            float(f"{p.share_treated if counts_rows(advice.decision) else p.spend:.6g}"): p
            for p in (Point(0, Mean(0, 0)), *points, enough)
        }
        for _, point in sorted(distinct.items()):
            yield {
                "policy": policy,
                "arm": arm,
                "spend": point.spend,
                **_cells(point.value, "value"),
                "enough": point is enough,
                "share_treated": point.share_treated,
            }
