"""Tables about graphs and adjustment."""

from collections.abc import Mapping

import pandas as pd

from bakeoff.graph.adjustment import Question
from bakeoff.graph.describe import variable_roles
from bakeoff.study import Study


def tables(study: Study, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    rows = [
        (case.name, name, role, name in case.design.hidden, name in case.design.default_covariates)
        for case in study.cases
        if (question := Question.of(case.design))
        for name, role in variable_roles(case.design, question).items()
    ]
    columns = ["scenario", "variable", "role", "hidden", "default_covariate"]
    return {"roles": pd.DataFrame(rows, columns=columns)} if rows else {}
