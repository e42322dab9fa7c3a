"""The scenario contract: settings and a seed in; rows, folds and the truth out."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from bakeoff.data import Design, Floats, Population, Rows, Sample
from bakeoff.parts import Part


@dataclass(frozen=True)
class Setup:
    """What every seed of a scenario shares. Made once, before any job, and cached."""

    design: Design
    rows: Rows | None = None
    """The rows, if all seeds have the same. A sample that reuses them doesn't copy them."""
    true_effect: Floats | None = None
    """Their true effects, if known, as in `Sample`."""
    state: Any = None
    """Anything else that the scenario wants to keep."""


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
