"""What every kind of model owes the workflow."""

import numpy as np
import pytest
from scipy.special import expit

from bakeoff import registry
from harness import compute
from small_study import small_study

# Each model is small, but flexible enough for WORLD, whose effect is not linear in x.
SETTINGS = {
    "linear": {"family": "gaussian", "formula": "(x + I(x**2)) * group * z"},
    "sklearn": {
        "estimator": "sklearn.ensemble.ExtraTreesClassifier",
        "params": {"n_estimators": 10, "max_depth": 8, "max_features": None},
    },
    "random_forest": {"n_estimators": 10, "min_samples_leaf": 20, "max_features": None},
    "gradient_boosting": {"n_estimators": 20, "learning_rate": 0.5},
    "stack": {"bases": ["logit", {"kind": "lightgbm", "n_estimators": 5}]},
    "choose": {"among": ["logit", {"kind": "logit", "formula": "z"}], "by": "log_loss"},
    "stratification": {"bins": 10},
    "econml": {"estimator": "econml.dr.LinearDRLearner"},
}
# A user's Stan program needs a file, and is run by the tests of the manual's examples.
KINDS = sorted(registry.MODELS.keys() - {"stan"})
WORLD = {
    "variables": {
        "x": "normal(0, 1)",
        "group": "categorical(a=0.5, b=0.5)",
        "z": "bernoulli(expit(0.6 * x + 1.5 * (group == 'a') - 0.75))",
        "y": "bernoulli(expit(1.2 * x + 2 * (group == 'a') + 2.4 * z - 2.2))",
    },
    "treatment": "z",
    "outcome": "y",
    "n_train": 10_000,
    "n_test": 100,
}
# Each leaves out one of the two confounders, to show that the bound catches that.
CONFOUNDED = {f"only_{name}": {"kind": "logit", "covariates": [name]} for name in ("x", "group")}
STANDARD_ERRORS = 4


@pytest.fixture(scope="module")
def targets():
    """Each estimand's value in WORLD, and how far off an estimate may be. Uses no Bakeoff code.

    The standard errors are those of an efficient estimator, from its influence function.
    """
    rng, n = np.random.default_rng(0), 1_000_000
    x, in_a = rng.normal(size=n), rng.random(n) < 0.5
    propensity = expit(0.6 * x + 1.5 * in_a - 0.75)
    control, treated = (expit(1.2 * x + 2 * in_a + 2.4 * z - 2.2) for z in (0, 1))
    effect = treated - control
    noise = treated * (1 - treated) / propensity + control * (1 - control) / (1 - propensity)
    ate, att = effect.mean(), np.average(effect, weights=propensity)
    ate_variance = np.mean(noise + (effect - ate) ** 2)
    att_variance = np.mean(propensity**2 * noise + propensity * (effect - att) ** 2)
    att_variance /= propensity.mean() ** 2
    unadjusted = np.average(treated, weights=propensity) - np.average(
        control, weights=1 - propensity
    )

    def within(value, variance):
        return pytest.approx(value, abs=STANDARD_ERRORS * np.sqrt(variance / WORLD["n_train"]))

    return {
        "ate": within(ate, ate_variance),
        "att": within(att, att_variance),
        "unadjusted": within(unadjusted, ate_variance),
    }


@pytest.fixture(scope="module")
def twice(tmp_path_factory):
    import econml.dr  # noqa: F401  (imported once here, rather than by each forked fit)

    models = {kind: {"kind": kind, **SETTINGS.get(kind, {})} for kind in KINDS} | CONFOUNDED
    config = small_study(seeds=1, scenarios={"world": WORLD}, models=models)
    backwards = config | {"models": dict(reversed(models.items()))}
    return [compute(c, tmp_path_factory.mktemp("kinds")).cases[0] for c in (config, backwards)]


def estimates_of(case, name):
    ((_, report),) = case.entry(name).reports()
    assert report.failure is None and report.estimates
    return report.estimates


@pytest.mark.parametrize("kind", KINDS)
def test_it_finds_the_effect(twice, targets, kind):
    for found in estimates_of(twice[0], kind):
        # A difference in means adjusts for nothing, by design.
        target = targets["unadjusted" if kind == "difference" else found.estimand]
        assert found.estimate == target
        assert found.estimate / 2 != target


@pytest.mark.parametrize("name", CONFOUNDED)
def test_a_model_that_ignores_a_confounder_would_fail(twice, targets, name):
    for found in estimates_of(twice[0], name):
        assert found.estimate != targets[found.estimand]


@pytest.mark.parametrize("kind", KINDS)
def test_it_repeats_itself_and_reloads(twice, kind):
    case, entry, again = twice[0], twice[0].entry(kind), twice[1].entry(kind)
    assert estimates_of(case, kind)[0].estimate == estimates_of(twice[1], kind)[0].estimate

    sample, stored = case.samples.sample(1), entry.predictions(1)
    assert (stored.effect is not None) == entry.model.predicts
    if entry.model.predicts:
        test = sample.rows.take(sample.folds.test)
        wider = test.covariates.assign(unused=1.0).iloc[:, ::-1]
        reloaded = entry.fits(1)[sample.folds.main].predict(wider, test.treatment)
        assert np.array_equal(reloaded.effect, stored.effect)
        assert np.array_equal(again.predictions(1).effect, stored.effect)


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_is_predicted_alike_in_any_company(twice, kind):
    entry, sample = twice[0].entry(kind), twice[0].samples.sample(1)
    if not entry.model.predicts:
        pytest.skip("it gives only an average effect")
    fit, stored = entry.fits(1)[sample.folds.main], entry.predictions(1)
    test, rng = sample.rows.take(sample.folds.test), np.random.default_rng(0)
    # These predict through another library's matrix products, which round a row by its place.
    slack = 1e-14 if kind in ("stack", "econml") else 0
    for size in [1] * 15 + [2, 3, 5, 17, 64, 100]:
        chosen = rng.permutation(len(test))[:size]
        batch = test.take(chosen)
        for name, values in vars(fit.predict(batch.covariates, batch.treatment)).items():
            if values is not None:
                np.testing.assert_allclose(values, getattr(stored, name)[chosen], 0, slack)
