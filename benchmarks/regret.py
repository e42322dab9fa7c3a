"""What the default decision list earns, against EconML

Each world is drawn from the grammar in `benchmarks/grammar.py`: real or simulated covariates, 2,000
to 100,000 rows, 5 to 100 columns, a binary, zero-heavy or continuous outcome, randomised or
confounded, with or without a budget. Its file goes through the code of `bakeoff init` and
`bakeoff decide`, with their defaults. Regret is the share forgone of what the best policy gains
over a coin, on 10,000 new rows. A band is the SD of the effects, in standard errors of the average
effect: 0, 1.5 to 3.5, 3.5 to 8, and 8 to 25. Bakeoff was designed on worlds numbered below 1,000,
and these are numbered from 1,000.

The peers get small LightGBM nuisance models, and the chance of treatment if it is known. The tuned
forest's leaves hold 1/120 of the rows. Each treats the rows whose estimated effect covers the cost.
"""

import contextlib
import os
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from econml.dml import CausalForestDML, LinearDML
from econml.metalearners import XLearner
from grammar import BANDS, world
from lightgbm import LGBMClassifier, LGBMRegressor
from measuring import print_table
from sklearn.dummy import DummyClassifier

from bakeoff.cli.drafting import draft
from bakeoff.core.by_offer import side_by_side
from bakeoff.execution.deciding import file_case, policy_for, schema_of
from bakeoff.execution.planning.planner import make_plan

TREES = {"n_estimators": 60, "num_leaves": 6, "min_child_samples": 50, "n_jobs": 1, "verbose": -1}
LEARNERS = ["LinearDML", "forest", "tuned forest", "X-learner"]
POLICIES = ["Bakeoff", *LEARNERS, "everyone", "no one"]


def peers(campaign):
    outcome = LGBMRegressor(**TREES)
    chance = DummyClassifier() if campaign.randomised else LGBMClassifier(**TREES)
    dml = {"model_y": outcome, "model_t": chance, "discrete_treatment": True, "random_state": 1}
    leaf = max(len(campaign.past) // 120, 25)
    return {
        "LinearDML": LinearDML(**dml, cv=3),
        "forest": CausalForestDML(**dml, n_jobs=1),
        "tuned forest": CausalForestDML(**dml, n_jobs=1, cv=3, min_samples_leaf=leaf),
        "X-learner": XLearner(
            models=outcome,
            cate_models=LGBMRegressor(**TREES | {"n_estimators": 25, "min_child_samples": leaf}),
            propensity_model=chance,
        ),
    }


def by_peers(campaign, names=LEARNERS):
    rule, past, n = campaign.decision, campaign.past, len(campaign.past)
    table = pd.concat([past[campaign.new.columns], campaign.new])
    x = pd.get_dummies(table, drop_first=True).to_numpy(float)
    found = {"everyone": campaign.regret(rule.lotteries()[0]), "no one": campaign.regret(0)}
    for name in names:
        model = peers(campaign)[name].fit(past["y"], past["z"], X=x[:n])
        effect = side_by_side([model.effect(x[n:], T1=int(arm)) for arm in rule.offers])
        found[name] = campaign.regret(rule.policy(effect))
    return found


def by_bakeoff(campaign):
    roles = {"treatment": "z", "outcome": "y", "covariates": list(campaign.new)}
    roles |= {"randomised": True} if campaign.randomised else {}
    rule = campaign.decision
    money = {"cost": rule.cost, "budget": rule.budget}
    if several := len(rule.offers) > 1:
        roles["control"], money["cost"] = "0", dict(zip(rule.offers, rule.cost, strict=True))
        money |= {"spend": rule.spend} if rule.spend < np.inf else {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        campaign.past.to_csv("past.csv", index=False)
        campaign.new.to_csv("new.csv", index=False)
        Path("config.yaml").write_text(draft(Path("past.csv"), roles, money, asking=False)[0])
        plan = make_plan(Path("config.yaml"))
        case = file_case(plan.study, None)
        policy, advice = policy_for(plan, case, schema := schema_of(case), None, cores=1)
        listed = policy.decide(schema.read(Path("new.csv")))
    action, value, effect = listed["action"].to_numpy(), advice.policy.value, campaign.effect
    treated = action[:, None] == rule.offers if several else action == "treat"
    if several:  # A row's interval is for the offer that it gets.
        listed, effect = listed[treated.any(axis=1)], effect[treated]
    return {
        "Bakeoff": campaign.regret(treated),
        "claimed": advice.action == "target",
        # A sure "treat no one" is worth exactly 0, which would be a free success.
        "covered": value.lower <= campaign.value(treated) <= value.upper if value.se else np.nan,
        "rows covered": ((listed["lower"] <= effect) & (effect <= listed["upper"])).mean(),
    }


def one(number, draw=world):
    warnings.simplefilter("ignore")
    campaign = draw(number)
    found = {"world": number, "band": campaign.band} | by_bakeoff(campaign) | by_peers(campaign)
    print(found, file=sys.stderr, flush=True)
    return found


def report(found, policies=POLICIES):
    bands = {band: found[found["band"] == band] for band in BANDS} | {"all": found}
    regrets = [[band, *own[policies].mean().map("{:.3f}".format)] for band, own in bands.items()]
    print_table(["mean regret", *policies], regrets)
    shares = ["claimed", "covered", "rows covered"]
    print_table(
        ["band", "worlds", "`targeting pays`", "policy's value covered", "rows' effects covered"],
        [
            [band, len(own), *own[shares].astype(float).mean().map("{:.1%}".format)]
            for band, own in bands.items()
        ],
    )


def main(worlds=72, first=1_000):
    if "BAKEOFF_REFERENCE_DATA" not in os.environ:
        sys.exit("The real covariates come from the folder that BAKEOFF_REFERENCE_DATA names.")
    with ProcessPoolExecutor() as pool:
        report(pd.DataFrame(pool.map(one, range(first, first + worlds))))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
