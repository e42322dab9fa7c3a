import weakref
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sk

from bakeoff.core.design import Population
from bakeoff.core.fit import Estimate
from bakeoff.core.ranking import Ranking
from bakeoff.core.rows import Observed, two_arm_chances
from bakeoff.core.scores import Scores
from bakeoff.metrics.base import Answers, Metric, Reference, Score
from bakeoff.metrics.builtin import METRICS
from bakeoff.metrics.scoring import NEEDS, score_all
from bakeoff.policy.choosing import Validation
from bakeoff.policy.decision import Decision
from bakeoff.policy.uplift import uplift_curve

FREE = Decision()


def world(seed, n=400, decision=FREE, known=True, fresh=False):
    """A binary outcome, and a rough model whose answers are often tied."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=n)
    chance, effect = 0.3 + 0.4 * x, 0.5 * x - 0.2
    z = (rng.uniform(size=n) < chance).astype(np.int8)
    y = (rng.uniform(size=n) < 0.3 + z * effect).astype(float)
    guess = np.round(effect + rng.normal(0.03, 0.1, n), 2)
    answers = Answers(np.clip(0.3 + z * guess, 0.05, 0.95), guess)
    scores = Scores(Observed(z, y), 0.35 + np.outer(effect / 2, [0, 1]), two_arm_chances(chance))
    truth = {"true_effect": effect} if known else {"scores": scores}
    return answers, Reference(y, True, z, decision=decision, fresh_rows=fresh, **truth)


def exactly(effect):
    """Scores with no noise."""
    untreated = Observed(np.zeros(len(effect), np.int8), np.zeros(len(effect)))
    return Scores(untreated, np.outer(effect, [0, 1]), np.full((len(effect), 2), 0.5))


def scored(answers, reference):
    found = score_all(METRICS, answers, None, reference)
    assert not {name: score.cause for name, score in found.items() if score.status == "failed"}
    return {name: score for name, score in found.items() if score.status == "ok"}


def test_every_metric_counts_a_weight_as_copies_of_the_row():
    answers, reference = world(1, decision=Decision(budget=0.3))
    counts = np.arange(400) % 3 + 1
    copied = replace(
        reference,
        **{
            k: getattr(reference, k).repeat(counts) for k in ("outcome", "treatment", "true_effect")
        },
    )
    naive = scored(Answers(answers.outcome.repeat(counts), answers.effect.repeat(counts)), copied)
    found = scored(answers, replace(reference, weights=1.0 * counts))
    assert {n: s.value for n, s in found.items()} == pytest.approx(
        {n: s.value for n, s in naive.items()}
    )


def test_a_users_metric_that_ignores_the_weights_fails():
    class Plain(Metric):
        question, better, needs = "prediction", "lower", ("outcome",)

        def score(self, answers, reference):
            return np.abs(answers.outcome - reference.outcome).mean()

    answers, reference = world(1)
    weighted = replace(reference, weights=np.linspace(1, 2, 400))
    assert "ignores the weights" in score_all({"m": Plain()}, answers, None, weighted)["m"].cause


def test_prediction_metrics_match_scikit_learn():
    answers, reference = world(1)
    found = scored(answers, reference)
    peers = {
        "pred_rmse": sk.root_mean_squared_error,
        "pred_mae": sk.mean_absolute_error,
        "log_loss": sk.log_loss,
        "brier": sk.brier_score_loss,
        "auc": sk.roc_auc_score,
    }
    for name, peer in peers.items():
        assert found[name].value == pytest.approx(peer(reference.outcome, answers.outcome))


def test_effect_and_decision_metrics_on_four_rows():
    truth, guess = np.array([3.0, 1, -1, 2]), np.array([0.0, 4, 3, 2])
    reference = Reference(np.zeros(4), true_effect=truth, decision=Decision(2, 1, 0.5))
    found = {name: s.value for name, s in scored(Answers(effect=guess), reference).items()}
    # The net gains are 5, 1, -3 and 3. There is room for two; the model picks the 1 and the -3.
    assert found == pytest.approx(
        {
            "effect_rmse": (34 / 4) ** 0.5,
            "bias_estimation": -1,
            "wrong_choice": 0.5,
            "regret": (8 + 2) / 4,
            "policy_value": -2 / 4,
            "policy_vs_all": (-2 - 3) / 4,
            "auuc": np.trapezoid([0, 1, -2, 1, 6], dx=1 / 4) / 4,
            "qini": np.trapezoid([0, 1, -2, 1, 6], dx=1 / 4) / 4 - 6 / 8,
        }
    )


@pytest.mark.parametrize("seed", range(5))
def test_auuc_is_the_area_under_a_curve_with_one_point_for_each_distinct_score(seed):
    answers, reference = world(seed, decision=Decision(-2, 0.1))
    gain, rank = -2 * reference.true_effect - 0.1, -answers.effect
    cuts = [np.inf, *np.unique(rank)[::-1]]
    area = np.trapezoid(
        [np.mean(gain * (rank >= cut)) for cut in cuts], [np.mean(rank >= cut) for cut in cuts]
    )
    assert scored(answers, reference)["auuc"].value == pytest.approx(area)


def test_pseudo_outcome_losses_match_their_definitions():
    answers, reference = world(2, known=False)
    y, z, known = reference.outcome, reference.treatment, reference.scores
    e, (control, treated) = known.chances[:, 1], known.expected.T
    score = treated - control + z * (y - treated) / e - (1 - z) * (y - control) / (1 - e)
    unexplained = y - (e * treated + (1 - e) * control) - (z - e) * answers.effect
    found = scored(answers, reference)
    assert found["dr_loss"].value == pytest.approx(np.mean((score - answers.effect) ** 2))
    assert found["r_loss"].value == pytest.approx(np.mean(unexplained**2))
    assert found["policy_value"].value == pytest.approx(np.mean(score * (answers.effect > 0)))


def test_an_estimate_is_judged_against_its_own_estimand():
    answers = Answers(estimates=(Estimate("att", 1.5, 0.2, 1.1, 1.9), Estimate("ate", 0)))
    reference = Reference(np.zeros(2), False, np.array([0, 1]), population=Population(1.2, 2))
    found = {name: score.value for name, score in scored(answers, reference).items()}
    assert found == pytest.approx(
        {"average_error": -0.5, "average_abs_error": 0.5, "coverage": 0, "interval_width": 0.8}
    )


@pytest.mark.parametrize("budget", [0, 0.2, 1])
def test_values_ignore_row_order_and_whether_rows_are_kept(budget):
    answers, reference = world(3, decision=Decision(2, 0.05, budget))
    order = np.random.default_rng(0).permutation(400)
    shuffled = scored(
        Answers(answers.outcome[order], answers.effect[order]),
        replace(
            reference,
            outcome=reference.outcome[order],
            treatment=reference.treatment[order],
            true_effect=reference.true_effect[order],
            fresh_rows=True,
        ),
    )
    for name, score in scored(answers, reference).items():
        assert shuffled[name].rows is None
        assert shuffled[name].value == pytest.approx(score.value)
        assert score.rows.mean() == pytest.approx(score.value)
    assert shuffled["regret"].value >= 0


@pytest.mark.parametrize("known", [True, False])
def test_row_contributions_predict_the_spread_between_samples(known):
    samples = [scored(*world(seed, known=known)) for seed in range(500)]
    for name in samples[0]:
        spread = np.std([found[name].value for found in samples])
        claimed = np.mean([found[name].rows.var() / 400 for found in samples]) ** 0.5
        assert claimed == pytest.approx(spread, rel=0.12), name


def test_a_constant_effect_that_differs_between_folds_has_no_uplift():
    _, reference = world(4, known=False, decision=Decision(budget=0.3))
    fold = np.arange(400) % 5
    folds = [fold == label for label in range(5)]
    found = scored(Answers(effect=1 + fold / 100), replace(reference, folds=folds))
    assert found["qini"].value == pytest.approx(0, abs=1e-12)
    assert found["policy_vs_all"].value == pytest.approx(0, abs=1e-12)


def test_what_does_not_apply_is_not_a_failure():
    reference = Reference(np.arange(3.0))
    found = score_all(METRICS, Answers(outcome=np.zeros(3)), None, reference)
    assert {name for name, s in found.items() if s.status == "ok"} == {"pred_rmse", "pred_mae"}
    assert (found["auc"].status, found["auc"].cause) == (
        "not_applicable",
        "the outcome is not binary",
    )
    after_failure = score_all(METRICS, Answers(), "diverged", reference)
    assert (after_failure["pred_mae"].status, after_failure["pred_mae"].cause) == (
        "failed",
        "diverged",
    )
    assert after_failure["auc"].status == "not_applicable"
    assert {need for metric in METRICS.values() for need in metric.needs} <= set(NEEDS)


@pytest.mark.filterwarnings("error")
def test_answers_that_are_not_finite_fail():
    answers, reference = world(5)
    answers.effect[7] = np.nan
    found = score_all(METRICS, Answers(answers.outcome * 1e200, answers.effect), None, reference)
    assert [found[name].status for name in ("regret", "qini", "pred_rmse")] == ["failed"] * 3


@pytest.mark.parametrize(
    ("result", "status", "cause"),
    [
        (lambda: np.float32(2), "ok", ""),
        (lambda: 1 / 0, "failed", "ZeroDivisionError"),
        (lambda: None, "failed", "TypeError"),
        (lambda: np.inf, "failed", "not finite"),
        (lambda: Score(1, np.ones(3)), "failed", "each held-out row"),
    ],
)
def test_a_users_metric_may_return_or_raise_anything(result, status, cause):
    class Mine(Metric):
        question = "prediction"

        def score(self, answers, reference):
            return result()

    answers, reference = world(6)
    found = score_all({"mine": Mine()}, answers, None, reference)["mine"]
    assert found.status == status and cause in found.cause


def test_a_constant_effect_has_a_qini_of_exactly_zero():
    truth = np.random.default_rng(0).normal(size=1001)
    folds = [np.arange(1001) % 5 == fold for fold in range(5)]
    reference = Reference(truth, true_effect=truth, folds=folds, fresh_rows=False)
    score = METRICS["qini"].score(Answers(effect=np.full(1001, 0.3)), reference)
    assert score.value == 0
    assert not score.rows.any()


@pytest.mark.parametrize("level", [1, 1e9])
@pytest.mark.parametrize("effects", [[0.3], [0], [0.1], [-0.2, 0, 0.1, 0.7]])
@pytest.mark.parametrize("decision", [FREE, Decision(3, 0.3), Decision(-2, -0.5, 0.4)])
def test_rounding_in_the_effects_changes_no_decision(level, effects, decision):
    _, reference = world(7, decision=decision)
    reference = replace(reference, outcome=level * reference.outcome)
    exact, outcome = np.resize(np.array(effects, float), 400), level * np.linspace(0.1, 1, 400)
    noisy = (outcome + 0.37 * level + exact) - 0.37 * level - outcome
    assert len(np.unique(noisy)) > len(effects)

    wanted, found = (scored(Answers(effect=effect), reference) for effect in (exact, noisy))
    for name in (name for name in wanted if METRICS[name].question == "decision"):
        assert found[name].value == pytest.approx(wanted[name].value, abs=1e-14), name
    rule, whole = reference.decision, [np.ones(400, bool)]
    assert np.array_equal(rule.policy(noisy), rule.policy(exact))
    curves = [uplift_curve(e, reference.gain, np.ones(400), whole, rule) for e in (exact, noisy)]
    np.testing.assert_allclose(*curves, atol=1e-14)
    chosen = Validation(exactly(reference.true_effect), whole, {"m": noisy}, rule).choose().model
    assert chosen == ("m" if len(effects) > 1 else None)


def test_an_effect_that_just_covers_its_cost_does_not_pay():
    decision, effect = Decision(3, 0.3), np.array([0.1, 0.1000001])
    assert 3 * effect[0] > 0.3
    assert decision.policy(effect).tolist() == [0, 1]
    assert not decision.pays(Validation(exactly(np.full(4, 0.1)), [], {}, decision).constants())


def test_close_but_real_differences_are_still_ranked():
    crowded = 1 + np.arange(1000) * 1e-10
    scores = np.concatenate([[0.5, 0.5 + 1e-13], crowded, [2, 2, 2 + 1e-13, 1e12]])
    assert np.diff(Ranking(scores, FREE.rounding).edges).tolist() == [2, *[1] * 1000, 3, 1]


def test_the_first_of_two_models_that_differ_by_rounding_is_chosen():
    effect = np.linspace(-1, 1, 100)
    effects = {"first": effect, "second": effect * (1 + 1e-14)}
    assert (
        Validation(exactly(2 * effect), [np.ones(100, bool)], effects, FREE).choose().model
        == "first"
    )


def test_the_uplift_curve_starts_with_the_lowest_effects_when_the_outcome_is_a_harm():
    effect, harm = np.array([-1.0, 1.0]), Decision(value=-1)
    curve = uplift_curve(effect, harm.net_gain(effect), np.ones(2), [np.ones(2, bool)], harm)
    assert curve[25] == 0.5


def test_auc_takes_chances_that_differ_by_rounding_for_tied():
    reference = Reference(np.array([0.0, 1.0]), True)
    assert METRICS["auc"].score(Answers(np.array([0.3, 0.1 + 0.2])), reference).value == 0.5


def test_a_seed_is_freed_without_the_garbage_collector():
    observed = Observed(np.arange(100, dtype=np.int8) % 2, np.arange(100.0))
    scores = Scores(observed, np.zeros((100, 2)), np.full((100, 2), 0.5))
    reference = Reference(observed.outcome, scores=scores)
    assert reference.with_overlap is reference
    held = weakref.ref(reference), weakref.ref(scores)
    del reference, scores
    assert [own() for own in held] == [None, None]
