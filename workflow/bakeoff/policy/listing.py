"""The decision list, made one batch of rows at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bakeoff.core.by_offer import over_offers
from bakeoff.core.rows import Arms, Floats
from bakeoff.errors import BakeoffError, unknown
from bakeoff.policy.asking import Asked
from bakeoff.policy.cutoff import lottery
from bakeoff.policy.decision import Decision, action_names, best_of, of_arm
from bakeoff.policy.holdout import Holdout
from bakeoff.tables.new_rows import NewRows, with_caution

if TYPE_CHECKING:
    from bakeoff.policy.policy import Policy

NO_OVERLAP = "no overlap: past rows like it were nearly all in one arm"
CUT_SHORT = (
    "The rule picks more of these rows than the limits allow, so those that gain least are left "
    "out. With --cutoff fixed it is followed exactly, as its SQL is."
)
ROUNDED_DOWN = (
    "No one is treated, though some would pay: among so few rows, the limit rounds down to no "
    "one. With --cutoff fixed, each row is judged alone."
)
CUTOFFS = ("batch", "fixed")
TOO_FEW_TO_DRIFT = 4


def check_options(cutoff: str, holdout: float, total: float | None, has_id: bool) -> None:
    if cutoff not in CUTOFFS:
        raise BakeoffError(f"--cutoff: {unknown('cut-off', cutoff, CUTOFFS)}")
    if not (isinstance(holdout, int | float) and 0 <= holdout <= 1):
        raise BakeoffError(f"--holdout must be a share from 0 to 1, but is {holdout!r}.")
    if total is not None and not (
        isinstance(total, int | float | np.integer) and 0 < total < math.inf
    ):
        raise BakeoffError(f"--total must be an amount above 0, but is {total!r}.")
    if cutoff == "fixed" and total is not None:
        raise BakeoffError(
            "--total is shared out within a batch, so it can't go with --cutoff fixed."
        )
    if cutoff == "fixed" and holdout and not has_id:
        raise BakeoffError(
            "with --cutoff fixed, --holdout draws lots by each row's id. Give the study an `id`."
        )


@dataclass
class Listing:
    policy: Policy
    cutoff: str = "batch"
    holdout: float = 0.0
    total: float | None = None
    _notes: dict[str, None] = field(default_factory=dict)
    _counts: dict[str, Floats] = field(default_factory=dict)
    _n_rows: int = 0

    def __post_init__(self) -> None:
        check_options(self.cutoff, self.holdout, self.total, bool(self.policy.schema.id_name))

    def of(self, new: NewRows, index: pd.Index[Any] | None = None) -> pd.DataFrame:
        """Rows with neither an id nor an index are numbered."""
        columns, schema = self.columns(new), self.policy.schema
        if index is not None and not schema.id_name:
            return pd.DataFrame(columns, index, copy=False)
        table = pd.DataFrame({"": new.ids, **columns}, index, copy=False)
        return table.set_axis([schema.row_label, *columns], axis=1)

    def columns(self, new: NewRows) -> dict[str, Any]:
        policy, decision = self.policy, self._decision(new)
        asked = Asked(policy, new, alone=self.cutoff == "fixed")
        effect, rule = asked.predictions(policy.fit)
        holdout = self._holdout(asked, decision)
        chosen = self._arms(asked, decision, effect, rule, 0)
        if holdout and not asked.alone:
            chosen = self._making_room(asked, decision, effect, rule, holdout, chosen)
        if decision.is_limited and not (asked.alone or chosen.any()):
            wanted = decision.best_arms(effect) if rule is None else rule
            if wanted.any():
                self._notes[ROUNDED_DOWN] = None
        self._count(new)
        arms = holdout.arms(chosen) if holdout else chosen
        several, (lower, upper) = len(policy.offers) > 1, asked.bounds(effect)

        def shown(values: Floats, of_control: float = 0.0) -> Floats:
            """With one offer, a control row shows what that offer would do."""
            return np.where(arms, of_arm(values, arms), of_control) if several else values

        cautions = new.cautions.copy()
        cautions[asked.lacking] = with_caution(cautions[asked.lacking], NO_OVERLAP)
        columns: dict[str, Any] = {
            "effect": shown(effect),
            "net_gain": shown(decision.net_gain(effect)),
            "action": np.array(action_names(policy.offers), object)[arms],
            "stability": self._stability(asked, decision, chosen),
            "caution": cautions,
            "lower": shown(lower, np.nan),
            "upper": shown(upper, np.nan),
        }
        if decision.counts_money:
            columns["cost"] = decision.costs(arms)
        if several:
            columns |= {
                f"effect_{name}": own for name, own in zip(policy.offers, effect.T, strict=True)
            }
        if holdout:
            names = [f"chance_{name}" for name in policy.offers] if several else ["chance"]
            columns |= dict(zip(names, holdout.chances(chosen).T, strict=True))
        return columns

    def _decision(self, new: NewRows) -> Decision:
        decision = self.policy.decision_for(new)
        return replace(decision, spend=self.total / (new.size or 1)) if self.total else decision

    def _holdout(self, asked: Asked, decision: Decision) -> Holdout | None:
        if not self.holdout:
            return None
        tickets = lottery(asked.keys, f"{self.policy.seed} {self.policy.evidence.fingerprint}")
        return Holdout.of(self.holdout, decision, self.policy.average_costs, tickets)

    def _arms(
        self, asked: Asked, decision: Decision, effect: Floats, rule: Floats | None, fit: int
    ) -> Arms:
        """`fit` counts the policy's own as 0, and then its refits."""
        weights = asked.new.weights
        if rule is not None:
            arms = best_of(rule)
            if asked.alone or decision.share_of_limits(arms, weights) <= 1:
                return arms
            if not fit:
                self._notes[CUT_SHORT] = None
            effect = decision.cost + rule * decision.net_gain(effect)
            decision = replace(decision, value=1.0)
        if not decision.is_limited:
            return decision.best_arms(effect)
        if asked.alone:
            return self.policy.cutoffs[fit].arms(decision, effect, asked.tickets)
        return decision.arms(effect, asked.tickets_of, weights)

    def _making_room(
        self,
        asked: Asked,
        decision: Decision,
        effect: Floats,
        rule: Floats | None,
        holdout: Holdout,
        chosen: Arms,
    ) -> Arms:
        """The lots may treat more than their share. The policy then treats fewer."""
        scale, step = 1.0, 1 / len(chosen)
        while (used := decision.share_of_limits(holdout.arms(chosen), asked.new.weights)) > 1:
            if scale < 1e-6:
                raise BakeoffError(
                    "the rows left to chance would alone pass the limits. Lower --holdout."
                )
            scale, step = scale / used / (1 + step), 1.5 * step
            chosen = self._arms(asked, decision.scaled(scale), effect, rule, 0)
        return chosen

    def _stability(self, asked: Asked, decision: Decision, arms: Arms) -> Floats:
        agreeing = np.zeros(len(arms))
        for at, refit in enumerate(self.policy.refits, 1):
            effect, rule = asked.predictions(refit)
            if asked.alone or rule is not None or not decision.is_limited:
                agreeing += self._arms(asked, decision, effect, rule, at) == arms
            else:  # A place that is drawn by lot is only as stable as its chance.
                own = decision.policy(effect, asked.new.weights)
                agreeing += np.where(arms, of_arm(own, arms), 1 - over_offers(own))
        return agreeing / (len(self.policy.refits) or np.nan)

    def _count(self, new: NewRows) -> None:
        self._notes |= dict.fromkeys(new.notes)
        if len(new) > TOO_FEW_TO_DRIFT:
            self._n_rows += len(new)
            values = {**new.amounts, **new.numbers}
            for name, spread in self.policy.spreads.items():
                counts = spread.counts(values[name], new.weights)
                self._counts[name] = counts + self._counts.get(name, 0)

    def notes(self) -> Iterator[str]:
        """On all the batches so far."""
        yield from self._notes
        moved = {n: self.policy.spreads[n].moved(c, self._n_rows) for n, c in self._counts.items()}
        if drifted := sorted(filter(moved.get, moved), key=lambda name: -moved[name]):
            yield (
                "These rows have drifted from the training rows, so the evidence may not hold for "
                "them. The share that has moved to other values: "
                f"{', '.join(f'{name} {moved[name]:.0%}' for name in drifted)}."
            )
