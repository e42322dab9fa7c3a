"""What a policy's fits say of some new rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff import usercode
from bakeoff.core.by_offer import repeated
from bakeoff.core.fit import Fit, Predictions
from bakeoff.core.quick import QuickFit, Scored
from bakeoff.core.rows import Floats, Mask
from bakeoff.errors import BakeoffError
from bakeoff.policy.cutoff import lottery
from bakeoff.tables.new_rows import NewRows

if TYPE_CHECKING:
    from bakeoff.policy.policy import Policy


@dataclass(frozen=True)
class Asked:
    policy: Policy
    new: NewRows
    alone: bool
    """Nothing that is said of a row may depend on the others."""

    @cached_property
    def keys(self) -> list[str]:
        return self.new.keys(self.alone)

    @cached_property
    def tickets(self) -> Floats:
        return lottery(self.keys, self.policy.seed)

    def tickets_of(self, rows: NDArray[np.intp] | slice) -> Floats:
        """Drawing them takes as long as predicting, and often only a few rows are tied."""
        if isinstance(rows, slice):
            return self.tickets[rows]
        return lottery([self.keys[row] for row in rows], self.policy.seed)

    @cached_property
    def _scored(self) -> Scored:
        return self.policy.panel.ask(self.new.numbers)

    @cached_property
    def lacking(self) -> Mask:
        """The rows without overlap."""
        if (support := self.policy.support) is None:
            return np.zeros(len(self.new), bool)
        return self._scored(support.lacking) > 0

    @cached_property
    def _in_fixed_order(self) -> tuple[pd.DataFrame, NDArray[np.intp]]:
        """And the way back. A matrix product may round its last rows differently."""
        order = np.argsort(self.tickets)
        return self.new.covariates.take(order).reset_index(drop=True), np.argsort(order)

    def predictions(self, fit: Fit) -> tuple[Floats, Floats | None]:
        """The effects and, if the fit is a rule, its actions."""
        try:
            found = self._predictions(fit)
        except Exception as error:  # a library's, or the user's own
            raise BakeoffError(
                f"the model can't predict these rows: {usercode.describe(error)}\n"
                "Correct them, or name another model with --model."
            ) from error
        if (effect := found.effect) is None:
            raise BakeoffError(
                "this model gives no effect for each row. Name another with --model."
            )
        if not (finite := np.isfinite(effect)).all():
            first = self.new.ids[np.argwhere(~finite)[0, 0]]
            row = f"{self.policy.schema.row_label} {first}"
            raise BakeoffError(
                f"the model gives no finite effect for {row}. "
                "Check that row, or name another model with --model."
            )
        if (support := self.policy.support) and support.constants is not None:
            effect[self.lacking] = repeated(support.constants, 1)
        return effect, found.policy

    def _predictions(self, fit: Fit) -> Predictions:
        if isinstance(fit, QuickFit):
            return Predictions(effect=np.array(fit.effects(self._scored)))
        table, back = self._in_fixed_order
        found = fit.predict(table)
        effect, policy = (
            None if own is None else np.asarray(own, np.float64)[back]
            for own in (found.effect, found.policy)
        )
        return Predictions(effect=effect, policy=policy)

    def bounds(self, effect: Floats) -> Floats:
        """The ends of each row's interval, stretched to hold `effect`."""
        if (fit := self.policy.intervals) is None:
            return np.full((2, *effect.shape), np.nan)
        if isinstance(fit, QuickFit):
            bounds = fit.bounds(self._scored)
        else:
            table, back = self._in_fixed_order
            bounds = fit.row_intervals(table)[:, back]
        bounds[:, self.lacking] = np.nan
        return np.array([np.minimum(bounds[0], effect), np.maximum(bounds[1], effect)])
