"""Interventional Shapley values: an absent feature takes its value in a background row."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import comb

from bakeoff.core.rows import Floats
from bakeoff.errors import BakeoffError
from bakeoff.explain.outputs import Output
from bakeoff.explain.pairs import Pairs
from bakeoff.explain.sampling import PermutationSampler
from bakeoff.explain.settings import MAX_ENUMERATED, Algorithm

# Up to here, enumeration takes no more predictions than sampling would.
CHEAP_TO_ENUMERATE = 8
MAX_ROWS_AT_ONCE = 128
MAX_LEAF_ROWS = 600_000
MAX_TALLY = 4_000_000


@dataclass(frozen=True)
class Shapley:
    values: Floats
    """Of shape (rows, players). A row adds up to its output minus the background's mean."""
    standard_errors: Floats
    exact: bool


def shapley(
    run: Output,
    read: Output,
    pairs: Pairs,
    algorithm: Algorithm,
    error: float,
    rng: np.random.Generator,
) -> Shapley:
    """`run` and `read` are the same function: as a black box, and as read from its trees."""
    n_players = len(pairs.players)
    if n_players == 0:
        return _exact(np.zeros((0, len(pairs.rows))))
    output = read if read.n_leaves and _agree(run, read, pairs) else run
    tally = len(pairs.background) * n_players
    limits = (MAX_ROWS_AT_ONCE, MAX_LEAF_ROWS // max(output.n_leaves, 1), MAX_TALLY // tally)

    def in_batches(solve: Callable[[Pairs], Floats]) -> Floats:
        n_batches = math.ceil(len(pairs.rows) / max(1, min(limits)))
        batches = np.array_split(np.arange(len(pairs.rows)), n_batches)
        tables = (pairs.rows.take(batch).reset_index(drop=True) for batch in batches)
        return np.concatenate([solve(Pairs(rows, pairs.background)) for rows in tables], axis=-1)

    if algorithm != "sampled" and output.is_sum_of_trees:
        return _exact(in_batches(output.tree_shapley))
    if algorithm == "exact" or (algorithm == "auto" and n_players <= CHEAP_TO_ENUMERATE):
        return _exact(in_batches(lambda batch: enumerated(run, batch)))
    values, errors = in_batches(
        lambda batch: PermutationSampler(output, batch, rng).sample_to(error)
    )
    return Shapley(values.T, errors.T, exact=False)


def _agree(run: Output, read: Output, pairs: Pairs) -> bool:
    """Whether the trees were read right. An unknown library option may change their meaning."""
    table = pd.concat([pairs.rows[:MAX_ROWS_AT_ONCE], pairs.background], ignore_index=True)
    expected = run(table)
    return bool(np.abs(read(table) - expected).max() <= 1e-9 * np.abs(expected).max())


def _exact(values: Floats) -> Shapley:
    return Shapley(values.T, np.zeros(values.T.shape), exact=True)


def enumerated(output: Output, pairs: Pairs) -> Floats:
    """Exact values from every coalition, of shape (players, rows)."""
    n = len(pairs.players)
    if n > MAX_ENUMERATED:
        raise BakeoffError(
            f"explain.algorithm: exact values for this model need all 2^{n} coalitions of its "
            f"features, and the limit is 2^{MAX_ENUMERATED}. Use `auto`, with a smaller `error`."
        )
    present = (np.arange(2**n)[:, None] >> np.arange(n)) & 1 == 1
    rows, references = np.arange(len(pairs.rows)), range(len(pairs.background))
    worth = sum(output.mixed(pairs, b, rows, present) for b in references) / len(references)
    others = present.sum(axis=1, keepdims=True) - present
    weights = np.where(present, 1, -1) / (n * comb(n - 1, others))
    return np.asarray(weights.T @ worth)
