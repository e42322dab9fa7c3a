"""Sentences on what may undermine a verdict: failures, approximate inference, poor intervals."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd
from scipy import special

from bakeoff.metrics.base import Question
from bakeoff.study.results import Case, Entry
from bakeoff.verdict.contest import FALSE_CALLS, Contest
from bakeoff.verdict.scoreboard import Scoreboard
from bakeoff.verdict.sentences import Finding
from bakeoff.verdict.wording import QUESTION_NAMES, counted, listed, number, percent

FAR_FROM_EXACT = 1.0
"""In posterior SDs: the approximation adds more error than the data do."""


def failed_fits(failures: pd.DataFrame) -> Iterator[Finding]:
    for model, own in failures.groupby("model", sort=False):
        first = own.iloc[0]
        cause = "The cause" if len(own) == 1 else "The commonest cause"
        text = (
            f"{model} failed on {own['n_failed'].sum():,} of {counted(first['n_seeds'], 'seed')}, "
            f"each counted as a loss. {cause} (first on seed {first['first_seed']}): "
            f"{first['cause'].rstrip('.')}."
        )
        yield "failures", text


def missing_intervals(estimates: pd.DataFrame) -> Iterator[Finding]:
    declined = estimates[(estimates["status"] == "ok") & (estimates["cause"] != "")]
    for cause, own in declined.groupby("cause", sort=False):
        seeds = counted(own["seed"].nunique(), "seed")
        yield "coverage", f"No interval from {listed(own['model'].unique())} on {seeds}: {cause}."


def failed_scores(shown: list[Scoreboard], failures: pd.DataFrame) -> Iterator[Finding]:
    """Fits that returned, but that a metric couldn't score."""
    explained = set(failures["cause"])
    for i, model in enumerate(shown[0].models if shown else ()):
        hit = {
            scores.name: causes
            for scores in shown
            if (causes := [c for c in scores.cause[i, scores.failed[i]] if c not in explained])
        }
        if hit:
            most = max(hit.values(), key=len)
            seeds = counted(len(most), "seed")
            yield "failures", f"{model} has no {listed(hit)} on {seeds}: {most[0].rstrip('.')}."


def approximations(
    case: Case, diagnostics: pd.DataFrame, questions: Mapping[Question, Contest]
) -> Iterator[Finding]:
    measured = diagnostics[
        (diagnostics["diagnostic"] == "distance_from_exact") & (diagnostics["status"] == "ok")
    ]
    distances = measured.groupby("model", sort=False)["value"].median()
    for i, entry in enumerate(case.entries):
        if entry.name not in distances:
            continue
        text = (
            f"On a typical seed, the coefficients of {entry.name} are up to "
            f"{number(distances[entry.name], 2)} posterior SDs from the exact posterior's."
        )
        if distances[entry.name] <= FAR_FROM_EXACT:
            yield "inference", f"{text} That is within the posterior's own uncertainty."
            continue
        text += " Its inference adds more error than the data do."
        for j, twin in enumerate(case.entries):
            accurate = distances.get(twin.name, 0) <= FAR_FROM_EXACT
            lost = [QUESTION_NAMES[q] for q, contest in questions.items() if contest.beats(j, i)]
            if accurate and lost and _specification(twin) == _specification(entry):
                text += (
                    f" {twin.name} is the same model and beats it on {listed(lost)}: "
                    "there the inference lost, not the model."
                )
                break
        yield "inference", text


def _specification(entry: Entry) -> object:
    """A model's settings, but for how it is fitted."""
    settings = {key: value for key, value in entry.model if key not in ("inference", "seed")}
    return type(entry.model), entry.columns, settings


def poor_coverage(coverage: Scoreboard) -> Iterator[Finding]:
    """Models whose 95% intervals miss the truth too often for chance."""
    if not coverage.fresh_rows:
        return
    poor = []
    for i in coverage.entrants:
        held = coverage.merit(i)
        chance = special.bdtr(math.ceil(held.sum()), len(held), 0.95) if len(held) else 1.0
        if chance <= FALSE_CALLS / len(coverage.entrants):
            poor.append(f"{percent(held.mean())} for {coverage.models[i]}")
    if poor:
        text = f"Too few 95% intervals for the average effect hold the truth: {listed(poor)}."
        yield "coverage", text
