"""How often the verdict is wrong

Each row is 1,000 simulated studies of 100 seeds, each with four independent questions, judged by
the code that writes `verdict.csv`. With equally good models, any winner on any question is a false
call. With a gap, one model is better by four standard errors of the paired difference, and the
count is of studies that name it on the first question.
That is hardest when the other three have no gap.
"""

import numpy as np
from measuring import print_table

from bakeoff.metrics.builtin import METRICS
from bakeoff.verdict.contest import contests, deciding_metrics
from bakeoff.verdict.scoreboard import Scoreboard

STUDIES = 1000
DECIDING = ("pred_rmse", "effect_rmse", "average_abs_error", "regret")


def study(draws, rng):
    """The contest of each question."""
    scores = {}
    for name, draw in zip(DECIDING, draws, strict=True):
        values = draw(rng)
        models = tuple(f"m{i}" for i in range(len(values)))
        status = np.full(values.shape, "ok", object)
        scores[name] = Scoreboard(name, METRICS[name], models, values, status, status)
    return list(contests(scores, deciding_metrics(scores)).values())


def share(draws, happened):
    rng = np.random.default_rng(1)
    return f"{sum(happened(study(draws, rng)) for _ in range(STUDIES)) / STUDIES:.1%}"


def with_gap(seeds, errors):
    return lambda rng: rng.normal([[0], [errors * (2 / seeds) ** 0.5]], 1, (2, seeds))


def found(seeds, other_gaps):
    draws = [with_gap(seeds, 4), *[with_gap(seeds, other_gaps)] * 3]
    return share(draws, lambda asked: asked[0].winner == "m0")


EQUAL = {
    "2 models, normal scores": lambda rng: rng.normal(size=(2, 100)),
    "2 models, normal scores, 5 seeds": lambda rng: rng.normal(size=(2, 5)),
    "2 models, lognormal scores": lambda rng: rng.lognormal(size=(2, 100)),
    "2 models, one exponential and one normal": lambda rng: np.array(
        [rng.exponential(size=100), rng.normal(1, 1, 100)]
    ),
    "2 models, one exponential and one nearly constant": lambda rng: np.array(
        [rng.exponential(size=100), rng.normal(1, 0.1, 100)]
    ),
    "5 models, normal scores": lambda rng: rng.normal(size=(5, 100)),
    "3 models, two nearly identical": lambda rng: (
        rng.normal(size=(2, 100))[[0, 1, 1]] + rng.normal(0, 0.01, (3, 100))
    ),
}

print_table(
    ["Equally good models", "Studies that name a winner"],
    [
        (name, share([draw] * 4, lambda asked: any(c.winner for c in asked)))
        for name, draw in EQUAL.items()
    ],
)
print_table(
    ["Seeds", "Gap found, of four such gaps", "Gap found, the only one"],
    [(f"{seeds:,}", found(seeds, 4), found(seeds, 0)) for seeds in (10, 30, 100, 1000)],
)
