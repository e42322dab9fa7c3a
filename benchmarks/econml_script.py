"""What a data scientist would write with EconML: cross-validate five models, pick one, decide.

Each stands for one of Bakeoff's defaults. Usage: econml_script.py PAST.csv NEW.csv COST
"""

import sys
import warnings

import numpy as np
import pandas as pd
from econml.dml import CausalForestDML, LinearDML
from econml.dr import DRLearner
from econml.metalearners import SLearner, TLearner
from econml.score import RScorer
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

SMALL = LGBMRegressor(n_estimators=60, num_leaves=6, min_child_samples=50, n_jobs=1, verbose=-1)
DEFAULT = LGBMRegressor(n_jobs=1, verbose=-1)
DML = {"model_y": SMALL, "model_t": DummyClassifier(), "discrete_treatment": True}
MODELS = {
    "forest": CausalForestDML(**DML, min_samples_leaf=1 / 120, n_jobs=1, random_state=1),
    "s": SLearner(overall_model=DEFAULT),
    "t": TLearner(models=DEFAULT),
    "rule": DRLearner(
        model_propensity=DummyClassifier(),
        model_regression=SMALL,
        model_final=DecisionTreeRegressor(max_depth=2, min_samples_leaf=0.05),
        random_state=1,
    ),
    "linear": LinearDML(**DML, random_state=1),
}


def scores(models, y, z, x, train, test):
    warnings.simplefilter("ignore")
    scorer = RScorer(**DML, random_state=1).fit(y[test], z[test], X=x[test])
    return [scorer.score(own.fit(y[train], z[train], X=x[train])) for own in models]


def main(past_path, new_path, cost):
    past, new, models = pd.read_csv(past_path), pd.read_csv(new_path), [*MODELS.values()]
    table = pd.get_dummies(pd.concat([past[new.columns], new]), drop_first=True).to_numpy(float)
    # More rows a tree would cost much and add little.
    MODELS["forest"].max_samples = min(0.45, 50_000 / len(past))
    y, z, x = past["y"].to_numpy(), past["z"].to_numpy(), table[: len(past)]
    folds = KFold(5, shuffle=True, random_state=1).split(x)
    found = Parallel(n_jobs=2)(delayed(scores)(models, y, z, x, *fold) for fold in folds)
    best = models[np.mean(found, axis=0).argmax()].fit(y, z, X=x)
    effect = np.ravel(best.effect(table[len(past) :]))
    action = np.where(effect > float(cost), "treat", "control")
    pd.DataFrame({"effect": effect, "action": action}).to_csv("peer.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
