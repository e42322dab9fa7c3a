"""Refusing a file that reads well, but can't support the study that its settings describe."""

import numpy as np

from bakeoff.core.rows import Rows, arm_names
from bakeoff.errors import BakeoffError, SettingError, unknown
from bakeoff.graph.adjustment import check_edges
from bakeoff.scenarios.file.balance import imbalances, implausible_share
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
        counts = np.bincount(units.treatment, minlength=len(units.arms))
        groups = dict(zip(arm_names(units.arms[1:])[::-1], counts[::-1], strict=True))
    for group, count in groups.items():
        if count < 2 * file.folds:
            raise BakeoffError(
                f"{units.table.source} has {count} {group} rows with an outcome. "
                f"{file.folds} folds need at least {2 * file.folds}."
                + " Add rows, or leave that arm out of `treated`."
                * group.startswith("'")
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


def check_arms(file: FileSettings, rows: Rows, source: str, least: int) -> None:
    """Each arm needs `least` independent units."""
    units = np.arange(len(rows)) if rows.clusters is None else rows.clusters
    arms = np.zeros(len(rows)) if rows.treatment is None else rows.treatment
    for arm, name in enumerate(
        [""] if rows.treatment is None else [f" {name}" for name in rows.arm_names]
    ):
        if (count := len(np.unique_values(units[arms == arm]))) < least:
            what = (
                f"'{file.cluster}' clusters with{name} rows"
                if file.cluster
                else f"distinct{name} rows"
            )
            raise BakeoffError(f"{source} has {count} {what}, and needs at least {least}.")


def check_randomised(rows: Rows, source: str) -> None:
    """For one offer and the control."""
    treated = rows.arm_names[1]
    if shares := implausible_share(rows):
        used = "the rows used" if treated == "treated" else f"the {treated} and control rows"
        whose = used if rows.common_chance else f"a group of {used.removesuffix(' used')}"
        raise SettingError(
            f"{source}: {shares[0]:.1%} of {whose} are {treated}, too far from {shares[1]:.1%} to "
            "be chance. Give the chance of treatment within the compared arms, and check "
            "that no rows were lost. If whole groups were assigned together, set `cluster`.",
            "assignment_probability",
        )
    if found := imbalances(rows):
        listed = "; ".join(f"'{name}' is {evidence}" for name, evidence in found.items())
        raise SettingError(
            f"{source}: in a randomised study, nothing fixed before treatment differs this much "
            f"between the arms: {listed}. Remove {', '.join(found)} from the covariates or, if "
            "treatment did depend on them, don't declare the study randomised. If whole groups "
            "were assigned together, set `cluster`.",
            "covariates",
        )
