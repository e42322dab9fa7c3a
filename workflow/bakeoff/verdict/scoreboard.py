"""One metric's scores in one scenario, as a grid of models by seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats, Mask
from bakeoff.metrics.base import Metric, Score
from bakeoff.study.results import Case, Entry


@dataclass(frozen=True)
class Scoreboard:
    name: str
    metric: Metric
    models: tuple[str, ...]
    values: Floats
    """Models by seeds, like `status` and `cause`. NaN unless the status is ok."""
    status: NDArray[np.object_]
    cause: NDArray[np.object_]
    row_variance: Floats | None = None
    """Where seeds share their rows, each mean's variance (on the diagonal) and each pair's."""
    n_rows: int = 0

    @cached_property
    def ok(self) -> Mask:
        return np.asarray(self.status == "ok")

    @cached_property
    def failed(self) -> Mask:
        return np.asarray(self.status == "failed")

    @cached_property
    def entrants(self) -> list[int]:
        """The models that the metric applies to."""
        return [int(i) for i in np.flatnonzero((self.ok | self.failed).any(axis=1))]

    @cached_property
    def losses(self) -> Floats:
        """The values, turned so that lower is better."""
        losses: Floats = self.values * _orientation(self.metric, self.values)
        return losses

    def merit(self, model: int) -> Floats:
        """The values that count, in the metric's own direction: sizes, if zero is best."""
        values: Floats = self.values[model, self.ok[model]]
        return np.abs(values) if self.metric.better == "zero" else values


def _orientation(metric: Metric, values: Floats | float) -> Floats:
    worse_below = {"lower": False, "higher": True, "zero": np.less(values, 0)}
    return np.where(np.asarray(worse_below[metric.better]), -1.0, 1.0)


class _RowVariance:
    """Variances that come from the rows, averaged so that more seeds never shrink them."""

    def __init__(self, metric: Metric, n_models: int) -> None:
        self.metric = metric
        self.total = np.zeros((n_models, n_models))
        self.count = np.zeros((n_models, n_models))
        self.n_rows = 0

    def add(self, scores: Sequence[Score]) -> None:
        scored = {i: score for i, score in enumerate(scores) if score.status == "ok"}
        losses = {
            i: score.rows * _orientation(self.metric, score.value)
            for i, score in scored.items()
            if score.rows is not None and len(score.rows) > 1
        }
        own = {i: self._of_mean(losses[i]) if i in losses else s.se**2 for i, s in scored.items()}
        for i, variance in own.items():
            self.total[i, i] += variance
            self.count[i, i] += 1
        for i, j in combinations(scored, 2):
            if i in losses and j in losses:
                variance = self._of_mean(losses[i] - losses[j])
            else:  # the correlation is unknown, so assume the worst
                variance = (own[i] ** 0.5 + own[j] ** 0.5) ** 2
            self.total[[i, j], [j, i]] += variance
            self.count[[i, j], [j, i]] += 1

    def _of_mean(self, rows: Floats) -> float:
        self.n_rows = len(rows)
        return float(rows.var(ddof=1)) / len(rows)

    def mean(self) -> Floats:
        return self.total / np.where(self.count > 0, self.count, np.nan)


def collect(case: Case, metrics: Mapping[str, Metric]) -> dict[str, Scoreboard]:
    """Read each cached score once, keeping no rows."""
    shape = len(case.entries), len(case.seeds)
    values = {name: np.empty(shape) for name in metrics}
    status = {name: np.empty(shape, object) for name in metrics}
    cause = {name: np.empty(shape, object) for name in metrics}
    spread = {name: _RowVariance(metric, shape[0]) for name, metric in metrics.items()}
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
