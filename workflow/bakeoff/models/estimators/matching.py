"""Propensity score matching with replacement, with Abadie and Imbens's (2016) standard error."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from bakeoff.core.design import Design
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats, Mask, Rows
from bakeoff.errors import FitError, SettingError
from bakeoff.models.base import NO_WEIGHTS, Context, Target
from bakeoff.models.estimators.base import Contrast, difference_in_means
from bakeoff.models.estimators.neighbours import Neighbours
from bakeoff.models.estimators.propensity import ScoreEstimator

ArmSlices = tuple[slice, slice]


@dataclass(frozen=True)
class Matches:
    """Arrays with a value for each row."""

    matched: Mask
    effect: Floats
    """A matched row's treated outcome minus its control outcome, one of them imputed."""
    use: Floats
    """The sum of the shares that the row has in other rows' imputed outcomes."""
    squared_use: Floats
    """The sum of the squares of those shares."""


class Matching(ScoreEstimator):
    """Each row against its nearest rows of the other arm by propensity score. Ties all count."""

    k: int = Field(1, ge=1, description="Neighbours for each row. Rows that tie are all used.")
    caliper: float | None = Field(
        None,
        gt=0,
        description="The furthest a match may be, in standard deviations of the score. Rows left "
        "with no match are counted and dropped, so the estimate is for the rest.",
    )

    def check(self, design: Design) -> None:
        super().check(design)
        if len(design.offers) > 1 and self.estimand == "ate" and not design.equal_chances:
            raise SettingError(
                "matching one offer to the control leaves out the rows that got the others, so it "
                "can't give the effect on everyone. Set estimand: att, or use kind: aipw.",
                "estimand",
            )

    def check_target(self, target: Target) -> None:
        if target.weighted:
            raise SettingError(f"matching {NO_WEIGHTS}", "kind")
        super().check_target(target)

    def contrast(self, rows: Rows, treated: Mask, context: Context) -> Contrast:
        scores = self.scores(rows, treated, context)
        order = np.argsort(scores.values)
        in_treated = treated[order]
        kept, counts = self.overlapping(scores.values[order], in_treated)
        # From here on, rows are the controls and then the treated, each in order of score.
        order = np.concatenate([order[kept & ~in_treated], order[kept & in_treated]])
        n_controls = np.count_nonzero(kept & ~in_treated)
        arms = slice(n_controls), slice(n_controls, None)
        ranked, outcome = scores.values[order], rows.outcome[order] - rows.outcome.mean()

        def in_row_order(values: Floats) -> Floats:
            restored = np.zeros(len(rows))
            restored[order] = values
            return restored

        spread = float(scores.values.std(ddof=1))
        within = np.inf if self.caliper is None else self.caliper * spread
        matches = self._match(ranked, outcome, arms, within)
        counts["unmatched"] = float(np.sum(self.targets(treated[order]) & ~matches.matched))
        n_matched = matches.matched.sum()
        if n_matched < 2:
            raise FitError("no overlap: under two rows have a match within the caliper", counts)
        estimate = matches.effect.sum() / n_matched
        deviation = (matches.effect - estimate) * matches.matched

        # Only an arm that supplies matches needs it.
        noise = LocalNoise(ranked, outcome, arms[:1] if self.estimand == "att" else arms)
        reuse = matches.use * (matches.use + 2 * matches.matched) - matches.squared_use
        variance = float(deviation @ deviation + reuse @ noise.variances)
        if scores.design is not None:
            sensitivities = self._sensitivities(ranked, matches.use, deviation, noise)
            left, right = (in_row_order(values) @ scores.design for values in sensitivities)
            change = float(-left @ scores.times_covariance(right))
            # Both parts are estimates, so in a small sample their sum can be negative.
            counts["unadjusted_se"] = float(variance + change < 0)
            variance += 0 if counts["unadjusted_se"] else change
        weights = in_row_order(matches.matched + matches.use)
        found = Mean(float(estimate), float(np.sqrt(variance) / n_matched))
        if rows.clusters is not None:  # Neighbours' noise says nothing of their clusters'.
            influence = difference_in_means(rows, weights)[1]
            found = Mean.from_influence(found.value, influence, rows.clusters)
        return Contrast(found, weights, scores.values, counts)

    def _match(self, scores: Floats, outcome: Floats, arms: ArmSlices, within: float) -> Matches:
        found = Matches(np.zeros(len(scores), bool), *np.zeros((3, len(scores))))
        for arm in (1,) if self.estimand == "att" else (0, 1):
            own, other = arms[arm], arms[1 - arm]
            if (available := len(scores[other])) < self.k:
                raise FitError(
                    f"too few {Rows.arm_names[1 - arm]} rows: {available}, and k is {self.k}"
                )
            near = Neighbours.find(scores[own], scores[other], self.k, within)
            matched = near.sizes > 0
            share = matched / np.maximum(near.sizes, 1)
            gap = matched * outcome[own] - share * near.total(outcome[other])
            found.matched[own] = matched
            found.effect[own] = gap if arm else -gap
            found.use[other] = near.received(share)
            found.squared_use[other] = near.received(share**2)
        return found

    def _sensitivities(
        self, scores: Floats, use: Floats, deviation: Floats, noise: LocalNoise
    ) -> tuple[Floats, Floats]:
        """Row weights a and b: estimating the score takes (a X) V (b X)' off the summed variance.

        X is the logit's design matrix, and V the covariance of its coefficients.
        A fitted score balances the sample better than the true one would, by as much as the
        covariates predict the outcome among rows of one score. For the ATT, the score's error
        also shifts which population the treated stand for.
        """
        imbalance = noise.covariances(use)
        if self.estimand == "ate":
            return imbalance, imbalance
        shift = (1 - scores) * deviation - noise.covariances(use * (1 - scores))
        return imbalance + 2 * shift, imbalance


class LocalNoise:
    """How outcomes vary at one score, from each row's nearest neighbours in its own arm."""

    def __init__(self, scores: Floats, outcome: Floats, arms: tuple[slice, ...]) -> None:
        self.arms = [(arm, Neighbours.find(scores[arm], scores[arm], k=2)) for arm in arms]
        self.residuals, self.inflation = np.zeros((2, len(scores)))
        for arm, near in self.arms:
            self.residuals[arm] = outcome[arm] - near.total(outcome[arm]) / near.sizes
            self.inflation[arm] = near.sizes / (near.sizes - 1)

    @property
    def variances(self) -> Floats:
        return self.inflation * self.residuals**2

    def covariances(self, weights: Floats) -> Floats:
        """The v for which v @ x is the weighted sum of x's local covariances with the outcome."""
        found = weights * self.inflation * self.residuals
        for arm, near in self.arms:
            found[arm] -= near.received(found[arm] / near.sizes)
        return found
