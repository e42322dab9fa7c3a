"""Refusing a file that reads well, but can't support the study that its settings describe."""

import numpy as np

from bakeoff.core.rows import Rows
from bakeoff.errors import BakeoffError, SettingError, unknown
from bakeoff.graph.adjustment import check_edges
from bakeoff.scenarios.file.balance import imbalances, share_is_plausible
from bakeoff.scenarios.file.settings import FileSettings
from bakeoff.scenarios.file.units import Units


def check_test_rows(file: FileSettings, training: Units, test: Units) -> None:
    if len(test.table) < 2:
        raise BakeoffError(f"{test.table.source} needs at least two rows with an outcome.")
    if file.id is None:
        return
    trained_on = set(training.table.cells[file.id].tolist()) - {""}
    shared = np.array([name in trained_on for name in test.table.cells[file.id].tolist()], bool)
    if shared.any():
        cure = "Test on other units or, if these are later events, remove `id`."
        raise test.table.refusal(file.id, shared, f"is also in {training.table.source}. {cure}")


def check_enough(file: FileSettings, units: Units) -> None:
    groups = {"usable": len(units.outcome)}
    if units.treatment is not None:
        n_treated = int(units.treatment.sum())
        groups = {"treated": n_treated, "control": len(units.treatment) - n_treated}
    for group, count in groups.items():
        if count < 2 * file.folds:
            raise BakeoffError(
                f"{units.table.source} has {count} {group} rows with an outcome. "
                f"{file.folds} folds need at least {2 * file.folds}."
            )
    if np.ptp(units.outcome) == 0:
        raise SettingError(
            f"{units.table.source}: '{file.outcome}' is {units.outcome[0]:g} in every row used, "
            "so there is nothing to learn.",
            "outcome",
        )


def check_graph(
    file: FileSettings, edges: tuple[tuple[str, str], ...], names: tuple[str, ...]
) -> None:
    check_edges(edges, file.treatment, file.outcome, "edges")
    nodes = {node for edge in edges for node in edge}
    known = [*names, *file.hidden, file.outcome, *filter(None, [file.treatment])]
    if strangers := sorted(nodes.difference(known)):
        hint = unknown("variable", strangers[0], known)
        raise SettingError(f"{hint} Every node must be a covariate, or `hidden`.", "edges")
    if absent := [name for name in known if name not in nodes]:
        raise SettingError(f"'{absent[0]}' is in no edge. Say what it causes.", "edges")


def check_randomised(rows: Rows, probability: float) -> None:
    assert rows.treatment is not None
    if not share_is_plausible(rows.treatment, probability):
        raise SettingError(
            f"{rows.treatment.mean():.1%} of the rows used are treated, too far from "
            f"{probability:.1%} to be chance. Give the chance of treatment within the two "
            "compared arms, and check that no rows were lost.",
            "assignment_probability",
        )
    if found := imbalances(rows.covariates, rows.treatment):
        listed = "; ".join(f"'{name}' is {evidence}" for name, evidence in found.items())
        raise SettingError(
            f"in a randomised study, nothing fixed before treatment differs this much between the "
            f"arms: {listed}. Remove {', '.join(found)} from the covariates or, if treatment "
            "did depend on them, don't declare the study randomised.",
            "covariates",
        )
