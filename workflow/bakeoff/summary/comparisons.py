"""Tables of one scenario's scores: every value, their summary, the pairs and the verdict."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.verdict import statistics
from bakeoff.verdict.contest import Contest
from bakeoff.verdict.scoreboard import Scoreboard
from bakeoff.verdict.statistics import NAN
from bakeoff.verdict.verdict import Ruling, Verdict

SUMMARY = (
    "model metric mean se sd q05 q95 n n_failed lower upper median "
    "sd_se q05_se q95_se median_se status cause"
)
WINS = (
    "metric model rival win_rate win_rate_se win_rate_lower win_rate_upper wins ties losses "
    "n_failed rival_n_failed gap gap_se gap_lower gap_upper p_value call"
)


def _frame(rows: Iterable[Mapping[str, Any]], columns: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=columns.split())


def metrics(shown: list[Scoreboard], seeds: tuple[int, ...]) -> pd.DataFrame:
    if not shown:
        return _frame([], "seed model metric value status cause")
    models = np.array(shown[0].models, object)
    names = np.array([scores.name for scores in shown], object)

    def by_seed(field: str) -> Any:
        return np.stack([getattr(scores, field) for scores in shown]).transpose().ravel()

    return pd.DataFrame(
        {
            "seed": np.repeat(seeds, len(models) * len(names)),
            "model": np.tile(np.repeat(models, len(names)), len(seeds)),
            "metric": np.tile(names, len(seeds) * len(models)),
            "value": by_seed("values"),
            "status": by_seed("status"),
            "cause": by_seed("cause"),
        }
    )


def summary(shown: list[Scoreboard]) -> pd.DataFrame:
    n_models = len(shown[0].models) if shown else 0
    return _frame((_summarise(scores, i) for i in range(n_models) for scores in shown), SUMMARY)


def _summarise(scores: Scoreboard, model: int) -> dict[str, Any]:
    values = scores.values[model, scores.ok[model]]
    fresh = scores.fresh_rows
    mean, se = statistics.mean(values), scores.error(model, values)
    reach = se * statistics.critical_t(len(values) - 1 if fresh else scores.df)
    failed = scores.failed[model]
    causes = Counter(scores.cause[model, failed if failed.any() else ~scores.ok[model]])
    row = {
        "model": scores.models[model],
        "metric": scores.name,
        "mean": mean,
        "se": se,
        "sd": statistics.sd(values),
        "sd_se": statistics.sd_error(values),
        "n": len(values),
        "n_failed": int(failed.sum()),
        "lower": mean - reach,
        "upper": mean + reach,
        "status": "ok" if len(values) else "failed" if failed.any() else "not_applicable",
        "cause": min(causes, key=lambda cause: (-causes[cause], cause), default=""),
    }
    for name, share in (("q05", 0.05), ("median", 0.5), ("q95", 0.95)):
        row[name], row[f"{name}_se"] = statistics.quantile(values, share)
    return row


def wins(verdict: Verdict, shown: list[Scoreboard]) -> pd.DataFrame:
    rows = (
        _pair(contest, i, j) | {"call": verdict.call(contest.scores.name, i, j)}
        for contest in (verdict.contests[board.name] for board in shown)
        for i, j in sorted(contest.pairs)
        if contest.pairs[i, j].n
    )
    return _frame(rows, WINS)


def _pair(contest: Contest, model: int, rival: int) -> dict[str, Any]:
    pair, scores = contest.pairs[model, rival], contest.scores
    rate = (pair.wins + pair.ties / 2) / pair.n
    # Seeds on the same rows are not independent trials, so their win rate has no interval.
    independent = scores.fresh_rows
    spread = pair.wins * (1 - rate) ** 2 + pair.ties * (0.5 - rate) ** 2 + pair.losses * rate**2
    se = math.sqrt(spread / (pair.n - 1) / pair.n) if independent and pair.n > 1 else NAN
    lower, upper = statistics.wilson_interval(rate, pair.n) if independent else (NAN, NAN)
    reach = pair.se * statistics.critical_t(pair.df)
    return {
        "metric": scores.name,
        "model": contest.name(model),
        "rival": contest.name(rival),
        "win_rate": rate,
        "win_rate_se": se,
        "win_rate_lower": lower,
        "win_rate_upper": upper,
        "wins": pair.wins,
        "ties": pair.ties,
        "losses": pair.losses,
        "n_failed": int(scores.failed[model].sum()),
        "rival_n_failed": int(scores.failed[rival].sum()),
        "gap": statistics.finite(pair.gap),
        "gap_se": pair.se,
        "gap_lower": pair.gap - reach,
        "gap_upper": pair.gap + reach,
        "p_value": pair.p_value,
    }


def rulings(verdict: Verdict) -> pd.DataFrame:
    return pd.DataFrame(map(vars, verdict.rulings), columns=[f.name for f in fields(Ruling)])


def standings(verdict: Verdict) -> pd.DataFrame:
    """Each model on each question that a contest settles, in the config's order."""
    rows = []
    for question, contest in verdict.questions.items():
        scores, words = contest.scores, dict.fromkeys([contest.leader, *contest.tied], "tied")
        if contest.winner:
            words[contest.leader] = "best" if contest.call == "winner" else contest.call
        for i in scores.entrants:
            word = words.get(i, "behind") if scores.ok[i].any() else "failed"
            mean = statistics.mean(scores.merit(i))
            rows.append((question, scores.name, contest.name(i), mean, word))
    return pd.DataFrame(rows, columns=["question", "metric", "model", "mean", "standing"])
