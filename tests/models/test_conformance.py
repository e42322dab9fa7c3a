"""What every kind of model owes the workflow."""

import numpy as np
import pytest

from bakeoff import registry
from harness import compute
from small_study import small_study

SETTINGS = {
    "linear": {"family": "gaussian"},
    "sklearn": {"estimator": "sklearn.ensemble.ExtraTreesClassifier", "params": {"max_depth": 2}},
    "random_forest": {"n_estimators": 10},
    "gradient_boosting": {"n_estimators": 10},
    "stack": {"bases": ["logit", {"kind": "lightgbm", "n_estimators": 5}]},
    "stratification": {"bins": 2},
    "econml": {"estimator": "econml.dml.LinearDML", "params": {"discrete_treatment": True}},
}
# A user's Stan program needs a file, and is run by the tests of the manual's examples.
KINDS = sorted(registry.MODELS.keys() - {"stan"})
WORLD = {
    "variables": {
        "x": "normal(0, 1)",
        "group": "categorical(a=0.5, b=0.5)",
        "z": "bernoulli(expit(0.5 * x))",
        "y": "bernoulli(expit(x + (group == 'a') + 2 * z - 1.5))",
    },
    "treatment": "z",
    "outcome": "y",
    "n_train": 1000,
    "n_test": 100,
}


@pytest.fixture(scope="module")
def twice(tmp_path_factory):
    import econml.dml  # noqa: F401  (imported once here, rather than by each forked fit)

    models = {kind: {"kind": kind, **SETTINGS.get(kind, {})} for kind in KINDS}
    config = small_study(seeds=1, scenarios={"world": WORLD}, models=models)
    backwards = config | {"models": dict(reversed(models.items()))}
    return [compute(c, tmp_path_factory.mktemp("kinds")).cases[0] for c in (config, backwards)]


@pytest.mark.parametrize("kind", KINDS)
def test_it_finds_the_effect_repeats_itself_and_reloads(twice, kind):
    case, entry, again = twice[0], twice[0].entry(kind), twice[1].entry(kind)
    ((_, report),), ((_, repeated),) = entry.reports(), again.reports()
    assert report.failure is None
    assert report.estimates[0].estimate == pytest.approx(case.references.population.ate, abs=0.2)
    assert report.estimates[0].estimate == repeated.estimates[0].estimate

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
