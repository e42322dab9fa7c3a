"""The policy tree against brute force, and its SQL against the decision list."""

from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from bakeoff.core.by_offer import as_table, squeezed
from bakeoff.core.rows import Rows
from bakeoff.errors import BakeoffError
from bakeoff.models.policy_tree import PolicyTree
from bakeoff.policy.decision import Decision
from bakeoff.policy.policy import Policy
from bakeoff.policy.rule import Branch, Leaf, RuleFit, Split, follows, leaves
from bakeoff.policy.settings import DecisionSettings
from bakeoff.policy.splits import binned
from bakeoff.policy.sql import case_expression
from bakeoff.scenarios.file.scenario import File
from bakeoff.tables.new_rows import Schema
from harness import plan_of
from made_up import WORLD


def small_problem(seed, n=90):
    """Rows with gaps, categories and weights, their effects, and every split, found naively."""
    rng = np.random.default_rng(seed)
    n_offers = 1 + seed % 3
    a, b = rng.integers(4, size=n) - 1.5, rng.choice([0.1, 7, np.nan], n)
    kind = rng.permutation(np.arange(n) % 3 - 1)
    table = pd.DataFrame({"a": a, "b": b, "c": pd.Categorical.from_codes(kind, ["x", "y"])})
    splits = [a <= -1.5, a <= -0.5, a <= 0.5, b < 1, b > 1, np.isnan(b)]
    splits += [kind == level for level in (-1, 0, 1)]
    rows = Rows(table, np.zeros(n), weights=rng.uniform(0.2, 2, n))
    cost = squeezed(rng.uniform(0, 0.4, (n, n_offers)))
    value = squeezed(rng.uniform(1, 2, (n, 1))) if n_offers == 1 else rng.uniform(1, 2, (n, 1))
    decision = Decision(value, cost, offers=tuple("pqr"[:n_offers]), by_row=True)
    return replace(rows, decision=decision), squeezed(rng.normal(0.2, 1, (n, n_offers))), splits


def gains_of(rows, effect):
    return as_table(rows.decision.value * effect - rows.decision.cost) * rows.weights[:, None]


def given_by(tree, rows):
    return as_table(RuleFit(tree).predict(rows.covariates).policy)


def brute_force(gains, splits, own, depth, least):
    if own.sum() < least:
        return -np.inf
    both = (
        sum(brute_force(gains, splits, own & side, depth - 1, least) for side in (left, ~left))
        for left in splits * bool(depth)
    )
    return max(0, *gains[own].sum(axis=0), *both)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_tree_gains_what_brute_force_does(depth):
    for seed in range(12 if depth == 3 else 60):
        (rows, effect, splits), least = small_problem(seed), [1, 4, 9, 20][seed % 4]
        tree, gains = (
            PolicyTree(depth=depth, min_leaf=least).tree(rows, effect),
            gains_of(rows, effect),
        )
        best = brute_force(gains, splits, np.ones(len(rows), bool), depth, least)
        assert np.sum(gains * given_by(tree, rows)) == pytest.approx(best)
        for path, leaf in leaves(tree):
            own = follows(path, rows.covariates)
            assert len(path) <= depth and own.sum() >= least
            assert leaf.effects == pytest.approx(
                np.average(as_table(effect)[own], 0, rows.weights[own])
            )


@pytest.mark.parametrize(
    "limits", [{"budget": 0.4}, {"spend": 0.07}, {"budget": 0.5, "spend": 0.09}]
)
def test_a_tree_keeps_the_limits_and_a_stump_is_the_best_that_does(limits):
    for seed in range(15):
        rows, effect, splits = small_problem(seed)
        rows = replace(rows, decision=(decision := replace(rows.decision, **limits)))
        gains, offers = gains_of(rows, effect), np.eye(len(decision.offers) + 1)[:, 1:]

        def gain(given, rows=rows, gains=gains):
            used = [given.sum(axis=1), (given * as_table(rows.decision.cost)).sum(axis=1)]
            allowed = np.average(used, 1, rows.weights) <= [
                rows.decision.budget,
                rows.decision.spend,
            ]
            return np.sum(gains * given) if allowed.all() else -np.inf

        stumps = (np.where(s[:, None], a, b) for s in splits for a in offers for b in offers)
        found = [
            gain(given_by(PolicyTree(depth=d, min_leaf=1).tree(rows, effect), rows)) for d in (1, 2)
        ]
        assert found[0] == pytest.approx(max(map(gain, stumps)))
        assert found[1] >= found[0] - 1e-9


def test_a_rule_spends_its_budget_on_those_who_gain_most():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"idle": rng.integers(13, size=8_000) * 1.0, "x": rng.random(8_000)})
    effect = 1 + 5.0 * (table.idle > 6).to_numpy() + rng.normal(0, 3, 8_000)
    rows = Rows(table, effect, decision=Decision(budget=0.2))
    treated = given_by(PolicyTree().tree(rows, effect), rows)[:, 0] > 0
    assert 0.18 < treated.mean() <= 0.2 and (table.idle[treated] > 6).all()


def test_thresholds_are_round_and_rare_categories_go_unnamed():
    rng = np.random.default_rng(0)
    names = pd.Categorical(["ann@example.org"] * 9 + [*"abcdefghij"] * 100)
    table = pd.DataFrame({"income": rng.lognormal(10, 1, 1009), "name": names})
    income, name = binned(table, rng.normal(size=(1, 1009)), 16)
    assert all(float(f"{s.threshold:.2g}") == s.threshold for s in income.splits)
    assert np.bincount(income.codes).max() < 1009 / 8
    assert {level for s in name.splits for level in s.levels} == set("abcdefghij")


AMOUNT, CITY, DAY, FLAG, CODE = 'a "b"; --', "città's", "select", "flag", "code"
CITIES = ["O'Hare", "x'); DROP TABLE t; --", "東京", "İzmir", "back\\slash", "Web", "web"]


def awkward(n, rng, new=False):
    return pd.DataFrame(
        {
            AMOUNT: rng.choice([*np.round(rng.normal(size=30) / 1e5, 9), -999, np.nan], n),
            CITY: rng.choice([*CITIES, None, *["unseen", " o'HARE ", "WEB"] * new], n),
            DAY: pd.Timestamp("2024-02-27") + pd.to_timedelta(rng.integers(60, size=n), "h"),
            FLAG: rng.choice(["Yes", "no", "yes", *[None, "NA"] * new], n),
            CODE: rng.choice(["7", "B", "A1", *["7.0", "a1", None] * new], n),
        }
    )


@pytest.mark.parametrize("offers", [("1",), ("it's", '"call"')])
@pytest.mark.parametrize("budget", [1, 0.3])
def test_the_sql_gives_the_actions_of_the_decision_list(offers, budget, tmp_path):
    rng = np.random.default_rng(len(offers))
    past, new = awkward(400, rng), awkward(300, rng, new=True)
    past.assign(y=rng.random(400)).to_csv(tmp_path / "past.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    file = File(file=tmp_path / "past.csv", outcome="y", covariates=list(new), missing=["-999"])
    setup, settings = file.prepare(), DecisionSettings(budget=budget)
    schema, rows = Schema(setup.state.columns, None, file), setup.rows
    rows, batch = (
        replace(rows, decision=settings.rule(offers, {})),
        schema.read(tmp_path / "new.csv"),
    )
    effect = squeezed(rng.normal(size=(400, len(offers))))
    trees = [PolicyTree(depth=3, bins=4, min_leaf=5).tree(rows, effect)]
    if budget == 1:
        ends = (Leaf(arm, 0.5, (1.0,) * len(offers)) for arm in (0, len(offers)))
        ends, columns = [*ends], binned(rows.covariates, as_table(effect).T, 8)
        trees += [Branch(split, *ends) for own in columns for split in own.splits]
        assert {tree.split.kind for tree in trees} == {"number", "yes_no", "category", "gap"}
    cases = ", ".join(case_expression(tree, schema, offers) for tree in trees)
    found = duckdb.connect().from_df(new).project(cases).fetchall()
    for tree, actions in zip(trees, zip(*found, strict=True), strict=True):
        listed = Policy(schema, RuleFit(tree), settings, offers=offers).decide(
            batch, cutoff="fixed"
        )
        assert list(actions) == listed["action"].tolist(), tree
        assert len(set(actions)) > 1, tree


@pytest.mark.parametrize("stored", ["true, false", "1, 0", "1.0, 0.0", "' Y', 'n'"])
def test_a_yes_or_no_may_be_stored_in_any_way(stored, tmp_path):
    (tmp_path / "past.csv").write_text("flag,y\n" + "".join(f"{i % 2},{i}\n" for i in range(50)))
    file = File(file=tmp_path / "past.csv", outcome="y", covariates=["flag"])
    tree = Branch(Split("flag", "yes_no", 1.0), Leaf(0), Leaf(1))
    case = case_expression(tree, Schema(file.prepare().state.columns, None, file), ["1"])
    found = duckdb.sql(f"SELECT {case} FROM unnest([{stored}]) t(flag)").fetchall()
    assert found == [("treat",), ("control",)]


def test_only_the_tree_is_refitted_for_another_decision_and_nothing_for_a_population(tmp_path):
    def keys(**decision):
        models = {"rule": "policy_tree", "line": "linear"}
        config = {"seeds": 1, "scenarios": {"w": WORLD}, "models": models, "decision": decision}
        rule, line = plan_of(config, tmp_path).study.cases[0].entries
        return rule.fit_blocks.key, line.fit_blocks.key, rule.score_blocks[0].key

    plain, dearer = keys(), keys(cost=0.5)
    assert keys(population=10**6) == plain
    assert dearer[0] != plain[0] and dearer[1] == plain[1]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"split_on": ["q"]}, "unknown covariate 'q'"),
        ({"depth": 3, "bins": 64}, "the limit is 32 bins"),
        ({"interactions": True}, "a rule takes no"),
    ],
)
def test_what_a_tree_cannot_do_is_refused(settings, words, tmp_path):
    models = {"rule": {"kind": "policy_tree", **settings}}
    with pytest.raises(BakeoffError, match=words):
        plan_of({"scenarios": {"w": WORLD}, "models": models}, tmp_path)
