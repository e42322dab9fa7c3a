"""The sum of single effects, against the exact posterior where there is one."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from bakeoff.models.bayesian.single_effects import Pattern, Sizes, regress

PATTERNS = [
    Pattern(np.array([1]), np.array([1.0]), 0.5),
    Pattern(np.array([2, 1]), np.array([0.6, 0.8]), 0.2),
    Pattern(np.array([1, 2, 3]), np.full(3, 0.5), 0.3),
]
FLAT = 1e3


def rows(seed, n, coefficients):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(n), rng.normal(0.5, 1, (n, 3))])
    return x, x @ coefficients + rng.normal(size=n)


@pytest.mark.parametrize("seed", range(5))
def test_one_pattern_is_the_exact_average_over_kinds_and_sizes(seed):
    x, y = rows(seed, 40, [2, 0.3, -0.2, 0])
    sizes = Sizes(1, np.array([0, 0.2, 1]), np.array([0.5, 0.3, 0.2]))
    evidence, means = [], []
    for pattern in PATTERNS:
        for size, chance in zip(sizes.values, sizes.chances, strict=True):
            prior = np.array([FLAT**2, 0, 0, 0])
            prior[pattern.columns] = np.square(size * pattern.spreads)
            covariance = x * prior @ x.T + np.eye(40)
            likelihood = multivariate_normal(cov=covariance).logpdf(y)
            evidence.append(likelihood + np.log(chance * pattern.chance))
            means.append(prior * (x.T @ np.linalg.solve(covariance, y)))
    found = regress(x.T @ x, x.T @ y, PATTERNS, sizes)
    np.testing.assert_allclose(found.means, softmax(evidence) @ means, atol=1e-4)
    of_noise = multivariate_normal(cov=np.eye(40)).logpdf(y)
    wanted = logsumexp(evidence) - of_noise + np.log(FLAT)
    assert found.log_evidence == pytest.approx(wanted, abs=1e-3)


def test_strong_evidence_gives_least_squares():
    x, y = rows(0, 20_000, [2, 1, -2, 0.5])
    sizes = Sizes(6, np.array([0, 0.1, 2]), np.array([0.5, 0.3, 0.2]))
    found = regress(x.T @ x, x.T @ y, PATTERNS, sizes)
    np.testing.assert_allclose(found.means, np.linalg.lstsq(x, y)[0], atol=0.01)
    assert (np.sqrt(found.variances * 20_000) > 0.9).all()
