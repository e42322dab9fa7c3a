"""Sentences on worlds like a file: how like it they are, and how large an experiment must be."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bakeoff.policy.experiment import Experiments
from bakeoff.verdict.wording import figure, listed, percent, round_count

EASILY = 0.6
"""The AUC from which a classifier is said to tell worlds from their file."""
WIDE = 4
"""A range of sizes is given where its ends are further apart than this factor."""


def on_likeness(auc: float) -> str:
    if auc < EASILY:
        return f"A classifier can hardly tell the worlds from the file (AUC {auc:.2f})."
    return (
        f"A classifier easily tells the worlds from the file (AUC {auc:.2f}), so what holds in "
        "them may not hold for it. likeness.csv compares the two."
    )


def on_models(leader: str, tied: str) -> str:
    doubt = f", though it can't be told from {tied}" * bool(tied)
    return f"On data like the file, and of its size, {leader} has the least regret{doubt}."


def on_sizes(found: Experiments, models: Sequence[str], population: int | None) -> Iterator[str]:
    """`models` has the best one at each size."""
    if np.isnan(found.captured).any():
        yield "In these worlds, no policy gains more than one action for all."
        return
    each = [
        f"{_share(share)} from {size:,.0f} rows ({model})"
        for share, size, model in zip(found.captured, found.sizes, models, strict=True)
    ]
    opening = "Of the possible gain over one action for all, the best model captures"
    yield f"{opening} {listed(each, 8)}."
    yield _on_proof(found)
    if population is not None and population > found.sizes[0]:
        total = population * found.without_testing
        at_hand = f" With no new experiment, a model of the file would earn about {figure(total)}."
        yield _on_earnings(found, population) + at_hand * (not math.isnan(total))


def _on_proof(found: Experiments) -> str:
    shown, (smallest, largest) = "shown to pay four times in five", found.sizes[[0, -1]]
    chance = f"{found.chances(found.sizes)[-1].mean():.0%}"
    if smallest == largest:
        return f"With {largest:,.0f} rows, targeting would be shown to pay {chance} of the time."
    low, middle, high = found.enough
    if math.isinf(low):
        return (
            f"No size tried would do. Even with {largest:,.0f} rows, targeting would be shown to "
            f"pay only {chance} of the time."
        )
    if high == smallest:
        return f"Even with {smallest:,.0f} rows, the fewest tried, targeting would be {shown}."
    if high <= WIDE * low:
        return f"Targeting would be {shown} from {_rows(middle, found)}."
    best_guess = f" The best guess is {_rows(middle, found)}." if middle < math.inf else ""
    return (
        f"The file can't tell from what size targeting would be {shown}: from {_rows(low, found)} "
        f"in a lucky world to {_rows(high, found)} in an unlucky one.{best_guess}"
    )


def _on_earnings(found: Experiments, population: int) -> str:
    size, total = found.richest(population)
    opening = f"With {population:,} rows to decide on and the experiment drawn from them,"
    if not size:
        return f"{opening} no size tried earns back its cost: one action for all earns more."
    edge = {found.sizes[0]: ", the fewest tried,", found.sizes[-1]: ", the most tried,"}
    return (
        f"{opening} {round_count(size):,} rows{edge.get(size, '')} earn most: {figure(total)} in "
        f"all, against {figure(population * found.untargeted)} from one action for all."
    )


def _share(share: float) -> str:
    return percent(round(share, 2)) if share > 0 else "none"


def _rows(size: float, found: Experiments) -> str:
    if math.isinf(size):
        return f"over {found.sizes[-1]:,.0f} rows"
    return (
        f"{size:,.0f} rows or fewer"
        if size == found.sizes[0]
        else f"about {round_count(size):,} rows"
    )
