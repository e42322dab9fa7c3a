"""Refusing rows whose arms have nothing in common, where any effect is extrapolation."""

import numpy as np

from bakeoff.core.fit import Estimand
from bakeoff.core.rows import Arms, Floats, Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.learners.nuisances import both_arms, default_clip, splits
from bakeoff.models.regularised.additive import fit_additive
from bakeoff.numerics import expit

# Of all pairs of a treated and a control row, the least share that scores must misorder.
LEAST_CONFUSION = 0.001
ROWS_PER_ARM = 1_000
# With fewer rows in an arm, chance alone can separate the arms.
LEAST_ROWS = 10


def refuse_separation(scores: Floats, treatment: Arms) -> None:
    """Raise `FitError` if these held-out propensities tell the arms apart all but perfectly."""
    control, treated = np.sort(scores[treatment == 0]), scores[treatment == 1]
    if min(len(control), len(treated)) < LEAST_ROWS:
        return
    confusion = 1 - np.searchsorted(control, treated).mean() / len(control)
    if confusion == 0:
        raise FitError("perfect separation: the covariates determine the treatment")
    if confusion < LEAST_CONFUSION:
        raise FitError("no overlap: the covariates all but determine the treatment")


def require_overlap(rows: Rows, context: Context, estimand: Estimand = "ate") -> dict[str, float]:
    """A quick check on a sample, whatever the model. It also estimates how many rows lack it."""
    treatment = both_arms(rows)
    arms = [np.flatnonzero(treatment == arm) for arm in (0, 1)]
    if rows.assignment_probability is not None or min(map(len, arms)) < LEAST_ROWS:
        return {}
    rng = context.rng("overlap")
    drawn = [rng.permutation(arm)[:ROWS_PER_ARM] for arm in arms]
    sample = rows.take(np.concatenate(drawn))
    log_odds = context.shared(_held_out_scores, sample)
    refuse_separation(log_odds, both_arms(sample))
    stands_for = np.array([len(arm) / len(part) for arm, part in zip(arms, drawn, strict=True)])
    chance = expit(log_odds + np.log(stands_for[1] / stands_for[0]))
    extreme = np.minimum(chance, 1 - chance) < default_clip(rows)
    if estimand == "att":
        extreme &= (chance > 0.5) & (sample.treatment == 1)
    return {"poor_overlap": float(np.round(extreme @ stands_for[both_arms(sample)]))}


def _held_out_scores(rows: Rows, context: Context) -> Floats:
    scores = np.empty(len(rows))
    for training, held_out in splits(rows, 2, context):
        task = training.supervised(both_arms(training).astype(np.float64), True)
        model = fit_additive(task, context.rng("overlap"))
        scores[held_out] = model.scores(rows.covariates[held_out])[0]
    return scores
