"""The published pipeline through Bakeoff, against scikit-learn called directly."""

import os

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, StackingClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import PolynomialFeatures

from harness import compute

SEARCHES = {
    "random_forest": (
        RandomForestClassifier,
        {"min_samples_leaf": [3, 5, 7], "max_depth": [5, 8, 10]},
    ),
    "gradient_boosting": (
        GradientBoostingClassifier,
        {"max_depth": [3, 5, 8], "learning_rate": [0.01, 0.1, 0.2]},
    ),
}
FULL_SIZE = pytest.mark.skipif(
    not os.environ.get("BAKEOFF_FULL_SIZE"), reason="takes a minute or two: set BAKEOFF_FULL_SIZE"
)


@pytest.mark.parametrize("trees", [5, pytest.param(100, marks=FULL_SIZE)])
def test_parameters_aucs_and_weights_are_scikit_learns(tmp_path, trees):
    x, y = load_breast_cancer(return_X_y=True)
    x = PolynomialFeatures(interaction_only=True, include_bias=False).fit_transform(x)
    x = SelectKBest(f_classif, k=30).fit_transform(x, y)
    x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.2, random_state=42)
    names = [f"f{i:02}" for i in range(30)]
    for name, values, labels in (("train", x_train, y_train), ("test", x_test, y_test)):
        table = pd.DataFrame(values, columns=names).assign(y=labels)
        table.to_csv(tmp_path / f"{name}.csv", index=False)

    fixed, folds = {"n_estimators": trees, "random_state": 42}, {"shuffle": False}
    bases = {
        kind: {"kind": kind, **fixed, "tune": {"grid": grid, "metric": "auc", **folds}}
        for kind, (_, grid) in SEARCHES.items()
    }
    scenario = {"file": "train.csv", "test_file": "test.csv", "outcome": "y", "covariates": names}
    config = {
        "scenarios": {"published": scenario},
        "models": {**bases, "stack": {"kind": "stack", "bases": list(bases.values()), **folds}},
        "explain": {"models": ["stack"], "methods": ["shapley", "weighted_sum"], "rows": 10},
    }
    (case,) = compute(config, tmp_path).cases
    entries = {entry.name: entry for entry in case.entries}
    as_written = case.samples.rows(1).take(case.samples.folds(1).test).file_order
    fits = {name: entry.fits(1)[frozenset({0})] for name, entry in entries.items()}

    # scoring="roc_auc" would rank boosting's log-odds, where rounding errors break some ties.
    direct, auc = {}, make_scorer(roc_auc_score, response_method="predict_proba")
    for kind, (cls, grid) in SEARCHES.items():
        search = GridSearchCV(cls(**fixed), grid, scoring=auc, cv=5).fit(x_train, y_train)
        choice, direct[kind] = fits[kind].choice, search.best_estimator_
        assert choice.settings == search.best_params_
        scores = [score for _, score in choice.tried]
        np.testing.assert_allclose(scores, search.cv_results_["mean_test_score"], rtol=1e-12)
    direct["stack"] = StackingClassifier(list(direct.items())).fit(x_train, y_train)
    chances = {name: model.predict_proba(x_test)[:, 1] for name, model in direct.items()}

    aucs = {name: dict(entry.scores())[1]["auc"].value for name, entry in entries.items()}
    for name, entry in entries.items():
        np.testing.assert_allclose(
            entry.predictions(1).outcome[as_written], chances[name], atol=1e-9
        )
        assert aucs[name] == pytest.approx(roc_auc_score(y_test, chances[name]))
    meta = list(fits["stack"].diagnostics().values())
    np.testing.assert_allclose(meta, direct["stack"].final_estimator_.coef_[0], rtol=1e-8)
    correlations = np.array([np.corrcoef(chances[kind], y_test)[0, 1] for kind in SEARCHES])
    weights = dict(entries["stack"].explanations())[1][0].base_weights
    np.testing.assert_allclose(weights, correlations / correlations.sum())

    # Depths 3 and 5 nearly tie for the boosting, and before 1.10 scikit-learn picks 5.
    if trees == 100 and tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10):
        assert fits["random_forest"].choice.settings == {"max_depth": 8, "min_samples_leaf": 5}
        assert fits["gradient_boosting"].choice.settings == {"learning_rate": 0.2, "max_depth": 3}
        published = {"random_forest": 0.9974, "gradient_boosting": 0.9934, "stack": 0.9961}
        assert aucs == pytest.approx(published, abs=5e-5)
        assert weights == pytest.approx((0.5077, 0.4923), abs=5e-5)
