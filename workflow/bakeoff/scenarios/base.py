"""The scenario contract: settings and a seed in; rows, folds and the truth out."""

from abc import abstractmethod

from bakeoff.core.design import Population, Sample, Setup
from bakeoff.core.rows import Floats
from bakeoff.parts import Part


class Scenario(Part):
    @abstractmethod
    def prepare(self) -> Setup:
        """Read and validate all input. Raise `SettingError` or `BakeoffError` if it is bad."""

    @abstractmethod
    def draw(self, seed: int, setup: Setup) -> Sample: ...

    def population(self, setup: Setup) -> Population | None:
        """The true average effects. May be slow: it is a job of its own."""
        return None

    def true_propensity(self, seed: int, setup: Setup) -> Floats | None:
        """Each test row's chance of treatment, where known. Figures use it to show overlap."""
        return None
