"""Gradient-boosted trees from LightGBM, with the treatment as a categorical feature."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import ConfigDict, ValidationInfo, model_validator
lazy import lightgbm
lazy import pandas as pd

from bakeoff.core.design import Design
from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import FitError, Place, SettingError
from bakeoff.limits import MAX_ARMS
from bakeoff.models.base import Context, Model, Target
from bakeoff.models.lightgbm import parameters as names
from bakeoff.models.lightgbm.booster import StoredBooster
from bakeoff.models.lightgbm.cells import SplitGrid
from bakeoff.models.lightgbm.inputs import REPRODUCIBLE, FeatureLayout
from bakeoff.models.precision import centred_if_needed
from bakeoff.parts import existing_file


class LightGBM(Model):
    """LightGBM with its own defaults. Any other key is passed on as a LightGBM parameter."""

    model_config = ConfigDict(extra="allow")
    takes_several_offers: ClassVar[bool] = True
    effort: ClassVar[int] = 3

    @model_validator(mode="before")
    @classmethod
    def _find_files(cls, settings: Any, info: ValidationInfo) -> Any:
        """A file that LightGBM reads must be part of the cache key."""
        files = names.FILES & set(settings) if isinstance(settings, dict) else ()
        found = {name: existing_file(Path(str(settings[name])), info) for name in files}
        return {**settings, **found} if found else settings

    def parameters(self) -> dict[str, Any]:
        return names.under_main_names(self.model_extra or {})

    def objective(self, binary: bool) -> str:
        given = self.parameters().get("objective")
        return str(given or ("binary" if binary else "regression")).lower()

    def check(self, design: Design) -> None:
        if not self.model_extra:
            return
        names.check_names(self.model_extra)
        if self.parameters().get("early_stopping_round"):
            raise SettingError("early stopping needs validation rows. Tune num_iterations.")
        if self.parameters().get("num_class", 1) != 1:
            raise SettingError("an outcome is binary or a number. Remove num_class and objective.")
        trees = self.parameters().get("num_iterations", 1)
        if not isinstance(trees, int) or trees < 1:
            raise SettingError(f"the number of trees must be 1 or more, but is {trees}.")

    def free_settings(self) -> list[Place]:
        return [(name,) for name in self.model_extra or ()]

    def trial_versions(self, quick: bool) -> list[Model]:
        few_trees = self.parameters() | {"num_iterations": 2}
        return [LightGBM(covariates=self.covariates, **few_trees) if quick else self]

    def check_target(self, target: Target) -> None:
        objective = self.objective(target.binary)
        if objective == "binary" and not target.binary:
            # LightGBM would learn the chance that the target is above 0.
            raise SettingError(f"{target.name} isn't 0 or 1. Remove `objective: binary`.")
        if target.signed and objective in names.NOT_NEGATIVE:
            raise SettingError(f"{target.name} can be negative. Remove `objective: {objective}`.")

    def fit(self, rows: Rows, context: Context) -> OutcomeFit:
        try:
            self.check_target(Target("the target", rows.binary_outcome))
        except SettingError as error:
            raise FitError(str(error)) from error
        fit = partial(self._boost, context=context)
        # LightGBM keeps labels in single precision.
        may_shift = self.objective(rows.binary_outcome) in names.ANY_NUMBER
        return centred_if_needed(fit, rows) if may_shift else fit(rows)

    def _boost(self, rows: Rows, context: Context) -> LightGBMFit:
        layout = FeatureLayout.of(rows.covariates)
        features = layout.matrix(rows.covariates, rows.treatment)
        categorical = layout.categorical
        if rows.treatment is not None:
            categorical.append(len(layout.columns))
        parameters = {
            "seed": context.random_state("lightgbm"),
            **REPRODUCIBLE,
            **self.parameters(),
            "objective": self.objective(rows.binary_outcome),
        }
        if parameters.get("force_row_wise"):
            del parameters["force_col_wise"]
        table = lightgbm.Dataset(
            features, rows.outcome, weight=rows.weights, categorical_feature=categorical
        )
        with ExitStack() as files:
            parameters = {k: names.without_spaces(v, files) for k, v in parameters.items()}
            # Left to itself, LightGBM would write the model as text and read it back.
            booster = lightgbm.train(parameters, table, keep_training_booster=True)
        return LightGBMFit(booster, layout, 0 if rows.treatment is None else rows.n_arms)


class LightGBMFit(StoredBooster, OutcomeFit):
    def __init__(self, booster: lightgbm.Booster, layout: FeatureLayout, n_arms: int):
        """`n_arms` is 0 without a treatment."""
        super().__init__(booster.model_to_string())
        self.layout = layout
        self.has_treatment, self.n_arms = n_arms > 0, n_arms
        self.booster = booster.free_dataset()

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("text", "layout", "has_treatment", "n_arms")}

    def as_data(self) -> dict[str, Any]:
        return {"stored": StoredBooster(self.text), "layout": self.layout, "n_arms": self.n_arms}

    @classmethod
    def from_data(cls, **data: Any) -> LightGBMFit:
        return cls(data["stored"].booster, data["layout"], range(MAX_ARMS + 1)[data["n_arms"]])

    @cached_property
    def cells(self) -> SplitGrid | None:
        return SplitGrid.of(self.text)

    def _for_arms(self, covariates: pd.DataFrame, arms: Sequence[int | None]) -> list[Floats]:
        features = self.layout.matrix(covariates, arms[0])
        grouped = self.cells and self.cells.group(features[:, : len(self.layout.columns)])
        members, cell_of_row = grouped or (slice(None), slice(None))
        features = features[members]
        found = []
        for arm in arms:
            if arm is not None:
                features[:, -1] = arm
            found.append(np.asarray(self.booster.predict(features, num_threads=1))[cell_of_row])
        return found

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        return self._for_arms(covariates, [arm])[0]

    def each_arm(self, covariates: pd.DataFrame) -> list[Floats]:
        return self._for_arms(covariates, range(self.n_arms))
