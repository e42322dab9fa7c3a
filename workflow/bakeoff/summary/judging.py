"""From a scenario's cached scores and selections to its verdict."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from bakeoff.graph.adjustment import mark
from bakeoff.metrics.base import Metric
from bakeoff.policy.recommendation import Recommendation, recommend
from bakeoff.study.results import Case, Entry, Study
from bakeoff.verdict.scoreboard import RowVariance, Scoreboard
lazy from bakeoff.verdict.contest import QUESTIONS
lazy from bakeoff.verdict.verdict import Verdict


def judge(study: Study, case: Case) -> Verdict:
    asked = study.metrics if study.shown is None else study.shown
    needed = [*asked, *(name for names in QUESTIONS.values() for name in names), "coverage"]
    boards = collect(case, {name: study.metrics[name] for name in needed})
    return Verdict(boards, recommendation_for(case))


def recommendation_for(case: Case) -> Recommendation | None:
    """None where the truth is known, or the nuisance model failed."""
    if not (selections := case.selections()):
        return None
    identified = mark(case.design, case.design.default_covariates) != "unidentified"
    seed = next(iter(selections))
    decision = case.references.decision(seed).take(case.samples.folds(seed).test)
    return recommend(list(selections.values()), decision, identified)


def collect(case: Case, metrics: Mapping[str, Metric]) -> dict[str, Scoreboard]:
    """Read each cached score once, keeping no rows."""
    shape = len(case.entries), len(case.seeds)
    values = {name: np.empty(shape) for name in metrics}
    status = {name: np.empty(shape, object) for name in metrics}
    cause = {name: np.empty(shape, object) for name in metrics}
    spread = {name: RowVariance(metric, shape[0]) for name, metric in metrics.items()}
    fresh = case.design.fresh_rows
    column = {seed: i for i, seed in enumerate(case.seeds)}
    for found in zip(*(entry.scores() for entry in case.entries), strict=True):
        at = column[found[0][0]]
        for name in metrics:
            scores = [by_metric[name] for _, by_metric in found]
            for i, score in enumerate(scores):
                values[name][i, at] = score.value
                status[name][i, at] = score.status
                cause[name][i, at] = score.cause
            if not fresh:
                spread[name].add(scores)
    models = tuple(entry.name for entry in case.entries)
    for name, metric in metrics.items():
        for i, entry in enumerate(case.entries):
            _excuse(entry, metric, status[name][i], cause[name][i])
    return {
        name: Scoreboard(
            name,
            metric,
            models,
            values[name],
            status[name],
            cause[name],
            None if fresh else spread[name].mean(),
            spread[name].n_rows,
            spread[name].n_clusters,
        )
        for name, metric in metrics.items()
    }


def _excuse(
    entry: Entry, metric: Metric, status: NDArray[np.object_], cause: NDArray[np.object_]
) -> None:
    """A failed fit doesn't fail a metric that its model could never have answered."""
    if (status == "ok").any():
        return
    reasons = cause[status == "not_applicable"]
    if len(reasons):
        status[:], cause[:] = "not_applicable", reasons[0]
    elif not entry.model.predicts and {"outcome", "effect"} & set(metric.needs):
        status[:], cause[:] = "not_applicable", "the model gives only average effects"
