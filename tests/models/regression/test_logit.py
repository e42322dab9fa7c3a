"""The logit against scikit-learn, and its separation check against a linear program."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from bakeoff.core.rows import Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.regression import logit
from bakeoff.models.regression.logit import Logit, Separation


def task(n=400, seed=0, strength=1.0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"a": rng.normal(size=n), "b": 1.0 * (rng.random(n) < 0.3)})
    return x, 1.0 * (rng.random(n) < expit(strength * (x.a - x.b).to_numpy()))


def scores(x, y, weights=None, **settings):
    fit = Logit(**settings).fit(Rows(x, y, True, weights=weights), Context(1))
    return fit.predict(x).outcome


@pytest.mark.parametrize("penalty", [0, 5])
def test_agrees_with_scikit_learn(penalty):
    x, y = task()
    weights = np.random.default_rng(1).integers(0, 4, len(y)) * 1.0
    scaled = (x - x.mean()) / x.std(ddof=0)
    peer = LogisticRegression(C=1 / penalty if penalty else np.inf, tol=1e-12, solver="newton-cg")
    expected = peer.fit(scaled, y, weights / weights.mean()).predict_proba(scaled)[:, 1]
    np.testing.assert_allclose(scores(x, y, weights, penalty=penalty), expected, atol=1e-7)


def test_aliased_constant_and_rescaled_columns_change_nothing():
    x, y = task()
    wider = x.assign(a=1e9 + 1e6 * x.a, c=2 * x.a - x.b, d=0.1, e=x.b.astype("category"))
    np.testing.assert_allclose(scores(wider, y), scores(x, y), atol=1e-9)


def test_a_formula_is_its_columns():
    x, y = task()
    by_hand = x.assign(ab=x.a * x.b, aa=x.a**2)
    np.testing.assert_allclose(scores(x, y, formula="a * b + I(a**2)"), scores(by_hand, y))


def test_no_covariates_gives_the_share():
    x, y = task()
    np.testing.assert_allclose(scores(x[[]], y), y.mean())


def test_the_warm_start_changes_nothing(monkeypatch):
    x, y = task(n=2000)
    cold = scores(x, y)
    monkeypatch.setattr(logit, "WARM_START_ROWS", 20)
    np.testing.assert_allclose(scores(x, y), cold, atol=1e-12)


def test_a_treatment_is_a_main_effect():
    x, y = task()
    arm = x.b.to_numpy(np.int8)
    found = Logit().fit(Rows(x[["a"]], y, True, arm), Context(1)).predict(x, arm)
    np.testing.assert_allclose(found.outcome, scores(x, y))
    assert (found.effect < 0).all()


def test_separation_is_reported_exactly_where_it_exists():
    seen = []
    for seed in range(150):
        x, y = task(n=25, seed=seed, strength=2.5)
        signed = (2 * y - 1)[:, None] * np.c_[np.ones(len(y)), x]
        best = linprog(-signed.sum(0), A_ub=-signed, b_ub=np.zeros(len(y)), bounds=(-1, 1))
        seen.append(best.fun < -1e-7)
        if seen[-1]:
            with pytest.raises(Separation):
                scores(x, y)
            assert np.ptp(scores(x, y, penalty=1)) < 1
        else:
            np.testing.assert_allclose((y - scores(x, y)) @ x, 0, atol=1e-9)
    assert 20 < sum(seen) < 130


def test_a_separating_category_is_named():
    x, y = task(n=5000)
    shop = np.where((y == 0) & (np.arange(len(y)) < 10), "tiny", "large")
    with pytest.raises(Separation, match="perfect separation: shop") as caught:
        scores(x.assign(shop=pd.Categorical(shop)), y)
    np.testing.assert_array_equal(caught.value.separated, shop == "tiny")


def test_other_targets_are_refused():
    x, y = task()
    with pytest.raises(FitError, match="0s and 1s"):
        scores(x, y / 2)
    with pytest.raises(FitError, match="both classes"):
        scores(x, 0 * y)
