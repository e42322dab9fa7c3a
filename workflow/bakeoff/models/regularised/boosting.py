"""Small boosted trees that correct a first guess, and stop when held-out rows stop gaining."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
lazy import lightgbm
lazy import pandas as pd

from bakeoff.core.rows import Floats, Mask, Rows
from bakeoff.models.lightgbm.booster import StoredBooster
from bakeoff.models.lightgbm.inputs import REPRODUCIBLE, FeatureLayout

LONGEST_PATH = 40  # trees times the learning rate
CHECK_EVERY = 5
PATIENCE = 20
# Smaller gains, as a share of the loss, are not worth the time.
LEAST_GAIN = 2e-4

type Starts = Sequence[tuple[Mask, Floats]]
"""For each fold: the held-out rows, and a first guess for all rows."""


@dataclass(frozen=True)
class Trees:
    """A correction to means or log-odds. It has no booster if no tree helped."""

    stored: StoredBooster | None
    layout: FeatureLayout
    unit: float

    def scores(self, covariates: pd.DataFrame, arm: int | None = None) -> Floats:
        if self.stored is None or len(covariates) == 0:
            return np.zeros(len(covariates))
        features = self.layout.matrix(covariates, arm)
        raw = self.stored.booster.predict(features, raw_score=True, num_threads=1)
        return self.unit * np.asarray(raw, np.float64)


def booster_for(rows: Rows, seed: int) -> Callable[[Starts], list[Trees]]:
    """Bins the rows once. The result grows trees for each of some starts.

    All stop at the one size that does best overall, so that no fold is tuned to its own rows.
    """
    layout = FeatureLayout.of(rows.covariates)
    # LightGBM keeps labels in single precision, so it gets them in standard units.
    centre = 0.0 if rows.binary_outcome else float(rows.outcome.mean())
    unit = 1.0 if rows.binary_outcome else float(rows.outcome.std()) or 1.0
    # With many rows, long steps cost little accuracy and save much time.
    rate = 0.1 if len(rows) < 50_000 else 0.25
    parameters = {
        **REPRODUCIBLE,
        "objective": "binary" if rows.binary_outcome else "regression",
        "seed": seed,
        "learning_rate": rate,
        "num_leaves": 8 if len(rows) < 20_000 else 16,
        "min_data_in_leaf": int(np.clip(np.sqrt(len(rows)) / 3, 5, 200)),
        "lambda_l2": 5.0,
        "max_bin": 63,
        "bin_construct_sample_cnt": 50_000,
        "feature_pre_filter": False,
    }
    table = lightgbm.Dataset(
        layout.matrix(rows.covariates, rows.treatment),
        (rows.outcome - centre) / unit,
        weight=None if rows.weights is None else rows.weights / rows.weights.mean(),
        categorical_feature=layout.categorical,
        params=parameters,
    ).construct()

    def part(which: Mask, guess: Floats) -> lightgbm.Dataset:
        subset = table.subset(np.flatnonzero(which).tolist()).construct()
        return subset.set_init_score((guess[which] - centre) / unit)

    def boost(starts: Starts) -> list[Trees]:
        boosters = [
            lightgbm.Booster(parameters, part(~held, guess)).add_valid(part(held, guess), "")
            for held, guess in starts
        ]
        size = _grow(boosters, round(LONGEST_PATH / rate))
        if size == 0:
            return [Trees(None, layout, unit)] * len(boosters)
        texts = (booster.model_to_string(num_iteration=size) for booster in boosters)
        return [Trees(StoredBooster(text), layout, unit) for text in texts]

    return boost


def _grow(boosters: Sequence[lightgbm.Booster], most: int) -> int:
    """Add trees to all boosters in step, and return the best number."""
    size, best_size, best_loss = 0, 0, np.inf
    while True:
        loss = sum(booster.eval_valid()[0][2] for booster in boosters)
        if loss < best_loss * (1 - LEAST_GAIN):
            best_size, best_loss = size, loss
        if size >= min(best_size + PATIENCE, most):
            return best_size
        for booster in boosters:
            for _ in range(CHECK_EVERY):
                booster.update()
        size += CHECK_EVERY
