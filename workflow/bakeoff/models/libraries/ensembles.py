"""scikit-learn's tree ensembles, as classifiers or regressors according to the target."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import ConfigDict
lazy from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from bakeoff.core.design import Design
from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import Place, SettingError
from bakeoff.models.base import Context, Model, Target
from bakeoff.models.libraries.sklearn import EstimatorModel
from bakeoff.models.precision import FINE, centred_if_needed


class Ensemble(EstimatorModel):
    model_config = ConfigDict(extra="allow")

    def parameters(self) -> dict[str, Any]:
        return self.model_extra or {}

    def check(self, design: Design) -> None:
        if not self.parameters():
            return
        try:
            self.check_parameters(design.binary_outcome)
        except SettingError as refusal:
            # Inside a causal model, the target may be the treatment or a pseudo-outcome.
            try:
                self.check_parameters(not design.binary_outcome)
            except SettingError:
                raise refusal from None

    def check_target(self, target: Target) -> None:
        if self.parameters():
            self.check_parameters(target.binary)

    def free_settings(self) -> list[Place]:
        return [(name,) for name in self.parameters()]

    def trial_versions(self, quick: bool) -> list[Model]:
        return [self.model_construct(**{"n_estimators": 2, **dict(self)}) if quick else self]

    def scaling(self, features: Floats) -> tuple[Floats, Floats] | None:
        """These trees round features to single precision, and take gaps under 1e-7 for ties."""
        mean, spread = features.mean(axis=0), features.std(axis=0)
        fine = (np.ptp(features, axis=0) > 0) & (spread < FINE * np.maximum(np.abs(mean), 1))
        return (np.where(fine, mean, 0), np.where(fine, spread, 1)) if fine.any() else None

    def fit(self, rows: Rows, context: Context) -> OutcomeFit:
        fit = partial(super().fit, context=context)
        needs_its_zero = self.parameters().get("criterion") == "poisson"
        return fit(rows) if needs_its_zero else centred_if_needed(fit, rows)


class RandomForest(Ensemble):
    """scikit-learn's random forest. Any other key is passed on, such as `max_depth`."""

    def estimator_class(self, binary: bool) -> Any:
        return RandomForestClassifier if binary else RandomForestRegressor


class GradientBoosting(Ensemble):
    """scikit-learn's gradient boosting. Any other key is passed on, such as `learning_rate`."""

    def estimator_class(self, binary: bool) -> Any:
        return GradientBoostingClassifier if binary else GradientBoostingRegressor
