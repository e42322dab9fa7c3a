"""Errors in a policy's value that the spread between rows alone would miss."""

from collections.abc import Sequence

import numpy as np

from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats
from bakeoff.core.scores import Scores


def over_seeds(means: Sequence[Mean]) -> Mean:
    """Seeds split the same rows again, so their disagreement adds to the error, never cuts it."""
    values = np.array([mean.value for mean in means])
    within = np.mean([mean.variance for mean in means])
    return Mean(float(values.mean()), float(np.sqrt(within + values.var())))


def policy_contrast(policy: Floats, rival: Floats, gain: Floats, scores: Scores) -> Mean:
    """The paired difference in value between two policies.

    Where they differ on few rows and large outcomes are rare, those rows may hold none, and look
    far more certain than they are. So the variance allows for two more large outcomes, much as
    Agresti and Coull's interval for a proportion does. It fades as the rows grow in number.
    """
    difference = policy - rival
    plain = scores.mean(difference * gain)
    squares = np.square(gain - gain.mean())
    large = float(np.square(squares).sum() / squares.sum()) if squares.any() else 0.0
    allowance = 2 * large * (np.abs(difference).max() / len(gain)) ** 2
    return plain.widened(allowance)


def refitting_variance(flips: Floats, gain: Floats, n_held_out: int) -> float:
    """The variance that rows alone miss, because each fold helps to make the others' policies.

    `flips` is how often a row's action changes when one more fold is left out. For an action that
    pure noise decides, the folds' covariances add 1/(2 pi) of the row's variance, and it flips
    about 1/(pi sqrt(K - 1)) of the time; hence the factor. A settled action adds nothing.
    """
    noise = np.square(gain - gain.mean())
    return float(np.sqrt(n_held_out - 1) / 2 * np.mean(flips * noise) / len(gain))
