"""Bounds on hidden confounding, against DoubleML's and the published pension study."""

import doubleml
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from bakeoff.core.crossfit import Folds, fold_labels
from bakeoff.core.rows import Rows
from bakeoff.core.sensitivity import Sensitivity, Strength
from bakeoff.execution.stages.replication import for_scores
from bakeoff.models.base import Context
from bakeoff.models.nuisance import Nuisance


def sensitivity_beside_doublemls(table, outcome, treatment, covariates, seed=1):
    """Compares them on all rows. Gives the verdict's, which leaves out rows that lack overlap."""
    arm = table[treatment].to_numpy("int8")
    rows = Rows(table[sorted(covariates)].astype(float), table[outcome].to_numpy(float), False, arm)
    folds = Folds(fold_labels(rows, 5, np.random.default_rng(seed)), tuple(range(5)))
    scores = for_scores(Nuisance(), rows, folds, Context(1))["predictions"].scores(rows.observed)
    ours = Sensitivity.of(scores.average_effect(), scores, scores.only(1))

    data = doubleml.DoubleMLData(table, outcome, treatment, covariates)
    theirs = doubleml.DoubleMLIRM(data, LinearRegression(), LogisticRegression())
    given = {"ml_g0": scores.expected[:, :1], "ml_g1": scores.expected[:, 1:]}
    theirs.fit(external_predictions={treatment: given | {"ml_m": scores.chances[:, 1:]}})
    found = theirs.sensitivity_analysis(cf_y=0.04, cf_d=0.03).sensitivity_params
    bounds = found["theta"]["lower"][0], found["theta"]["upper"][0]
    assert ours.bounds(Strength(0.04, 0.03)) == pytest.approx(bounds)
    assert ours.robustness == pytest.approx(found["rv"][0], abs=1e-4)
    return Sensitivity.of(scores.with_overlap.average_effect(), scores.with_overlap, scores.only(1))


def test_the_bounds_are_doublemls():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=800)})
    table["z"] = (rng.logistic(size=800) < table.x).astype(int)
    table["y"] = table.x + 0.5 * table.z + rng.normal(size=800)
    found = sensitivity_beside_doublemls(table, "y", "z", ["x"])
    assert found.bounds(Strength(found.robustness, found.robustness))[0] == pytest.approx(0)


def test_the_pension_study_agrees_with_chernozhukov_and_others(reference_data):
    table = pd.read_csv(reference_data / "pension/sipp1991.csv")
    covariates = ["age", "inc", "educ", "fsize", "marr", "twoearn", "db", "pira", "hown"]
    splits = [
        sensitivity_beside_doublemls(table, "net_tfa", "e401", covariates, seed)
        for seed in range(1, 6)
    ]
    effect, se, robustness = np.median([(s.mean.value, s.mean.se, s.robustness) for s in splits], 0)
    assert effect == pytest.approx(8_150, abs=500)
    assert se == pytest.approx(1_150, rel=0.1)
    assert 0.06 <= robustness <= 0.07
