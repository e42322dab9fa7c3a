"""How like its file a fitted world is."""

import numpy as np
lazy import pandas as pd
lazy from sklearn.metrics import roc_auc_score

from bakeoff.core.crossfit import out_of_fold, random_folds
from bakeoff.core.rows import Floats, Rows, weights_of
from bakeoff.models.base import Context
from bakeoff.rehearsal.fitting import alike, same_rows
from bakeoff.scenarios.fitted.world import World, units_of
lazy from bakeoff.models.regularised.boosted_additive import fit_boosted_additive

CLASSIFIED_ROWS = 20_000
COMPARED_SEEDS = 20


def likeness(world: World, rows: Rows, context: Context) -> pd.DataFrame:
    """Some measures of the file, and their mean and range over worlds with the same covariates."""
    seeds, level = range(1, COMPARED_SEEDS + 1), world.levels.mean(axis=0)

    def measures(own: Rows) -> dict[str, float]:
        found, outcome, arm = {}, own.outcome, own.observed.arm
        for at, name in enumerate(own.arm_names):
            found[f"share of rows, {name}"] = np.average(arm == at, weights=own.weights)
            weights = (arm == at) * weights_of(own)
            found[f"mean outcome, {name}"] = weights @ outcome / (weights.sum() or np.nan)
        found |= {"SD of the outcome": outcome.std(), "share of zeros": np.mean(outcome == 0)}
        found["SD of the outcome about its expected value"] = np.std(outcome - level)
        if own.clusters is not None:
            found["design effect of the clusters"] = 1 + alike(outcome - level, units_of(own))
        return found

    drawn = []
    for seed in seeds:
        spread = np.sum(world.effects(seed), axis=0).std(axis=0).mean()
        drawn.append(measures(same_rows(world, rows, seed)) | {"SD of the effects": spread})
    each = pd.DataFrame(drawn)
    ranges = {"worlds": each.mean(), "lowest": each.min(), "highest": each.max()}
    table = pd.DataFrame({"file": pd.Series(measures(rows)), **ranges}, index=each.columns)
    table.loc["AUC of a classifier", "worlds"] = _told_apart(world, rows, level, context)
    return table.rename_axis("measure").reset_index()


def _told_apart(world: World, rows: Rows, level: Floats, context: Context) -> float:
    """The held-out AUC of trees that tell a row of the file from the same row, redrawn."""
    rng = context.rng("classifier")
    some, sides = rng.permutation(len(rows))[:CLASSIFIED_ROWS], []
    for own in (rows, same_rows(world, rows, 1)):
        left = own.outcome - level
        seen = {"(arm)": 1.0 * own.observed.arm, "(outcome)": own.outcome, "(left)": left}
        sides.append(own.covariates.assign(**seen, **{"(level)": level}).take(some))
    label, pairs = np.repeat([1.0, 0.0], len(some)), np.tile(units_of(rows)[some], 2)
    task = Rows(pd.concat(sides, ignore_index=True), label, True, clusters=pairs)

    def predict(training: Rows, held_out: Rows) -> Floats:
        return np.asarray(fit_boosted_additive(training, context).means(held_out.covariates)[0])

    chance = out_of_fold(task, random_folds(task, 2, rng), predict)
    return float(roc_auc_score(label, chance))
