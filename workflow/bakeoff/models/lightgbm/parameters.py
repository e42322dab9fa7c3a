"""LightGBM's parameters, and the ways in which it would ignore one without a word."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

lazy import lightgbm

from bakeoff.errors import SettingError, unknown

FILES = {
    "forced_splits", "forced_splits_file", "forced_splits_filename", "forcedbins_filename",
    "forcedsplits_filename", "fs",
}  # fmt: skip
ROW_SHARES = {"bagging_fraction", "neg_bagging_fraction", "pos_bagging_fraction"}
UNUSABLE = {
    "Bakeoff says which features are categories. List them in the scenario's `categorical`.": (
        "categorical_feature"
    ),
    "this is for LightGBM's own command and files, and would do nothing here. Remove it.": (
        "config convert_model convert_model_language data group_column header ignore_column "
        "input_model label_column output_model output_result parser_config_file save_binary "
        "snapshot_freq task valid weight_column"
    ),
    "this is for LightGBM's own predictions, and would do nothing here. Remove it.": (
        "num_iteration_predict pred_early_stop predict_contrib predict_leaf_index "
        "predict_raw_score start_iteration_predict"
    ),
    "a fit runs on one machine. Remove this.": "machine_list_filename machines num_machines",
}

# Objectives, with their aliases, by the targets that they can learn.
ANY_NUMBER = {
    "fair", "huber", "l1", "l2", "l2_root", "mae", "mean_absolute_error", "mean_squared_error",
    "mse", "quantile", "regression", "regression_l1", "regression_l2", "rmse",
    "root_mean_squared_error",
}  # fmt: skip
NOT_NEGATIVE = {
    "cross_entropy", "cross_entropy_lambda", "gamma", "poisson", "tweedie", "xentlambda",
    "xentropy",
}  # fmt: skip


@cache
def main_names() -> dict[str, str]:
    """The main name of each parameter and alias. LightGBM has no public list."""
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    return {alias: main for main, names in aliases.items() for alias in names}


def under_main_names(given: Mapping[str, Any]) -> dict[str, Any]:
    """A main name overrides any alias, so these can override Bakeoff's defaults."""
    found = {main_names().get(name, name): value for name, value in given.items()}
    if any(found.get(name) not in (None, 1) for name in ROW_SHARES):
        # At its default of 0, no rows are ever sampled.
        found.setdefault("bagging_freq", 1)
    return found


def check_names(given: Mapping[str, Any]) -> None:
    seen: dict[str, str] = {}
    for name in given:
        if (main := main_names().get(name)) is None:
            choices = [*main_names(), "covariates", "tune", "interactions", "select"]
            raise SettingError(unknown("LightGBM parameter", name, choices), name)
        if (other := seen.setdefault(main, name)) != name:
            raise SettingError(f"'{other}' is another name for this. Keep one of the two.", name)
        for reason, names in UNUSABLE.items():
            if main in names.split():
                raise SettingError(reason, name)
        if name in FILES:
            try:
                json.loads(given[name].read_text(encoding="utf-8"))
            except ValueError as error:
                raise SettingError(f"this file must be JSON: {error}.", name) from error


def without_spaces(value: Any, files: ExitStack) -> Any:
    """LightGBM cuts a value at its first space, so a file is named by its descriptor."""
    if isinstance(value, Path):
        return f"/dev/fd/{files.enter_context(value.open('rb')).fileno()}"
    return "".join(value.split()) if isinstance(value, str) else value
