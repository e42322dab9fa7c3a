"""Errors in a policy's value that the spread between rows alone would miss."""

from collections.abc import Sequence

import numpy as np

from bakeoff.core.by_offer import as_table, over_offers
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats, weights_of
from bakeoff.core.scores import Scores


def over_seeds(means: Sequence[Mean]) -> Mean:
    """Seeds split the same rows again, so their disagreement adds to the error, never cuts it."""
    values, variances, dfs, skews = np.array([(m.value, m.variance, m.df, m.skew) for m in means]).T
    error = np.sqrt(variances.mean() + values.var())
    return Mean(float(values.mean()), float(error), float(dfs.min()), float(skews.mean()))


def unseen_outcomes_variance(difference: Floats, gain: Floats, scores: Scores) -> float:
    """For the gap between two policies, whose chances of treatment differ by `difference`.

    Where they differ on few rows and large outcomes are rare, those rows may hold none, and look
    far more certain than they are. So the variance allows for two more large outcomes, much as
    Agresti and Coull's interval for a proportion does. It fades as the rows grow in number.
    """
    weights = weights_of(scores.observed)
    variances = []
    for own, gap in zip(as_table(gain).T, as_table(difference).T, strict=True):
        squares = np.square(weights * (own - np.average(own, weights=weights)))
        large = float(np.square(squares).sum() / squares.sum()) if squares.any() else 0.0
        variances.append(float(2 * large * (np.abs(gap[weights > 0]).max() / weights.sum()) ** 2))
    return max(variances)


def refitting_noise(refits: Sequence[Floats], policy: Floats, centred_gain: Floats) -> Floats:
    """Each row's typical change in gain, when its policy is learnt without one more fold."""
    changes = np.array(refits) - policy
    size = np.sqrt(np.mean([over_offers(own * centred_gain) ** 2 for own in changes], axis=0))
    return np.asarray(np.copysign(size, over_offers(np.square(changes).sum(axis=0) * centred_gain)))


def refitting_variance(noise: Floats, scores: Scores, n_held_out: int) -> float:
    """The variance that rows alone miss, because each fold helps to make the others' policies.

    For an action that pure noise decides, the folds' covariances add 1/(2 pi) of the row's
    variance, and leaving out a fold flips it about 1/(pi sqrt(K - 1)) of the time; hence the
    factor. A settled action adds nothing.
    """
    return float(np.sqrt(n_held_out - 1) / 2 * scores.mean(noise).variance)
