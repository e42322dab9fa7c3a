"""Everything that a file scenario's seeds share, read and checked once."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.core.design import Design, Population, Setup
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import BakeoffError, SettingError, unknown
from bakeoff.graph.adjustment import check_edges, default_covariates
from bakeoff.scenarios.file.balance import imbalances, share_is_plausible
from bakeoff.scenarios.file.settings import FileSettings
from bakeoff.scenarios.file.units import Units, units_of
from bakeoff.tables.columns import Column, Labels, learn, numbers, unseen
from bakeoff.tables.formats import read_table
from bakeoff.tables.ids import looks_like_id
from bakeoff.tables.order import content_order
from bakeoff.tables.table import MissingColumn, Request, Table


@dataclass(frozen=True)
class FileState:
    columns: dict[str, Column]
    n_training: int
    population: Population | None


def load(file: FileSettings) -> Setup:
    training = _read(file, file.file, file.named_covariates, has_truth=file.test_file is None)
    names, notes = file.named_covariates, list(training.notes)
    if names is None:
        table = training.table
        others = [name for name in table.cells if name not in file.roles]
        candidates = [name for name in others if not looks_like_id(table, name)]
        if file.treatment is not None:
            candidates = [name for name in candidates if _is_readable(table, name, file)]
            raise SettingError(
                "confirm the covariates. Only columns that were fixed before treatment may be "
                "used, and data can't tell which those are. Delete the others from this line, "
                f"and add it to the scenario: covariates: [{', '.join(candidates)}]",
                "covariates",
            )
        names = tuple(sorted(candidates))
        notes += [
            f"{name} looks like an id, so no model sees it." for name in others if name not in names
        ]
    if not names:
        raise SettingError("models need at least one covariate.", "covariates")
    if stray := [name for name in file.categorical if name not in names]:
        raise SettingError(f"'{stray[0]}' is not among the covariates.", "categorical")
    parts = [training]
    if file.test_file is not None:
        parts.append(_read(file, file.test_file, names, has_truth=True))
        _check_test_rows(file, *parts)
        notes += parts[1].notes
    _check_enough(file, training)

    columns: dict[str, Column] = {}
    values: dict[str, pd.Series[Any]] = {}
    for name in names:
        columns[name], first = learn(training.table, name, file, name in file.categorical)
        later = [columns[name].read(part.table, name, file) for part in parts[1:]]
        if later and isinstance(columns[name], Labels):
            notes += _unseen_in_test(parts[1].table, name, later[0])
        values[name] = pd.concat(map(pd.Series, [first, *later]), ignore_index=True)
        del training.table.cells[name]  # The text takes more memory than its values.
    outcome = np.concatenate([part.outcome for part in parts])
    arms = [part.treatment for part in parts if part.treatment is not None]
    treatment = np.concatenate(arms) if arms else None
    probability = file.assignment_probability
    if file.randomised and probability is None and treatment is not None:
        probability = float(treatment.mean())
    rows = Rows(
        pd.DataFrame(values, copy=False),
        outcome,
        binary_outcome=bool(np.isin(outcome, (0, 1)).all()),
        treatment=treatment,
        treatment_name=file.treatment or "",
        assignment_probability=probability,
    )
    adjusted = names
    if file.edges is not None:
        _check_graph(file, file.edges, names)
        adjusted = default_covariates(file.edges, file.hidden, file.treatment, file.outcome, names)
    if probability is not None:
        _check_randomised(rows.with_columns(adjusted), probability)

    rows, truths = _in_content_order(rows, parts, [_truth(file, part) for part in parts])
    design = Design(
        outcome=file.outcome,
        binary_outcome=rows.binary_outcome,
        treatment=file.treatment,
        covariates=names,
        default_covariates=adjusted,
        n_rows=len(rows),
        n_test=len(parts[1].table) if parts[1:] else None,
        fresh_rows=False,
        truth_known=file.true_effect is not None,
        categorical=tuple(name for name in names if isinstance(columns[name], Labels)),
        edges=file.edges,
        hidden=file.hidden,
        randomised=probability is not None,
        assignment_probability=probability,
        notes=(*notes, *_describe(columns)),
        private=True,
    )
    state = FileState(columns, len(training.table), _population(rows, truths))
    return Setup(design, rows, truths[-1], state)


def _is_readable(table: Table, name: str, file: FileSettings) -> bool:
    try:
        learn(table, name, file, name in file.categorical)
    except BakeoffError:
        return False
    return True


def _read(
    file: FileSettings, path: Path, covariates: tuple[str, ...] | None, has_truth: bool
) -> Units:
    truth = () if file.true_effect is None else (file.true_effect,)
    required = [name for name in file.roles if has_truth or name not in truth]
    request = Request((*required, *(covariates or ())), None if covariates is None else truth)
    try:
        return units_of(read_table(path, request, file), file)
    except MissingColumn as error:
        listing = "edges" if file.covariates is None and file.edges else "covariates"
        raise SettingError(str(error), file.roles.get(error.column, listing)) from None


def _check_test_rows(file: FileSettings, training: Units, test: Units) -> None:
    if len(test.table) < 2:
        raise BakeoffError(f"{test.table.source} needs at least two rows with an outcome.")
    if file.id is None:
        return
    trained_on = set(training.table.cells[file.id].tolist()) - {""}
    shared = np.array([name in trained_on for name in test.table.cells[file.id].tolist()], bool)
    if shared.any():
        cure = "Test on other units or, if these are later events, remove `id`."
        raise test.table.refusal(file.id, shared, f"is also in {training.table.source}. {cure}")


def _check_enough(file: FileSettings, units: Units) -> None:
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


def _check_graph(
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


def _check_randomised(rows: Rows, probability: float) -> None:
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


def _truth(file: FileSettings, units: Units) -> Floats | None:
    if file.true_effect is None or file.true_effect not in units.table.cells:
        return None
    values = numbers(units.table, file.true_effect, file)
    if (gaps := np.isnan(values)).any():
        raise units.table.refusal(file.true_effect, gaps, "is a gap. Give every row's true effect.")
    return values


def _in_content_order(
    rows: Rows, parts: list[Units], truths: list[Floats | None]
) -> tuple[Rows, list[Floats | None]]:
    """Each file's rows and their true effects. Training rows stay ahead of test rows."""
    orders, ordered, start = [], [], 0
    for part, truth in zip(parts, truths, strict=True):
        covariates = rows.covariates.iloc[start : start + len(part.table)]
        order = content_order(covariates, (part.treatment, part.outcome, truth))
        orders.append(start + order)
        ordered.append(None if truth is None else truth[order])
        start += len(order)
    places = np.concatenate(orders)
    return replace(rows.take(places), places=places), ordered


def _population(rows: Rows, truths: list[Floats | None]) -> Population | None:
    known = [truth for truth in truths if truth is not None]
    if not known or rows.treatment is None:
        return None
    effect = np.concatenate(known)
    treatment = rows.treatment[-len(effect) :]
    # Test rows alone are only a sample of the population that the models were fitted on.
    error = 0.0 if len(known) == len(truths) else float(effect.std() / np.sqrt(len(effect)))
    return Population(float(effect.mean()), float(effect[treatment == 1].mean()), error)


def _unseen_in_test(test: Table, name: str, values: Any) -> list[str]:
    count = np.count_nonzero(unseen(test.cells[name], values))
    note = f"{test.source}: {name} has an unseen category, read as a gap, in {count:,} of its rows."
    return [note] if count else []


def _describe(columns: dict[str, Column]) -> list[str]:
    notes = []
    for kind, label in (("category", "categories"), ("date", "dates (days since 1970)")):
        if names := [name for name, column in columns.items() if column.kind == kind]:
            notes.append(f"Read as {label}: {', '.join(names)}.")
    for name, column in columns.items():
        if isinstance(column, Labels) and len(column.seen) > len(column.levels):
            n_pooled = len(column.seen) - len(column.levels) + 1
            notes.append(f"The {n_pooled:,} rarest categories of {name} are pooled into one.")
    return notes
