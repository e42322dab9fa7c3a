"""How strongly each covariate confounds, as a yardstick for a confounder that is hidden."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats, Rows, weights_of
from bakeoff.core.sensitivity import Strength
from bakeoff.models.base import Context
from bakeoff.models.regularised.basis import expand
from bakeoff.models.regularised.summaries import summary_names, with_level_means

MAX_ROWS = 60_000


def covariate_strengths(rows: Rows, context: Context) -> dict[str, Strength]:
    """What each covariate explains of the variance that the others leave, in additive models.

    Of several offers, it is the most for any one.
    """
    found: dict[str, Strength] = {}
    for pair in rows.pairs():
        for name, own in _of_pair(pair, context).items():
            found[name] = max(own, found.get(name, own), key=lambda strength: strength.factor)
    return found


def _of_pair(rows: Rows, context: Context) -> dict[str, Strength]:
    rng, names = context.rng("strengths"), list(rows.covariates.columns)
    rows = replace(rows, covariates=with_level_means(rows, rng)[1])
    rows = rows.take(rng.permutation(len(rows))[:MAX_ROWS])
    terms, basis = expand(rows.covariates, rows.outcome)
    source = {own: name for name in names for own in (name, *summary_names(name))}
    owner = np.array(["", *(source[term.name] for term in terms for _ in term.table)])
    root, arm = np.sqrt(weights_of(rows)), rows.observed.arm.astype(np.float64)
    with_arm = _partial_r2(
        np.vstack([basis, arm]) * root, rows.outcome * root, np.append(owner, "")
    )
    of_arm = _partial_r2(basis * root, arm * root, owner)
    return {name: Strength(with_arm[name], of_arm[name]) for name in names if name in of_arm}


def _partial_r2(columns: Floats, target: Floats, owner: NDArray[np.str_]) -> dict[str, float]:
    """For each owner of some columns, adjusted for the degrees of freedom that they take."""
    gram = columns @ columns.T
    inverse = np.linalg.inv(gram + 1e-8 * len(target) * np.eye(len(gram)))
    coefficients = inverse @ (columns @ target)
    freedom = max(len(target) - len(columns), 1)
    left = float(np.square(target - coefficients @ columns).sum()) + 1e-300
    found = {}
    for name in filter(None, dict.fromkeys(owner.tolist())):
        own = owner == name
        explained = coefficients[own] @ np.linalg.solve(
            inverse[np.ix_(own, own)], coefficients[own]
        )
        without = (left + explained) / (freedom + own.sum())
        found[name] = max(float(1 - left / freedom / without), 0.0)
    return found
