"""Two models on the same seeds: which is better, by how much, and how surely?"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bakeoff.core.rows import Floats
from bakeoff.verdict import statistics
from bakeoff.verdict.scoreboard import Scoreboard
from bakeoff.verdict.statistics import NAN

TIE = 1e-9
"""Values this close, relative to their size, differ only by rounding."""
TOLERATED_FAILURES = 0.01
"""A model can't beat a rival if it fails on a larger share of seeds where the rival answers."""
LEAD_CAP = 5
"""In multiples of the median gap."""
CLEAR_SKEW = 2
"""In standard errors of the skewness of normal gaps."""
POWER = 0.8


@dataclass(frozen=True)
class Pair:
    """A model against a rival. A positive gap favours the model, whatever the metric."""

    wins: int
    ties: int
    losses: int
    failed_alone: int
    rival_failed_alone: int
    gap: float
    se: float
    df: float
    p_value: float
    """Two-sided, before any allowance for other comparisons."""

    @property
    def n(self) -> int:
        return self.wins + self.ties + self.losses

    @property
    def fails_too_often(self) -> bool:
        return self.failed_alone > TOLERATED_FAILURES * self.n

    def reversed(self) -> Pair:
        return replace(
            self,
            wins=self.losses,
            losses=self.wins,
            failed_alone=self.rival_failed_alone,
            rival_failed_alone=self.failed_alone,
            gap=0.0 - self.gap,
        )

    def growth_needed(self, level: float) -> float:
        """By what factor the sample must grow to settle this, if the gap seen is the real one."""
        if not (0 < abs(self.gap) < math.inf and self.se > 0):
            return NAN
        reach = float(special.ndtri(1 - level / 2) + special.ndtri(POWER))
        return max((reach * self.se / self.gap) ** 2, 2.0)


def compare(scores: Scoreboard, model: int, rival: int) -> Pair:
    """A failed seed is a loss, and is charged the worst value that either model ever had."""
    both = [model, rival]
    shared = (scores.ok[both] | scores.failed[both]).all(axis=0)
    losses, failed = scores.losses[both][:, shared], scores.failed[both][:, shared]
    alone = failed & ~failed[::-1]
    worst = losses[~failed].max() if not failed.all() else 0.0
    own, other = np.where(failed, worst, losses)
    gaps = other - own
    gaps[np.abs(gaps) <= TIE * np.maximum(np.abs(own), np.abs(other))] = 0
    wins, defeats = int(((gaps > 0) | alone[1]).sum()), int(((gaps < 0) | alone[0]).sum())
    gap = statistics.mean(gaps)
    answered = [not row.all() for row in failed]
    if answered[0] != answered[1]:
        gap, se, df, p = (math.inf if answered[0] else -math.inf), NAN, NAN, 0.0
    elif scores.row_variance is None:
        se, df, p = statistics.standard_error(gaps), len(gaps) - 1, paired_p_value(gaps)
    else:
        se, df = math.sqrt(scores.row_variance[model, rival]), scores.df
        p = statistics.p_value(gap / se, df) if se else float(gap == 0)
    ties = len(gaps) - wins - defeats
    return Pair(wins, ties, defeats, int(alone[0].sum()), int(alone[1].sum()), gap, se, df, p)


def paired_p_value(gaps: Floats) -> float:
    """A paired t-test that the loser can't escape by diverging on a few seeds.

    One huge gap inflates the standard error as much as the mean. So the test is also made with
    the leader's best seeds capped, which can only understate its lead.
    """
    if len(gaps) < 2:
        return NAN
    if not gaps.mean():
        return 1.0
    leads = gaps * np.sign(gaps.mean())
    sizes = np.sort(np.abs(leads[leads != 0]))
    cap = LEAD_CAP * sizes[len(sizes) // 2]
    if leads.max() <= cap:
        return _t_test(leads)
    capped = np.minimum(leads, cap)
    return min(_t_test(leads), _t_test(capped) if capped.mean() > 0 else 1.0)


def _t_test(leads: Floats) -> float:
    if np.ptp(leads) == 0:
        return 0.5 ** (len(leads) - 1)  # no spread to divide by: the sign test
    n, lead, spread = len(leads), statistics.mean(leads), statistics.sd(leads)
    t = lead / spread * math.sqrt(n)
    skew = statistics.mean(((leads - lead) / spread) ** 3)
    if skew < -CLEAR_SKEW * math.sqrt(6 / n):
        # A leader with rare, heavy losses looks too good in most samples. This inverts the
        # Cornish-Fisher correction of the critical value, z + pull * (2 z^2 + 1).
        pull = -skew / (6 * math.sqrt(n))
        t = (math.sqrt(1 + 8 * pull * max(t - pull, 0)) - 1) / (4 * pull)
    return statistics.p_value(t, n - 1)
