"""The scenario contract: settings and a seed in; rows, folds and the truth out."""

from abc import abstractmethod
from collections.abc import Mapping

from bakeoff.core.design import Population, Sample, Setup
from bakeoff.core.rows import Floats
from bakeoff.errors import SettingError, unknown
from bakeoff.parts import Part


class Scenario(Part):
    @abstractmethod
    def prepare(self) -> Setup:
        """Read and validate all input. Raise `SettingError` or `BakeoffError` if it is bad."""

    @abstractmethod
    def draw(self, seed: int, setup: Setup) -> Sample: ...

    def amounts(self, columns: Mapping[str, str], setup: Setup) -> dict[str, Floats]:
        """Check the `columns` of each row's "value" or "cost". Any not given is a covariate."""
        table = self.draw(1, setup).rows.covariates.select_dtypes("number")
        for name, kind in columns.items():
            if name not in table:
                raise SettingError(unknown("numeric covariate", name, table.columns), kind)
            if table[name].isna().any() or (kind == "cost" and table[name].min() < 0):
                least = ", 0 or more" * (kind == "cost")
                raise SettingError(f"'{name}' must give every row a number{least}.", kind)
        return {}

    def population(self, setup: Setup) -> Population | None:
        """The true average effects. May be slow: it is a job of its own."""
        return None

    def true_propensity(self, seed: int, setup: Setup) -> Floats | None:
        """Each test row's chance of treatment, where known. Figures use it to show overlap."""
        return None
