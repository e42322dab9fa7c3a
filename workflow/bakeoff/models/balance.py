"""How far the arms' covariates differ, before and after the rows are weighted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd

from bakeoff.core.rows import Floats, Rows, weights_of
from bakeoff.privacy import LEAST_NAMED


@dataclass(frozen=True)
class Balance:
    """The gap between the arms' means of one feature, in pooled standard deviations."""

    feature: str
    before: float
    after: float


def balance(rows: Rows, adjusted: Floats) -> tuple[Balance, ...]:
    """`adjusted` is each row's weight within its own arm, after adjustment.

    Of several offers, each gap is that of the offer furthest from the control.
    """
    n_arms = rows.n_arms
    arms = [rows.observed.arm == arm for arm in range(n_arms)]
    shares = np.array([arm * weights for weights in (weights_of(rows), adjusted) for arm in arms])
    shares /= shares.sum(axis=1, keepdims=True)
    found = []
    for name in rows.covariates.columns:
        for feature, means, squares in _moments(name, rows.covariates[name], shares):
            if (variance := np.mean((squares - means**2)[:n_arms])) > 1e-12 * squares.max():
                sides = means.reshape(2, n_arms) / np.sqrt(variance)
                before, after = (max(own[1:] - own[0], key=abs) for own in sides)
                found.append(Balance(feature, float(before), float(after)))
    return tuple(found)


def _moments(
    name: str, column: pd.Series[Any], shares: Floats
) -> Iterator[tuple[str, Floats, Floats]]:
    """Each feature of a column, with its mean and mean square under each row of `shares`."""
    if column.dtype.name == "category":
        codes, levels = column.cat.codes.to_numpy() + 1, column.cat.categories
        totals = (np.bincount(codes, each, len(levels) + 1)[1:] for each in (None, *shares))
        for level, size, *means in zip(levels, *totals, strict=True):
            # This is published, and a rare category may be one person's.
            label = f"{name} (a rare category)" if size < LEAST_NAMED else f"{name}={level}"
            yield label, np.array(means), np.array(means)
        return
    values = column.to_numpy(np.float64)
    gaps = np.isnan(values)
    if not gaps.all():
        centred = np.where(gaps, 0, values - values[~gaps].mean())
        yield name, shares @ centred, shares @ np.square(centred)
    if gaps.any():
        yield f"{name} is missing", shares @ gaps, shares @ gaps
