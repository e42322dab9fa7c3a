"""The X-learner."""

from dataclasses import dataclass

lazy import pandas as pd

from bakeoff.core.fit import Fit, Predictions
from bakeoff.core.rows import Arms, Rows
from bakeoff.models.base import Context
from bakeoff.models.learners.meta import EffectRegression, Learned, TwoStageLearner
from bakeoff.models.learners.nuisances import every_arm, fit_arms, fit_propensity, predicted
from bakeoff.models.pairs import joined


class XLearner(TwoStageLearner):
    """Each arm's effects are imputed with the other arm's model, learnt, and blended."""

    def shared_work(self) -> object:
        return "arms", self.base

    def learn(self, rows: Rows, context: Context) -> Learned:
        control, *offers = context.shared(fit_arms, self.base, rows)
        pairs = zip(rows.pairs(), offers, strict=True)
        return Learned(joined([self._blend(pair, control, own, context) for pair, own in pairs]))

    def _blend(self, rows: Rows, control: Fit, treated: Fit, context: Context) -> Fit:
        propensity, effect_fits = fit_propensity(self.propensity, rows, context), []
        for arm, (sign, other) in enumerate([(-1, treated), (1, control)]):
            own = rows.take(every_arm(rows) == arm)
            imputed = sign * (own.outcome - predicted(other, own.covariates))
            effect_fits.append(self.regress(own.supervised(imputed, False, own.weights), context))
        blend = Blend(effect_fits[0], effect_fits[1], propensity)
        return EffectRegression(blend, rows.binary_outcome)


@dataclass(frozen=True)
class Blend(Fit):
    """Where treatment is likely, the treated model is good, and so are effects imputed with it."""

    from_control: Fit
    from_treated: Fit
    propensity: Fit

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        chance = predicted(self.propensity, covariates)
        return Predictions(
            outcome=chance * predicted(self.from_control, covariates)
            + (1 - chance) * predicted(self.from_treated, covariates)
        )
