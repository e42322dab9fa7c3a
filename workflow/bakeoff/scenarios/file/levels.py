"""Keeping a covariate's rare categories apart, where pooling them would hide a confounder."""

from typing import Any

import numpy as np
import pandas as pd

from bakeoff.core.rows import Floats
from bakeoff.errors import SettingError
from bakeoff.scenarios.file.settings import FileSettings
from bakeoff.scenarios.file.units import Units
from bakeoff.tables.columns import POOLED, Labels, labels_of

MOST_LEVELS, LEAST_ROWS = 1_000, 5
# In standard errors. Keeping levels costs only time, but a refusal stops the study.
SUSPECT, CERTAIN = 3, 5


def keeping_confounders(
    labels: Labels, name: str, units: Units, file: FileSettings
) -> tuple[Labels, pd.Categorical[Any]]:
    """`labels`, with more levels if those that it pools predict the treatment; and the values."""
    table, level = units.table, units.table.values(name)[1]
    offers = [np.asarray(units.treatment == arm, np.intp) for arm in range(1, len(units.arms))]
    values = labels.for_models(labels.read(table, name, file))
    pooled = np.asarray(values == POOLED)
    treated = ((own - own.mean())[pooled] for own in offers)
    if max(_shared_in_levels(level[pooled], own, own) for own in treated) / np.sqrt(2) < SUSPECT:
        return labels, values
    labels = labels_of(table, name, MOST_LEVELS, LEAST_ROWS)
    values = labels.for_models(labels.read(table, name, file))
    pooled = np.asarray(values == POOLED)
    outcome, arm = units.outcome[pooled], np.asarray(units.treatment)[pooled]
    left = outcome - (np.bincount(arm, outcome) / np.maximum(np.bincount(arm), 1))[arm]
    treated = (own[pooled] - own[pooled].sum() / max(len(arm), 1) for own in offers)
    if max(abs(_shared_in_levels(level[pooled], own, left)) for own in treated) > CERTAIN:
        raise SettingError(
            f"{table.source}: '{name}' has {len(labels.seen):,} categories, and the rare ones go "
            f"with both treatment and outcome. Only {MOST_LEVELS:,} of {LEAST_ROWS} rows or more "
            "can be adjusted for. Group them, or replace the column by what describes them.",
            "covariates",
        )
    return labels, values


def _shared_in_levels(level: Any, first: Floats, second: Floats) -> float:
    """A z-statistic for how one row's `first` goes with the `second` of others in its level."""

    def over_pairs(a: Floats, b: Floats) -> float:
        return float(np.bincount(level, a) @ np.bincount(level, b) - a @ b)

    variance = over_pairs(np.square(first), np.square(second))
    return over_pairs(first, second) / variance**0.5 if variance > 0 else 0.0
