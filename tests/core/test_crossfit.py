import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from bakeoff.core.crossfit import fold_labels, in_row_order, out_of_fold, random_folds
from bakeoff.core.rows import Rows


def rows_of(n, rng, **more):
    return Rows(pd.DataFrame({"x": rng.normal(size=n)}), rng.normal(size=n), **more)


def test_out_of_fold_predictions_are_scikit_learns():
    rows = rows_of(53, np.random.default_rng(0))
    folds = random_folds(rows, 4, np.random.default_rng(1))

    def predict(training, held_out):
        fit = LinearRegression().fit(training.covariates, training.outcome)
        return fit.predict(held_out.covariates)

    split = PredefinedSplit(np.argmax(folds, axis=0))
    theirs = cross_val_predict(LinearRegression(), rows.covariates, rows.outcome, cv=split)
    np.testing.assert_allclose(out_of_fold(rows, folds, predict), theirs)


def test_rows_in_no_fold_are_left_out_of_a_table():
    table, label = np.arange(18.0).reshape(9, 2), np.arange(9) % 3
    folds = [label == 2, label == 0]
    assert np.array_equal(in_row_order([table[fold] for fold in folds], folds), table[label != 1])


@pytest.mark.parametrize("seed", range(10))
def test_folds_share_out_every_arm_and_keep_clusters_whole(seed):
    rng = np.random.default_rng(seed)
    n_folds, n_arms, n_clusters = rng.integers(2, 6), rng.integers(2, 6), rng.integers(30, 90)
    cluster = rng.permutation(np.arange(n_clusters).repeat(rng.integers(1, 5, n_clusters)))
    arm = rng.integers(n_arms, size=n_clusters).astype(np.int8)[cluster]
    for clusters in (None, 7 * cluster):
        rows = rows_of(
            len(arm), rng, treatment=arm, clusters=clusters, arm_names=tuple("abcde"[:n_arms])
        )
        unit = np.arange(len(arm)) if clusters is None else clusters
        table = pd.DataFrame({"unit": unit, "arm": arm, "fold": fold_labels(rows, n_folds, rng)})
        units = table.drop_duplicates()
        assert units.unit.is_unique
        assert np.ptp(pd.crosstab(units.arm, units.fold).to_numpy(), axis=1).max() <= 1
