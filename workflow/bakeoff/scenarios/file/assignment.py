"""How a file's rows came about: their weights, their chances and their clusters."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff.core.rows import Clusters, Floats, two_arm_chances
from bakeoff.scenarios.file.settings import FileSettings
from bakeoff.scenarios.file.units import Units
from bakeoff.tables.columns import any_spelling
from bakeoff.tables.parsing import numbers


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
    return two_arm_chances(np.concatenate([_chance_of_treatment(file, each) for each in files]))


def _chance_of_treatment(file: FileSettings, units: Units) -> Floats:
    given, table = file.assignment_probability, units.table
    if not isinstance(given, str):
        assert units.treatment is not None
        own = np.ones(len(table)) if units.weights is None else units.weights
        return np.full(len(table), given or math.fsum(own * units.treatment) / math.fsum(own))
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
