"""Predicting training rows from fits that haven't seen them."""

import numpy as np
lazy from sklearn.model_selection import KFold, StratifiedKFold

from bakeoff.core.crossfit import fold_labels, random_folds
from bakeoff.core.fit import Fit
from bakeoff.core.rows import Floats, Mask, Rows
from bakeoff.errors import FitError

SHUFFLE = "If false, folds follow the file's order, as with scikit-learn's `cv=5`."


def held_out_masks(rows: Rows, folds: int, shuffle: bool, rng: np.random.Generator) -> list[Mask]:
    if len(rows) < folds:
        raise FitError(f"{len(rows)} training rows are too few for {folds} folds. Lower `folds`.")
    if shuffle:
        return random_folds(rows, folds, rng)
    splitter = StratifiedKFold(folds) if rows.binary_outcome else KFold(folds)
    order = rows.file_order
    splits = splitter.split(order, rows.outcome[order])
    label = np.empty(len(rows), np.intp)
    for fold, (_, held_out) in enumerate(splits):
        label[order[held_out]] = fold
    if rows.kept_together is not None:  # A cluster goes where its first row does.
        clusters = np.unique_all(rows.kept_together)
        label = label[clusters.indices][clusters.inverse_indices]
    return [label == fold for fold in np.unique(label)]


def holdout_mask(rows: Rows, share: float, rng: np.random.Generator) -> Mask:
    """About `share` of the rows, and of each arm and class."""
    percentile = fold_labels(rows, 100, rng).astype(np.float64)
    held_out = np.floor((percentile + 1) * share) > np.floor(percentile * share)
    if not held_out.any():
        raise FitError(f"{len(rows)} training rows are too few to hold out {share:.0%} of them.")
    return held_out


def predicted_outcome(fit: Fit, rows: Rows) -> Floats:
    outcome = fit.predict(rows.covariates, rows.treatment).outcome
    if outcome is None:
        raise FitError("a base predicts only effects. Make the stack that model's `base` instead.")
    if not np.isfinite(outcome).all():
        raise FitError("a prediction on an inner fold is not finite.")
    return outcome
