import numpy as np
import pandas as pd
import pytest

from bakeoff.core.rows import Rows


@pytest.fixture(scope="session")
def draw():
    """Confounded rows and their true effects. `effect` and `chance` are functions of the table."""

    def draw(n, seed=0, effect=lambda t: 1 + t.a, chance=lambda t: 1 / (1 + np.exp(-t.a)), sd=1):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
        treatment = (rng.random(n) < np.asarray(chance(table))).astype(np.int8)
        truth = np.broadcast_to(effect(table), n)
        outcome = 2 * table.a - table.b + treatment * truth + sd * rng.normal(size=n)
        return Rows(table, outcome.to_numpy(), False, treatment, "z"), truth

    return draw


@pytest.fixture(scope="session")
def draw_binary():
    """A 0/1 outcome whose effect depends on a category, with gaps in both covariates."""

    def draw(n, seed=0):
        rng = np.random.default_rng(seed)
        group = rng.integers(-1, 3, n)
        size = np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n))
        table = pd.DataFrame(
            {"group": pd.Categorical.from_codes(group, ["北", "east", "west"]), "size": size}
        )
        treatment = (rng.random(n) < 0.3 + 0.3 * (group == 0)).astype(np.int8)
        truth = np.array([0.1, 0.4, -0.1, 0.2])[group]
        outcome = rng.random(n) < 0.15 + 0.2 * (group == 0) + treatment * truth
        return Rows(table, outcome.astype(float), True, treatment, "z"), truth

    return draw


@pytest.fixture(scope="session")
def lalonde(reference_data):
    def load(group):
        nsw = pd.read_csv(reference_data / "lalonde/nsw_dw.csv")
        controls = pd.read_csv(reference_data / f"lalonde/{group}_controls.csv")
        table = pd.concat([nsw[nsw.treat == 1], controls], ignore_index=True)
        table = table.assign(u74=1.0 * (table.re74 == 0), u75=1.0 * (table.re75 == 0))
        covariates = table.drop(columns=["data_id", "treat", "re78"]).sort_index(axis=1)
        return Rows(covariates, table.re78.to_numpy(), False, table.treat.to_numpy(np.int8), "z")

    return load
