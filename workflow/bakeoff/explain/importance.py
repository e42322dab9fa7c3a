"""From the explanations of many fits to one importance for each feature."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit

from bakeoff.explain.result import Explanation
from bakeoff.study.results import Case, Entry


@dataclass(frozen=True)
class ModelExplanations:
    """The explanations of one model in one scenario, for each fit: one fold of one seed."""

    case: Case
    entry: Entry
    fits: dict[tuple[int, int], Explanation]

    @classmethod
    def load(cls, case: Case, entry: Entry) -> ModelExplanations:
        found = {(seed, e.fold): e for seed, each in entry.explanations() for e in each or ()}
        return cls(case, entry, found)

    @property
    def first(self) -> Explanation:
        return next(iter(self.fits.values()))

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(seed for seed, _ in self.fits))

    @cached_property
    def features(self) -> list[str]:
        return sorted({name for fit in self.fits.values() for name in fit.features})

    def values(self, method: str) -> pd.DataFrame:
        """A column for each feature, indexed by seed and fold. An unselected term has 0."""
        tables = {
            key: pd.DataFrame(fit.values[method], columns=list(fit.features))
            for key, fit in self.fits.items()
        }
        stacked = pd.concat(tables, names=["seed", "fold", "row"])
        return stacked.reindex(columns=self.features).fillna(0.0)

    def by_fit(self, method: str) -> pd.DataFrame:
        return self.values(method).abs().groupby(["seed", "fold"]).mean()

    def ranks(self, method: str) -> pd.DataFrame:
        """Each feature's rank in each fit; 1 is the most important."""
        return self.by_fit(method).rank(axis=1, ascending=False, method="min")

    def error(self, method: str) -> float:
        size = sum(fit.size for fit in self.fits.values())
        return sum(fit.absolute_error(method) for fit in self.fits.values()) / size if size else 0

    def importance(self, method: str) -> pd.DataFrame:
        """Mean absolute values, largest first, with 95% intervals and the range of ranks."""
        sizes, ranks = self.values(method).abs(), self.ranks(method)
        mean, margin = sizes.mean(), self._half_width(sizes, self.by_fit(method))
        table = pd.DataFrame(
            {
                "importance": mean,
                "lower": (mean - margin).clip(lower=0),
                "upper": mean + margin,
                "best_rank": ranks.min().astype(int),
                "worst_rank": ranks.max().astype(int),
            }
        )
        ordered = table.sort_values("importance", ascending=False, kind="stable")
        return ordered.rename_axis("feature").reset_index()

    def _half_width(self, sizes: pd.DataFrame, by_fit: pd.DataFrame) -> pd.Series[float]:
        """The wider of the intervals over rows and over fits. Rows that seeds share count once."""
        repeats = 1 if self.case.design.fresh_rows else len(self.seeds)
        widths = [
            stdtrit(len(table) - 1, 0.975) * table.std() / np.sqrt(len(table) / repeats)
            for table in (sizes, by_fit)
        ]
        return pd.DataFrame(widths).max()
