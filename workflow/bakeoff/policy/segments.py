"""Who responds: groups found by their covariates, and fifths by a model's predictions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bakeoff.core.by_offer import as_table
from bakeoff.core.crossfit import fold_labels
from bakeoff.core.mean import Mean
from bakeoff.core.ranking import Ranking
from bakeoff.core.rows import Floats, Mask, Rows, weights_of
from bakeoff.core.scores import Scores
from bakeoff.policy.decision import Decision
from bakeoff.policy.rule import Path, Split, follows
from bakeoff.policy.splits import binned

DEPTH, BINS = 2, 16
LEAST_SHARE, LEAST_ROWS = 0.1, 20


@dataclass(frozen=True)
class Segment:
    path: Path
    share: float
    effects: tuple[Mean, ...]
    gains: tuple[float, ...]
    """Both are per row, for each offer."""


@dataclass(frozen=True)
class Segments:
    groups: list[Segment]
    responders: dict[int, Path]
    """For each offer whose effect differs beyond chance: where it is most clearly the larger."""


def segments(rows: Rows, scores: Scores, decision: Decision, rng: np.random.Generator) -> Segments:
    """Half of the rows find two to four groups, and the other half measures them."""
    finding, weights = fold_labels(rows, 2, rng) == 0, weights_of(scores.observed)
    effects, gains = as_table(scores.effect()).T, as_table(decision.net_gain(scores.effect())).T
    least = max(LEAST_ROWS, LEAST_SHARE * np.count_nonzero(weights[finding]))
    siblings: list[tuple[Segment, Segment]] = []

    def measured(path: Path) -> Segment | None:
        inside = follows(path, rows.covariates)
        if not weights @ (inside & ~finding):
            return None
        own, share = scores.counting(inside & ~finding), float(weights @ inside / weights.sum())
        means = tuple(map(own.average_effect, scores.offers))
        return Segment(path, share, means, tuple(own.mean(gain).value for gain in gains))

    def within(path: Path) -> list[Segment]:
        own = finding & (weights > 0) & follows(path, rows.covariates)
        if len(path) == DEPTH or own.sum() < 2 * least:
            return []
        split = _best_split(rows.covariates[own], effects[:, own], weights[own], least, not path)
        left, right = (split and measured((*path, (split, side))) for side in (True, False))
        if not (left and right):
            return []
        siblings.append((left, right))
        return [group for side in (left, right) for group in within(side.path) or [side]]

    groups, responders = within(()), {}
    for at, arm in enumerate(scores.offers):
        gaps = [
            (a.effects[at].minus(b.effects[at]).one_of(len(siblings) * len(effects)), a, b)
            for a, b in siblings
        ]
        if clear := [found for found in gaps if found[0].differs_from_zero]:
            _, *pair = min(clear, key=lambda found: found[0].se / abs(found[0].value))
            responders[arm] = max(pair, key=lambda side: abs(side.effects[at].value)).path
    return Segments(groups, responders)


def _best_split(
    table: pd.DataFrame, effects: Floats, weights: Floats, least: float, is_first: bool
) -> Split | None:
    """The first split is always made. A later one must stand out from the best of noise."""
    columns = binned(table, effects, BINS)
    noise = (weights * (effects - effects.mean(axis=1)[:, None])).var() / weights.mean()
    n_splits = 1 + sum(len(column.splits) for column in columns)
    best, most = None, 0 if is_first else 2 * noise * (math.log(n_splits) + len(effects))
    for column in columns:
        explained = column.explained(effects, weights, least)
        if (top := explained.max()) > most:
            best, most = column.splits[np.argmax(explained >= (1 - 1e-9) * top)], top
    return best


@dataclass(frozen=True)
class Fifth:
    number: int
    share: float
    predicted: float
    measured: Mean


def fifths(
    predicted: Floats, scores: Scores, arm: int, folds: Sequence[Mask | slice]
) -> Iterator[Fifth]:
    """Lowest first, ranked within each fold. Tied rows stay together, so a fifth may be empty."""
    weights, place = weights_of(scores.observed), np.zeros(len(predicted))
    rounding = Decision().for_outcomes(scores.observed.outcome).rounding
    for fold in folds:
        below = Ranking(predicted[fold], rounding).total_below(weights[fold])
        place[fold] = below / (weights[fold].sum() or 1)
    for number in range(1, 6):
        if share := weights @ (inside := np.minimum(5 * place, 4).astype(int) == number - 1):
            own = scores.counting(inside)
            expected = own.mean(predicted).value
            yield Fifth(number, share / weights.sum(), expected, own.average_effect(arm))
