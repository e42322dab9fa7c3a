"""Segments and fifths, on scores whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bakeoff.core.crossfit import fold_labels
from bakeoff.core.rows import Rows
from bakeoff.core.scores import Scores
from bakeoff.policy.decision import Decision
from bakeoff.policy.rule import Split, follows
from bakeoff.policy.segments import fifths, segments
from bakeoff.tables.columns import Quantity
from bakeoff.verdict.conditions import described


def trial(seed, n, effect):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(10, size=(n, 3)) * 1.0, columns=["a", "b", "c"])
    z = rng.integers(2, size=n, dtype=np.int8)
    return Rows(table, z * np.asarray(effect(table)) + rng.normal(size=n), treatment=z)


def scores_of(rows):
    return Scores(rows.observed, np.zeros((len(rows), 2)), np.full((len(rows), 2), 0.5))


def found_in(rows, decision=Decision()):  # noqa: B008
    return segments(rows, scores_of(rows), decision, np.random.default_rng(0))


def test_the_groups_are_found_and_the_rows_that_measure_them_have_no_say():
    rows = trial(0, 6_000, lambda t: 2 * (t.a >= 6) * (1 + (t.b < 5)))
    found = found_in(rows, Decision(2.0, 1.0))
    names = ["a is under 6", "a is 6 or more and b is under 5", "a is 6 or more and b is 5 or more"]
    assert [described(group.path, {}) for group in found.groups] == names
    assert described(found.responders[1], {}) == "a is 6 or more"
    measuring = fold_labels(rows, 2, np.random.default_rng(0)) == 1
    score = 2 * (2 * rows.treatment - 1) * rows.outcome
    for group in found.groups:
        inside = follows(group.path, rows.covariates)
        effect = score[inside & measuring].mean()
        assert (group.share, group.effects[0].value) == pytest.approx((inside.mean(), effect))
        assert group.gains == pytest.approx((2 * effect - 1,))
    misled = np.where(measuring, 50 * rows.treatment * rows.covariates["c"], rows.outcome)
    again = found_in(replace(rows, outcome=misled))
    assert [group.path for group in again.groups] == [group.path for group in found.groups]


def test_equal_effects_are_covered_and_seldom_called_unequal():
    found = [found_in(trial(seed, 400, lambda t: 0.5)) for seed in range(200)]
    means = [group.effects[0] for own in found for group in own.groups]
    assert len(means) >= 400 and np.mean([m.lower <= 0.5 <= m.upper for m in means]) >= 0.93
    assert np.mean([bool(own.responders) for own in found]) < 0.1


def test_too_few_rows_have_no_groups():
    assert found_in(trial(0, 60, lambda t: t.a)).groups == []


def test_fifths_show_an_overconfident_model_and_keep_ties_together():
    rows = trial(0, 20_000, lambda t: t.a / 10)
    a, scores = rows.covariates["a"].to_numpy(), scores_of(rows)
    found = list(fifths(a / 5, scores, 1, [slice(None)]))
    assert [own.predicted for own in found] == pytest.approx([0.1, 0.5, 0.9, 1.3, 1.7], abs=0.01)
    halves = [own.predicted / 2 for own in found]
    assert [own.measured.value for own in found] == pytest.approx(halves, abs=0.1)
    assert [(own.number, own.share) for own in fifths(0 * a, scores, 1, [slice(None)])] == [(3, 1)]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ([("n", "number", 25_000.0, (), True)], "n is under 25,000 (or missing)"),
        ([("n", "number", 1e-05)], "n is under 0.00001"),
        ([("n", "gap"), ("k", "yes_no", 1.0)], "n is known and k is no"),
        ([("n", "number", 9.0), ("n", "number", 5.0, (), True)], "n is under 5"),
        ([("k", "number", 1990.0), ("k", "number", 1950.0)], "k is under 1950"),
        ([("day", "number", 19_783.0)], "day is before 2024-03-01"),
        ([("c", "category", 0.0, ("x", "y", "z"))], "c is x, y or z"),
    ],
)
def test_conditions_are_in_the_users_own_units(path, words):
    columns = {"n": Quantity("number", 0, 9, True), "day": Quantity("date", 0, 9, False)}
    assert described(tuple((Split(*own), True) for own in path), columns) == words
