"""The tables that every study has."""

from collections.abc import Mapping

import pandas as pd

from bakeoff.study.results import Case, Study
from bakeoff.summary import cautions, comparisons, fits
from bakeoff.summary.performance import performance
from bakeoff.verdict.sentences import across_cells, sentences
from bakeoff.verdict.verdict import Verdict


def tables(study: Study, verdicts: Mapping[str, Verdict]) -> dict[str, pd.DataFrame]:
    each = [_case_tables(study, case, verdicts[case.name]) for case in study.cases]
    joined = {name: _join(study, [own[name] for own in each], name) for name in each[0]}
    closing = [
        (family, *finding)
        for family, cells in study.grids.items()
        for finding in across_cells(verdicts[case.name] for case in cells)
    ]
    findings = joined["findings"]
    joined["findings"] = _stack([findings, pd.DataFrame(closing, columns=findings.columns)])
    return joined


def _case_tables(study: Study, case: Case, verdict: Verdict) -> dict[str, pd.DataFrame]:
    boards = verdict.boards
    if study.shown is None:
        shown = [board for board in boards.values() if board.entrants]
    else:
        shown = [boards[name] for name in study.shown]
    reports = {entry.name: list(entry.reports()) for entry in case.entries}
    estimates = fits.estimates(case, reports)
    made = {
        "metrics": comparisons.metrics(shown, case.seeds),
        "summary": comparisons.summary(shown),
        "wins": comparisons.wins(verdict, shown),
        "estimates": estimates,
        "verdict": comparisons.rulings(verdict),
        "standings": comparisons.standings(verdict),
        "performance": performance(estimates if case.design.fresh_rows else estimates[:0]),
        "diagnostics": fits.diagnostics(reports),
        "failures": fits.failures(reports),
    }
    adjustments = {entry.name: entry.adjustment for entry in case.entries}
    on_treated = any(entry.model.asks_for_att for entry in case.entries)
    said = [
        *sentences(verdict, case.design, adjustments, study.shown or (), on_treated),
        *cautions.approximations(case, made["diagnostics"], verdict.questions),
        *cautions.poor_coverage(boards["coverage"]),
        *cautions.missing_intervals(estimates),
        *cautions.failed_fits(made["failures"]),
        *cautions.failed_scores(shown, made["failures"]),
    ]
    return made | {"findings": pd.DataFrame(said, columns=["topic", "text"])}


def _join(study: Study, frames: list[pd.DataFrame], table: str) -> pd.DataFrame:
    """Stack the scenarios' tables, each row with its scenario, adjustment and grid cell."""
    labelled = []
    for case, frame in zip(study.cases, frames, strict=True):
        added: dict[str, object] = {}
        marks = {entry.name: entry.adjustment for entry in case.entries}
        for column in {"model", "leader"} & set(frame.columns):
            added["adjustment"] = frame[column].map(marks)
        taken = {"scenario", "adjustment", *frame.columns}
        for key, value in case.cell.items() if table != "findings" else ():
            added[f"vary_{key}" if key in taken else key] = (
                value if isinstance(value, int | float) else str(value)
            )
        own = {str(name): column for name, column in frame.items()}
        labelled.append(pd.DataFrame({"scenario": case.name, **own, **added}))
    joined = _stack(labelled)
    return joined[sorted(joined.columns, key=lambda name: name == "arm")]


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """An empty frame has no types, and would turn the others' numbers into objects."""
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
