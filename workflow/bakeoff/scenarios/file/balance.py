"""Whether a study that is said to be randomised looks it.

A likelihood-ratio test (G-test) on counts finds the suspects. Weights, clusters and unequal chances
can explain a suspect, so where there are any, a score test that allows for them must agree.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bakeoff.core.mean import cluster_totals
from bakeoff.core.rows import Floats, Mask, Rows, weights_of

FALSE_ALARM = 1e-4
"""About how often a properly randomised file is refused."""


def imbalances(rows: Rows) -> dict[str, str]:
    """The covariates that differ between the arms far beyond chance, each with its evidence."""
    treated, covariates = rows.observed.arm == 1, rows.covariates
    n_treated, n_control = int(treated.sum()), int((~treated).sum())
    found = {}
    for name in covariates.columns:
        groups, suspects = dict(_groups(covariates[name])), []
        # Bonferroni's correction, over this covariate's groups and over the covariates.
        level = FALSE_ALARM / len(groups) / covariates.shape[1]
        for description, group in groups.items():
            a, b = (int(np.count_nonzero(group & arm)) for arm in (treated, ~treated))
            share = (a + b) / len(treated)
            deviance = _deviance(a, n_treated, share) + _deviance(b, n_control, share)
            if _p_value(deviance) < level and _confirmed(
                rows, np.where(group, 1 - share, -share), level
            ):
                suspects.append((deviance, description, a / n_treated, b / n_control))
        if suspects:
            _, description, in_treated, in_control = max(suspects)
            found[name] = (
                f"{description} in {in_treated:.2%} of {rows.arm_names[1]} rows, "
                f"{in_control:.2%} of controls"
            )
    return found


def implausible_share(rows: Rows) -> tuple[float, float] | None:
    """A treated share that is far from the stated chance, and that chance.

    Low and high chances are tested apart, in case they are those of each row's own arm.
    """
    assert rows.chances is not None
    chance, arm, weights = rows.chances[:, 1], rows.observed.arm, weights_of(rows)
    low = chance <= chance.mean()
    groups = [np.ones(len(rows), bool), *([] if rows.common_chance else [low, ~low])]
    level = FALSE_ALARM / len(groups)
    for group in groups:
        deviance = _deviance(int(arm[group].sum()), int(group.sum()), chance[group].mean())
        if _p_value(deviance) < level and _confirmed(rows, 1.0 * group, level):
            seen, stated = np.average([arm, chance], axis=1, weights=weights * group)
            return seen, stated
    return None


def _confirmed(rows: Rows, feature: Floats, level: float) -> bool:
    """Whether being treated, less its chance, goes with `feature`."""
    assert rows.chances is not None
    if rows.weights is None and rows.clusters is None and rows.common_chance:
        return True
    chance, arm, feature = rows.chances[:, 1], rows.observed.arm, feature * weights_of(rows)
    totals = cluster_totals(feature * (arm - chance), rows.clusters)
    # A small arm may be missing from a group by chance, and the totals alone wouldn't know.
    units = None if rows.clusters is None else 2 * rows.clusters + arm
    by_design = cluster_totals(feature * np.sqrt(chance * (1 - chance)), units)
    return (
        _p_value(float(totals.sum() ** 2 / np.maximum(totals @ totals, by_design @ by_design)))
        < level
    )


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
