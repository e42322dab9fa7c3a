"""Score one model on one seed, and say why wherever there is no number."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.core.mean import cluster_totals
from bakeoff.core.rows import Floats
from bakeoff.metrics.averages import average
from bakeoff.metrics.base import Answers, Metric, Reference, Score
from bakeoff.privacy import public_cause


@dataclass(frozen=True)
class Need:
    """Something that a metric can't do without, and what to say when it is missing."""

    missing: str
    in_reference: Callable[[Reference], bool] = lambda reference: True
    in_answers: Callable[[Answers], bool] = lambda answers: True


NEEDS = {
    "outcome": Need("the model predicts no outcomes", in_answers=lambda a: a.outcome is not None),
    "effect": Need(
        "the model predicts no individual effects", in_answers=lambda a: a.effect is not None
    ),
    "estimate": Need(
        "the model estimates no average effect", in_answers=lambda a: bool(a.estimates)
    ),
    "interval": Need(
        "the model gives no interval",
        in_answers=lambda a: (
            bool(a.estimates) and not any(math.isnan(e.lower) for e in a.own_estimates)
        ),
    ),
    "treatment": Need("the scenario has no treatment", lambda r: r.treatment is not None),
    "binary_outcome": Need("the outcome is not binary", lambda r: r.binary_outcome),
    "both_classes": Need(
        "the held-out outcomes are all the same", lambda r: bool(np.ptp(r.outcome) > 0)
    ),
    "true_effect": Need("the true effects are unknown", lambda r: r.true_effect is not None),
    "population": Need("the true average effect is unknown", lambda r: r.population is not None),
    "pseudo_effect": Need(
        "there are no pseudo-outcomes, which stand in only for unknown true effects",
        lambda r: r.scores is not None,
    ),
    "gain": Need(
        "there are neither true effects nor pseudo-outcomes",
        lambda r: r.true_effect is not None or r.scores is not None,
    ),
}


def score_all(
    metrics: Mapping[str, Metric], answers: Answers, failure: str | None, reference: Reference
) -> dict[str, Score]:
    """Every metric's score. `failure` is the cause of a failed fit, whose answers are empty."""
    wanted = {need for metric in metrics.values() for need in metric.needs}
    unjudgeable = {need for need in wanted if not NEEDS[need].in_reference(reference)}
    broken = {
        need: f"some predicted {need}s are not finite"
        for need, values in (("outcome", answers.outcome), ("effect", answers.effect))
        if need in wanted and values is not None and not np.isfinite(values).all()
    }

    def score(metric: Metric) -> Score:
        for need in metric.needs:
            if need in unjudgeable:
                return _not_applicable(need)
        if failure is not None:
            return _failed(failure)
        for need in metric.needs:
            if not NEEDS[need].in_answers(answers):
                return _not_applicable(need)
            if need in broken:
                return _failed(broken[need])
        is_causal = metric.question != "prediction"
        return _attempt(metric, answers, reference.with_overlap if is_causal else reference)

    # A diverged fit may overflow. That is recorded as a failure, so a warning adds nothing.
    with np.errstate(all="ignore"):
        return {name: score(metric) for name, metric in metrics.items()}


def _attempt(metric: Metric, answers: Answers, reference: Reference) -> Score:
    try:
        result = metric.score(answers, reference)
        score = result if isinstance(result, Score) else Score(result)
        value = float(score.value)
        keep_rows = score.rows is not None and reference.needs_rows
        rows = np.asarray(score.rows, np.float64) if keep_rows else None
        if rows is None and _ignores_weights(metric, answers, reference, value):
            return _failed("the metric ignores the weights. Have it return Score(value, rows)")
    except MemoryError:
        raise
    except Exception as error:  # a user's metric may raise anything
        logging.getLogger(__name__).info("%s failed", type(metric).__name__, exc_info=True)
        is_private = reference.private or not reference.fresh_rows
        return _failed(f"the metric raised {public_cause(error, is_private)}")
    if score.status != "ok":
        return Score(math.nan, status=score.status, cause=score.cause)
    if not math.isfinite(value) or (rows is not None and not np.isfinite(rows).all()):
        return _failed("the metric's value is not finite")
    if rows is not None and rows.shape != reference.outcome.shape:
        return _failed("Score.rows must hold one value for each held-out row")
    if rows is None:
        return replace(score, value=value, rows=None)
    if reference.weights is not None:
        value = average(rows, reference)
    if reference.fresh_rows:
        return replace(score, value=value, rows=None)
    return replace(score, value=value, rows=_by_cluster(rows, value, reference), n_rows=len(rows))


def _by_cluster(rows: Floats, value: float, reference: Reference) -> Floats:
    """Independent values of equal weight, with the mean and the error of the rows."""
    if reference.weights is None and reference.clusters is None:
        return rows
    weights = np.ones(len(rows)) if reference.weights is None else reference.weights
    influence = cluster_totals(weights * (rows - value) / weights.sum(), reference.clusters)
    return value + len(influence) * influence


def _ignores_weights(metric: Metric, answers: Answers, reference: Reference, value: float) -> bool:
    weights = reference.weights
    # Weights of 0 and 1 alone are only those of overlap.
    if weights is None or np.ptp(weights[weights > 0]) == 0:
        return False
    if not {"outcome", "effect"} & set(metric.needs):
        return False
    plain = metric.score(answers, replace(reference, weights=None))
    return value == (plain.value if isinstance(plain, Score) else plain)


def _failed(cause: str) -> Score:
    return Score(math.nan, status="failed", cause=cause)


def _not_applicable(need: str) -> Score:
    return Score(math.nan, status="not_applicable", cause=NEEDS[need].missing)
