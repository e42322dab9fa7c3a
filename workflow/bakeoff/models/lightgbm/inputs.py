"""What every use of LightGBM gives it: features, and the settings that make it repeatable."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.models.encoding import category_codes, levels_of

if TYPE_CHECKING:
    import pandas as pd

# LightGBM otherwise picks its histogram layout by timing both, which can change the sums.
REPRODUCIBLE = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbosity": -1}


@dataclass(frozen=True)
class FeatureLayout:
    """The booster's features: the covariates, with categories as codes, then the treatment."""

    columns: tuple[str, ...]
    levels: dict[str, pd.Index[Any]]

    @classmethod
    def of(cls, covariates: pd.DataFrame) -> FeatureLayout:
        return cls(tuple(covariates.columns), levels_of(covariates))

    @property
    def categorical(self) -> list[int]:
        return [i for i, name in enumerate(self.columns) if name in self.levels]

    def numbers(self, covariates: pd.DataFrame) -> dict[str, Floats]:
        return dict(zip(self.columns, self.matrix(covariates).T, strict=False))

    def matrix(self, covariates: pd.DataFrame, treatment: Any = None) -> Floats:
        width = len(self.columns) + (treatment is not None)
        # LightGBM needs a feature; a constant one makes it predict the mean.
        matrix = np.zeros((len(covariates), max(width, 1)))
        for i, name in enumerate(self.columns):
            if name in self.levels:
                codes = category_codes(covariates[name], self.levels[name])
                matrix[:, i] = np.where(codes < 0, np.nan, codes)
            else:
                matrix[:, i] = covariates[name].to_numpy(np.float64)
        if treatment is not None:
            matrix[:, -1] = treatment
        return matrix
