"""Likelihood-ratio tests (G-tests) of whether a study that is said to be randomised looks it."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bakeoff.core.rows import Arms, Mask

FALSE_ALARM = 1e-4
"""About how often a properly randomised file is refused."""


def imbalances(covariates: pd.DataFrame, treatment: Arms) -> dict[str, str]:
    """The covariates that differ between the arms far beyond chance, each with its evidence."""
    treated = treatment == 1
    n_treated, n_control = int(treated.sum()), int((~treated).sum())
    found = {}
    for name in covariates.columns:
        tests = []
        for description, group in _groups(covariates[name]):
            a, b = (int(np.count_nonzero(group & arm)) for arm in (treated, ~treated))
            share = (a + b) / len(treated)
            deviance = _deviance(a, n_treated, share) + _deviance(b, n_control, share)
            tests.append((deviance, description, a / n_treated, b / n_control))
        deviance, description, in_treated, in_control = max(tests)
        # Bonferroni's correction, over this covariate's groups and over the covariates.
        if _p_value(deviance) * len(tests) * covariates.shape[1] < FALSE_ALARM:
            found[name] = (
                f"{description} in {in_treated:.2%} of treated rows, {in_control:.2%} of controls"
            )
    return found


def share_is_plausible(treatment: Arms, probability: float) -> bool:
    return _p_value(_deviance(int(treatment.sum()), len(treatment), probability)) >= FALSE_ALARM


def _groups(column: pd.Series[float]) -> Iterator[tuple[str, Mask]]:
    """Groups of rows whose shares the arms should agree on. Unlike means, they resist outliers."""
    yield "missing", column.isna().to_numpy()
    if column.dtype.name == "category":
        codes = column.cat.codes.to_numpy()
        for code, level in enumerate(column.cat.categories):
            yield f"'{level}'", codes == code
    elif column.notna().any():
        values = column.to_numpy()
        shares = [0, 0.01, *np.arange(1, 10) / 10, 0.99]
        for edge in np.unique(np.nanquantile(values, shares, method="lower")):
            yield f"above {edge:g}", values > edge


def _deviance(hits: int, n: int, chance: float) -> float:
    """The binomial deviance of `hits` in `n` trials."""
    pairs = ((hits, n * chance), (n - hits, n * (1 - chance)))
    return 2 * sum(seen * math.log(seen / expected) for seen, expected in pairs if seen)


def _p_value(deviance: float) -> float:
    """The upper tail of chi-squared with one degree of freedom."""
    # `bakeoff check` takes 1.2 s on 64,000 rows. Importing scipy.special adds 0.2 s, .stats 0.6 s.
    return math.erfc(math.sqrt(max(deviance, 0) / 2))
