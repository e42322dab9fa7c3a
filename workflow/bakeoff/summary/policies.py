"""The verdict on a file whose truth is unknown, and the tables behind it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.graph.adjustment import mark
from bakeoff.policy.decision import Decision
from bakeoff.policy.recommendation import Recommendation, gain_from_targeting, recommend
from bakeoff.policy.selection import Selection
from bakeoff.policy.uplift import SHARES
from bakeoff.study.results import Case, Study
from bakeoff.verdict import advice as wording

Row = dict[str, Any]
TARGETED, UNTARGETED = "targeted", "untargeted"
_RANKINGS = ("individual_effects", "other_metrics", "reversal", "stability")
"""Findings that rank models by the scores, and so fall with them."""


def selections_of(case: Case) -> dict[int, Selection]:
    return {seed: found for seed, found in case.selections() if found is not None}


def advise(case: Case, selections: Mapping[int, Selection], decision: Decision) -> Recommendation:
    identified = mark(case.design, case.design.default_covariates) != "unidentified"
    return recommend(list(selections.values()), decision, identified)


def tables(study: Study, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    judged = [(case, found) for case in study.cases if (found := selections_of(case))]
    if not judged:
        return {}
    verdict, earlier = tables["verdict"], tables["findings"]
    rows: dict[str, list[Row]] = {"policies": [], "choices": [], "uplift": [], "findings": []}
    for case, selections in judged:
        advice = advise(case, selections, study.decision)
        verdict = _revised(verdict, case, advice, study.decision)
        if advice.withheld:
            earlier = earlier[
                (earlier["scenario"] != case.name) | ~earlier["topic"].isin(_RANKINGS)
            ]
        made = {
            "policies": _policies(advice, study.decision, study.model_names),
            "choices": _choices(selections, study.decision),
            "uplift": _uplift(list(selections.values()), study.model_names),
            "findings": _findings(case, advice, study.decision),
        }
        for name, found_rows in made.items():
            rows[name] += [{"scenario": case.name, **row} for row in found_rows]
    frames = {name: pd.DataFrame(found_rows) for name, found_rows in rows.items() if found_rows}
    frames["findings"] = pd.concat([frames["findings"], earlier], ignore_index=True)
    return {**frames, "verdict": verdict}


def _revised(
    verdict: pd.DataFrame, case: Case, advice: Recommendation, decision: Decision
) -> pd.DataFrame:
    """A model wins the decision only if targeting pays, and nothing wins without overlap."""
    ruling = {
        "metric": "policy_value",
        "winner": wording.winner(advice, decision),
        "tied_with": "; ".join(_ties(advice, decision)),
        "call": wording.CALLS[advice.action],
    }
    gain, value = gain_from_targeting(advice.targeted), advice.policy.value
    figures: Row = {} if advice.withheld else {"mean": value.value, "se": value.se}
    if advice.action == "target":
        figures |= {"leader": advice.model, "gap": gain.value, "gap_se": gain.se}
    rows: list[Any] = verdict.to_dict("records")
    own = {row["question"]: at for at, row in enumerate(rows) if row["scenario"] == case.name}
    labels = {"scenario": case.name} | {
        key: setting if isinstance(setting, int | float) else str(setting)
        for key, setting in case.cell.items()
    }
    if advice.withheld and "individual_effects" in own:
        at = own["individual_effects"]
        rows[at] = labels | ruling | {key: rows[at][key] for key in ("question", "metric")}
    at = own.get("decision", max(own.values(), default=len(rows)) + 1)
    rows[at : at + ("decision" in own)] = [labels | {"question": "decision"} | ruling | figures]
    return pd.DataFrame(rows, columns=verdict.columns)


def _ties(advice: Recommendation, decision: Decision) -> list[str]:
    if advice.withheld:
        return []
    if advice.action == "target":
        behind = advice.behind_model.items()
        return [name for name, gap in behind if name != advice.model and gap.lower <= 0]
    treats_all = advice.action == "everyone"
    tied = [
        name
        for name, policy in advice.models.items()
        if (policy.over_everyone if treats_all else policy.over_no_one).upper >= 0
    ]
    if advice.everyone.value.lower <= 0 <= advice.everyone.value.upper:
        tied.insert(0, wording.NO_ONE if treats_all else wording.everyone(decision))
    return tied


def _policies(advice: Recommendation, decision: Decision, models: list[str]) -> Iterator[Row]:
    policies = [
        (TARGETED, "chosen", advice.targeted),
        (UNTARGETED, "chosen", advice.untargeted),
        (wording.everyone(decision), "fixed", advice.everyone),
        *((name, "model", advice.models[name]) for name in models if name in advice.models),
    ]
    for name, kind, policy in policies:
        gain = gain_from_targeting(policy)
        yield {
            "policy": name,
            "kind": kind,
            "recommended": policy is advice.policy and not advice.withheld,
            "share_treated": policy.share_treated,
            "value": policy.value.value,
            "se": policy.value.se,
            "lower": policy.value.lower,
            "upper": policy.value.upper,
            "gain": gain.value,
            "gain_se": gain.se,
            "gain_lower": gain.lower,
            "gain_upper": gain.upper,
        }


def _choices(selections: Mapping[int, Selection], decision: Decision) -> Iterator[Row]:
    for seed, selection in selections.items():
        for fold, choice in enumerate(selection.fold_choices, 1):
            untargeted = wording.everyone(decision) if choice.everyone else wording.NO_ONE
            yield {"seed": seed, "fold": fold, TARGETED: choice.model, UNTARGETED: untargeted}


def _uplift(selections: Sequence[Selection], models: list[str]) -> Iterator[Row]:
    for name in models:
        if curves := [s.curves[name] for s in selections if name in s.curves]:
            for share, value in zip(SHARES, np.mean(curves, axis=0), strict=True):
                yield {"model": name, "share_treated": share, "value": value}


def _findings(case: Case, advice: Recommendation, decision: Decision) -> Iterator[Row]:
    design = case.design
    topic = "overlap" if advice.action == "poor_overlap" else "targeting"
    yield {"topic": topic, "text": wording.decision_sentence(advice, decision)}
    effect = wording.effect_sentence(advice, design.outcome, design.randomised)
    yield {"topic": "average_effect", "text": effect}
