import pandas as pd
import pytest

from bakeoff.core.fit import Estimate
from bakeoff.summary.performance import performance

STATA = {
    "bias": "bias",
    "empse": "empirical_se",
    "relprec": "relative_precision",
    "mse": "mse",
    "modelse": "model_se",
    "relerror": "relative_error_in_se",
    "cover": "coverage",
    "power": "power",
}


def estimates_table(rows, truth):
    return pd.DataFrame(
        {"seed": seed, "model": model, **vars(Estimate.normal("ate", b, se)), "truth": truth}
        for seed, model, b, se in rows
    )


def test_all_eight_measures_match_stata(reference_data):
    replications = pd.read_csv(reference_data / "simsum/MIsim.csv").itertuples(index=False)
    found = performance(estimates_table(replications, 0.5)).set_index(["model", "measure"])
    published = pd.read_csv(reference_data / "simsum/MIsim_res_stata.csv")
    assert len(published) == 24
    for stat, value, error, method in published.itertuples(index=False):
        ours = found.loc[method, STATA[stat]]
        assert (ours["value"], ours["se"]) == pytest.approx((value, error), rel=1e-4), stat


def test_failures_are_counted_and_left_out_of_the_measures():
    rows = [(1, "m", 1.0, 1.0), (2, "m", 5.0, 1.0), (3, "m", float("nan"), float("nan"))]
    found = performance(estimates_table(rows, 1.0)).set_index("measure")
    assert found.loc["bias", ["value", "se", "n", "n_failed"]].tolist() == [2, 2, 2, 1]
    assert found.loc[["mse", "coverage", "power"], "value"].tolist() == [8, 0.5, 0.5]
