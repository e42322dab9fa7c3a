"""True effects and propensities, from intervening on the equations."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bakeoff.core.design import Population
from bakeoff.core.rows import Floats
from bakeoff.errors import SettingError
from bakeoff.scenarios.simulated.algebra import expectation
from bakeoff.scenarios.simulated.conditioning import condition
from bakeoff.scenarios.simulated.expression import Expression, apply
from bakeoff.scenarios.simulated.quadrature import Integral
from bakeoff.scenarios.simulated.system import System

ROW_POINTS = (16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
AFFORDABLE_POINTS = 256
RESCUE_POINTS = 2**18
POPULATION_POINTS = (2**10, 2**14)
REPLICATES = 8
CALIBRATION_ROWS = 64


@dataclass(frozen=True)
class Accuracy:
    """How many quadrature points a row gets, and the error that this leaves."""

    points: int
    error: float
    """Root mean square over rows: 0 where there is a closed form."""


@dataclass(frozen=True)
class ConditionalMean:
    """A mean given the observed variables, as a weighted integral over what is unobserved."""

    weighted: Integral
    weight: Integral

    def at(self, values: Mapping[str, Floats], points: int, replicate: int = 0) -> Floats:
        weighted, weight = (i.at(values, points, replicate) for i in (self.weighted, self.weight))
        with np.errstate(all="ignore"):
            return np.full(len(next(iter(values.values()))), weighted / weight)

    def of_rows(self, values: Mapping[str, Floats], points: int) -> Floats:
        found = self.at(values, points)
        # An extreme row can leave the hidden variables so little room that no point is in it.
        if (missed := ~np.isfinite(found)).any() and missed.mean() < 0.05:
            found[missed] = self.at({v: x[missed] for v, x in values.items()}, RESCUE_POINTS)
        return found

    def accuracy(self, pilot: Mapping[str, Floats], tolerance: float) -> Accuracy:
        """The fewest points that bring the error within `tolerance`, or the most allowed."""
        if self.weighted.is_exact and self.weight.is_exact:
            return Accuracy(1, 0.0)
        rows = {variable: values[:CALIBRATION_ROWS] for variable, values in pilot.items()}
        for points in ROW_POINTS:
            found = np.array([self.at(rows, points, r) for r in range(REPLICATES)])
            found[~np.isfinite(found)] = np.nan
            error = float(np.sqrt(found.var(axis=0, ddof=1).mean()))
            # Coarse rules may all miss a step in the integrand, and so agree by chance.
            if 0 < error <= tolerance / 10 or (error <= tolerance and points >= AFFORDABLE_POINTS):
                break
        return Accuracy(points, error)


class Truth:
    """Of one offer against the control, which is arm 0."""

    def __init__(
        self, system: System, treatment: str, outcome: str, hidden: Collection[str], offer: int = 1
    ) -> None:
        self.system, self.treatment, self.outcome, self.offer = system, treatment, outcome, offer
        self.given = set(system.equations) - system.dag.descendants(treatment) - set(hidden)

    @cached_property
    def effect(self) -> ConditionalMean:
        """E[Y(1) - Y(0) | the observed variables that don't descend from the treatment]"""
        return self._given_observed(self._contrast(self.given))

    @cached_property
    def propensity(self) -> ConditionalMean:
        return self._given_observed(self._treated(self.given))

    def population(self) -> Population:
        effect, treated = self._contrast(()), self._treated(())
        integrals = [
            Integral(expectation(quantity, self.system.noises))
            for quantity in (effect, effect * treated, treated)
        ]
        for points in POPULATION_POINTS:
            ate, weighted, share = np.array(
                [[integral.at({}, points, r) for integral in integrals] for r in range(REPLICATES)]
            ).T
            if not (np.isfinite([ate, weighted]).all() and share.all()):
                raise SettingError(
                    "the true average effect is undefined: nobody is treated, or the outcome "
                    "has no mean under an intervention.",
                    "variables",
                    self.outcome,
                )
            found = np.array([ate, weighted / share])
            error = found.std(axis=1, ddof=1).max() / np.sqrt(REPLICATES)
            if exact := error <= 1e-11 * np.abs(found).max():
                break
        # Twelve digits leave out the rounding of the sums.
        ate, att = (float(f"{value:.12g}") for value in found.mean(axis=1))
        return Population(ate, att, 0.0 if exact else float(error))

    def _treated(self, given: Collection[str]) -> Expression:
        arm = self.system.expanded(given)[self.treatment]
        return apply("==", arm, self.offer) if self.system.sources[self.treatment].labels else arm

    def _contrast(self, given: Collection[str]) -> Expression:
        """Y(1) - Y(0), averaged over the noise that comes after the treatment."""
        after = self.system.dag.descendants(self.treatment)
        later = [noise for noise in self.system.noises if noise.variable in after]
        control, treated = (
            expectation(self.system.expanded(given, {self.treatment: arm})[self.outcome], later)
            for arm in (0, self.offer)
        )
        return expectation(treated - control, ())

    def _given_observed(self, quantity: Expression) -> ConditionalMean:
        quantity, weight = condition(self.system, quantity, self.given)
        noises = self.system.noises
        return ConditionalMean(
            Integral(expectation(quantity * weight, noises)), Integral(expectation(weight, noises))
        )
