"""Figures of Shapley values."""

from collections.abc import Iterator

import pandas as pd

from bakeoff.report.figure import Figure
from bakeoff.study import Study


def figures(study: Study, tables: dict[str, pd.DataFrame]) -> Iterator[Figure]:
    yield from ()
