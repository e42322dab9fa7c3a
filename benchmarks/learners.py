"""Five meta-learners against EconML's five

Both get the same bases and folds. Bakeoff's learners share work through an empty disk cache, as the
workflow's jobs do.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from econml.dml import NonParamDML
from econml.dr import DRLearner
from econml.metalearners import SLearner, TLearner, XLearner
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from bakeoff import registry
from bakeoff.cache.memo import DiskMemo
from bakeoff.core.rows import Rows
from bakeoff.models.base import Context
from bakeoff.models.learners.nuisances import folds_for
from bakeoff.models.lightgbm.inputs import REPRODUCIBLE

N_TRAIN, N_TEST, WIDTH = 50_000, 5_000, 10
NAMES = ("s", "t", "x", "dr", "r")
# Folds, the propensity model, and whether DR and R pool the arms as EconML does.
SETTINGS = [(5, "logit", False), (5, "lightgbm", False), (2, "logit", False), (5, "logit", True)]


def draw() -> tuple[Rows, pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(1)
    x = rng.normal(size=(N_TRAIN + N_TEST, WIDTH))
    treatment = (rng.random(len(x)) < 1 / (1 + np.exp(0.5 * (x[:, 1] - x[:, 0])))).astype(np.int8)
    effect = np.maximum(x[:, 0], 0) + np.sin(x[:, 2])
    y = x[:, 0] + x[:, 1] * x[:, 3] + treatment * effect + rng.normal(size=len(x))
    table = pd.DataFrame(x, columns=[f"x{i}" for i in range(WIDTH)])
    rows = Rows(table[:N_TRAIN], y[:N_TRAIN], False, treatment[:N_TRAIN])
    return rows, table[N_TRAIN:], effect[N_TRAIN:]


def bakeoff(rows: Rows, test: pd.DataFrame, folds: int, propensity: str, pooled: bool) -> tuple:
    scored = {} if propensity == "logit" else {"propensity": propensity}
    crossed = {**scored, "folds": folds, "pooled": pooled}
    models = [
        registry.load(registry.MODELS[f"{name}_learner"])(base="lightgbm", **settings)
        for name, settings in zip(NAMES, ({}, {}, scored, crossed, crossed), strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        fits = [model.fit(rows, Context(1, memo=DiskMemo(Path(folder)))) for model in models]
        seconds = time.process_time() - start
    return seconds, np.array([fit.predict(test).effect for fit in fits])


def econml(rows: Rows, test: pd.DataFrame, folds: int, propensity: str) -> tuple:
    cv = [(np.flatnonzero(~own), np.flatnonzero(own)) for own in folds_for(rows, folds, Context(1))]
    base, score = LGBMRegressor(**REPRODUCIBLE), LGBMClassifier(**REPRODUCIBLE)
    if propensity == "logit":
        score = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
    models = [
        SLearner(overall_model=base),
        TLearner(models=base),
        XLearner(models=base, propensity_model=score),
        DRLearner(
            model_propensity=score,
            model_regression=base,
            model_final=base,
            min_propensity=0.01,
            cv=cv,
        ),
        NonParamDML(model_y=base, model_t=score, model_final=base, discrete_treatment=True, cv=cv),
    ]
    start = time.process_time()
    for model in models:
        model.fit(rows.outcome, rows.treatment, X=rows.covariates.to_numpy())
    seconds = time.process_time() - start
    return seconds, np.array([model.effect(test.to_numpy()) for model in models])


def rmse(found: np.ndarray, truth: np.ndarray) -> str:
    return " / ".join(f"{value:.3f}" for value in np.sqrt(np.mean((found - truth) ** 2, axis=1)))


def main() -> None:
    rows, test, truth = draw()
    print(f"{N_TRAIN:,} rows, {WIDTH} covariates, default LightGBM. RMSEs: S / T / X / DR / R.\n")
    print(
        "| folds | propensity | DR and R outcomes | CPU time to fit, EconML = 1 "
        "| Bakeoff's RMSE | EconML's RMSE | RMS difference |"
    )
    print("|---|---|---|---|---|---|---|")
    peer = {}
    for folds, propensity, pooled in SETTINGS:
        if (folds, propensity) not in peer:
            peer[folds, propensity] = econml(rows, test, folds, propensity)
        their_time, theirs = peer[folds, propensity]
        our_time, ours = bakeoff(rows, test, folds, propensity, pooled)
        print(
            f"| {folds} | {propensity} | {'pooled' if pooled else 'by arm'} "
            f"| {our_time / their_time:.2f} | {rmse(ours, truth)} | {rmse(theirs, truth)} "
            f"| {rmse(ours, theirs)} |"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
