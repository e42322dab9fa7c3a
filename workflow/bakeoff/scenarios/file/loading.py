"""Everything that a file scenario's seeds share, read and checked once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.cache.layout import SUFFIX
from bakeoff.cache.records import Record, is_whole
from bakeoff.core.design import Design, Population, Setup
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats, Rows, arm_names, weights_of
from bakeoff.errors import SettingError
from bakeoff.graph.adjustment import default_covariates
from bakeoff.scenarios.file import assignment, checks
from bakeoff.scenarios.file.copies import copies
from bakeoff.scenarios.file.leaks import check_leaks
from bakeoff.scenarios.file.levels import keeping_confounders
from bakeoff.scenarios.file.settings import FileSettings
from bakeoff.scenarios.file.units import Units, possible_covariates, units_of
from bakeoff.tables.columns import Column, Labels, learn, unseen
from bakeoff.tables.formats import read_table
from bakeoff.tables.frames import read_frame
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
    training = read_units(file, file.file, file.named_covariates, has_truth=file.test_file is None)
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
        parts.append(read_units(file, file.test_file, names, has_truth=True))
        checks.check_test_rows(file, *parts)
        notes += parts[1].notes
    checks.check_enough(file, training)

    rows, columns, notes_on_columns = _rows(file, parts, names)
    adjusted = names
    if file.edges is not None:
        checks.check_graph(file, file.edges, names)
        adjusted = default_covariates(file.edges, file.hidden, file.treatment, file.outcome, names)
    n_training = len(training.table)
    rows, truths = _in_content_order(rows, parts, [_truth(file, part) for part in parts])
    if rows.clusters is None:
        rows, truths, notes_on_copies = _with_copies_together(rows, truths, n_training)
        notes += notes_on_copies
    _check_design(file, rows.with_columns(adjusted), parts)

    design = Design(
        outcome=file.outcome,
        binary_outcome=rows.binary_outcome,
        treatment=file.treatment,
        covariates=names,
        default_covariates=adjusted,
        n_rows=len(rows),
        n_test=len(rows) - n_training if parts[1:] else None,
        fresh_rows=False,
        truth_known=file.true_effect is not None,
        categorical=tuple(name for name in names if isinstance(columns[name], Labels)),
        edges=file.edges,
        hidden=file.hidden,
        randomised=rows.chances is not None,
        equal_chances=rows.chances is not None and assignment.KEY not in file.roles.values(),
        weighted=rows.weights is not None,
        notes=(*notes, *notes_on_columns, *_describe_design(file, rows)),
        offers=training.arms[1:],
        private=True,
    )
    state = FileState(columns, n_training, _population(rows, truths))
    return Setup(design, rows, truths[-1], state)


def _rows(
    file: FileSettings, parts: list[Units], names: tuple[str, ...]
) -> tuple[Rows, dict[str, Column], list[str]]:
    """All files' rows, what each covariate holds, and notes on that."""
    training, chances, notes = parts[0], assignment.chances(file, parts), []
    may_confound = training.treatment is not None and chances is None
    columns: dict[str, Column] = {}
    values: dict[str, pd.Series[Any]] = {}
    for name in names:
        column, first = learn(training.table, name, file, name in file.categorical)
        if may_confound and isinstance(column, Labels) and column.n_pooled:
            column, first = keeping_confounders(column, name, training, file)
        later = [column.for_models(column.read(part.table, name, file)) for part in parts[1:]]
        if later and isinstance(column, Labels):
            notes += _unseen_in_test(parts[1].table, name, later[0])
        columns[name] = column
        values[name] = pd.concat(map(pd.Series, [first, *later]), ignore_index=True)
        del training.table.cells[name]  # The text takes more memory than its values.
    outcome = np.concatenate([part.outcome for part in parts])
    arms = [part.treatment for part in parts if part.treatment is not None]
    rows = Rows(
        pd.DataFrame(values),
        outcome,
        binary_outcome=bool(np.isin(outcome, (0, 1)).all()),
        treatment=np.concatenate(arms) if arms else None,
        treatment_name=file.treatment or "",
        weights=assignment.weights(parts),
        chances=chances,
        clusters=assignment.clusters(file, parts),
        arm_names=arm_names(training.arms[1:]),
    )
    return rows, columns, notes + _describe(columns)


def _with_copies_together(
    rows: Rows, truths: list[Floats | None], n_training: int
) -> tuple[Rows, list[Floats | None], list[str]]:
    """Copies become a cluster, and a test row that copies a training row is left out."""
    if (clusters := copies(rows)) is None:
        return rows, truths, []
    at, notes = np.arange(len(rows)), []
    kept = (at < n_training) | (clusters >= n_training)
    if n_copies := np.count_nonzero(kept & (clusters != at)):
        notes += [f"Duplicated rows, each kept in one cluster with its original: {n_copies:,}."]
        rows = replace(rows, clusters=clusters)
    if not kept.all():
        notes += [f"Test rows left out as duplicates of training rows: {np.sum(~kept):,}."]
        rows, later = rows.take(kept), truths[1]
        truths = [truths[0], None if later is None else later[kept[n_training:]]]
    return rows, truths, notes


def _check_design(file: FileSettings, rows: Rows, parts: list[Units]) -> None:
    is_test = np.arange(len(rows)) >= len(parts[0].table)
    for part, which, least in zip(parts, (~is_test, is_test), (file.folds, 2), strict=False):
        own = rows if which.all() else rows.take(which)
        if part is parts[0] or file.true_effect is None:
            checks.check_arms(file, own, part.table.source, least)
            for pair in own.pairs() if own.chances is not None else ():
                checks.check_randomised(pair, part.table.source)
    for pair in rows.pairs() if rows.treatment is not None else ():
        check_leaks(pair, file.outcome)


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


def read_units(
    file: FileSettings, path: Path, covariates: tuple[str, ...] | None, has_truth: bool
) -> Units:
    truth = () if file.true_effect is None else (file.true_effect,)
    required = [name for name in file.roles if has_truth or name not in truth]
    request = Request((*required, *(covariates or ())), None if covariates is None else truth)
    try:
        return units_of(_read(path, request, file), file)
    except MissingColumn as error:
        listing = "edges" if file.covariates is None and file.edges else "covariates"
        raise SettingError(str(error), file.roles.get(error.column, listing)) from None


def _read(path: Path, request: Request, file: FileSettings) -> Table:
    """A DataFrame that was given to `compare` waits in a record."""
    if path.suffix == SUFFIX and is_whole(path):
        return read_frame(Record(path)["frame"], path.stem, request, file)
    return read_table(path, request, file)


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
        own = slice(start, start + len(part.table))
        covariates, chance = rows.covariates.iloc[own], rows.chances
        given = part.weights, *(() if chance is None else chance[own, 1:].T)
        design = *given, None if rows.clusters is None else rows.clusters[own]
        order = content_order(covariates, (part.treatment, part.outcome, truth, *design))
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
    last = slice(-len(effect), None)
    weights = weights_of(rows)[last]
    ate, treated = Mean.of(effect, weights), weights * rows.treatment[last]
    att = np.sum(effect * treated) / treated.sum()
    # Test rows alone are only a sample of the population that the models were fitted on.
    return Population(ate.value, float(att), 0.0 if len(known) == len(truths) else ate.se)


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
        if isinstance(column, Labels) and (count := column.n_pooled):
            notes.append(f"The {count:,} rarest categories of {name} are pooled into one.")
    return notes


def _describe_design(file: FileSettings, rows: Rows) -> Iterator[str]:
    if file.cluster is not None and rows.clusters is not None:
        yield f"Intervals allow for {rows.clusters.max() + 1:,} clusters, by {file.cluster}."
    if (weights := rows.weights) is not None:
        worth = weights.sum() ** 2 / np.square(weights).sum()
        yield f"Weighted by {file.weight}, the rows are worth {worth:,.0f} of equal weight."
