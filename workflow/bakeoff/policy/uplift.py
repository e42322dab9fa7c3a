"""What treating the best-ranked rows gains, for every share of the rows."""

from collections.abc import Sequence

import numpy as np

from bakeoff.core.ranking import Ranking
from bakeoff.core.rows import Floats, Mask
from bakeoff.policy.decision import Decision, of_best_offer

SHARES = np.arange(51) / 50


def uplift_curve(
    effect: Floats, gain: Floats, weights: Floats, folds: Sequence[Mask], decision: Decision
) -> Floats:
    """Net gain per row at each of `SHARES`.

    Rows are ranked within their fold, since different fits predicted different folds. Tied rows
    are taken at random, so a constant effect gives a straight line. Each row gets its best offer.
    """
    expected = decision.net_gain(effect)
    expected, gain = of_best_offer(expected, expected), of_best_offer(expected, gain)
    curve = np.zeros(len(SHARES))
    for fold in (fold & (weights > 0) for fold in folds):
        if fold.any():
            ranking = Ranking(expected[fold], decision.rounding)
            edges = ranking.weighted_edges(weights[fold])
            gained = np.append(0, np.cumsum(ranking.totals((weights * gain)[fold])[::-1]))
            curve += np.interp(SHARES, 1 - edges[::-1] / edges[-1], gained)
    return curve / float(weights.sum())
