"""Worlds like a file."""

import numpy as np
import pandas as pd
import pytest

from bakeoff.cli.rehearsing import draft_rehearsal
from bakeoff.config.loading import load_config
from bakeoff.core.crossfit import fold_labels
from bakeoff.core.rows import Rows
from bakeoff.errors import BakeoffError
from bakeoff.models.base import Context
from bakeoff.rehearsal.fitting import fit_world
from bakeoff.rehearsal.likeness import likeness
from bakeoff.scenarios.fitted.outcomes import Amounts, Grades
from harness import compute, plan_of, tables_of, write_config

N = 1200
FILE = {
    "file": "past.csv", "treatment": "offer", "control": "none", "treated": ["call", "mail"],
    "outcome": "bought", "covariates": ["age", "region"], "cluster": "home", "weight": "weight",
    "assignment_probability": {"call": 0.2, "mail": 0.4},
}  # fmt: skip
CONFIG = {
    "seeds": 3,
    "scenarios": {"rehearsal": {"like": FILE, "n_test": 800, "vary": {"n_train": [600, 3000]}}},
    "models": {"line": {"kind": "regularised", "trees": False}, "difference": "difference"},
    "decision": {"cost": {"call": "fee", "mail": 0.1}, "population": 50_000},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Homes of three share an arm and some luck. A call works on the old."""
    rng, home = np.random.default_rng(0), np.arange(N) // 3
    age, offer = (
        rng.normal(size=N),
        rng.choice(["none", "call", "mail"], N, p=[0.4, 0.2, 0.4])[home],
    )
    luck = rng.normal(size=N)[home] + rng.normal(size=N)
    table = pd.DataFrame({"age": age, "offer": offer, "home": home, "fee": 0.2 + age**2 / 10})
    table["region"], table["weight"] = rng.choice(["n", "s"], N), rng.choice([1, 2], N)
    table["bought"] = 1 * (luck + (offer == "call") * (1 + 2 * age) > 0.5)
    table.to_csv((path := tmp_path_factory.mktemp("like")) / "past.csv", index=False)
    return path


@pytest.fixture(scope="module")
def study(folder):
    return compute(CONFIG, folder)


def test_a_seed_has_the_files_design(study):
    sample = study.cases[1].samples.sample(1)
    rows, test = sample.rows, sample.folds.test
    assert (len(rows), test.sum(), sample.true_effect.shape) == (3800, 800, (800, 2))
    assert set(rows.outcome) == {0, 1} and len(set(rows.weights)) == 2
    assert np.allclose(rows.chances, [0.4, 0.2, 0.4])
    assert np.bincount(rows.treatment) / len(rows) == pytest.approx([0.4, 0.2, 0.4], abs=0.05)
    homes = pd.Series(rows.treatment).groupby(rows.clusters)
    assert homes.nunique().max() == 1 and homes.size().max() == 3


def test_copies_stay_on_one_side_of_every_split(study):
    sample = study.cases[1].samples.sample(1)
    age, test = sample.rows.covariates["age"], sample.folds.test
    assert age.duplicated().any() and set(age[test]).isdisjoint(age[~test])
    labels = fold_labels(sample.rows, 5, np.random.default_rng(0))
    assert pd.Series(labels).groupby(age).nunique().max() == 1


def test_a_row_keeps_its_own_cost(study):
    case = study.cases[0]
    age = case.samples.rows(2).covariates["age"]
    assert np.allclose(case.references.decision(2).cost[:, 0], 0.2 + age**2 / 10)


def test_the_tables_judge_each_seed_by_its_own_truth(study):
    tables = tables_of(study)
    assert not len(tables["failures"]) and "failed" not in set(tables["metrics"]["status"])
    own = tables["estimates"].query("n_train == 3000 and model == 'difference' and arm == 'call'")
    own = own[own["estimand"] == "ate"]
    assert (
        own["truth"].nunique() == 3 and (abs(own["estimate"] - own["truth"]) < 3 * own["se"]).all()
    )
    alike = tables["likeness"].set_index("measure")
    clusters = alike.loc["design effect of the clusters"]
    assert clusters["file"] > 1.4 and clusters["worlds"] == pytest.approx(clusters["file"], rel=0.1)
    assert alike.loc["AUC of a classifier", "worlds"] < 0.56
    sizes = tables["sizes"]
    assert list(sizes["n_train"]) == [600, 3000] and sizes["shown_to_pay"].is_monotonic_increasing
    assert any("earn most" in text for text in tables["findings"]["text"])


def test_other_metrics_and_sizes_refit_nothing(study, folder):
    def pending(**changes):
        plan = plan_of(CONFIG | changes, folder)
        jobs = plan.jobs.by_output.values()
        return {job.rule for job in jobs if not (folder / job.output).exists()}

    assert pending(metrics=["qini"]) == {"summarise", "plot", "report"}
    named = {"past": FILE, "more": {"like": "past", "heterogeneity": 2}}
    assert "fit" in (rules := pending(scenarios=named)) and "world" not in rules


@pytest.mark.parametrize(
    ("scenarios", "message"),
    [
        ({"past": FILE, "new": {"like": "pats"}}, "scenarios.new.like: .*Did you mean 'past'"),
        ({"past": {"dataset": "diabetes"}, "new": {"like": "past"}}, "has a `file` and a `treat"),
        ({"past": FILE | {"vary": {"folds": [3, 4]}}, "new": {"like": "past"}}, "is a grid"),
        ({"new": {"like": FILE | {"outcome": "bougth"}}}, "scenarios.new.like.outcome: "),
    ],
)
def test_refusals(folder, scenarios, message):
    with pytest.raises(BakeoffError, match=message):
        plan_of(CONFIG | {"scenarios": scenarios}, folder)


def test_a_drafted_rehearsal_has_the_studys_models_and_a_grid_of_sizes(folder):
    path = write_config(CONFIG | {"scenarios": {"past": FILE}}, folder, "study.yaml")
    (drafted := folder / "rehearsal.yaml").write_text(draft_rehearsal(path))
    config, _ = load_config(drafted)
    assert [cell.varied["n_train"] for cell in config.scenarios["past"]] == [1200, 4800, 19_000]
    assert config.models == load_config(path)[0].models and config.decision.population == 50_000


def randomised(effect, noise):
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(N, 3)), rng.integers(2, size=N, dtype=np.int8)
    table, y = pd.DataFrame(x, columns=[*"abc"]), x[:, 1] + z * effect(x) + noise(x, rng)
    return Rows(table, y, False, z, "z", chances=np.full((N, 2), 0.5))


def test_noise_does_not_pass_for_heterogeneity():
    rows = randomised(lambda x: 1, lambda x, rng: rng.normal(size=N))
    world, error = fit_world(rows, Context(0)), 2 / N**0.5
    effects = np.array([sum(world.effects(seed))[:, 0] for seed in range(world.n_draws)])
    # Least squares on the three lines alone would give them an SD of about 1.7 errors.
    assert np.median(effects.std(axis=1)) < error and np.mean(effects.std(axis=1) < 1e-9) > 0.25
    assert effects.mean(axis=1).std() == pytest.approx(error, rel=0.25)


@pytest.fixture(scope="module")
def stepped():
    """The noise's size follows a covariate, as no world's can."""
    rows = randomised(
        lambda x: 2.0 * (x[:, 0] > 0), lambda x, rng: x[:, 2] * rng.choice([-1, 1], N)
    )
    return rows, fit_world(rows, Context(0))


def test_clear_effects_are_in_every_world_and_can_be_scaled(stepped):
    rows, world = stepped
    for seed in (1, 2, 3):
        none, whole, double = (np.diff(world.expected(rows, seed, h)[0])[:, 0] for h in (0, 1, 2))
        assert np.corrcoef(whole, rows.covariates["a"] > 0)[0, 1] > 0.9
        assert np.allclose(none, whole.mean()) and np.allclose(double - none, 2 * (whole - none))


def test_a_classifier_notices_what_the_worlds_miss(stepped):
    rows, world = stepped
    assert likeness(world, rows, Context(0))["worlds"].iloc[-1] > 0.6


@pytest.mark.parametrize("kind", ["binary", "rating", "spend", "count", "signed"])
def test_outcomes_keep_their_kind_and_get_the_mean_asked_for(kind):
    rng, n = np.random.default_rng(2), 200_000
    seen = {
        "binary": 1.0 * (rng.random(N) < 0.02),
        "rating": rng.integers(1, 6, N) * 1.0,
        "spend": rng.lognormal(size=N) * (rng.random(N) < 0.2),
        "count": rng.poisson(20, N) * 1.0,
        "signed": rng.normal(1, 2, N),
    }[kind]
    usual, nonzero = (
        np.full(N, seen[seen != 0].mean()),
        np.full(N, 0.2) if kind == "spend" else None,
    )
    outcomes = Grades.of(seen) if kind in ("binary", "rating") else Amounts.of(seen, usual, nonzero)
    mean = np.full(n, 1.3 * seen.mean())
    drawn = outcomes.draw(mean, rng.random(n), np.arange(n) % N, mean, rng)
    assert drawn.mean() == pytest.approx(mean[0], abs=3.5 * drawn.std() / n**0.5)
    assert (drawn.min() < 0, np.all(drawn % 1 == 0)) == (seen.min() < 0, np.all(seen % 1 == 0))
    if kind == "spend":
        assert np.mean(drawn > 0) == pytest.approx(1.3 * np.mean(seen > 0), abs=0.01)
