"""A student of which rows lack overlap. The nuisance model is far slower to ask."""

from collections.abc import Sequence

import numpy as np
lazy import pandas as pd

from bakeoff.core.fit import Fit
from bakeoff.core.overlap import Overlap
from bakeoff.core.rows import Rows
from bakeoff.models.base import Context
from bakeoff.models.distilled.student import Student, lesson_for
from bakeoff.models.regularised.boosted_additive import fit_boosted_additive

FEWEST = 5
"""Of the lesson's rows. Fewer show no region."""


def learn_lacking(
    fits: Sequence[Fit], overlap: Overlap, covariates: pd.DataFrame, context: Context
) -> Student | None:
    """Its scores are the log-odds that one of the nuisance `fits` says so."""
    lesson = lesson_for(covariates, context.rng("lesson"))
    chances = (fit.predict(lesson).chances for fit in fits)
    lacking = np.any([overlap.lacks(each) for each in chances if each is not None], axis=0)
    if np.count_nonzero(lacking) < FEWEST:
        return None
    found = fit_boosted_additive(Rows(lesson, lacking.astype(np.float64), True), context)
    assert found.trees is not None
    return Student(found.additive, found.trees)
