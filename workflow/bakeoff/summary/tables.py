"""The tables that every study has."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from bakeoff.metrics.base import Question
from bakeoff.study.results import Case, Study
from bakeoff.summary import cautions, comparisons, fits
from bakeoff.summary.performance import performance
from bakeoff.verdict import sentences as findings
from bakeoff.verdict.contest import QUESTIONS, Contest, contests, deciding_metrics
from bakeoff.verdict.scoreboard import collect
from bakeoff.verdict.wording import QUESTION_NAMES, counted, listed, suspect

Tables = dict[str, pd.DataFrame]

UNRANKED = ("coverage", "interval_width")
"""Neither means much without the other, so no sentence names a winner on them."""


def tables(study: Study, tables: Mapping[str, pd.DataFrame]) -> Tables:
    # The squares of a diverged fit's scores may overflow; the tables then say inf.
    with np.errstate(over="ignore", invalid="ignore"):
        each = [_case_tables(study, case) for case in study.cases]
    joined = {name: _join(study, [own[name] for own in each], name) for name in each[0]}
    flips = pd.DataFrame(_flips(study, joined["verdict"]), columns=joined["findings"].columns)
    joined["findings"] = _stack([joined["findings"], flips])
    return joined


def _case_tables(study: Study, case: Case) -> Tables:
    asked = study.metrics if study.shown is None else study.shown
    needed = [*asked, *(name for names in QUESTIONS.values() for name in names), "coverage"]
    scores = collect(case, {name: study.metrics[name] for name in needed})
    deciding = deciding_metrics(scores)
    by_metric = contests(scores, deciding)
    questions = {question: by_metric[name] for question, name in deciding.items()}
    shown = [scores[name] for name in asked if study.shown is not None or scores[name].entrants]
    reports = {entry.name: list(entry.reports()) for entry in case.entries}
    estimates = fits.estimates(case, reports)
    made = {
        "metrics": comparisons.metrics(shown, case.seeds),
        "summary": comparisons.summary(shown),
        "wins": comparisons.wins([by_metric[found.name] for found in shown]),
        "estimates": estimates,
        "verdict": comparisons.verdict(questions),
        "performance": performance(estimates if case.design.fresh_rows else estimates[:0]),
        "diagnostics": fits.diagnostics(reports),
        "failures": fits.failures(reports),
    }
    others = [
        by_metric[name]
        for name in study.shown or ()
        if name not in (*deciding.values(), *UNRANKED) and scores[name].entrants
    ]
    said = [
        *_answers(case, questions, others),
        *cautions.approximations(case, made["diagnostics"], questions),
        *cautions.poor_coverage(scores["coverage"]),
        *cautions.failed_fits(made["failures"]),
        *cautions.failed_scores(shown, made["failures"]),
    ]
    return made | {"findings": pd.DataFrame(said, columns=["topic", "text"])}


def _answers(
    case: Case, questions: dict[Question, Contest], others: list[Contest]
) -> Iterator[findings.Finding]:
    if case.design.needs_evidence:  # the decision is then valued on rows that didn't choose it
        questions = {q: contest for q, contest in questions.items() if q != "decision"}
        others = [contest for contest in others if contest.scores.metric.question != "decision"]
    for question, contest in questions.items():
        text = findings.answer(contest, QUESTION_NAMES[question])
        leader = case.entries[contest.leader]
        if question != "prediction" and suspect(leader.adjustment):
            text += (
                f" Beware that {leader.name} may be biased: its adjustment is {leader.adjustment}."
            )
        yield question, text
    yield from findings.reversals(questions, others)
    for question in list(questions)[-1:]:
        yield from findings.stability(question, questions[question])
    for contest in others:
        yield "other_metrics", findings.answer(contest, contest.scores.name)


def _flips(study: Study, verdict: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    """For each grid and question, who wins how many cells."""
    family = verdict["scenario"].map({case.name: case.family for case in study.cases if case.cell})
    for (name, question), cells in verdict.groupby([family, "question"], sort=False):
        won = Counter(winner for winner in cells["winner"] if winner)
        parts = [f"{model} wins {n}" for model, n in sorted(won.items(), key=lambda w: (-w[1], w))]
        undecided = len(cells) - won.total()
        tally = listed(parts) + f", with no winner in {undecided}" * bool(undecided)
        tally = tally if won else "none has a winner"
        subject = QUESTION_NAMES[str(question)]
        opening = f"The winner on {subject} flips" if len(won) > 1 else f"On {subject}"
        yield str(name), "grid", f"{opening}: of {counted(len(cells), 'cell')}, {tally}."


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
    return _stack(labelled)


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """An empty frame has no types, and would turn the others' numbers into objects."""
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
