"""One order for the same rows, however their file was sorted."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff.randomness import stream


def row_hashes(table: pd.DataFrame) -> NDArray[np.uint64]:
    """A hash of each row's values. The columns' names don't count."""
    return np.asarray(pd.util.hash_pandas_object(table, index=False), np.uint64)


def content_order(
    covariates: pd.DataFrame, others: Iterable[NDArray[Any] | None]
) -> NDArray[np.intp]:
    """Positions in an order that looks random. `others` tell rows with equal covariates apart."""
    keys = [row_hashes(covariates), *(column for column in others if column is not None)]
    # Sorting alone would leave equal covariates side by side, in order of arm and outcome.
    return stream(0, "row order").permutation(np.lexsort(keys[::-1]))
