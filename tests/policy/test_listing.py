"""The decision list of a DataFrame: the fixed cut-off, the holdout, and what is remarked on."""

import warnings
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from bakeoff import BakeoffError, BakeoffWarning, Context
from bakeoff.cli import decide as command
from bakeoff.core.fit import SameEffect
from bakeoff.models.constant import Constant
from bakeoff.scenarios.file.scenario import File
from bakeoff.summary.csv import read_csv
from policies import customers, policy_of

LINE = {"kind": "linear", "formula": "z * (age + plan)"}
LIMITS = [{"budget": 0.2}, {"spend": 0.15}, {"budget": 0.3, "spend": 0.22}]
NEW = customers(6000, seed=1)


def limited(model, n_offers, limits, **options):
    cost = "price" if n_offers == 1 else {"coupon": 0.5, "call": "price"}
    if model == "same":
        model, cost = SameEffect((2.0, 4.0)[:n_offers]), {"coupon": 0.5, "call": 1.5}
    return policy_of(model, customers(3000, n_offers=n_offers), cost=cost, **limits, **options)


def share_of_limits(policy, listed):
    limits = policy.settings
    used = (listed.action != "control").mean() / limits.budget
    return max(used * (limits.budget < 1), listed.cost.mean() / limits.spend if limits.spend else 0)


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("n_offers", [1, 2])
@pytest.mark.parametrize("model", [LINE, "same"], ids=["line", "same"])
def test_the_fixed_cutoff_judges_a_row_alone_and_keeps_the_limits_on_average(
    model, n_offers, limits
):
    policy = limited(model, n_offers, limits, id_name="id" if n_offers == 1 else None)
    whole = policy.decide(NEW, cutoff="fixed")
    assert share_of_limits(policy, whole) == pytest.approx(1, abs=0.1)
    best = policy.decide(NEW)
    gains = [own.net_gain[own.action != "control"].sum() for own in (whole, best)]
    assert gains[0] == pytest.approx(gains[1], rel=0.1)
    some = NEW.sample(12, random_state=0)
    part = policy.decide(some, cutoff="fixed")
    pd.testing.assert_frame_equal(part, whole.loc[some.index], check_exact=True)
    alone = [policy.decide_one(row)["action"] for row in some.to_dict("records")]
    assert alone == part.action.tolist()


@pytest.mark.parametrize("cutoff", ["batch", "fixed"])
@pytest.mark.parametrize("n_offers", [1, 2])
def test_a_holdouts_chances_are_how_often_each_arm_is_given(n_offers, cutoff):
    policy = limited(LINE, n_offers, LIMITS[2])
    listed = policy.decide(NEW, cutoff=cutoff, holdout=0.3)
    assert share_of_limits(policy, listed) <= (1 if cutoff == "batch" else 1.1)
    names = {"treat": "chance"} if n_offers == 1 else {a: f"chance_{a}" for a in policy.offers}
    for arm, column in names.items():
        assert listed[column].nunique() == 2
        for chance, given in (listed.action == arm).groupby(listed[column]):
            error = np.sqrt(chance * (1 - chance) / len(given))
            assert 0 < chance < 1 and given.mean() == pytest.approx(chance, abs=3.5 * error)
    backwards = policy.decide(NEW[::-1], cutoff=cutoff, holdout=0.3)
    pd.testing.assert_frame_equal(backwards[::-1], listed)
    next_year = replace(policy, evidence=replace(policy.evidence, fingerprint="other"))
    assert (next_year.decide(NEW, cutoff=cutoff, holdout=0.3).action != listed.action).mean() > 0.1


@pytest.fixture(scope="module")
def policy():
    return policy_of(LINE, customers(1000), budget=0.2)


def test_drift_is_named_by_its_columns_and_chance_is_not_drift(policy):
    with warnings.catch_warnings(action="error"):
        for seed in range(1, 60):
            policy.decide(customers([10, 40, 2000][seed % 3], seed), cutoff="fixed")
    drifted = NEW.assign(age=NEW.age + 5, plan=NEW.plan.replace("pro", "basic"))
    with pytest.warns(BakeoffWarning, match=r"drifted.*: plan 3\d%, age (1\d|20)%\.$"):
        policy.decide(drifted)


def test_a_budget_that_rounds_down_to_no_one_says_so(policy):
    few = NEW.nlargest(3, "age")
    with pytest.warns(BakeoffWarning, match='rounds down to no one. With cutoff="fixed"'):
        assert set(policy.decide(few).action) == {"control"}
    assert set(policy.decide(few, cutoff="fixed").action) == {"treat"}


def test_any_kind_of_frame_gives_the_list_on_its_own_index(policy):
    new = NEW[:200].round(2)
    expected = policy.decide(new)
    typed = new.astype({"age": "float32", "plan": "category", "visits": "Int64"})
    for frame in (
        typed.set_axis(["same"] * 200),
        new.set_index("id").rename(columns=str.upper),
        new.astype(object).replace(np.nan, None),
    ):
        found = policy.decide(frame)
        assert found.index.equals(frame.index)
        pd.testing.assert_frame_equal(found.reset_index(drop=True), expected)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (NEW.drop(columns="plan"), {}, "the DataFrame: unknown column 'plan'"),
        (NEW.assign(age=[1, "old"] * 3000), {}, "position 1, column 'age': 'old'"),
        (NEW.assign(id=7), {}, "position 1, column 'id': '7' .* also on position 0"),
        (NEW.to_numpy(), {}, "rows: give a pandas or Polars DataFrame"),
        (NEW, {"cutoff": "fix"}, "`cutoff`: .* Did you mean 'fixed'"),
        (NEW, {"holdout": 10}, "`holdout` must be a share"),
        (NEW, {"total": 5, "cutoff": "fixed"}, '`total` .* can\'t go with cutoff="fixed"'),
    ],
)
def test_an_error_names_the_argument_or_the_column(policy, rows, options, message):
    with pytest.raises(BakeoffError, match=message):
        policy.decide(rows, **options)


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_a_streamed_file_gives_the_list_of_the_whole(policy, tmp_path, monkeypatch, name):
    is_ascii = name == "new.csv"
    new = NEW.assign(id=[*NEW.id[:-1], "e" if is_ascii else "é"])
    with duckdb.connect() as db:
        stored = db.from_df(new)
        (stored.write_csv if is_ascii else stored.write_parquet)(str(tmp_path / name))
    policy.save(tmp_path / "policy.json")
    monkeypatch.setattr(command, "BATCH_VALUES", 14 * 2000)
    assert len([*policy.schema.batches(tmp_path / name, 2000)]) == 3
    command.decide(
        tmp_path / name, out := tmp_path / "out.csv", saved=tmp_path / "policy.json", cutoff="fixed"
    )
    assert out.read_bytes().startswith(b"id," if is_ascii else b"\xef\xbb\xbfid,")
    columns = ["id", "effect", "action"]
    expected = policy.decide(new, cutoff="fixed")
    pd.testing.assert_frame_equal(read_csv(out)[columns], expected[columns])


def test_a_list_with_a_holdout_goes_back_in_as_the_next_campaign(tmp_path):
    policy = limited(LINE, 2, {"budget": 0.5})
    listed = policy.decide(NEW, holdout=0.2)
    effect = {"coupon": (NEW.age - 38) / 5, "call": 2.0 * (NEW.plan == "pro")}
    spend = NEW.age / 10 + sum(own * (listed.action == arm) for arm, own in effect.items())
    listed.assign(age=NEW.age, spend=spend).to_csv(tmp_path / "next.csv", index=False)
    roles = {"treatment": "action", "control": "control", "treated": [*effect], "outcome": "spend"}
    chances = {arm: f"chance_{arm}" for arm in effect}
    file = File(
        file=tmp_path / "next.csv", covariates=["age"], assignment_probability=chances, **roles
    )
    rows = file.prepare().rows
    for found in Constant().fit(rows, Context(1)).estimates(rows)[::2]:
        assert found.lower < effect[sorted(effect)[found.arm - 1]].mean() < found.upper
