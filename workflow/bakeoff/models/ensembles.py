"""scikit-learn's tree ensembles, as classifiers or regressors according to the target."""

from typing import Any

from pydantic import ConfigDict

from bakeoff.data import Design
from bakeoff.errors import SettingError
from bakeoff.models.sklearn import EstimatorModel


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
            if design.treatment is None:
                raise
            # Inside a causal model, the target may be the treatment or a pseudo-outcome.
            try:
                self.check_parameters(not design.binary_outcome)
            except SettingError:
                raise refusal from None


class RandomForest(Ensemble):
    """scikit-learn's random forest. Any other key is passed on, such as `max_depth`."""

    def estimator_class(self, binary: bool) -> type:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        found: type = RandomForestClassifier if binary else RandomForestRegressor
        return found


class GradientBoosting(Ensemble):
    """scikit-learn's gradient boosting. Any other key is passed on, such as `learning_rate`."""

    def estimator_class(self, binary: bool) -> type:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        found: type = GradientBoostingClassifier if binary else GradientBoostingRegressor
        return found
