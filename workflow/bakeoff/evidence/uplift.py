"""What treating the best-ranked rows gains, for every share of the rows."""

from collections.abc import Sequence

import numpy as np

from bakeoff.data import Floats, Mask

SHARES = np.arange(51) / 50


def uplift_curve(effect: Floats, gain: Floats, folds: Sequence[Mask]) -> Floats:
    """Net gain per row at each of `SHARES`.

    Rows are ranked within their fold, since different fits predicted different folds. Tied rows
    are taken at random, so a constant effect gives a straight line.
    """
    curve = np.zeros(len(SHARES))
    for fold in folds:
        _, rank, counts = np.unique(-effect[fold], return_inverse=True, return_counts=True)
        taken = np.append(0, np.cumsum(counts)) / counts.sum()
        gained = np.append(0, np.cumsum(np.bincount(rank, gain[fold])))
        curve += np.interp(SHARES, taken, gained)
    return curve / len(gain)
