"""Refusing rows whose arms have nothing in common, where any effect is extrapolation."""

import numpy as np

from bakeoff.core.crossfit import out_of_fold
from bakeoff.core.fit import Estimand
from bakeoff.core.overlap import FLOOR, floors, lacks_overlap
from bakeoff.core.rows import Arms, Floats, Mask, Rows, in_pair, pair_chances, two_arm_chances
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.learners.nuisances import every_arm, folds_for
from bakeoff.models.pairs import worst_of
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


def refuse_any_separation(chances: Floats, treatment: Arms) -> None:
    """The same, for each offer against the control."""
    for offer in range(1, chances.shape[1]):
        own = in_pair(treatment, offer)
        refuse_separation(pair_chances(chances[own], offer)[:, 1], np.sign(treatment[own]))


def unsupported(
    propensity: Floats, arm: Arms, arm_shares: Floats, estimand: Estimand, floor: float = FLOOR
) -> Mask:
    """The rows that an average effect is about, and that lack the overlap that it needs."""
    chances = two_arm_chances(propensity)
    if estimand == "ate":
        return lacks_overlap(chances, floors(arm_shares, floor))
    return lacks_overlap(chances[:, :1], floors(arm_shares[:1], floor)) & (arm > 0)


def require_overlap(rows: Rows, context: Context, estimand: Estimand = "ate") -> dict[str, float]:
    """A quick check on a sample, whatever the model. It also estimates how many rows lack it."""
    every_arm(rows)
    return worst_of([_overlap_of_pair(pair, context, estimand) for pair in rows.pairs()])


def _overlap_of_pair(rows: Rows, context: Context, estimand: Estimand) -> dict[str, float]:
    treatment = every_arm(rows)
    arms = [np.flatnonzero(treatment == arm) for arm in (0, 1)]
    if rows.chances is not None or min(map(len, arms)) < LEAST_ROWS:
        return {}
    rng = context.rng("overlap")
    drawn = [rng.permutation(arm)[:ROWS_PER_ARM] for arm in arms]
    sample = rows.take(np.concatenate(drawn))
    log_odds = context.shared(_held_out_log_odds, sample)
    refuse_separation(log_odds, every_arm(sample))
    stands_for = np.array([len(arm) / len(part) for arm, part in zip(arms, drawn, strict=True)])
    chance = expit(log_odds + np.log(stands_for[1] / stands_for[0]))
    lacking = unsupported(chance, every_arm(sample), rows.observed.arm_shares, estimand)
    return {"poor_overlap": float(np.round(lacking @ stands_for[every_arm(sample)]))}


def _held_out_log_odds(rows: Rows, context: Context) -> Floats:
    def predict(training: Rows, held_out: Rows) -> Floats:
        model = fit_additive(training.propensity_task(), context.rng("overlap"))
        return np.asarray(model.scores(held_out.covariates)[0])

    return out_of_fold(rows, folds_for(rows, 2, context), predict)
