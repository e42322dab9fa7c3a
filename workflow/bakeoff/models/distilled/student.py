"""A small model that learns another's answers, on rows like its training rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
lazy import lightgbm
lazy import pandas as pd

from bakeoff.core.quick import Scorer
from bakeoff.core.rows import Floats, Rows
from bakeoff.models.distilled.lookup import MOST_LEAVES, Lookup
from bakeoff.models.lightgbm.booster import StoredBooster
from bakeoff.models.lightgbm.inputs import REPRODUCIBLE, FeatureLayout
from bakeoff.models.regularised.additive import Additive, fit_additive
from bakeoff.models.regularised.boosting import Trees
from bakeoff.models.regularised.screening import WIDE

LESSON_ROWS = 10_000
SWAPPED = 0.3
"""A made-up row is a real one, with this share of its values from another."""
NEGLIGIBLE = 2e-4
"""As a share of the variance."""
N_TREES = 32
# The answers hold no noise, so the trees may follow them closely.
GREEDY = {
    "num_leaves": MOST_LEAVES,
    "learning_rate": 0.5,
    "min_data_in_leaf": 10,
    "min_data_per_group": 10,
    "cat_smooth": 0,
    "cat_l2": 0,
}


def lesson_for(covariates: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Some of the rows or, if they are too few, all of them and made-up ones between."""
    real = np.resize(rng.permutation(len(covariates)), LESSON_ROWS)
    other = rng.integers(len(covariates), size=LESSON_ROWS)
    chance = SWAPPED * (np.arange(LESSON_ROWS) >= len(covariates))
    columns = {
        name: column.array.take(np.where(rng.random(LESSON_ROWS) < chance, other, real))
        for name, column in covariates.items()
    }
    return pd.DataFrame(columns, pd.RangeIndex(LESSON_ROWS))


@dataclass(frozen=True)
class Student(Scorer):
    """An additive model, and trees of up to `MOST_LEAVES` leaves."""

    additive: Additive
    trees: Trees

    @classmethod
    def learn(cls, lesson: pd.DataFrame, answers: Floats, rng: np.random.Generator) -> Student:
        additive = fit_additive(Rows(lesson, answers), rng, learn_link=True)
        terms = zip(additive.terms, additive.tables, strict=True)
        sizes = np.array([term.evaluate(lesson, table).var() for term, table in terms])
        kept, names = sizes > NEGLIGIBLE * sizes.sum(), [term.name for term in additive.terms]
        tables = [*compress(additive.tables, kept)]
        additive = replace(additive, terms=[*compress(additive.terms, kept)], tables=tables)

        layout, unit = FeatureLayout.of(lesson), float(answers.std())
        left, stored = answers - additive.scores(lesson)[0], None
        if left.var() > NEGLIGIBLE * unit**2 and unit > 1e-9 * np.abs(answers).max():
            features = layout.matrix(lesson)
            if len(layout.columns) > WIDE:
                largest = [names[at] for at in np.argsort(-sizes, kind="stable")[: WIDE // 2]]
                features[:, ~np.isin(layout.columns, largest)] = 0  # LightGBM skips a constant.
            table = lightgbm.Dataset(features, left / unit, categorical_feature=layout.categorical)
            booster = lightgbm.train(
                REPRODUCIBLE | GREEDY, table, N_TREES, keep_training_booster=True
            )
            stored = StoredBooster(booster.model_to_string())
        return cls(additive, Trees(stored, layout, unit))

    def together(self, scorers: Sequence[Any]) -> Callable[[Mapping[str, Floats]], Floats]:
        return Lookup(scorers).scores
