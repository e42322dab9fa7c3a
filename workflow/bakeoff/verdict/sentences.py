"""The verdict in plain sentences. Every claim in them is a test that the tables also show."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

import numpy as np

from bakeoff.core.design import Design
from bakeoff.limits import MAX_ROWS, MAX_SEEDS
from bakeoff.metrics.base import Question
from bakeoff.verdict import statistics
from bakeoff.verdict.advice import (
    change_sentences,
    decision_sentence,
    effect_sentence,
    offer_sentences,
    treated_sentences,
)
from bakeoff.verdict.contest import Contest
from bakeoff.verdict.pairs import paired_p_value
from bakeoff.verdict.verdict import Verdict
from bakeoff.verdict.wording import (
    QUESTION_NAMES,
    apart,
    counted,
    listed,
    number,
    percent,
    round_count,
    suspect,
)

Finding = tuple[str, str]
"""A topic and its text."""

GLOSSES = {
    "pred_rmse": "typical error",
    "effect_rmse": "typical error",
    "average_abs_error": "error",
    "log_loss": "loss",
    "dr_loss": "loss",
    "regret": "forgone gain per row",
}
MOST_REVERSALS = 3


def sentences(
    verdict: Verdict,
    design: Design,
    adjustments: Mapping[str, str],
    shown: Iterable[str],
    on_treated: bool = False,
) -> Iterator[Finding]:
    """`adjustments` is the graph's view of each model, and `shown` the config's metrics.

    `on_treated` says that some model is asked for the effect on the treated.
    """
    if found := verdict.recommendation:
        topic = "overlap" if found.action == "poor_overlap" else "targeting"
        yield topic, decision_sentence(found)
        yield from (("offers", text) for text in offer_sentences(found))
        yield "average_effect", effect_sentence(found, design.outcome, design.randomised)
        if on_treated:
            yield from (("average_effect", text) for text in treated_sentences(found))
        yield from (("change", text) for text in change_sentences(found))
    questions = verdict.questions
    if questions and not found:
        yield "answer", overall(questions)
    for question, contest in questions.items():
        text, leader = answer(contest, QUESTION_NAMES[question]), contest.name(contest.leader)
        if question != "prediction" and suspect(adjustments[leader]):
            text += f" Beware that {leader} may be biased: its adjustment is {adjustments[leader]}."
        yield question, text
    undeciding = [name for name in shown if name not in verdict.deciding.values()]
    others = [verdict.contests[name] for name in undeciding if verdict.ranks(name)]
    yield from reversals(questions, others)
    for question in list(questions)[-1:]:
        yield from stability(question, questions[question])
    for contest in others:
        yield "other_metrics", answer(contest, contest.scores.name)


def overall(questions: Mapping[Question, Contest]) -> str:
    """Who wins what, in one line."""
    won: dict[str, list[str]] = {}
    for question, contest in questions.items():
        won.setdefault(contest.winner, []).append(QUESTION_NAMES[question])
    if all(len(contest.ranking) == 1 for contest in questions.values()) and "" not in won:
        return f"{listed(won)} had no rival."
    undecided = won.pop("", [])
    if len(won) == 1 and len(questions) > 1 and not undecided:
        return f"{next(iter(won))} wins every question."
    text = "; ".join(f"{model} wins {listed(own)}" for model, own in won.items())
    if not won:
        return "No model clearly wins."
    return f"{text}." + f" There is no clear winner on {listed(undecided)}." * bool(undecided)


def answer(contest: Contest, subject: str) -> str:
    """Who wins `subject`, against whom, by how much; or why no one does."""
    scores, leader = contest.scores, contest.leader
    name = contest.name(leader)
    if contest.call == "all failed":
        return f"No winner on {subject}: every fit failed."
    label = _in_words(contest, subject)
    own = statistics.mean(scores.merit(leader))
    if contest.call == "unopposed":
        return f"Only {name} can be judged on {subject}: its {label} is {number(own)}."
    rival = (contest.tied or contest.ranking[1:])[0]
    if contest.call == "fails too often":
        rival = next(r for r in contest.tied if contest.pairs[leader, r].fails_too_often)
    pair, other = contest.pairs[leader, rival], contest.name(rival)
    if not scores.ok[rival].any():
        return f"{name} wins {subject}, as every rival failed. Its {label} is {number(own)}."
    ours, theirs = apart(own, statistics.mean(scores.merit(rival)))
    figures = f"Its {label} is {ours}, against {theirs} for {other}"
    if contest.call == "fails too often":
        return (
            f"No winner on {subject}: {name} leads, but it failed on "
            f"{pair.failed_alone:,} of {counted(pair.n, 'seed')} where {other} answered. {figures}."
        )
    if pair.rival_failed_alone:
        figures += f", which is also charged for {counted(pair.rival_failed_alone, 'failed seed')}"
    if contest.call == "winner":
        fresh = scores.fresh_rows
        often = f", and it is better on {percent(pair.wins / pair.n)} of seeds" if fresh else ""
        return f"{name} wins {subject}. {figures}{often}."
    tied = listed(map(contest.name, contest.tied))
    return (
        f"Too close to call on {subject}: {name} leads, but can't be told from {tied}. "
        f"{figures}. " + _outlook(contest)
    )


def _in_words(contest: Contest, subject: str) -> str:
    name = contest.scores.name
    plain = "mean distance from zero" if contest.scores.metric.better == "zero" else "mean"
    if not contest.scores.fresh_rows:
        plain = plain.removeprefix("mean").strip() or "score"
    return plain if name == subject else f"{GLOSSES.get(name, plain)} ({name})"


def _outlook(contest: Contest) -> str:
    pairs = [contest.pairs[contest.leader, rival] for rival in contest.tied]
    fresh = contest.scores.fresh_rows
    needed = contest.sample_needed()
    if any(math.isnan(pair.se) for pair in pairs):
        return "One seed shows no spread; run more." if fresh else "Not all have an error bar."
    if all(pair.ties == pair.n for pair in pairs):
        return "Their scores are identical."
    if not needed <= (MAX_SEEDS if fresh else MAX_ROWS):
        return f"No practical number of {'seeds' if fresh else 'rows'} would settle it."
    unit = "seeds" if fresh else "held-out rows"
    return f"If the gap is real, about {round_count(needed):,} {unit} would settle it."


def reversals(questions: Mapping[Question, Contest], others: list[Contest]) -> Iterator[Finding]:
    """Pairs of models whose winner depends on the question, and a model that beats both."""
    places: dict[int, list[float]] = {}
    for contest in questions.values():
        for place, model in enumerate(contest.ranking):
            places.setdefault(model, []).append(place / len(contest.ranking))
    if not places:
        return
    name = next(iter(questions.values())).name
    best_first = sorted(places, key=lambda model: (np.mean(places[model]), name(model)))

    def taken(model: int, rival: int) -> list[str]:
        return [
            QUESTION_NAMES[q] for q, contest in questions.items() if contest.beats(model, rival)
        ]

    flipped = [(a, b) for a, b in combinations(best_first, 2) if taken(a, b) and taken(b, a)]
    for a, b in flipped[:MOST_REVERSALS]:
        a, b = sorted((a, b), key=name)
        text = (
            f"Between {name(a)} and {name(b)} the winner changes with the question: {name(a)} "
            f"takes {listed(taken(a, b))}; {name(b)} takes {listed(taken(b, a))}."
        )
        subjects = [(QUESTION_NAMES[q], c) for q, c in questions.items()]
        subjects += [(c.scores.name, c) for c in others]
        close = [s for s, c in subjects if (a, b) in c.pairs and not c.beats(a, b) | c.beats(b, a)]
        if close:
            text += f" On {listed(close)} they are too close to call."
        for third in best_first:
            if len(taken(third, a)) == len(taken(third, b)) == len(questions):
                text += f" {name(third)} beats both on every question."
                break
        yield "reversal", text


def stability(question: Question, contest: Contest) -> Iterator[Finding]:
    """How much results move between seeds, and whether one model's move more."""
    scores = contest.scores
    spread = {i: statistics.sd(scores.merit(i)) for i in contest.ranking}
    erratic_first = sorted((i for i in spread if spread[i] > 0), key=lambda i: -spread[i])
    if not scores.fresh_rows or not erratic_first:
        return
    erratic, leader = erratic_first[0], contest.leader
    steadier = [i for i in spread if i != erratic and _steadier(contest, i, erratic)]
    what = "decisions" if question == "decision" else f"results on {QUESTION_NAMES[question]}"
    if not steadier:
        yield "stability", (
            f"No model's {what} are clearly the least stable. The {scores.name} of "
            f"{contest.name(leader)} has an SD of {number(spread[leader], 2)} between seeds, and "
            f"is {number(contest.bad_case(leader))} in a bad case (one seed in twenty)."
        )  # fmt: skip
        return
    against = listed(f"{number(spread[i], 2)} for {contest.name(i)}" for i in steadier[:3])
    bad = listed(number(contest.bad_case(i)) for i in steadier[:3])
    yield "stability", (
        f"The {what} of {contest.name(erratic)} are less stable than those of "
        f"{listed(map(contest.name, steadier))}. Its {scores.name} has an SD of "
        f"{number(spread[erratic], 2)} between seeds, against {against}. In a bad case (one seed "
        f"in twenty) it is {number(contest.bad_case(erratic))}, against {bad}."
    )  # fmt: skip


def _steadier(contest: Contest, model: int, rival: int) -> bool:
    """Brown and Forsythe's test, paired: distances from each model's own median."""
    scores = contest.scores
    losses = scores.losses[[model, rival]][:, scores.ok[model] & scores.ok[rival]]
    if losses.shape[1] < 3:
        return False
    own, other = np.abs(losses - np.median(losses, axis=1, keepdims=True))
    level = contest.level / math.comb(len(contest.ranking), 2)
    return bool(other.mean() > own.mean() and paired_p_value(other - own) <= level)


def across_cells(verdicts: Iterable[Verdict]) -> Iterator[Finding]:
    """For each question, who wins how many of a grid's cells."""
    winners: dict[Question, list[str]] = {}
    for verdict in verdicts:
        for question, winner in verdict.winners.items():
            winners.setdefault(question, []).append(winner)
    for question, cells in winners.items():
        won = Counter(filter(None, cells))
        parts = [f"{model} wins {n}" for model, n in sorted(won.items(), key=lambda w: (-w[1], w))]
        undecided = len(cells) - won.total()
        tally = listed(parts) + f", with no winner in {undecided}" * bool(undecided)
        tally = tally if won else "none has a winner"
        subject = QUESTION_NAMES[question]
        opening = f"The winner on {subject} flips" if len(won) > 1 else f"On {subject}"
        yield "grid", f"{opening}: of {counted(len(cells), 'cell')}, {tally}."
