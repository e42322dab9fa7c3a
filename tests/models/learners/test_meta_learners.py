import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from bakeoff.cache.memo import DiskMemo
from bakeoff.core.rows import two_arm_chances
from bakeoff.errors import BakeoffError, FitError
from bakeoff.models.auto import Auto
from bakeoff.models.base import Context
from bakeoff.models.constant import Constant
from bakeoff.models.learners.dr_learner import DRLearner
from bakeoff.models.learners.nuisances import folds_for
from bakeoff.models.learners.r_learner import RLearner
from bakeoff.models.learners.s_learner import SLearner
from bakeoff.models.learners.t_learner import TLearner
from bakeoff.models.learners.x_learner import XLearner
from bakeoff.models.libraries.econml import EconML
from bakeoff.models.lightgbm.inputs import REPRODUCIBLE
from bakeoff.models.lightgbm.model import LightGBM
from bakeoff.models.regression.linear import Linear
from bakeoff.models.regression.logit import Logit
from harness import compute, plan_of

LEARNERS = [SLearner, TLearner, XLearner, DRLearner, RLearner]
SMALL = {"n_estimators": 15, "num_leaves": 6, "learning_rate": 0.3}
CONTEXT = Context(1)
WORLD = {
    "variables": {
        "w": "normal(0, 1)",
        "x": "normal(0, 1)",
        "z": "bernoulli(expit(x))",
        "y": "normal(x + w + z * (1 + x), 1)",
    },
    "treatment": "z",
    "outcome": "y",
    "n_train": 1000,
    "n_test": 300,
}


def effect_of(model, rows, context=CONTEXT):
    return model.fit(rows, context).predict(rows.covariates).effect


def folds_of(rows):
    return [(np.flatnonzero(~fold), np.flatnonzero(fold)) for fold in folds_for(rows, 5, CONTEXT)]


@pytest.mark.parametrize("trees", [False, True])
@pytest.mark.parametrize("learner", LEARNERS)
def test_agrees_with_econml_on_the_same_bases_and_folds(learner, trees, draw):
    from econml import dml, dr, metalearners
    from lightgbm import LGBMRegressor
    from sklearn.linear_model import LinearRegression, LogisticRegression

    rows, _ = draw(800)
    base = LGBMRegressor(**SMALL, **REPRODUCIBLE) if trees else LinearRegression()
    score = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    crossed = {"propensity": Logit(), "pooled": True, "clip": 1e-6}
    stages = {"model_final": base, "cv": folds_of(rows)}
    settings, peer = {
        SLearner: ({}, metalearners.SLearner(overall_model=base)),
        TLearner: ({}, metalearners.TLearner(models=base)),
        XLearner: (
            {"propensity": Logit()},
            metalearners.XLearner(models=base, propensity_model=score),
        ),
        DRLearner: (crossed, dr.DRLearner(model_propensity=score, model_regression=base, **stages)),
        RLearner: (
            crossed,
            dml.NonParamDML(model_y=base, model_t=score, discrete_treatment=True, **stages),
        ),
    }[learner]
    x = rows.covariates.to_numpy()
    peer.fit(rows.outcome, rows.treatment, X=x)
    ours = effect_of(learner(base=LightGBM(**SMALL) if trees else Linear(), **settings), rows)
    np.testing.assert_allclose(ours, peer.effect(x), atol=1e-5)


def test_dr_and_r_by_arm_match_naive_versions(draw):
    rows, _ = draw(600)
    rows = replace(rows, chances=two_arm_chances(np.full(len(rows), 0.4)))
    x, y, z = np.c_[np.ones(600), rows.covariates], rows.outcome, rows.treatment
    mu = np.empty((2, 600))
    for train, test in folds_of(rows):
        for arm in (0, 1):
            own = train[z[train] == arm]
            mu[arm, test] = x[test] @ np.linalg.lstsq(x[own], y[own])[0]
    scores = mu[1] - mu[0] + z * (y - mu[1]) / 0.4 - (1 - z) * (y - mu[0]) / 0.6
    fit = DRLearner(base=Linear()).fit(rows, CONTEXT)
    np.testing.assert_allclose(
        fit.predict(rows.covariates).effect, x @ np.linalg.lstsq(x, scores)[0]
    )
    ate = fit.estimates(rows)[0]
    assert (ate.estimate, ate.se) == pytest.approx(
        (scores.mean(), scores.std(ddof=1) / np.sqrt(600))
    )

    slopes = np.linalg.lstsq(x * (z - 0.4)[:, None], y - 0.6 * mu[0] - 0.4 * mu[1])[0]
    np.testing.assert_allclose(effect_of(RLearner(base=Linear()), rows), x @ slopes)


@pytest.mark.parametrize(("group", "published"), [("cps", 1133.28), ("psid", 687.82)])
def test_linear_t_learner_on_lalonde(lalonde, group, published):
    rows = lalonde(group)
    fit = TLearner(base=Linear(), estimand="att").fit(rows, CONTEXT)
    first = fit.estimates(rows)[0]
    assert (first.estimand, round(first.estimate, 2)) == ("att", published)
    # Most controls resemble no treated row, which matters to the ATE alone.
    assert fit.diagnostics()["poor_overlap"] < 50
    assert TLearner(base=Linear()).fit(rows, CONTEXT).diagnostics()["poor_overlap"] > len(rows) / 2


def test_dr_intervals_cover_both_averages(draw):
    # E[a | treated] for a ~ N(0, 1) and a chance of expit(a).
    a, weights = np.polynomial.hermite_e.hermegauss(60)
    truth = {"ate": 1, "att": 1 + np.average(a, weights=weights / (1 + np.exp(-a)))}
    covered = Counter()
    for seed in range(100):
        rows, _ = draw(600, seed)
        rows = rows.with_columns(["a"])
        model = DRLearner(base=Linear(), folds=2)
        for found in model.learn(rows, Context(seed)).averages:
            covered[found.estimand] += found.lower < truth[found.estimand] < found.upper
    assert 89 <= covered["ate"] <= 99
    assert 89 <= covered["att"] <= 99


@pytest.mark.parametrize("learner", LEARNERS)
def test_binary_outcomes_and_categories(learner, draw_binary):
    rows, truth = draw_binary(8_000)
    fit = pickle.loads(pickle.dumps(learner(base=LightGBM(**SMALL)).fit(rows, CONTEXT)))
    found = fit.predict(rows.covariates.assign(other=1.0), rows.treatment)
    assert np.sqrt(np.mean((found.effect - truth) ** 2)) < truth.std() / 2
    assert found.outcome is None or ((found.outcome > 0) & (found.outcome < 1)).all()


def test_an_arm_without_events_has_probability_zero(draw_binary):
    rows, _ = draw_binary(500)
    rows = replace(rows, outcome=rows.outcome * rows.treatment)
    fit = TLearner(base=Logit(penalty=1)).fit(rows, CONTEXT)
    assert not fit.predict(rows.covariates, 0 * rows.treatment).outcome.any()


def test_a_classifier_as_second_stage_names_the_cure(draw_binary):
    with pytest.raises(FitError, match="Set effect_model"):
        XLearner(base=Logit(penalty=1)).fit(draw_binary(500)[0], CONTEXT)


def test_shared_work_is_done_once_and_changes_nothing(draw, tmp_path, monkeypatch):
    rows, _ = draw(400)
    models = [learner(base=LightGBM(**SMALL)) for learner in LEARNERS]
    alone = [effect_of(model, rows) for model in models]
    fits, fit = [], LightGBM.fit
    monkeypatch.setattr(LightGBM, "fit", lambda *args: fits.append(1) or fit(*args))
    shared = [effect_of(model, rows, Context(1, memo=DiskMemo(tmp_path))) for model in models]
    np.testing.assert_array_equal(shared, alone)
    assert len(fits) == 1 + 2 + 2 + (10 + 1) + 1


@pytest.mark.parametrize("learner", [DRLearner, RLearner])
def test_clipping_is_counted_unless_the_chance_is_known(learner, draw):
    rows, _ = draw(4_000)
    model = learner(base=Linear(), clip=0.2)
    expected = np.sum(np.abs(rows.covariates.a) > np.log(4))
    assert model.fit(rows, CONTEXT).diagnostics()["clipped"] == pytest.approx(expected, rel=0.25)
    known = replace(rows, chances=two_arm_chances(np.full(len(rows), 0.1)))
    assert model.fit(known, CONTEXT).diagnostics() == {"clipped": 0}


@pytest.mark.parametrize(
    ("chance", "cause"),
    [
        (lambda t: 1.0, "one arm only: there are no control rows"),
        (lambda t: 0.0, "one arm only: there are no treated rows"),
        (lambda t: t.b > 0.3, "perfect separation|no overlap"),
        (lambda t: 1 / (1 + np.exp(-60 * t.a)), "perfect separation|no overlap"),
    ],
)
@pytest.mark.parametrize(
    "model",
    [*(learner() for learner in LEARNERS), Auto(), Constant(), EconML(estimator="econml.dml.DML")],
    ids=lambda model: type(model).__name__,
)
def test_no_silent_number_without_overlap(model, chance, cause, draw):
    with pytest.raises(FitError, match=cause):
        model.fit(draw(1_000, chance=chance)[0], CONTEXT)


def test_too_few_rows_for_the_folds(draw):
    rows, _ = draw(100, chance=lambda t: t.index < 3)
    with pytest.raises(FitError, match="too few treated rows: 3"):
        DRLearner().fit(rows, CONTEXT)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"kind": "t_learner", "base": "ipw"}, "base must be a model that predicts"),
        ({"kind": "x_learner", "propensity": "auto"}, "propensity must be a model"),
        ({"kind": "dr_learner", "folds": 1}, "folds"),
        (
            {"kind": "t_learner", "base": {"kind": "linear", "formula": "x * z"}},
            "base never sees the treatment",
        ),
        (
            {
                "kind": "r_learner",
                "covariates": ["x"],
                "effect_model": {"kind": "linear", "formula": "w"},
            },
            "effect_model uses 'w'",
        ),
    ],
)
def test_bad_settings_are_refused_before_any_fit(model, message, tmp_path):
    with pytest.raises(BakeoffError, match=message):
        plan_of({"seeds": 1, "scenarios": {"s": WORLD}, "models": {"m": model}}, tmp_path)


def test_every_kind_runs_in_a_study(tmp_path):
    models = {
        f"{n}_learner": {"kind": f"{n}_learner", "base": "linear"} for n in ["t", "x", "dr", "r"]
    }
    models |= {
        "s_learner": {"kind": "s_learner", "base": {"kind": "linear", "formula": "x * z + w"}},
        "auto": {"kind": "auto"},
        "econml": {"kind": "econml", "estimator": "econml.dr.LinearDRLearner"},
        "confounded": {"kind": "t_learner", "base": {"kind": "linear", "covariates": ["w"]}},
    }
    config = {"seeds": 1, "scenarios": {"s": WORLD}, "models": models, "report": False}
    (case,) = compute(config, tmp_path).cases
    truth = case.samples.sample(1).true_effect
    *valid, confounded = case.entries
    for entry in valid:
        assert np.sqrt(np.mean((entry.predictions(1).effect - truth) ** 2)) < 0.35, entry.name
    assert confounded.columns == ("w",)
    assert confounded.adjustment != valid[0].adjustment
