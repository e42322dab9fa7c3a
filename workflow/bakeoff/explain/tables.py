"""Tables of feature importance."""

import pandas as pd

from bakeoff.study import Study

IMPORTANCE = ["scenario", "model", "method", "feature", "importance"]


def tables(study: Study, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    return {"importance": pd.DataFrame(columns=IMPORTANCE)}
