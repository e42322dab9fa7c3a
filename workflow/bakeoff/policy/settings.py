"""The config's `decision` key."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from bakeoff.core.by_offer import side_by_side
from bakeoff.core.rows import Floats
from bakeoff.errors import SettingError, unknown
from bakeoff.parts import Part, by_arm, number_or_column, of_arm
from bakeoff.policy.decision import Decision


class DecisionSettings(Part):
    """Give the offers that gain the most value × effect − cost, within the limits."""

    value: float | str = Field(
        1.0,
        description="What one unit of the outcome is worth: a number or a column. May be negative.",
    )
    cost: float | str | dict[str, float | str] = Field(
        0.0,
        description="What treating one row costs: a number or a column, or one for each offer.",
    )
    budget: float = Field(1.0, gt=0, le=1, description="The largest share that may be treated.")
    spend: float | None = Field(None, gt=0, description="The most money, on average over all rows.")
    population: int | None = Field(
        None,
        gt=0,
        le=10**12,
        description="How many rows the report's totals are for. By default, those of the file.",
    )

    @field_validator("value", mode="before")
    @classmethod
    def _not_zero(cls, given: Any) -> Any:
        if (value := number_or_column(given)) == 0:
            raise SettingError("with a value of 0 no effect matters. Give the outcome's worth.")
        return value

    @field_validator("cost", mode="before")
    @classmethod
    def _one_or_each(cls, given: Any) -> Any:
        return by_arm(given, number_or_column)

    @property
    def columns(self) -> dict[str, str]:
        """Each column that it names, and the key that does."""
        costs = self.cost.values() if isinstance(self.cost, dict) else [self.cost]
        named = {self.value: "value"} | dict.fromkeys(costs, "cost")
        return {name: key for name, key in named.items() if isinstance(name, str)}

    def for_offers(self, offers: tuple[str, ...]) -> DecisionSettings:
        """With no cost but those of these offers, each of which must have one."""
        if not isinstance(self.cost, dict):
            # With one offer and no limit on money, a negative cost is just a saving.
            if len(offers) > 1 or self.spend:
                _not_negative(self.cost)
            return self
        for arm, cost in self.cost.items():
            _not_negative(cost, arm)
        costs = {arm: of_arm(self.cost, arm) for arm in offers}
        if lacking := [arm for arm, cost in costs.items() if cost is None]:
            problem = f"the arm '{lacking[0]}' has no cost. Give it one, or 0 if it is free."
            raise SettingError(problem, "cost")
        return self.model_copy(update={"cost": costs})

    def check_arms(self, offers: Iterable[str]) -> None:
        """`offers` are those of all the study's scenarios."""
        known = dict.fromkeys(offers, True)
        for arm in self.cost if isinstance(self.cost, dict) else ():
            if not of_arm(known, arm):
                problem = f"{unknown('treated arm', arm, known)} Costs are on top of the control's."
                raise SettingError(problem, "cost", arm)

    def rule(self, offers: tuple[str, ...], amounts: Mapping[str, Floats]) -> Decision:
        """After `for_offers`. `amounts` has the rows' values in `columns`."""
        costs = [self.cost[arm] if isinstance(self.cost, dict) else self.cost for arm in offers]
        limits = self.budget, self.spend or math.inf, offers
        if not self.columns:
            cost = np.array(costs, np.float64) if len(offers) > 1 else float(costs[0])
            return Decision(float(self.value), cost, *limits)
        n_rows = len(next(iter(amounts.values())))
        value, *each = (
            amounts[given] if isinstance(given, str) else np.full(n_rows, given)
            for given in (self.value, *costs)
        )
        value = value[:, None] if len(offers) > 1 else value
        return Decision(value, side_by_side(each), *limits, by_row=True)


def _not_negative(cost: float | str, *place: str) -> None:
    if not isinstance(cost, str) and cost < 0:
        cure = "Give 0 or more, and count a saving in the outcome."
        raise SettingError(
            f"a cost can't be negative, but this is {cost:g}. {cure}", "cost", *place
        )
