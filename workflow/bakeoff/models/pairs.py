"""Any model of two arms on several offers: each offer is fitted against the control."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
lazy import pandas as pd

from bakeoff.core.by_offer import side_by_side
from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Rows, in_pair, weights_of
from bakeoff.core.scores import default_clip
from bakeoff.errors import FitError
from bakeoff.models.regularised.additive import fit_additive
from bakeoff.numerics import expit

if TYPE_CHECKING:
    from bakeoff.models.base import Context, Model


def fit_in_pairs(model: Model, rows: Rows, context: Context) -> Fit:
    fits, estimates = [], []
    for arm, pair in enumerate(rows.pairs(), 1):
        # Unless all rows had the same chances, a pair's rows are unlike the rest.
        is_typical = rows.common_chance is not None
        if not (is_typical or model.predicts or model.asks_for_att):
            pair, is_typical = _standing_for_all(rows, arm, pair, context), True
        try:
            fits.append(fit := model.fit_any_arms(pair, context))
        except FitError as error:
            raise FitError(f"for {pair.arm_names[1]}: {error}", error.diagnostics) from error
        for found in fit.estimates(pair):
            own = found if is_typical or found.estimand == "att" else fit.average_over(rows, pair)
            estimates += [replace(own, arm=arm)] if own else []
    return FitByOffer(fits, tuple(estimates))


def _standing_for_all(rows: Rows, arm: int, pair: Rows, context: Context) -> Rows:
    """Each row is weighted by the inverse of its chance to be in the pair."""
    own = in_pair(rows.observed.arm, arm)
    if rows.chances is not None:
        chance = rows.chances[own, 0] + rows.chances[own, arm]
    else:
        task = rows.supervised(own.astype(np.float64), True, rows.weights)
        model = fit_additive(task, context.rng("pair"))
        chance = expit(model.scores(pair.covariates)[0]).clip(default_clip(rows.observed))
    weights = weights_of(pair) / chance
    return replace(pair, weights=weights / weights.mean())


def joined(fits: Sequence[Fit]) -> Fit:
    """One fit, from one for each offer."""
    return fits[0] if len(fits) == 1 else FitByOffer(fits)


@dataclass(frozen=True)
class FitByOffer(Fit):
    fits: Sequence[Fit]
    averages: tuple[Estimate, ...] | None = None

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        treated = None if treatment is None else (treatment > 0).astype(np.int8)
        found = [fit.predict(covariates, treated) for fit in self.fits]
        effects = [own.effect for own in found if own.effect is not None]
        effect = side_by_side(effects) if len(effects) == len(found) else None
        outcomes = [own.outcome for own in found if own.outcome is not None]
        if treatment is None or len(outcomes) < len(found):
            return Predictions(effect=effect)
        # Every fit has seen the controls.
        return Predictions(np.choose(treatment, [np.mean(outcomes, axis=0), *outcomes]), effect)

    def row_intervals(self, covariates: pd.DataFrame) -> Floats:
        return np.stack([fit.row_intervals(covariates) for fit in self.fits], axis=-1)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return super().estimates(rows) if self.averages is None else self.averages

    def diagnostics(self) -> dict[str, float]:
        return worst_of([fit.diagnostics() for fit in self.fits])


def worst_of(by_offer: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each diagnostic at its worst: the largest or, of effective sizes, the smallest."""
    names = dict.fromkeys(name for own in by_offer for name in own)
    worst = {name: min if name.startswith("effective") else max for name in names}
    return {name: worst[name](own[name] for own in by_offer if name in own) for name in names}
