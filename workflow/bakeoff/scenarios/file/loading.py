"""Everything that a file scenario's seeds share, read and checked once."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.core.design import Design, Population, Setup
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import SettingError
from bakeoff.graph.adjustment import default_covariates
from bakeoff.scenarios.file import checks
from bakeoff.scenarios.file.settings import FileSettings
from bakeoff.scenarios.file.units import Units, possible_covariates, units_of
from bakeoff.tables.columns import Column, Labels, learn, unseen
from bakeoff.tables.formats import read_table
from bakeoff.tables.ids import looks_like_id
from bakeoff.tables.order import content_order
from bakeoff.tables.parsing import numbers
from bakeoff.tables.table import MissingColumn, Request, Table


@dataclass(frozen=True)
class FileState:
    """What a file scenario keeps beside its rows, to split them and to read later files."""

    columns: dict[str, Column]
    n_training: int
    population: Population | None


def load(file: FileSettings) -> Setup:
    training = _read(file, file.file, file.named_covariates, has_truth=file.test_file is None)
    names, notes = file.named_covariates, list(training.notes)
    if names is None:
        names, notes_on_ids = _unlisted_covariates(file, training.table)
        notes += notes_on_ids
    if not names:
        raise SettingError("models need at least one covariate.", "covariates")
    if stray := [name for name in file.categorical if name not in names]:
        raise SettingError(f"'{stray[0]}' is not among the covariates.", "categorical")
    parts = [training]
    if file.test_file is not None:
        parts.append(_read(file, file.test_file, names, has_truth=True))
        checks.check_test_rows(file, *parts)
        notes += parts[1].notes
    checks.check_enough(file, training)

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
        checks.check_graph(file, file.edges, names)
        adjusted = default_covariates(file.edges, file.hidden, file.treatment, file.outcome, names)
    if probability is not None:
        checks.check_randomised(rows.with_columns(adjusted), probability)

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


def _unlisted_covariates(file: FileSettings, table: Table) -> tuple[tuple[str, ...], list[str]]:
    """Every column but the ids, and a note on each id. With a treatment, the user must choose."""
    if file.treatment is not None:
        raise SettingError(
            "confirm the covariates. Only columns that were fixed before treatment may be "
            "used, and data can't tell which those are. Delete the others from this line, and add "
            f"it to the scenario: covariates: [{', '.join(possible_covariates(table, file)[0])}]",
            "covariates",
        )
    others = [name for name in table.cells if name not in file.roles]
    ids = [name for name in others if looks_like_id(table, name)]
    notes = [f"{name} looks like an id, so no model sees it." for name in ids]
    return tuple(sorted(set(others) - set(ids))), notes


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
    """Put each file's rows and true effects in `content_order`. Training rows stay first."""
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
