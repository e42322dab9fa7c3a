"""Gradient-boosted trees from LightGBM, with the treatment as a categorical feature."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ConfigDict, ValidationInfo, model_validator

from bakeoff.data import Design, Floats, Rows
from bakeoff.errors import SettingError, unknown
from bakeoff.models.base import Context, Model, OutcomeFit
from bakeoff.models.lightgbm_inputs import REPRODUCIBLE, FeatureLayout
from bakeoff.models.tree_cells import Cells
from bakeoff.parts import existing_file

if TYPE_CHECKING:
    import lightgbm
    import pandas as pd

FILE_PARAMETERS = {
    "forced_splits", "forced_splits_file", "forced_splits_filename", "forcedbins_filename",
    "forcedsplits_filename", "fs",
}  # fmt: skip


class LightGBM(Model):
    """LightGBM with its own defaults. Any other key is passed on as a LightGBM parameter."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _find_files(cls, settings: Any, info: ValidationInfo) -> Any:
        """A file that LightGBM reads must be part of the cache key."""
        files = FILE_PARAMETERS & set(settings) if isinstance(settings, dict) else ()
        found = {name: existing_file(Path(str(settings[name])), info) for name in files}
        return {**settings, **found} if found else settings

    def parameters(self) -> dict[str, Any]:
        """The user's parameters under their main names, so that aliases can't conflict."""
        given = self.model_extra or {}
        return {_main_names().get(name, name): value for name, value in given.items()}

    def check(self, design: Design) -> None:
        if not self.model_extra:
            return
        import lightgbm
        import pandas as pd

        for name in self.model_extra:
            if name not in _main_names():
                choices = [*_main_names(), "covariates", "tune", "interactions", "select"]
                raise SettingError(unknown("LightGBM parameter", name, choices), name)
        if self.parameters().get("early_stopping_round"):
            raise SettingError("early stopping needs validation rows. Tune num_iterations.")
        rng = np.random.default_rng(0)
        toy = Rows(pd.DataFrame({"x": rng.random(50)}), np.resize([0.0, 1.0], 50))
        # Lists and files speak of particular features, so they can't be tried on a toy table.
        scalars = {k: v for k, v in self.parameters().items() if not isinstance(v, list | Path)}
        trees = scalars.get("num_iterations", 1)
        if not isinstance(trees, int) or trees < 1:
            raise SettingError(f"the number of trees must be 1 or more, but is {trees}.")
        try:
            LightGBM(**{**scalars, "num_iterations": 1}).fit(toy, Context(1))
        except (lightgbm.basic.LightGBMError, TypeError, ValueError) as error:
            reason = str(error).partition(" at /")[0].strip()
            raise SettingError(f"LightGBM refuses these parameters: {reason}") from error

    def fit(self, rows: Rows, context: Context) -> LightGBMFit:
        import lightgbm

        layout = FeatureLayout.of(rows.covariates)
        features = layout.matrix(rows.covariates, rows.treatment)
        categorical = layout.categorical
        if rows.treatment is not None:
            categorical.append(len(layout.columns))
        parameters = {
            "objective": "binary" if rows.binary_outcome else "regression",
            "seed": context.random_state("lightgbm"),
            **REPRODUCIBLE,
            **self.parameters(),
        }
        if parameters.get("force_row_wise"):
            del parameters["force_col_wise"]
        table = lightgbm.Dataset(
            features, rows.outcome, weight=rows.weights, categorical_feature=categorical
        )
        # Left to itself, LightGBM would write the model as text and read it back.
        booster = lightgbm.train(parameters, table, keep_training_booster=True)
        return LightGBMFit(booster, layout, rows.treatment is not None)


class LightGBMFit(OutcomeFit):
    def __init__(self, booster: lightgbm.Booster, layout: FeatureLayout, has_treatment: bool):
        self.text = booster.model_to_string()
        self.layout = layout
        self.has_treatment = has_treatment
        self.booster = booster.free_dataset()

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("text", "layout", "has_treatment")}

    @cached_property
    def booster(self) -> lightgbm.Booster:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    @cached_property
    def cells(self) -> Cells | None:
        return Cells.of(self.text)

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

    def both_arms(self, covariates: pd.DataFrame) -> tuple[Floats, Floats]:
        control, treated = self._for_arms(covariates, [0, 1])
        return control, treated


@cache
def _main_names() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases

    aliases = _ConfigAliases._get_all_param_aliases()
    return {alias: main for main, names in aliases.items() for alias in names}
