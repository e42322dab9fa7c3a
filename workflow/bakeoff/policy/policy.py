"""A policy: new rows in, an arm for each out."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff import usercode
from bakeoff.core.by_offer import as_table, over_offers, repeated
from bakeoff.core.fit import Fit
from bakeoff.core.overlap import Overlap
from bakeoff.core.rows import Arms, Floats, Mask
from bakeoff.errors import BakeoffError
from bakeoff.policy.decision import Constants
from bakeoff.policy.rule import RuleFit
from bakeoff.policy.settings import DecisionSettings
from bakeoff.tables.new_rows import NewRows, Schema

NO_OVERLAP = "no overlap: past rows like it were nearly all in one arm"


@dataclass(frozen=True)
class Support:
    """Where the past rows had every arm."""

    overlap: Overlap
    fits: Sequence[Fit]
    """The nuisance model's. A row lacks overlap if any of them says so."""
    constants: Constants | None
    """What such a row gets in place of the model's own guess, if anything."""

    def lacking(self, covariates: pd.DataFrame) -> Mask:
        chances = (fit.predict(covariates).chances for fit in self.fits)
        return np.any([self.overlap.lacks(each) for each in chances if each is not None], axis=0)


@dataclass(frozen=True)
class Policy:
    schema: Schema
    """Reads the rows that `decide` takes."""
    fit: Fit
    settings: DecisionSettings
    refits: Sequence[Fit] = ()
    """The same model on parts of the training rows. They show how stable an action is."""
    seed: int = 1
    """Of the lottery that breaks ties."""
    model: str | None = None
    """The name of the model behind `fit`. None if it is just the average effect."""
    support: Support | None = None
    intervals: Fit | None = None
    """Gives each row's interval. It may be another model's fit than `fit`."""
    offers: tuple[str, ...] = ("1",)
    largest_outcome: float = 0.0
    """Among the training rows."""

    def decide(self, new: NewRows) -> pd.DataFrame:
        """The decision list."""
        decision = self.settings.rule(self.offers, new.amounts)
        decision = replace(decision, largest_outcome=self.largest_outcome)
        tickets = lottery(new.keys, self.seed)
        order = np.argsort(tickets)
        support, cautions = self.support, np.array(new.cautions, object)
        lacking = support.lacking(new.covariates) if support else np.zeros(len(order), bool)
        cautions[lacking] = ["; ".join(filter(None, [NO_OVERLAP, c])) for c in cautions[lacking]]

        def effects(fit: Fit) -> Floats:
            found = self._effects(fit, new, order)
            if support and support.constants is not None:
                found[lacking] = repeated(support.constants, 1)
            return found

        effect = effects(self.fit)
        if isinstance(self.fit, RuleFit):
            arms = self.fit.arms(new.covariates)
            refitted = (np.asarray(own.predict(new.covariates).policy) for own in self.refits)
        else:
            arms = decision.arms(effect, tickets, new.weights)
            refitted = (decision.policy(effects(refit), new.weights) for refit in self.refits)
        # A place that is drawn by lot is only as stable as its chance.
        agree = [np.where(arms, _of_arm(own, arms), 1 - over_offers(own)) for own in refitted]
        lower, upper = bounds = np.full((2, *effect.shape), np.nan)
        if self.intervals and len(known := order[~lacking[order]]):
            table = new.covariates.take(known).reset_index(drop=True)
            bounds[:, known] = self.intervals.row_intervals(table)
        several = len(self.offers) > 1

        def shown(values: Floats, of_control: float = 0.0) -> Floats:
            """With one offer, a control row shows what that offer would do."""
            return np.where(arms, _of_arm(values, arms), of_control) if several else values

        columns = {
            "effect": shown(effect),
            "net_gain": shown(decision.net_gain(effect)),
            "action": np.array(["control", *(self.offers if several else ["treat"])])[arms],
            "stability": np.mean(agree, axis=0) if agree else np.nan,
            "caution": cautions,
            "lower": shown(np.minimum(lower, effect), np.nan),
            "upper": shown(np.maximum(upper, effect), np.nan),
        }
        if several or decision.by_row or decision.spend < math.inf:
            cost = np.broadcast_to(decision.cost, effect.shape)
            columns["cost"] = np.where(arms, _of_arm(cost, arms), 0.0)
        if several:
            columns |= {f"effect_{name}": effect[:, at] for at, name in enumerate(self.offers)}
        table = pd.DataFrame(columns)
        table.insert(0, self.schema.row_label, new.ids, allow_duplicates=True)
        return table

    def _effects(self, fit: Fit, new: NewRows, order: NDArray[np.intp]) -> Floats:
        """Predicted in a fixed order, as a matrix product may round its last rows differently."""
        try:
            predicted = fit.predict(new.covariates.take(order).reset_index(drop=True)).effect
        except Exception as error:  # a library's, or the user's own
            raise BakeoffError(
                f"the model can't predict these rows: {usercode.describe(error)}\n"
                "Correct them, or name another model with --model."
            ) from error
        if predicted is None:
            raise BakeoffError(
                "this model gives no effect for each row. Name another with --model."
            )
        effect = np.empty(np.shape(predicted))
        effect[order] = predicted
        if not (finite := np.isfinite(as_table(effect)).all(axis=1)).all():
            row = f"{self.schema.row_label} {new.ids[np.argmin(finite)]}"
            raise BakeoffError(
                f"the model gives no finite effect for {row}. "
                "Check that row, or name another model with --model."
            )
        return effect


def _of_arm(by_offer: Floats, arms: Arms) -> Floats:
    """Each row's entry for its own offer. That of a control row means nothing."""
    return as_table(by_offer)[np.arange(len(arms)), arms - 1]


def lottery(keys: Sequence[str], seed: int) -> Floats:
    """A ticket for each key, the same whatever the order of the rows or the other keys."""
    digests = (hashlib.sha256(f"{seed}:{key}".encode()).digest()[:6] for key in keys)
    return np.array([int.from_bytes(digest) for digest in digests], np.float64)
