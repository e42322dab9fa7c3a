import numpy as np
import pytest
from scipy import stats

from bakeoff.verdict import statistics
from bakeoff.verdict.contest import contests, deciding_metrics
from bakeoff.verdict.pairs import paired_p_value
from bakeoff.verdict.sentences import answer
from made_up import contest_of, scores_of

STUDIES = 1000


@pytest.mark.parametrize(("models", "noise"), [(2, "normal"), (2, "lognormal"), (4, "normal")])
def test_equally_good_models_rarely_have_a_winner(models, noise):
    rng = np.random.default_rng(1)
    draw = getattr(rng, noise)
    called = sum(bool(contest_of(draw(size=(models, 30))).winner) for _ in range(STUDIES))
    assert called <= stats.binom.ppf(0.99, STUDIES, 0.05)


def test_a_gap_of_four_standard_errors_is_found_even_among_four_questions():
    rng = np.random.default_rng(2)
    shift = np.array([[0], [4 * np.sqrt(2 / 100)]])
    contests = (contest_of(rng.normal(shift, 1, (2, 100)), level=0.05 / 4) for _ in range(STUDIES))
    assert sum(contest.winner == "a" for contest in contests) >= 0.9 * STUDIES


def test_the_seeds_said_to_be_needed_settle_four_studies_in_five():
    rng = np.random.default_rng(3)
    gaps = stats.zscore(rng.normal(size=50), ddof=1) + 0.15
    close = contest_of([np.zeros(50), gaps])
    assert close.call == "too close to call"
    needed = int(close.sample_needed())
    again = [contest_of([np.zeros(needed), rng.normal(0.15, 1, needed)]) for _ in range(400)]
    assert np.mean([contest.winner == "a" for contest in again]) == pytest.approx(0.8, abs=0.06)


def test_the_paired_test_is_students_where_no_gap_is_wild():
    first, second = np.random.default_rng(4).uniform(size=(2, 25))
    pair, peer = contest_of([first, second + 0.1]).pairs[0, 1], stats.ttest_rel(second + 0.1, first)
    assert pair.p_value == pytest.approx(peer.pvalue)
    assert pair.gap / pair.se == pytest.approx(peer.statistic)


@pytest.mark.parametrize(
    ("metric", "winner"), [("regret", "a"), ("qini", "c"), ("average_error", "b")]
)
def test_each_metric_has_its_own_direction(metric, winner):
    values = np.random.default_rng(5).normal([[-2], [0], [3]], 0.1, (3, 20))
    assert contest_of(values, metric).winner == winner


def test_a_model_cannot_win_by_failing_on_its_hard_seeds():
    rng = np.random.default_rng(6)
    steady, flaky = rng.normal([[1], [0.1]], 0.01, (2, 200))
    flaky[:40] = np.nan
    contest = contest_of([steady, flaky])
    assert (contest.call, contest.winner) == ("fails too often", "")
    assert contest.pairs[0, 1].wins == 40
    assert "failed on 40 of 200 seeds" in answer(contest, "prediction")


def test_failing_instead_of_losing_loses():
    steady, flaky = np.random.default_rng(7).normal(size=(2, 200))
    assert contest_of([steady, np.where(flaky > 0, np.nan, flaky)]).winner == "a"


def test_a_rare_failure_does_not_cost_a_clear_win():
    worse, better = np.random.default_rng(8).normal([[1], [0.1]], 0.01, (2, 200))
    better[0] = np.nan
    assert contest_of([worse, better]).winner == "b"


def test_a_loser_cannot_escape_by_diverging():
    better, worse = np.random.default_rng(9).normal([[1], [2]], 0.1, (2, 30))
    worse[3] = 1e12
    assert stats.ttest_rel(better, worse).pvalue > 0.3
    assert contest_of([better, worse]).winner == "a"


def test_rounding_is_a_tie_and_the_first_name_leads():
    values = np.random.default_rng(10).uniform(size=50)
    contest = contest_of([values, values * (1 + 1e-14)], names="ba")
    assert (contest.winner, contest.name(contest.leader), contest.pairs[0, 1].ties) == ("", "a", 50)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "call", "words"),
    [
        ([[1], [2]], "too close to call", "One seed"),
        ([[1, 1], [2, 2]], "too close to call", "can't be told"),
        ([[0, 0], [0, 0]], "too close to call", "identical"),
        ([[1, 2]], "unopposed", "Only a"),
        ([[np.nan], [np.nan]], "all failed", "every fit failed"),
        ([[np.nan, np.nan], [1, 2]], "winner", "b wins"),
    ],
)
def test_small_and_empty_contests(values, call, words):
    contest = contest_of(values)
    assert contest.call == call and words in answer(contest, "prediction")


def test_intervals_and_adjustments_match_scipy_and_a_worked_example():
    for wins in (0, 7, 40):
        peer = stats.binomtest(wins, 40).proportion_ci(method="wilson")
        assert statistics.wilson_interval(wins / 40, 40) == pytest.approx(tuple(peer))
    adjusted = statistics.hochberg([0.01, 0.04, np.nan, 0.03])
    assert adjusted == pytest.approx([0.04, 0.08, 1, 0.08])


def test_monte_carlo_errors_of_spread_and_quantiles_match_repetition():
    samples = np.random.default_rng(11).exponential(size=(400, 500))
    points, errors = np.transpose([statistics.quantile(sample, 0.95) for sample in samples])
    assert errors.mean() == pytest.approx(points.std(), rel=0.15)
    claimed = np.mean([statistics.sd_error(sample) for sample in samples])
    assert claimed == pytest.approx(samples.std(axis=1).std(), rel=0.15)


def test_questions_share_the_chance_of_a_false_call_by_holms_method():
    noise = stats.zscore(np.linspace(0, 1, 100), ddof=1)

    def winners(*p_values):
        scores = {
            name: scores_of([0 * noise, noise + stats.t.isf(p / 2, 99) / 10], name)
            for name, p in zip(("pred_rmse", "effect_rmse", "regret"), p_values, strict=True)
        }
        return [c.winner for c in contests(scores, deciding_metrics(scores)).values()]

    assert winners(0.02, 0.02, 0.04) == ["", "", ""]
    assert winners(0.01, 0.03, 0.04) == ["a", "", ""]
    assert winners(0.04, 0.02, 0.01) == ["a", "a", "a"]


def test_rare_heavy_losses_do_not_flatter_a_model():
    rng = np.random.default_rng(12)
    samples = 1 - rng.exponential(size=(4000, 100))
    level = 0.05 / 4
    students = np.sum(stats.ttest_1samp(samples, 0, axis=1).pvalue < level)
    ours = sum(paired_p_value(gaps) < level for gaps in samples)
    assert ours <= stats.binom.ppf(0.99, 4000, level) < students
