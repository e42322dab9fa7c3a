"""One metric's scores in one scenario, as a grid of models by seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats, Mask
from bakeoff.metrics.base import Metric, Score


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
    n_clusters: int = 0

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

    @property
    def fresh_rows(self) -> bool:
        return self.row_variance is None

    @property
    def df(self) -> float:
        """The degrees of freedom of `row_variance`."""
        return self.n_clusters - 1 if self.n_clusters else math.inf

    def error(self, model: int, values: Floats) -> float:
        """The standard error of the mean of a model's values: from the seeds, or the rows."""
        if self.row_variance is None:
            return Mean.of(values).se
        return math.sqrt(self.row_variance[model, model])


def _orientation(metric: Metric, values: Floats | float) -> Floats:
    worse_below = {"lower": False, "higher": True, "zero": np.less(values, 0)}
    return np.where(np.asarray(worse_below[metric.better]), -1.0, 1.0)


class RowVariance:
    """Variances that come from the rows, averaged so that more seeds never shrink them."""

    def __init__(self, metric: Metric, n_models: int) -> None:
        self.metric = metric
        self.total = np.zeros((n_models, n_models))
        self.count = np.zeros((n_models, n_models))
        self.n_rows = self.n_clusters = 0

    def add(self, scores: Sequence[Score]) -> None:
        scored = {i: score for i, score in enumerate(scores) if score.status == "ok"}
        self.n_rows = max([self.n_rows, *(score.n_rows for score in scores)])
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
        self.n_clusters = len(rows)
        return Mean.of(rows).variance

    def mean(self) -> Floats:
        return self.total / np.where(self.count > 0, self.count, np.nan)
