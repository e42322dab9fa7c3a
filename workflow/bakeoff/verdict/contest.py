"""All models on one metric: the leader, and whom it can be told from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from bakeoff.metrics.base import Question
from bakeoff.verdict import statistics
from bakeoff.verdict.pairs import Pair, compare
from bakeoff.verdict.scoreboard import Scoreboard

FALSE_CALLS = 0.05
"""The chance of naming any winner in a scenario whose models are equally good."""

QUESTIONS: dict[Question, tuple[str, ...]] = {
    "prediction": ("log_loss", "pred_rmse"),
    "individual_effects": ("effect_rmse", "dr_loss"),
    "average_effect": ("average_abs_error", "bias_estimation"),
    "decision": ("regret", "policy_value"),
}
"""The metrics that may decide each question, in order of preference."""


@dataclass(frozen=True)
class Contest:
    scores: Scoreboard
    level: float
    """The significance level of each call."""
    bonus: float = 1.0
    """What the leader's level is multiplied by, once other questions have their winners."""

    @property
    def leader_level(self) -> float:
        return self.level * self.bonus

    @cached_property
    def pairs(self) -> dict[tuple[int, int], Pair]:
        found = {}
        for i, j in combinations(sorted(self.scores.entrants, key=self.name), 2):
            found[i, j] = compare(self.scores, i, j)
            found[j, i] = found[i, j].reversed()
        return found

    def name(self, model: int) -> str:
        return self.scores.models[model]

    @cached_property
    def ranking(self) -> list[int]:
        """Best first, by each model's worst gap. Without failures, that is by mean."""

        def standing(i: int) -> tuple[float, int, str]:
            gaps = [self.pairs[i, j].gap for j in self.scores.entrants if j != i]
            worst = min((gap for gap in gaps if not math.isnan(gap)), default=0.0)
            return -min(worst, 0.0), int(self.scores.failed[i].sum()), self.name(i)

        return sorted(self.scores.entrants, key=standing)

    @property
    def leader(self) -> int:
        return self.ranking[0]

    @cached_property
    def adjusted_p(self) -> dict[tuple[int, int], float]:
        """The leader's comparisons are one family, and all the others another."""
        leading = [(self.leader, rival) for rival in self.ranking[1:]]
        adjusted = {}
        for family in (leading, list(combinations(self.ranking[1:], 2))):
            p_values = statistics.hochberg([self.pairs[pair].p_value for pair in family])
            for (i, j), p in zip(family, p_values, strict=True):
                adjusted[i, j] = adjusted[j, i] = p
        return adjusted

    def beats(self, model: int, rival: int) -> bool:
        pair = self.pairs.get((model, rival))
        if pair is None or pair.fails_too_often:
            return False
        level = self.leader_level if model == self.leader else self.level
        return pair.gap > 0 and self.adjusted_p[model, rival] <= level

    @cached_property
    def tied(self) -> list[int]:
        return [rival for rival in self.ranking[1:] if not self.beats(self.leader, rival)]

    @property
    def call(self) -> str:
        if not self.scores.ok.any():
            return "all failed"
        if len(self.ranking) == 1:
            return "unopposed"
        if any(self.pairs[self.leader, rival].fails_too_often for rival in self.tied):
            return "fails too often"
        return "too close to call" if self.tied else "winner"

    @property
    def winner(self) -> str:
        return self.name(self.leader) if self.call in ("winner", "unopposed") else ""

    def sample_needed(self) -> float:
        """The seeds, or on fixed rows the held-out rows, that should settle every tie."""
        if self.call != "too close to call":
            return math.nan
        pairs = [self.pairs[self.leader, rival] for rival in self.tied]
        size = pairs[0].n if self.scores.row_variance is None else self.scores.n_rows or math.nan
        return float(
            np.ceil(size * np.max([pair.growth_needed(self.leader_level) for pair in pairs]))
        )

    def bad_case(self, model: int) -> float:
        """The value that is worse on only one seed in twenty."""
        share = 0.05 if self.scores.metric.better == "higher" else 0.95
        return statistics.quantile(self.scores.merit(model), share)[0]


def deciding_metrics(scores: Mapping[str, Scoreboard]) -> dict[Question, str]:
    """For each question that applies, the first metric that can judge the most models."""

    def judged(name: str) -> tuple[int, int]:
        found = scores[name]
        testable = found.ok.any(axis=1)
        if found.row_variance is not None:
            testable &= np.isfinite(found.row_variance.diagonal())
        return int(testable.sum()), len(found.entrants)

    return {
        question: max(usable, key=judged)
        for question, names in QUESTIONS.items()
        if (usable := [name for name in names if name in scores and scores[name].entrants])
    }


def contests(
    scores: Mapping[str, Scoreboard], questions: dict[Question, str]
) -> dict[str, Contest]:
    """The contested questions share `FALSE_CALLS` by Holm's method."""
    contested = [name for name in questions.values() if len(scores[name].entrants) > 1]
    made = {name: Contest(s, FALSE_CALLS / max(len(contested), 1)) for name, s in scores.items()}
    still_open = contested
    while won := [name for name in still_open if made[name].winner]:
        still_open = [name for name in still_open if name not in won]
        for name in still_open:
            made[name] = replace(made[name], bonus=len(contested) / len(still_open))
    return made
