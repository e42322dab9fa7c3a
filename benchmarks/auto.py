"""`auto` against EconML's X-learner

Effect RMSE on held-out rows. The simulated worlds are drawn from a random grammar, and none was
used to design `auto`. They are the fairer test: one of `auto`'s learners has an exponential link,
which suits IHDP's response surface (Hill, 2011). Its ten sets are those of AMLab-Amsterdam/CEVAE,
with every fifth row held out, as `ihdp/1_train.csv` and so on in `BAKEOFF_REFERENCE_DATA`.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from grammar import mixed_covariates, random_function, standard
from threadpoolctl import threadpool_limits

from bakeoff.core.rows import Rows
from bakeoff.models.auto import Auto
from bakeoff.models.base import Context
from bakeoff.models.libraries.econml import EconML

Problem = tuple[str, Rows, pd.DataFrame, np.ndarray]

X_LEARNER = EconML(
    estimator="econml.metalearners.XLearner",
    params={
        "models": {"estimator": "lightgbm.LGBMRegressor"},
        "propensity_model": {
            "estimator": "sklearn.linear_model.LogisticRegression",
            "params": {"solver": "newton-cholesky"},
        },
    },
)
TEST_ROWS = 4_000
# Rows, covariates, the noise's SD in units of the effect's, and the form of the outcome.
WORLDS = [
    (5_000, 60, 1.0, "sum"),
    (5_000, 60, 0.3, "sum"),
    (5_000, 60, 3.0, "heavy tails"),
    (5_000, 60, 1.0, "product"),
    (5_000, 60, 1.0, "binary"),
    (500, 12, 1.0, "sum"),
    (2_000, 24, 2.0, "product"),
    (2_000, 12, 0.5, "heavy tails"),
    (20_000, 12, 1.0, "sum"),
    (20_000, 12, 1.0, "binary"),
]


def ihdp() -> Iterator[Problem]:
    folder = Path(os.environ["BAKEOFF_REFERENCE_DATA"]) / "ihdp"
    for i in range(1, 11):
        train, test = (pd.read_csv(folder / f"{i}_{part}.csv") for part in ("train", "test"))
        names = sorted(name for name in train if name.startswith("x"))
        rows = Rows(train[names].astype(float), train.y.to_numpy(), False, train.z.to_numpy("int8"))
        yield f"IHDP {i}", rows, test[names].astype(float), test.true_effect.to_numpy()


def worlds() -> Iterator[Problem]:
    for seed, (n, width, noise, form) in enumerate(WORLDS):
        rng = np.random.default_rng(seed)
        table = mixed_covariates(n + TEST_ROWS, width, rng)
        confounding = random_function(table, 4, rng)
        treatment = rng.random(len(table)) < 0.05 + 0.9 / (1 + np.exp(0.5 - confounding))
        control = confounding + 1.5 * random_function(table, 10, rng)
        treated = control + 0.5 + random_function(table, 5, rng)
        if form == "product":
            control, treated = np.exp(control.clip(max=6) / 3), np.exp(treated.clip(max=6) / 3)
        if form == "binary":
            control, treated = 1 / (1 + np.exp(1 - control)), 1 / (1 + np.exp(1 - treated))
        effect, mean = treated - control, np.where(treatment, treated, control)
        errors = rng.standard_t(3 if form == "heavy tails" else 1_000, len(table))
        outcome = mean + noise * effect.std() * standard(errors)
        if form == "binary":
            outcome = (rng.random(len(table)) < mean).astype(float)
        rows = Rows(table[:n], outcome[:n], form == "binary", treatment[:n].astype(np.int8))
        yield f"{n:,} x {width}, {form}", rows, table[n:], effect[n:]


def compare(problems: Iterator[Problem]) -> None:
    print("| problem | SD of the effect | auto | X-learner | auto's CPU time, X-learner = 1 |")
    print("|---|---|---|---|---|")
    errors = []
    for name, rows, test, truth in problems:
        found, seconds = [], []
        for model in Auto(), X_LEARNER:
            start = time.process_time()
            effect = model.fit(rows, Context(1)).predict(test).effect
            seconds.append(time.process_time() - start)
            found.append(np.sqrt(np.mean((effect - truth) ** 2)))
        errors.append(found)
        ratio = seconds[0] / seconds[1]
        print(f"| {name} | {truth.std():.3f} | {found[0]:.3f} | {found[1]:.3f} | {ratio:.1f} |")
    ours, theirs = np.transpose(errors)
    print(f"| mean | | {ours.mean():.3f} | {theirs.mean():.3f} | |")
    print(f"\n`auto` is better on {np.sum(ours < theirs)} of {len(ours)}.\n")


if __name__ == "__main__":
    import econml.metalearners  # noqa: F401  (imports are kept out of the timings)
    import lightgbm  # noqa: F401

    with threadpool_limits(1):
        if "BAKEOFF_REFERENCE_DATA" in os.environ:
            compare(ihdp())
        else:
            print("IHDP was left out, because `BAKEOFF_REFERENCE_DATA` isn't set.\n")
        compare(worlds())
