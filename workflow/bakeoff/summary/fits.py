"""Tables of what the fits reported: estimates, diagnostics and failures."""

from collections.abc import Iterator

import pandas as pd

from bakeoff.core.fit import Estimate, FitReport
from bakeoff.study.results import Case
from bakeoff.verdict.statistics import NAN

Reports = dict[str, list[tuple[int, FitReport]]]
"""By model, then seed."""


def estimates(case: Case, reports: Reports) -> pd.DataFrame:
    """A failed fit has an empty row for each estimand that its model gives on other seeds."""
    truths = {seed: case.references.population_of(seed) for seed in case.seeds}
    rows, offers = [], case.design.offers
    for model, own in reports.items() if case.design.treatment else ():
        given = dict.fromkeys((e.estimand, e.arm) for _, report in own for e in report.estimates)
        blank = [Estimate(estimand, NAN, arm=arm) for estimand, arm in given]
        if all(report.failure is not None for _, report in own):
            blank = [Estimate("ate", NAN, arm=arm) for arm, _ in enumerate(offers, 1)]
        for seed, report in own:
            for e in report.estimates if report.failure is None else blank:
                truth = known.truth(e.estimand, e.arm) if (known := truths[seed]) else NAN
                numbers = e.estimate, e.se, e.lower, e.upper, truth
                status, cause = _outcome(report)
                words = status, cause or e.cause, offers[e.arm - 1]
                rows.append((seed, model, e.estimand, *numbers, *words))
    numeric = ["estimate", "se", "lower", "upper", "truth"]
    columns = ["seed", "model", "estimand", *numeric, "status", "cause", "arm"]
    frame = pd.DataFrame(rows, columns=columns)
    return frame.astype(dict.fromkeys(numeric, float))


def diagnostics(reports: Reports) -> pd.DataFrame:
    rows = [
        (seed, model, name, float(value), *_outcome(report))
        for model, own in reports.items()
        for seed, report in own
        for name, value in _diagnostics(report)
    ]
    return pd.DataFrame(rows, columns=["seed", "model", "diagnostic", "value", "status", "cause"])


def _diagnostics(report: FitReport) -> Iterator[tuple[str, float]]:
    yield from sorted(report.diagnostics.items())
    if report.failure is not None and not report.diagnostics:
        yield "", NAN


def failures(reports: Reports) -> pd.DataFrame:
    """One row for each model and cause, the commonest first."""
    rows = []
    for model, own in reports.items():
        seeds: dict[str, list[int]] = {}
        for seed, report in own:
            if report.failure is not None:
                seeds.setdefault(report.failure, []).append(seed)
        for cause, hit in sorted(seeds.items(), key=lambda item: (-len(item[1]), item[0])):
            rows.append((model, cause, len(hit), len(own), min(hit)))
    return pd.DataFrame(rows, columns=["model", "cause", "n_failed", "n_seeds", "first_seed"])


def _outcome(report: FitReport) -> tuple[str, str]:
    return ("ok", "") if report.failure is None else ("failed", report.failure)
