"""The performance measures of Morris, White & Crowther (2019), with Monte Carlo errors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bakeoff.core.rows import Floats
from bakeoff.verdict import statistics
from bakeoff.verdict.statistics import NAN

Measure = tuple[str, float, float]

COLUMNS = ["model", "estimand", "measure", "value", "se", "n", "n_failed", "baseline", "arm"]


def performance(estimates: pd.DataFrame) -> pd.DataFrame:
    """From one scenario's rows of `estimates.csv`. Precision is relative to the first by name."""
    rows = []
    # Where each seed has its own truth, estimates are judged by how they vary about it.
    estimates = estimates.assign(error=estimates["estimate"] - estimates["truth"].fillna(0))
    for (estimand, arm), alike in estimates.groupby(["estimand", "arm"], sort=True):
        answered = alike[np.isfinite(alike["estimate"])]
        baseline = min(answered["model"], default="")
        base = answered[answered["model"] == baseline].set_index("seed")["error"]
        for model, own in alike.groupby("model", sort=False):
            ok = own[np.isfinite(own["estimate"])]
            precision = _relative_precision(ok.set_index("seed")["error"], base)
            errors, intervals = ok.dropna(subset="se"), ok.dropna(subset=["lower", "upper"])
            for used, measures, against in (
                (ok, _of_estimates(ok), ""),
                (errors, _of_errors(errors), ""),
                (intervals, _of_intervals(intervals), ""),
                (ok, [precision], baseline),
            ):
                counts = len(used), len(own) - len(ok)
                rows += [(model, estimand, *measure, *counts, against, arm) for measure in measures]
    return pd.DataFrame(rows, columns=COLUMNS)


def _of_estimates(ok: pd.DataFrame) -> Iterator[Measure]:
    errors = (ok["estimate"] - ok["truth"]).to_numpy(float)
    spread = statistics.sd(ok["error"].to_numpy(float))
    yield "bias", statistics.mean(errors), statistics.standard_error(errors)
    yield "empirical_se", spread, spread / np.sqrt(2 * max(len(ok) - 1, 1))
    yield "mse", statistics.mean(errors**2), statistics.standard_error(errors**2)


def _of_errors(ok: pd.DataFrame) -> Iterator[Measure]:
    variances = ok["se"].to_numpy(float) ** 2
    if not statistics.mean(variances) > 0:
        return
    model_se = statistics.mean(variances) ** 0.5
    error = statistics.standard_error(variances) / (2 * model_se)
    yield "model_se", model_se, error
    spread = statistics.sd(ok["error"].to_numpy(float))
    if spread > 0:
        ratio = model_se / spread
        noise = np.sqrt((error / model_se) ** 2 + 1 / (2 * (len(ok) - 1)))
        yield "relative_error_in_se", 100 * (ratio - 1), 100 * ratio * noise


def _of_intervals(given: pd.DataFrame) -> Iterator[Measure]:
    if given.empty:
        return
    lower, upper, truth = (given[name].to_numpy(float) for name in ("lower", "upper", "truth"))

    def holds(target: Floats | float) -> float:
        return float(np.mean((lower <= target) & (target <= upper)))

    shares = {
        "coverage": holds(truth) if np.isfinite(truth).all() else NAN,
        "bias_eliminated_coverage": holds(np.nan_to_num(truth) + given["error"].mean()),
        "power": 1 - holds(0.0),
    }
    for name, share in shares.items():
        yield name, share, (share * (1 - share) / len(given)) ** 0.5


def _relative_precision(own: pd.Series[float], base: pd.Series[float]) -> Measure:
    """The percentage gain in precision, on the seeds where both answered."""
    ours, theirs = (side.to_numpy(float) for side in own.align(base, join="inner"))
    if not (len(ours) > 2 and statistics.sd(ours) > 0 and statistics.sd(theirs) > 0):
        return "relative_precision", NAN, NAN
    ratio = (statistics.sd(theirs) / statistics.sd(ours)) ** 2
    unshared = 0.0 if np.array_equal(ours, theirs) else 1 - np.corrcoef(ours, theirs)[0, 1] ** 2
    error = ratio * np.sqrt(unshared / (len(ours) - 2))  # n - 2, as in Stata's simsum
    return "relative_precision", 100 * (ratio - 1), 200 * error
