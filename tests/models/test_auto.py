"""The models with no settings: `auto`, `constant` and the nuisance model."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bakeoff.cache.records import Record
from bakeoff.core.crossfit import cross_fit, random_folds
from bakeoff.core.rows import Rows, two_arm_chances
from bakeoff.models.auto import Auto
from bakeoff.models.base import Context
from bakeoff.models.constant import Constant
from bakeoff.models.nuisance import Nuisance, NuisanceFit
from harness import compute

CONTEXT = Context(1)
each_model = pytest.mark.parametrize("model", [Auto, Constant, Nuisance])


def effects(fit, covariates):
    found = fit.predict(covariates)
    return found.effect if found.expected is None else found.expected @ [-1, 1]


def rmse(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


def test_auto_learns_effects_and_outcomes(draw):
    def effect(table):
        return 2 * (table.a > 0) * (table.c > 0) + table.b / 2

    fit = Auto().fit(draw(2_000, effect=effect)[0], CONTEXT)
    fresh, truth = draw(2_000, seed=1, effect=effect)
    found = pickle.loads(pickle.dumps(fit)).predict(fresh.covariates, fresh.treatment)
    assert rmse(found.effect, truth) < 0.4 * truth.std()
    assert rmse(found.outcome, fresh.outcome) < 1.1


def test_auto_barely_varies_without_signal(draw):
    spreads = []
    for seed in range(8):
        rows, _ = draw(500, seed, effect=lambda t: 1.0)
        fit = Auto().fit(rows, Context(seed))
        effect = fit.predict(rows.covariates).effect
        spreads.append(effect.std() / fit.estimates(rows)[0].se)
        assert rmse(effect, 1) < 0.35
    assert 0 < min(spreads) <= np.median(spreads) < 1


def test_auto_ranks_by_the_outcomes_level_where_spend_is_rare_and_lifted_in_proportion():
    agreement = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        table, z = pd.DataFrame(rng.normal(size=(8_000, 4)), columns=[*"abcd"]), rng.random(8_000)
        chance, z = 0.03 * np.exp(0.7 * table.a.to_numpy()), (z < 0.5).astype(np.int8)
        spend = (rng.random(8_000) < chance * (1 + 0.5 * z)) * rng.lognormal(4, 1, 8_000)
        rows = Rows(table, spend, False, z, chances=np.full((8_000, 2), 0.5))
        effect = Auto().fit(rows, CONTEXT).predict(table).effect
        agreement.append(np.corrcoef(effect, chance)[0, 1])
    assert np.mean(agreement) > 0.6


def test_autos_intervals_cover_rows_and_narrow_with_more(draw):
    def effect(table):
        return (table.a > 0) + table.b / 3

    (fresh, truth), widths = draw(1_000, seed=9, effect=effect), []
    for n in (500, 8_000):
        fits = (Auto().fit(draw(n, seed, effect=effect)[0], CONTEXT) for seed in range(3))
        lower, upper = np.hstack([fit.row_intervals(fresh.covariates) for fit in fits])
        assert np.mean((lower < np.tile(truth, 3)) & (np.tile(truth, 3) < upper)) > 0.9
        widths.append(np.mean(upper - lower))
    assert widths[1] < min(widths[0] / 2, 2 * truth.std())


def test_autos_effects_rise_with_income_in_every_fold_of_the_pension_file(reference_data):
    table = pd.read_csv(reference_data / "pension/sipp1991.csv").astype(float)
    names = ["age", "db", "educ", "fsize", "hown", "inc", "marr", "pira", "twoearn"]
    rows = Rows(table[names], table.net_tfa.to_numpy(), False, table.e401.to_numpy("int8"))

    def effects_by_income(training, held_out):
        effect = pd.Series(Auto().fit(training, CONTEXT).predict(held_out.covariates).effect)
        assert effect.between(-20_000, 60_000).all()
        return effect.groupby(pd.qcut(held_out.covariates.inc, 5)).mean()

    folds = random_folds(rows, 5, np.random.default_rng(1))
    for fifths in cross_fit(rows, folds, effects_by_income):
        assert fifths.is_monotonic_increasing and fifths.iloc[-1] > 2 * fifths.iloc[0]


def test_auto_on_ihdp(reference_data):
    errors = []
    for i in range(1, 11):
        train, test = (pd.read_csv(reference_data / f"ihdp/{i}_{p}.csv") for p in ("train", "test"))
        names = sorted(name for name in train if name.startswith("x"))
        rows = Rows(train[names].astype(float), train.y.to_numpy(), False, train.z.to_numpy("int8"))
        errors.append(rmse(Auto().fit(rows, CONTEXT).predict(test).effect, test.true_effect))
    assert np.mean(errors) <= 0.38


@pytest.mark.parametrize("model", [Auto, Nuisance])
def test_binary_outcomes_categories_and_gaps(model, draw_binary):
    rows, truth = draw_binary(5_000)
    fit = model().fit(rows, CONTEXT)
    found = fit.predict(rows.covariates, rows.treatment)
    assert rmse(effects(fit, rows.covariates), truth) < truth.std() / 3
    chances = found.outcome if found.expected is None else found.expected
    assert ((chances > 0) & (chances < 1)).all()
    strange = pd.DataFrame({"group": pd.Categorical(["new", "east"]), "size": [1e9, 0]})
    assert effects(fit, strange)[1] == pytest.approx(0.4, abs=0.1)
    assert np.abs(effects(fit, strange)).max() <= 1


@each_model
def test_units_do_not_matter(model, draw):
    rows, _ = draw(300)
    scaled = replace(rows, covariates=1e4 * rows.covariates, outcome=2.0**-30 * rows.outcome)
    plain, other = (effects(model().fit(r, CONTEXT), r.covariates) for r in (rows, scaled))
    np.testing.assert_allclose(other * 2.0**30, plain, atol=0.02)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@each_model
@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.with_columns([]),
        lambda rows: rows.take(np.arange(24)),
        lambda rows: replace(rows, outcome=0 * rows.outcome),
        lambda rows: replace(rows, outcome=0 * rows.outcome, binary_outcome=True),
        lambda rows: replace(rows, outcome=1.0 * rows.treatment, binary_outcome=True),
        lambda rows: replace(rows, outcome=1.0 * (np.arange(200) == 7), binary_outcome=True),
        lambda rows: replace(rows, outcome=1e6 * (np.arange(200) == 7)),
        lambda rows: replace(rows, outcome=rows.covariates.a.to_numpy()),
        lambda rows: replace(
            rows,
            covariates=rows.covariates.assign(
                b=np.nan, c=0.1, d=rows.covariates.a, e=pd.Categorical(map(str, range(200)))
            ),
        ),
    ],
)
def test_degenerate_rows_give_effects_within_reason(model, change, draw):
    rows = change(draw(200)[0])
    effect = effects(model().fit(rows, CONTEXT), rows.covariates)
    assert np.abs(effect).max() <= 1.01 * np.ptp(rows.outcome) + 1e-2 * rows.binary_outcome


def test_constant_removes_confounding_and_covers(draw):
    covered = 0
    for seed in range(40):
        rows, _ = draw(500, seed)
        fit = Constant().fit(rows, Context(seed))
        ate = fit.estimates(rows)[0]
        covered += ate.lower < 1 < ate.upper
        assert ate.se < 0.35
        assert (fit.predict(rows.covariates).effect == ate.estimate).all()
    assert covered >= 35


def test_nuisance_is_calibrated_out_of_sample(draw):
    def chance(table):
        return np.where(np.abs(table.a) > 1, 0.8, 0.25)

    fresh, truth = draw(3_000, seed=1, chance=chance)
    found = Nuisance().fit(draw(5_000, chance=chance)[0], CONTEXT).predict(fresh.covariates)
    assert rmse(found.chances[:, 1], chance(fresh.covariates)) < 0.08
    assert rmse(found.expected[:, 0], 2 * fresh.covariates.a - fresh.covariates.b) < 0.1
    assert rmse(found.expected @ [-1, 1], truth) < 0.1


def test_nuisance_shows_separation_and_honours_a_known_chance(draw):
    rows, _ = draw(1_000, chance=lambda t: t.a > 0)
    scores = Nuisance().fit(rows, CONTEXT).predict(rows.covariates).chances[:, 1]
    assert (scores.min(), scores.max()) == (0.01, 0.99)
    assert np.isin(scores, [0.01, 0.99]).mean() > 0.8
    known = replace(rows, chances=two_arm_chances(np.full(len(rows), 0.001)))
    assert (Nuisance().fit(known, CONTEXT).scores(known).clipped[:, 1] == 0.001).all()


def test_a_rare_treatment_is_not_clipped_throughout(draw):
    rows, _ = draw(10_000, chance=lambda t: 0.005)
    scores = Nuisance().fit(rows, CONTEXT).predict(rows.covariates).chances[:, 1]
    assert scores.mean() == pytest.approx(rows.treatment.mean(), rel=0.1)


def test_rules_and_the_judge_share_nuisance_fits_with_the_answers_of_plain_ones(draw, tmp_path):
    rows, _ = draw(600)
    rows.covariates.assign(z=rows.treatment, y=rows.outcome).to_csv(tmp_path / "f.csv", index=False)
    file = {"file": "f.csv", "treatment": "z", "outcome": "y", "covariates": ["a", "b", "c"]}
    config = {"scenarios": {"f": file}, "models": {"rule": "policy_tree"}}
    (case,) = compute(config, tmp_path).cases
    stored = [Record(path)["value"] for path in tmp_path.glob(".bakeoff/cache/shared/*/*.rec")]
    # One for each way to leave out one, two or three of five folds.
    assert sum(isinstance(own, NuisanceFit) for own in stored) == 5 + 10 + 10

    sample = case.samples.sample(1)
    training = replace(sample.rows, folds=sample.folds.label).take(sample.folds.label != 0)
    plain = Constant().fit(training, CONTEXT)
    assert case.entry("constant").fits(1)[frozenset({0})].effect == plain.effect
