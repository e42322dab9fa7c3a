"""Doubly robust scores for a model's own training rows, from the fixed nuisance model."""

from dataclasses import replace
from functools import partial

import numpy as np

from bakeoff.core.crossfit import cross_fit, in_row_order
from bakeoff.core.rows import Floats, Rows
from bakeoff.core.scores import Scores
from bakeoff.models.base import Context
from bakeoff.models.learners.nuisances import clip_for, folds_for
from bakeoff.models.learners.overlap import refuse_any_separation, require_overlap
from bakeoff.models.nuisance import SHARED_FOLDS, Nuisance

ROWS_PER_ARM = 25_000
"""With known chances the outcome model only removes noise, and more rows remove little more."""


def held_out_scores(rows: Rows, context: Context) -> Scores:
    """They are shared between models, and outlast a change of the decision."""
    rows = replace(rows, decision=None)
    require_overlap(rows, context)
    expected, chances = context.shared(_held_out, rows)
    refuse_any_separation(chances, rows.observed.arm)
    return Scores(rows.observed, expected, chances, clip_for(rows))


def _held_out(rows: Rows, context: Context) -> tuple[Floats, Floats]:
    folds = folds_for(rows, 3 if len(rows) < 10_000 else 2, context)
    if len(rows.study_folds) in SHARED_FOLDS:
        folds = rows.study_folds
    parts = cross_fit(rows, folds, partial(_scores, context))
    expected = in_row_order([part.expected for part in parts], folds)
    return expected, in_row_order([part.chances for part in parts], folds)


def _scores(context: Context, training: Rows, held_out: Rows) -> Scores:
    if training.chances is not None:
        order = context.rng("outcome rows").permutation(len(training))
        arms = (order[training.observed.arm[order] == arm] for arm in range(training.n_arms))
        training = training.take(np.sort(np.concatenate([own[:ROWS_PER_ARM] for own in arms])))
    return Nuisance().fit(training, context).scores(held_out)
