"""A saved policy is data, decides as it did before, and is refused in one line if it is unsound."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import BakeoffError, Policy
from bakeoff.policy import saving
from policies import customers, policy_of

KEPT = Path(__file__).parent / "saved"
PAST, NEW = customers(400), customers(60, seed=1)
TREES = {"kind": "lightgbm", "num_iterations": 5, "min_data_per_group": 5}
FORMULA = "z * (plan + bs(age, df=4)) + poly(age**2, 2) + C(age > 40) + scale(log(age))"


def reloaded(policy, folder):
    policy.save(folder / "policy.json")
    return Policy.load(folder / "policy.json")


@pytest.mark.parametrize(
    ("model", "n_offers", "binary"),
    [
        ("auto", 2, True),
        ("constant", 1, False),
        ("policy_tree", 2, False),
        (TREES, 2, True),
        (TREES | {"objective": "huber", "zero_as_missing": True}, 1, False),
        (TREES | {"boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1}, 1, False),
        (TREES | {"tune": {"grid": {"num_leaves": [2, 4]}}}, 1, False),
        ("linear", 2, False),
        ({"kind": "linear", "formula": "z * age"}, 1, False),
        ({"kind": "linear", "formula": FORMULA}, 1, False),
        ("s_learner", 1, True),
        ("t_learner", 2, False),
        ({"kind": "x_learner", "base": TREES}, 1, False),
        ({"kind": "dr_learner", "base": "logit", "effect_model": "linear"}, 1, True),
        ({"kind": "r_learner", "base": "linear"}, 2, False),
    ],
)
def test_a_reloaded_policy_gives_the_same_list(tmp_path, model, n_offers, binary):
    past = customers(400, n_offers=n_offers)
    policy = policy_of(model, past.assign(y=1 * (past.y > 4.5)) if binary else past, budget=0.4)
    again = reloaded(policy, tmp_path)
    for rows, cutoff in ((NEW, "batch"), (NEW[NEW.plan == "pro"][:3], "fixed")):
        lists = (own.decide(rows, cutoff=cutoff) for own in (policy, again))
        pd.testing.assert_frame_equal(*lists, check_exact=True)
    text = (tmp_path / "policy.json").read_text()
    json.loads(text, parse_constant=pytest.fail)
    assert "c0-" not in text and not any(repr(y)[:12] in text for y in past.y)
    assert sum(repr(age) in text for age in past.age) < len(past) / 10  # a few knots


@pytest.mark.parametrize(
    ("model", "named"),
    [
        ({"kind": "t_learner", "base": {"kind": "random_forest", "n_estimators": 2}}, "Forest"),
        (TREES | {"linear_tree": True}, "linear trees"),
    ],
)
def test_a_model_that_is_no_data_is_named_with_the_cure(tmp_path, model, named):
    with pytest.raises(BakeoffError, match=rf"it can't be saved .*{named}.*results.policy"):
        policy_of(model, PAST).save(tmp_path / "policy.json")
    assert not any(tmp_path.iterdir())


def test_saving_replaces_only_a_policy(tmp_path):
    policy, other = policy_of("linear", PAST), tmp_path / "notes.json"
    reloaded(reloaded(policy, tmp_path), tmp_path)
    other.write_text("{}")
    with pytest.raises(BakeoffError, match="not a saved policy"):
        policy.save(other)
    assert other.read_text() == "{}"


@pytest.fixture
def kept(tmp_path):
    """Of format 1. Its refits are of every kind of model, so it has every part."""
    (path := tmp_path / "kept.json").write_bytes(gzip.decompress((KEPT / "1.json.gz").read_bytes()))
    return path


def test_the_first_format_opens_without_snakemake_or_stan_and_decides_as_it_did(kept):
    assert all(f'"is":"{part}"' in kept.read_text() for part in saving.PARTS)
    code = (
        "import sys; from bakeoff.cli.main import main\n"
        "try: main()\n"
        "finally: print([m for m in sys.modules if 'snakemake' in m or 'stan' in m.split('.')"
        " or 'cmdstan' in m])"
    )
    options = ["--policy", kept, "--cutoff", "fixed", "--holdout", "0.2"]
    command = [sys.executable, "-c", code, "decide", KEPT / "rows.csv", *options]
    done = subprocess.run(command, cwd=kept.parent, capture_output=True, text=True, check=True)
    assert done.stdout.endswith("[]\n")
    lists = map(pd.read_csv, (kept.parent / "decisions.csv", KEPT / "1.csv"))
    pd.testing.assert_frame_equal(*lists, rtol=1e-9)
    policy = Policy.load(kept)
    rows = policy.schema.read(KEPT / "rows.csv").covariates
    effects = [refit.predict(rows).effect for refit in policy.refits]
    np.testing.assert_allclose(
        effects, np.loadtxt(KEPT / "1-refits.csv", delimiter=","), 1e-7, 1e-8
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"budget":0.5', '"budget":0.9'), "has been edited"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "format 2.*Upgrade"),
        (lambda text: '{"format": "Bakeoff policy", "a":' + "[" * 10**6, "damaged"),
        (lambda text: "id,age\n", "not a saved policy"),
    ],
)
def test_a_damaged_or_newer_file_gets_one_line(kept, spoil, message):
    kept.write_text(spoil(kept.read_text()))
    with pytest.raises(BakeoffError, match=rf"\A\S*kept.json [^\n]*{message}[^\n]*\Z"):
        Policy.load(kept)


def forged(path, old, new):
    """With a digest that fits."""
    text = path.read_text()
    assert old in text
    saved = json.loads(text.replace(old, new, 1))
    saved["sha256"] = saving._digest({key: saved[key] for key in ("policy", "own_intervals")})
    path.write_text(json.dumps(saved))
    return path


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"is":"flat"', '"is":"os:system"'),
        ('"text":"z * ', '"text":"{__import__(\'os\').getpid()} + z * '),
        ('"text":"z * ', '"text":"I(age + 9**9**9**9) + z * '),
        ('"objective":"regression"', '"objective":"regression\\nnum_class=9"'),
        ('"n_features":3', '"n_features":1000000000'),
        ('"has_gaps":false', '"has_gaps":false,"__class__":1'),
    ],
)
def test_a_forged_file_runs_nothing(kept, old, new):
    with pytest.raises(BakeoffError, match=r"damaged|can't predict"):
        Policy.load(forged(kept, old, new)).decide(NEW)


def test_no_forged_tree_crashes_or_hangs_lightgbm(tmp_path):
    path, rng, refused = tmp_path / "policy.json", np.random.default_rng(0), 0
    policy_of(TREES | {"num_iterations": 1, "num_leaves": 8}, PAST).save(path)
    text = path.read_text()
    for _ in range(150):
        saved = json.loads(text)
        (tree,) = saved["policy"]["fit"]["stored"]["trees"]
        array = tree[rng.choice([name for name in tree if name != "is"])]
        array["items"][rng.integers(len(array["items"]))] = int(rng.choice([-99, -1, 0, 1, 10**9]))
        array["shape"], array["items"] = [-1], array["items"][int(rng.random() < 0.2) :]
        path.write_text(json.dumps(saved))
        try:
            Policy.load(forged(path, "", "")).decide(NEW)
        except BakeoffError:
            refused += 1
    assert 50 < refused < 150
