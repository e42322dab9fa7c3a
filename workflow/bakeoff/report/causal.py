"""Figures about graphs and adjustment."""

from collections.abc import Iterable, Mapping

import pandas as pd

from bakeoff.report.figure import Figure
from bakeoff.study import Study


def figures(study: Study, tables: Mapping[str, pd.DataFrame]) -> Iterable[Figure]:
    return ()
