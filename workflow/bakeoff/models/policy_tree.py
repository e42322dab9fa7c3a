"""The policy tree: a model whose answer is a rule."""

import math
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from bakeoff.core.by_offer import as_table
from bakeoff.core.design import Design
from bakeoff.core.rows import Floats, Mask, Rows, weights_of
from bakeoff.errors import SettingError, unknown
from bakeoff.models.base import Context, Model
from bakeoff.models.held_out import held_out_scores
from bakeoff.models.learners.nuisances import average_effects
from bakeoff.policy.decision import Decision
from bakeoff.policy.rule import Branch, Leaf, RuleFit, Tree
from bakeoff.policy.splits import binned
from bakeoff.policy.tree_search import Limited, Search

MOST_COLUMNS = {1: 2_000, 2: 40, 3: 15}
"""By depth. Of more, those are searched whose best single split tells effects apart most."""
LEAF_SHARE, LEAST_LEAF = 0.05, 20


class PolicyTree(Model):
    """The small tree of rules that gains most by doubly robust scores, found exactly."""

    needs_treatment: ClassVar[bool] = True
    takes_several_offers: ClassVar[bool] = True
    predicts_outcomes: ClassVar[bool] = False
    uses_decision: ClassVar[bool] = True

    depth: int = Field(2, ge=1, le=3, description="The most questions that are asked of a row.")
    min_leaf: int | None = Field(
        None,
        ge=1,
        description="The fewest training rows in a leaf. By default, 5% of those that the limits "
        "let it treat, and at least 20.",
    )
    bins: int | None = Field(
        None,
        ge=2,
        le=128,
        description="The most bins in a column. By default 64, or 16 at depth 3.",
    )
    split_on: tuple[str, ...] | None = Field(
        None, description="The covariates that the rule may ask about. It adjusts for all."
    )

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        if self.depth == 3 and (self.bins or 0) > 32:
            raise SettingError("at depth 3, the limit is 32 bins. Use fewer.", "bins")
        return self

    def check(self, design: Design) -> None:
        for name in self.split_on or ():
            if name not in self.columns(design):
                raise SettingError(unknown("covariate", name, self.columns(design)), "split_on")

    def fit(self, rows: Rows, context: Context) -> RuleFit:
        scores = held_out_scores(rows, context)
        effect, counted = scores.effect(), weights_of(scores.with_overlap.observed)
        effect[counted == 0] = np.average(effect, 0, counted)
        return RuleFit(self.tree(rows, effect), average_effects(scores))

    def tree(self, rows: Rows, effect: Floats) -> Tree:
        """For rows whose effects have these scores."""
        decision, weights = rows.decision or Decision(), weights_of(rows) / weights_of(rows).sum()
        effects, gains = as_table(effect).T, weights * as_table(decision.net_gain(effect)).T
        costs = weights * decision.cost_table(effect).T
        uses = [np.broadcast_to(weights / decision.budget, gains.shape)] * (decision.budget < 1)
        uses += [costs / decision.spend] * (decision.spend < math.inf)
        affordable = 1 / max([1, *(own.sum(axis=1).max() for own in uses)])
        least = self.min_leaf or max(LEAST_LEAF, round(LEAF_SHARE * affordable * len(rows)))

        table = rows.covariates[sorted(set(self.split_on or rows.covariates.columns))]
        columns = binned(table, effects, self.bins or (16 if self.depth == 3 else 64))
        if len(columns) > MOST_COLUMNS[self.depth]:
            columns.sort(key=lambda own: -own.explained(effects, weights, least).max())
        search = Search(columns[: MOST_COLUMNS[self.depth]], np.ascontiguousarray(gains), least)

        def measured(tree: Tree, own: Mask) -> Tree:
            if isinstance(tree, Branch):
                left = search.goes_left(tree)
                sides = measured(tree.left, own & left), measured(tree.right, own & ~left)
                return Branch(tree.split, *sides)
            share = float(weights @ own)
            return Leaf(tree.arm, share, tuple((effects @ (weights * own) / (share or 1)).tolist()))

        found = (Limited(search, np.array(uses)) if uses else search).best(self.depth)
        return measured(found, np.ones(len(rows), bool))

    def shared_work(self) -> object:
        return held_out_scores
