"""The metric contract: predictions and a reference in, a number out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

from bakeoff.core.design import Population
from bakeoff.core.fit import Estimate, Predictions
from bakeoff.core.rows import Arms, Clusters, Floats, Mask
from bakeoff.core.scores import Scores
from bakeoff.policy.decision import Decision

type Question = Literal["prediction", "individual_effects", "average_effect", "decision"]
type Direction = Literal["lower", "higher", "zero"]
type Status = Literal["ok", "failed", "not_applicable"]


@dataclass(frozen=True, eq=False)
class Reference:
    """What one seed's held-out rows are judged against. Shared by all models."""

    outcome: Floats
    binary_outcome: bool = False
    treatment: Arms | None = None
    true_effect: Floats | None = None
    population: Population | None = None
    scores: Scores | None = None
    """The doubly robust scores, where the truth is unknown."""
    decision: Decision = Decision()
    fresh_rows: bool = True
    """If False, uncertainty comes from the rows."""
    folds: Sequence[Mask | slice] = (slice(None),)
    """The rows that each fit predicted. Rows are ranked within these."""
    weights: Floats | None = None
    clusters: Clusters | None = None
    private: bool = False
    """Fresh rows have a file's covariates, so no message may quote one."""

    @property
    def needs_rows(self) -> bool:
        """Whether a metric should give `Score.rows`: for its error, or to be weighted."""
        return not self.fresh_rows or self.weights is not None

    def __post_init__(self) -> None:
        object.__setattr__(self, "decision", self.decision.for_outcomes(self.outcome))

    @property
    def with_overlap(self) -> Reference:
        """For questions about effects, on which rows that lack overlap have no say."""
        return self._trimmed or self

    @cached_property
    def _trimmed(self) -> Reference | None:
        if self.scores is None or self.scores.with_overlap is self.scores:
            return None
        return replace(self, weights=self.scores.with_overlap.observed.weights)

    @cached_property
    def pseudo_effect(self) -> Floats | None:
        """Doubly robust scores: unbiased, noisy stand-ins for each row's effect."""
        return None if self.scores is None else self.scores.effect()

    @cached_property
    def gain(self) -> Floats:
        """Each row's net gain from each offer: the true one, or else its doubly robust score."""
        effect = self.pseudo_effect if self.true_effect is None else self.true_effect
        assert effect is not None
        return self.decision.net_gain(effect)


@dataclass(frozen=True, eq=False)
class Answers:
    """What one model said about those rows."""

    outcome: Floats | None = None
    effect: Floats | None = None
    estimates: tuple[Estimate, ...] = ()
    policy: Floats | None = None
    """A rule's own actions, which are followed in place of its effects."""

    @classmethod
    def of(cls, predicted: Predictions, estimates: tuple[Estimate, ...] = ()) -> Answers:
        return cls(predicted.outcome, predicted.effect, estimates, predicted.policy)

    @property
    def own_estimates(self) -> list[Estimate]:
        """Of the model's own estimand: one for each offer."""
        return [found for found in self.estimates if found.estimand == self.estimates[0].estimand]


@dataclass(frozen=True)
class Score:
    value: float
    rows: Floats | None = None
    """Each row's contribution: their mean is `value`, and their spread gives its error."""
    status: Status = "ok"
    cause: str = ""
    se: float = float("nan")
    """The standard error on fixed rows, for a value that is not a mean over held-out rows."""
    n_rows: int = 0
    """Set by scoring, which turns `rows` into one value of equal weight for each cluster."""


class Metric(ABC):
    """One number for one model on one seed. A subclass's docstring describes it in the report."""

    question: ClassVar[Question]
    better: ClassVar[Direction] = "lower"
    needs: ClassVar[tuple[str, ...]] = ()
    """Names from `metrics.scoring.NEEDS`. Where one is unmet, the metric doesn't apply."""

    @abstractmethod
    def score(self, answers: Answers, reference: Reference) -> Score | float: ...
