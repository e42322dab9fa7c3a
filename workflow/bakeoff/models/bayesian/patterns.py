"""The ways in which an effect may vary, and how likely each is before the rows are seen."""

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.models.bayesian.single_effects import Pattern
from bakeoff.models.regularised.basis import CURVE, LINE, PRODUCT, ColumnGroup

LEVEL = "(expected outcome)"
# The prior chance of each kind of pattern.
BY_LEVEL, BY_ALL, BY_ONE, BY_PAIR = 0.15, 0.08, 0.77, 0.3
NEARLY_ALL = 0.9
CURVED = 0.4
"""The chance that a pattern in one number bends, and the bend's share of its variance."""


def patterns_of(terms: list[ColumnGroup], basis: Floats, level: Floats, p: int) -> list[Pattern]:
    """Each has an SD of 1 over the rows. `p` counts the covariates, screened out or not."""
    if not terms:
        return []
    owner = np.append(-1, np.repeat(np.arange(len(terms)), [len(term.table) for term in terms]))
    variances = np.einsum("ij,ij->i", basis, basis) / len(level)
    sizes = np.bincount(owner[1:], variances[1:])

    def pattern(shares: dict[int, float], chance: float) -> Pattern:
        columns = [np.flatnonzero(owner == at) for at in shares]
        spreads = np.sqrt([share / sizes[at] for at, share in shares.items()])
        return Pattern(np.concatenate(columns), spreads.repeat([*map(len, columns)]), chance)

    lines = [at for at, term in enumerate(terms) if term.family == LINE and term.name != LEVEL]
    straight = np.flatnonzero(np.isin(owner, lines))
    # What predicts the outcome is the likelier to change the effect.
    roles = np.zeros(len(owner))
    roles[straight] = np.square(_slopes(basis[straight], level)) * variances[straight]
    roles = np.sqrt(np.bincount(owner[1:], roles[1:]))
    chances = {LEVEL: BY_LEVEL}
    for at in lines:
        known = chances.get(terms[at].name, BY_ONE / 2 / p)
        chances[terms[at].name] = known + BY_ONE / 2 * roles[at] / (roles.sum() or 1)

    line_of = {term.name: at for at, term in [*enumerate(terms)][::-1] if term.family == LINE}
    # Lines that were picked from many for following the effect would seem to, together.
    by_all = lines and len({terms[at].name for at in lines}) >= NEARLY_ALL * p
    found = [pattern(dict.fromkeys(lines, 1 / len(lines)), BY_ALL)] if by_all else []
    for at, term in enumerate(terms):
        chance = chances.get(term.name, BY_ONE / 2 / max(p, 1))
        if term.family == PRODUCT:
            found.append(pattern({at: 1}, 2 * BY_PAIR / max(len(straight), 2) ** 2))
        elif term.family == CURVE:
            found.append(
                pattern({line_of.get(term.name, at): 1 - CURVED, at: CURVED}, chance * CURVED)
            )
        else:
            found.append(pattern({at: 1}, chance * (1 - CURVED)))
    total = sum(each.chance for each in found)
    return [Pattern(each.columns, each.spreads, each.chance / total) for each in found]


def _slopes(columns: Floats, target: Floats) -> Floats:
    ridge = 0.02 * len(target) * np.eye(len(columns))
    return np.linalg.solve(columns @ columns.T + ridge, columns @ (target - target.mean()))
