"""A file's columns of values and costs. They are read apart, so changing them refits nothing."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import SettingError
from bakeoff.scenarios.file.balance import imbalances
from bakeoff.scenarios.file.loading import read_units
from bakeoff.scenarios.file.settings import FileSettings
from bakeoff.tables.order import row_hashes
from bakeoff.tables.parsing import row_amounts

LEAST_ROWS = 20


def read_amounts(file: FileSettings, columns: Mapping[str, str], rows: Rows) -> dict[str, Floats]:
    """In the order of `rows`."""
    assert rows.places is not None
    found = {}
    for name, kind in columns.items():
        if name in (file.treatment, file.outcome):
            cure = f"Name a column with each row's {kind}, as it is known before treatment."
            raise SettingError(f"'{name}' is the {file.roles[name]}. {cure}", kind)
    try:
        paths = filter(None, [file.file, file.test_file])
        tables = [read_units(file, path, tuple(columns), has_truth=False).table for path in paths]
    except SettingError as error:  # The rest of the file has been read before.
        kind = next((kind for name, kind in columns.items() if f"'{name}'" in str(error)), "cost")
        raise SettingError(str(error), kind) from None
    for name, kind in columns.items():
        found[name] = np.concatenate([row_amounts(t, name, kind, file) for t in tables])[
            rows.places
        ]
    if rows.treatment is not None:
        for pair in replace(rows, covariates=pd.DataFrame(found)).pairs():
            _refuse_consequences(pair, columns)
    own = rows if file.cluster else replace(rows, clusters=None)  # Those of copies are places.
    order = _among_equals(own, len(tables[0]), list(found.values()))
    return {name: values[order] for name, values in found.items()}


def _refuse_consequences(rows: Rows, columns: Mapping[str, str]) -> None:
    """What was really spent on a row tells its arm, and a policy would be credited with that."""
    evidence = {} if rows.chances is None else imbalances(rows)
    for name, values in rows.covariates.items():
        zeros = values.eq(0).groupby(rows.observed.arm).agg(["mean", "size"])
        if zeros["size"].min() >= LEAST_ROWS and zeros["mean"][0] == 1 and zeros["mean"][1] < 0.5:
            evidence[str(name)] = "0 in every control row"
    for name, found in evidence.items():
        raise SettingError(
            f"'{name}' follows the treatment: it is {found}. Give every row the {columns[name]} "
            "that it would have if it were treated, as that was known beforehand.",
            columns[name],
        )


def _among_equals(rows: Rows, n_training: int, amounts: list[Floats]) -> NDArray[np.intp]:
    """Rows that are otherwise equal get their amounts in one order, however the file was sorted."""
    design = [rows.treatment, rows.outcome, rows.weights, rows.clusters]
    design += [] if rows.chances is None else [*rows.chances.T]
    is_test = np.asarray(rows.places) >= n_training
    keys = [row_hashes(rows.covariates), is_test, *(own for own in design if own is not None)]
    order = np.empty(len(rows), np.intp)
    order[np.lexsort(keys)] = np.lexsort([*amounts, *keys])
    return order
