"""How a file's rows came about: their weights, their chances and their clusters."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff.core.rows import Clusters, Floats
from bakeoff.errors import SettingError, unknown
from bakeoff.parts import of_arm
from bakeoff.scenarios.file.settings import FileSettings
from bakeoff.scenarios.file.units import Units
from bakeoff.tables.columns import any_spelling
from bakeoff.tables.parsing import numbers
from bakeoff.tables.table import Table

KEY = "assignment_probability"
ROUNDING = 0.0051
"""Of each chance, as when a third is written 0.33."""


def weights(files: Sequence[Units]) -> Floats | None:
    """Scaled to a mean of 1, so that priors and penalties keep their meaning.

    Sums here are exact, so the order of the file changes no digit.
    """
    given = [units.weights for units in files if units.weights is not None]
    return (
        np.concatenate([each * (len(each) / math.fsum(each)) for each in given]) if given else None
    )


def chances(file: FileSettings, files: Sequence[Units]) -> Floats | None:
    if not file.randomised and file.assignment_probability is None:
        return None
    return np.asfortranarray(np.concatenate([_chances_of(file, each) for each in files]))


def _chances_of(file: FileSettings, units: Units) -> Floats:
    given, (control, *offers) = file.assignment_probability, units.arms
    if given is None:
        own = np.ones(len(units.table)) if units.weights is None else units.weights
        totals = (math.fsum(own[units.treatment == arm]) for arm in range(1, len(units.arms)))
        each = [np.full(len(own), total / math.fsum(own)) for total in totals]
        return np.array([1 - sum(each), *each]).T
    given = given if isinstance(given, dict) else {offers[0]: given}
    for arm in given:
        if not of_arm(dict.fromkeys(units.arms, True), arm):
            raise SettingError(unknown("compared arm", arm, units.arms), KEY, arm)
    each = [_chance(file, units.table, arm, of_arm(given, arm)) for arm in offers]
    stated = of_arm(given, control)
    rest = 1 - sum(each) if stated is None else _chance(file, units.table, control, stated)
    table = np.array([rest, *each]).T
    total = table.sum(axis=1)
    if (bad := (table[:, 0] < 1e-9) | (np.abs(total - 1) > ROUNDING * len(units.arms))).any():
        seen = (total - table[:, 0] if stated is None else total)[bad][0]
        problem = f"add up to {seen:.3g}" + ", which leaves none for the control" * (stated is None)
        cure = "Give each arm's chance within the compared arms, so that all add up to 1."
        if columns := [own for own in given.values() if isinstance(own, str)]:
            raise units.table.refusal(columns[0], bad, f"and the other chances {problem}. {cure}")
        raise SettingError(f"the chances {problem}. {cure}", KEY)
    return table if stated is None else table / total[:, None]


def _chance(file: FileSettings, table: Table, arm: str, given: float | str | None) -> Floats:
    if given is None:
        raise SettingError(f"the arm '{arm}' has no chance. Give one for each treated arm.", KEY)
    if not isinstance(given, str):
        return np.full(len(table), given)
    chance = numbers(table, given, file)
    if (bad := ~((chance > 0) & (chance < 1))).any():
        cure = "Give each row's chance of treatment, and leave out rows whose arm was certain."
        raise table.refusal(given, bad, f"isn't above 0 and below 1. {cure}")
    return chance


def clusters(file: FileSettings, files: Sequence[Units]) -> Clusters | None:
    """Numbered in the order of their names, which the order of the rows doesn't change."""
    if file.cluster is None:
        return None
    names: list[NDArray[np.object_]] = []
    for units in files:
        table = units.table
        texts, codes = table.values(file.cluster)
        if (gaps := table.cells[file.cluster] == "").any():
            cure = "Give every row a cluster, or one of its own if it stands alone."
            raise table.refusal(file.cluster, gaps, f"is a gap. {cure}")
        own = np.array([any_spelling(text) for text in texts], object)[codes]
        if names and (shared := pd.Index(own).isin(names[0])).any():
            cure = "Test on other clusters, or put all the rows in one file."
            problem = f"is also in {files[0].table.source}. {cure}"
            raise table.refusal(file.cluster, shared, problem)
        names.append(own)
    return pd.factorize(np.concatenate(names), sort=True)[0]
