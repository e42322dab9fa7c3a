"""A policy: all that it takes to give each new row an arm."""

import html
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.core.fit import Fit
from bakeoff.core.quick import Panel, QuickFit, Scorer
from bakeoff.errors import BakeoffWarning, for_python, in_python
from bakeoff.policy.asking import Asked
from bakeoff.policy.cutoff import Cutoff
from bakeoff.policy.decision import Constants, Decision
from bakeoff.policy.drift import Spread
from bakeoff.policy.listing import Listing
from bakeoff.policy.settings import DecisionSettings
from bakeoff.tables.frames import Frame
from bakeoff.tables.new_rows import NewRows, Schema
lazy from bakeoff.policy.saving import read_policy, write_policy


@dataclass(frozen=True)
class Support:
    """Where the past rows had every arm."""

    lacking: Scorer
    """Above 0 for a row that lacks overlap."""
    constants: Constants | None
    """What such a row gets in place of the model's own guess, if anything."""


@dataclass(frozen=True)
class Evidence:
    """What the study found."""

    verdict: tuple[str, ...] = ()
    """In sentences."""
    rule: tuple[str, ...] = ()
    """A rule's questions, the costs and limits, and what this policy gains within them."""
    net_gain: tuple[float, float, float] | None = None
    """A row, on held-out rows: the estimate, and the ends of its 95% interval."""
    n_rows: int = 0
    fingerprint: str = ""
    """Of the training rows. Each campaign's policy draws another holdout by it."""


@dataclass(frozen=True, repr=False)
class Policy:
    """Says whom to treat among new rows, and with which offer."""

    schema: Schema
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
    """Among the training rows, as are all that follow."""
    cutoffs: Sequence[Cutoff] = ()
    """Of `fit`, and then of each refit. There are none without a limit."""
    average_costs: Constants = (0.0,)
    spreads: Mapping[str, Spread] = field(default_factory=dict)
    evidence: Evidence = Evidence()

    @property
    def source(self) -> str:
        return self.model or "the average effect"

    @cached_property
    def panel(self) -> Panel:
        fits = [
            own for own in (self.fit, *self.refits, self.intervals) if isinstance(own, QuickFit)
        ]
        scorers = [student for own in fits for student in own.students]
        scorers += self.intervals.reaches if isinstance(self.intervals, QuickFit) else ()
        return Panel([*scorers, self.support.lacking] if self.support else scorers)

    def decision_for(self, rows: NewRows) -> Decision:
        decision = self.settings.rule(self.offers, rows.amounts)
        return replace(decision, largest_outcome=self.largest_outcome)

    def knowing(self, past: NewRows) -> Policy:
        """With what it must remember of some training rows."""
        decision, asked, cutoffs = self.decision_for(past), Asked(self, past, alone=True), []
        # New rows draw their own tickets, evenly on average. Only copies are sure to draw the same.
        is_copy = decision.is_limited and pd.Index(asked.keys).duplicated(keep=False)
        tickets = np.where(is_copy, asked.tickets, np.linspace(0, 1, len(past)))
        for fit in (self.fit, *self.refits) if decision.is_limited else ():
            effect = asked.predictions(fit)[0]
            cutoffs.append(Cutoff.learn(decision, effect, tickets, past.weights))
        costs = decision.average_costs(past.weights)
        labels = [name for name, own in self.schema.columns.items() if own.kind == "category"]
        spreads = {
            name: Spread.of(values, past.weights, name in labels)
            for name, values in {**past.amounts, **past.numbers}.items()
        }
        return replace(self, cutoffs=cutoffs, average_costs=tuple(costs.tolist()), spreads=spreads)

    def decide(
        self,
        rows: Frame,
        *,
        cutoff: str = "batch",
        holdout: float = 0.0,
        total: float | None = None,
    ) -> pd.DataFrame:
        """The decision list for a pandas or Polars DataFrame, on its index.

        The options are those of `bakeoff decide`, and what that would remark on is a warning.
        """
        with in_python():
            listing = Listing(self, cutoff, holdout, total)
            new = rows if isinstance(rows, NewRows) else self.schema.of_frame(rows)
            table = listing.of(new, getattr(rows, "index", None))
        for note in listing.notes():
            warnings.warn(for_python(note), BakeoffWarning, stacklevel=2)
        return table

    def decide_one(self, row: Mapping[str, Any], *, holdout: float = 0.0) -> dict[str, Any]:
        """One line of the list, by the fixed cut-off. It is quicker without DataFrames."""
        with in_python():
            listing = Listing(self, "fixed", holdout)
            return {
                name: own.item() for name, own in listing.columns(self.schema.of_row(row)).items()
            }

    def save(self, path: str | os.PathLike[str]) -> None:
        """As one JSON file, which holds no code and no training row."""
        with in_python():
            write_policy(self, Path(path))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Policy:
        return read_policy(Path(path))

    def _description(self) -> list[str]:
        title = (
            f"A policy that decides by {self.source}, learnt from {self.evidence.n_rows:,} rows."
        )
        needs = f"It needs these columns: {', '.join(self.schema.required)}."
        return [title, *self.evidence.rule, *self.evidence.verdict, needs]

    def __repr__(self) -> str:
        return "\n".join(self._description())

    def _repr_html_(self) -> str:
        title, *rest = map(html.escape, self._description())
        return "".join(f"<p>{text}</p>" for text in (f"<b>{title}</b>", *rest))
