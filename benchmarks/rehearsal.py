"""What a rehearsal gets right

One file is drawn from each known world, and rehearsed as `bakeoff init --like` writes it, but more
cheaply: 12 seeds choose the model, and 6 seeds of `auto` alone name the sizes. Every fifth world
has two offers. All have 2,000 rows and 5 to 9 columns, and are from the grammar in
`benchmarks/grammar.py`. The generators were designed on worlds numbered below 100. They share some
shapes with the grammar: lines, steps, bends and their products.

A model's true regret is its mean over five new files from the world, as a share of what the best
policy gains over a coin. Each way picks one of the five default models. The held-out ways use the
file's five folds, and neither `rule` nor `constant` predicts an outcome. The rank correlation is
Spearman's, between a way's order of the models and the true one. That of prediction error is over
its three models.

The true size is where `auto`'s policies from new files, of six sizes, would be shown to beat all
untargeted ones four times in five, by a normal approximation. Sizes run from 500 rows to about
32,000, and "over" is past that. The size that earns most is for a population of 50 times the file,
and 0 is no experiment.
"""

import contextlib
import json
import os
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import regret  # noqa: F401  (first, as it limits the threads)  # isort: skip

import numpy as np
import pandas as pd
from grammar import REAL, as_rows, offers_world, world
from measuring import BAKEOFF, cold_run, cost_of, default_study, print_table
from scipy.stats import norm

from bakeoff import registry
from bakeoff.cli.drafting import draft
from bakeoff.cli.rehearsing import draft_rehearsal
from bakeoff.config.document import Document
from bakeoff.config.starting import starting_models
from bakeoff.core.by_offer import as_table
from bakeoff.execution.planning.planner import make_plan
from bakeoff.execution.running.inline import run_inline
from bakeoff.models.base import Context
from bakeoff.models.nuisance import Nuisance
from bakeoff.summary.judging import collect
from bakeoff.summary.rehearsal import rehearsals

MODELS = {name: own["kind"] for name, own in starting_models()["models"].items()}
WAYS = {"rehearsal": "regret", "prediction error": "pred_rmse", "R-loss": "r_loss"}
WAYS |= {"DR loss": "dr_loss", "policy value": "policy_value"}
MULTIPLES = {0.2: 3, 0.5: 3, 1: 5, 2.5: 3, 6: 2, 16: 1}
"""Sizes, as multiples of the file's, and how many new files are drawn at each."""
POPULATION = 50
ROWS, JUDGED_ROWS = 2_000, 10_000


def known_world(number):
    """With spare rows for new files. Every fifth world has several offers."""
    if number % 5 == 2:
        return ROWS, offers_world(number, 2, ROWS, 60 * ROWS, widths=(5,))
    return ROWS, world(number, ROWS, 60 * ROWS, {5: 1})


@contextlib.contextmanager
def project(campaign, table):
    """A folder with the table, and the config that `bakeoff init` writes for it."""
    rule, roles = campaign.decision, {"treatment": "z", "outcome": "y", "control": "0"}
    roles |= {"covariates": list(campaign.new)} | (
        {"randomised": True} if campaign.randomised else {}
    )
    money = {"cost": rule.cost, "budget": rule.budget}
    if len(rule.offers) > 1:
        money["cost"] = dict(zip(rule.offers, rule.cost, strict=True))
        money |= {"spend": rule.spend} if rule.spend < np.inf else {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table.to_csv("past.csv", index=False)
        Path("config.yaml").write_text(draft(Path("past.csv"), roles, money, asking=False)[0])
        yield Path("config.yaml")


def computed(config, **overrides):
    plan = make_plan(config, overrides)
    run_inline(plan, [job.output for job in plan.jobs.by_output.values() if job.rule == "score"])
    return plan.study


def losses(study, case, metric):
    board = collect(case, {metric: study.metrics[metric]})[metric]
    return dict(zip(board.models, board.losses.mean(axis=1), strict=True))


def by_bakeoff(campaign, n):
    with project(campaign, campaign.past[:n]) as config:
        study = computed(config)
        found = {way: losses(study, study.cases[0], metric) for way, metric in WAYS.items()}
        (config := Path("rehearsal.yaml")).write_text(draft_rehearsal(Path("config.yaml")))
        scenarios = Document.read(config).settings["scenarios"]
        as_large = {name: {"like": own["like"]} for name, own in scenarios.items()}
        study = computed(config, seeds=12, scenarios=as_large)
        found["rehearsal"] = losses(study, study.cases[0], "regret")
        study = computed(config, seeds=6, models={"auto": "auto"})
        (sized,) = (each.experiments for each in rehearsals(study.cases))
    sizes = {"named": sized.enough[1], "range": sized.enough}
    return found | sizes | {"richest": sized.richest(POPULATION * n)[0]}


def new_files(campaign, n, rng):
    """Those of each size."""
    spare = campaign.past[n + JUDGED_ROWS :]
    return {
        n * multiple: [
            as_rows(campaign, spare.sample(int(n * multiple), random_state=rng))
            for _ in range(count)
        ]
        for multiple, count in MULTIPLES.items()
    }


def policies(campaign, name, files, *tables):
    """For each file, what the model that is learnt from it does on each table."""
    model, rule = registry.load(registry.MODELS[MODELS[name]])(), campaign.decision
    for seed, rows in enumerate(files):
        fit = model.train(replace(rows, decision=rule), Context(seed))
        yield [
            as_table(rule.policy(own.effect) if own.policy is None else own.policy)
            for own in map(fit.predict, tables)
        ]


def true_regret(campaign, name, files):
    each = policies(campaign, name, files, campaign.new)
    return np.mean([campaign.regret(own.squeeze()) for (own,) in each])


def in_truth(campaign, n, rng):
    rule, files = campaign.decision, new_files(campaign, n, rng)
    judged, spare = (
        as_rows(campaign, campaign.past[at:][:JUDGED_ROWS]) for at in (n, n + JUDGED_ROWS)
    )
    scores = Nuisance().fit(spare, Context(0)).scores(judged)
    seen, gain = (as_table(rule.net_gain(own)) for own in (scores.effect(), campaign.effect))
    sizes, values, chances = np.array([*files]), [], []
    for size, own in files.items():
        value, shown = [], []
        for new, old in policies(campaign, "auto", own, campaign.new, judged.covariates):
            value.append((new * gain).sum(axis=1).mean())
            over_no_one, *others = (
                ((new - rival) * gain).sum(axis=1).mean()
                / max(((old - rival) * seen).sum(axis=1).std(), 1e-9)
                for rival in (0, *rule.lotteries())
            )
            # A file of size / 0.8 rows values a policy that is learnt from `size`.
            leads = np.array([over_no_one, min(others)]) * np.sqrt(size / 0.8)
            shown.append(norm.cdf(leads - 1.96).prod())
        chances.append(np.mean(shown))
        values.append(np.mean(value))

    between = np.geomspace(sizes[0], sizes[-1], 300)
    probits = np.interp(between**0.5, sizes**0.5, norm.ppf(np.clip(chances, 1e-6, 1 - 1e-6)))
    n_short = np.flatnonzero(probits < norm.ppf(0.8)).max(initial=-1) + 1
    testing = (campaign.past["z"].value_counts(normalize=True).sort_index()[1:] @ gain.T).mean()
    after = np.interp(np.log(between), np.log(sizes), values)
    totals = between * testing + (POPULATION * n - between) * after
    return {
        "true": {name: true_regret(campaign, name, files[n]) for name in MODELS},
        "true size": float(np.append(between / 0.8, np.inf)[n_short]),
        "totals": dict(zip(between[::6], totals[::6], strict=True)),
    }


def one(number):
    warnings.simplefilter("ignore")
    (n, campaign), rng = known_world(number), np.random.default_rng(number)
    found = {"world": number, "band": campaign.band, "rows": n} | in_truth(campaign, n, rng)
    found |= by_bakeoff(campaign, n)
    print(json.dumps(found), file=sys.stderr, flush=True)
    return found


def report(found):
    ways = []
    for way in WAYS:
        picked, correlations = [], []
        for own in found:
            true, seen = pd.Series(own["true"]), pd.Series(own[way]).dropna()
            picked.append(true[seen.idxmin()])
            correlations.append(seen.corr(true[seen.index], method="spearman"))
        ways.append((way, pd.Series(picked), np.nanmean(correlations)))
    best = pd.Series([min(own["true"].values()) for own in found])
    gaps = {way: own - ways[0][1] for way, own, _ in ways}
    rows = [
        [
            way,
            f"{own.mean():.3f}",
            f"{gaps[way].mean():+.3f} ± {gaps[way].sem():.3f}",
            f"{rank:.2f}",
        ]
        for way, own, rank in ways
    ]
    always = pd.Series([own["true"]["auto"] for own in found])
    rows += [["always `auto`", f"{always.mean():.3f}", "", ""]]
    rows += [["the truly best model", f"{best.mean():.3f}", "", ""]]
    print_table(["chosen by", "true regret", "over the rehearsal's", "rank correlation"], rows)

    def shown(size):
        return f"{size:,.0f}" if size < np.inf else "over"

    rows = []
    for own in found:
        low, _, high = own["range"]
        totals = {float(size): total for size, total in own["totals"].items()}
        sizes = map(shown, (own["true size"], own["named"]))
        richest = map(shown, (max(totals, key=totals.get), own["richest"]))
        span = f"{shown(low)} to {shown(high)}"
        rows.append([own["world"], own["band"], *sizes, span, *richest])
    header = ["world", "band", "true size", "named", "range"]
    print_table([*header, "earns most", "named"], rows)


def timing():
    """CPU time on one core, from an empty cache."""
    roles = {"treatment": "segment", "control": "No E-Mail", "outcome": "spend", "randomised": True}
    roles["covariates"] = REAL[name := "hillstrom/hillstrom.csv"].split()
    file, run = Path(os.environ["BAKEOFF_REFERENCE_DATA"], name), [*BAKEOFF, "run", "--cores", "1"]
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "config.yaml")).write_text(draft(file, roles, {}, asking=False)[0])
        config.write_text(draft_rehearsal(config))
        ours = cost_of(run, folder).cpu
    theirs = cold_run(default_study(), run).cpu
    row = ["CPU time", f"{ours:.0f} s", f"{theirs:.0f} s", f"{ours / theirs:.2f}"]
    print_table(["", "a rehearsal of Hillstrom's file", "the default study", "ratio"], [row])


def main(worlds=16, first=2_003):
    report([one(number) for number in range(first, first + worlds)])
    timing()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
