"""One scenario's verdict. Whatever names a winner, in a table, a sentence or a star, asks this."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bakeoff.metrics.base import Question
from bakeoff.policy.recommendation import Recommendation
from bakeoff.verdict import advice, statistics
from bakeoff.verdict.contest import Contest, contests, deciding_metrics
from bakeoff.verdict.scoreboard import Scoreboard
from bakeoff.verdict.statistics import NAN, finite

UNRANKED = ("coverage", "interval_width")
"""Neither means much without the other, so neither has a winner."""


@dataclass(frozen=True)
class Ruling:
    """The answer to one question: a row of verdict.csv."""

    question: Question
    metric: str
    winner: str
    tied_with: str
    call: str
    leader: str = ""
    runner_up: str = ""
    mean: float = NAN
    se: float = NAN
    gap: float = NAN
    gap_se: float = NAN
    p_value: float = NAN
    level: float = NAN
    seeds_needed: float = NAN
    rows_needed: float = NAN
    sd: float = NAN
    bad_case: float = NAN
    n: float = NAN
    n_failed: float = NAN


@dataclass(frozen=True)
class Verdict:
    """The models' contests settle each question, unless a recommendation overrules them.

    On a file whose truth is unknown, the recommendation settles the decision, because it is valued
    on rows that didn't choose it. If it is withheld, nothing about effects has a winner.
    """

    boards: Mapping[str, Scoreboard]
    recommendation: Recommendation | None = None

    @cached_property
    def deciding(self) -> dict[Question, str]:
        """The metric of each question that applies."""
        return deciding_metrics(self.boards)

    @cached_property
    def contests(self) -> dict[str, Contest]:
        return contests(self.boards, self.deciding)

    @property
    def withheld(self) -> bool:
        return self.recommendation is not None and self.recommendation.withheld

    def withholds(self, question: Question) -> bool:
        return self.withheld and question != "prediction"

    def ranks(self, metric: str) -> bool:
        """Whether this metric's own contest may name a winner."""
        board = self.boards[metric]
        question = board.metric.question
        overruled = self.withholds(question) or (question == "decision" and self.recommendation)
        return bool(board.entrants) and metric not in UNRANKED and not overruled

    @property
    def questions(self) -> dict[Question, Contest]:
        """Those that a contest settles."""
        return {q: self.contests[name] for q, name in self.deciding.items() if self.ranks(name)}

    @cached_property
    def rulings(self) -> list[Ruling]:
        ruled = {question: _by_contest(question, c) for question, c in self.questions.items()}
        metrics, found = self.deciding, self.recommendation
        if found is not None:
            metrics = metrics | {"decision": "policy_value"}
            for question in metrics.keys() - ruled.keys():
                ruled[question] = _by_recommendation(question, metrics[question], found)
        return [ruled[question] for question in metrics]

    @property
    def winners(self) -> dict[Question, str]:
        """Empty where a question has none."""
        return {r.question: "" if self.withholds(r.question) else r.winner for r in self.rulings}

    @property
    def stars(self) -> set[tuple[str, str]]:
        """Each model and metric on which it beats every rival, and the verdict stands by that."""
        recommended = (
            found.model if (found := self.recommendation) and found.action == "target" else None
        )

        def stands(metric: str, winner: str) -> bool:
            is_decision = self.boards[metric].metric.question == "decision"
            return self.ranks(metric) or (is_decision and winner == recommended)

        won = {name: c.winner for name, c in self.contests.items() if c.call == "winner"}
        return {(winner, metric) for metric, winner in won.items() if stands(metric, winner)}

    def call(self, metric: str, model: int, rival: int) -> str:
        """How one model stands against another."""
        contest = self.contests[metric]
        if self.recommendation and self.withholds(contest.scores.metric.question):
            return advice.CALLS[self.recommendation.action]
        if contest.beats(model, rival):
            return "better"
        return "worse" if contest.beats(rival, model) else "too close to call"


def _by_contest(question: Question, contest: Contest) -> Ruling:
    scores, leader, rivals = contest.scores, contest.leader, contest.ranking[1:]
    values, pairs = scores.merit(leader), [contest.pairs[leader, rival] for rival in rivals]
    return Ruling(
        question,
        scores.name,
        winner=contest.winner,
        tied_with=", ".join(map(contest.name, contest.tied)),
        call=contest.call,
        leader=contest.name(leader),
        runner_up=contest.name(rivals[0]) if rivals else "",
        mean=statistics.mean(values),
        se=scores.error(leader, values),
        gap=finite(pairs[0].gap) if pairs else NAN,
        gap_se=pairs[0].se if pairs else NAN,
        p_value=float(np.max([pair.p_value for pair in pairs] or NAN)),
        level=contest.leader_level,
        seeds_needed=contest.sample_needed() if scores.fresh_rows else NAN,
        rows_needed=NAN if scores.fresh_rows else contest.sample_needed(),
        sd=statistics.sd(values),
        bad_case=contest.bad_case(leader),
        n=len(values),
        n_failed=int(scores.failed[leader].sum()),
    )


def _by_recommendation(question: Question, metric: str, found: Recommendation) -> Ruling:
    winner, call = advice.winner(found), advice.CALLS[found.action]
    if found.withheld:
        return Ruling(question, metric, winner, "", call)
    value, gain, targets = found.policy.value, found.targeted.from_targeting, found.winning_model
    return Ruling(
        question,
        metric,
        winner,
        tied_with="; ".join(advice.ties(found)),
        call=call,
        leader=targets or "",
        mean=value.value,
        se=value.se,
        gap=gain.value if targets else NAN,
        gap_se=gain.se if targets else NAN,
    )
