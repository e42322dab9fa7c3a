"""What is known of a regression's coefficients."""

from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Floats


@dataclass(frozen=True)
class Posterior:
    mean: Floats
    covariance: Floats
    diagnostics: dict[str, float]

    @classmethod
    def of(cls, draws: Floats, diagnostics: dict[str, float]) -> Posterior:
        return cls(draws.mean(axis=0), np.atleast_2d(np.cov(draws, rowvar=False)), diagnostics)
