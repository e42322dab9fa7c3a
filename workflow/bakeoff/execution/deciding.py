"""What `bakeoff decide` does, kept apart so that `--help` imports none of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bakeoff.core.fit import Fit, Predictions
from bakeoff.core.rows import Arms
from bakeoff.errors import BakeoffError, unknown
from bakeoff.execution.planning.plan import Plan
from bakeoff.execution.planning.planner import make_plan
from bakeoff.execution.running.session import complete
from bakeoff.policy.policy import decision_list
from bakeoff.scenarios.file.scenario import File
from bakeoff.study.results import Case, Entry, Study
from bakeoff.summary.csv import NEEDS_GUARD, csv_bytes, for_excel
from bakeoff.summary.policies import advise, selections_of
from bakeoff.tables.new_rows import NewRows, read_new_rows
from bakeoff.tables.notation import known_encoding
from bakeoff.verdict.advice import decision_sentence
from bakeoff.writing import write_whole


@dataclass(frozen=True)
class Order:
    new: Path
    output: Path
    config: Path
    model: str | None
    scenario: str | None
    encoding: str | None
    sheet: str | None
    cores: int | None


@dataclass(frozen=True)
class _SameForAll(Fit):
    effect: float

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return Predictions(effect=np.full(len(covariates), self.effect))


def write_decisions(order: Order) -> Iterator[str]:
    """Write the decision list, and give the lines to show the user."""
    _check_paths(order)
    plan = make_plan(order.config)
    case, file = _file_case(plan.study, order.scenario)
    for path in (order.new, *plan.publication.inputs):
        if order.output.resolve().is_relative_to(path.resolve()):
            raise BakeoffError(f"the output would overwrite {path.name}. Choose another with -o.")
    if order.output.exists() and not _is_replaceable(order.output):
        raise BakeoffError(f"{order.output} is not a decision list. Move it, or change -o.")
    new = _new_rows(order, case, file)
    if order.model is not None and not case.entry(order.model).model.predicts:
        raise BakeoffError(f"{order.model} gives only an average effect. Name another model.")

    study = plan.study
    fits = [blocks for e in case.entries for blocks in (e.fit_blocks, e.inner_blocks)]
    complete(plan, [case.select_blocks, *fits], order.cores)
    selections = selections_of(case)
    advice = advise(case, selections, study.decision) if selections else None
    verdict = decision_sentence(advice, study.decision) if advice else None
    name = order.model or (advice.model if advice and advice.action == "target" else None)
    refits: list[Fit]
    if name is not None:
        fit = _final_fit(plan, case, case.entry(name), order.cores)
        refits = _refits(case, case.entry(name))
    elif advice is None or advice.withheld:
        reason = verdict or f"'{case.name}' has no recommended policy."
        raise BakeoffError(f"{reason} To go ahead anyway, name a model with --model.")
    else:
        fit = _SameForAll(advice.constant)
        refits = [
            _SameForAll(effect) for s in selections.values() for effect in s.refitted_constants
        ]

    decision = study.decision.for_outcomes(case.samples.observed(case.seeds[0])["outcome"])
    table = decision_list(new, fit, refits, decision, case.seeds[0])
    try:
        write_whole(order.output.resolve(), for_excel(csv_bytes(table)))
    except OSError as error:
        raise BakeoffError(f"can't write {order.output}: {error.strerror}.") from None
    if verdict:
        yield verdict
    yield from new.notes
    yield from _summary(order.output, table, name)


def _check_paths(order: Order) -> None:
    if not order.new.exists():
        raise BakeoffError(f"can't find {order.new}, the file of rows to decide on.")
    if order.output.suffix.lower() != ".csv":
        raise BakeoffError(f"the decision list is a CSV file, so {order.output} must end in .csv.")
    if not order.output.parent.is_dir():
        raise BakeoffError(f"can't write {order.output}: its folder doesn't exist.")


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline(10_000)
    return not header or b",effect,net_gain,action,stability,caution\n" in header


def _file_case(study: Study, name: str | None) -> tuple[Case, File]:
    found = {
        case.name: (case, case.scenario)
        for case in study.cases
        if isinstance(case.scenario, File) and case.design.treatment is not None
    }
    if not found:
        raise BakeoffError(
            "deciding needs a scenario with a `file` and a `treatment`. "
            "`bakeoff init --data` writes one."
        )
    if name is None and len(found) > 1:
        raise BakeoffError(f"choose a scenario with --scenario: {', '.join(found)}.")
    if name is not None and name not in found:
        raise BakeoffError(unknown("file scenario", name, found))
    return found[name or next(iter(found))]


def _new_rows(order: Order, case: Case, file: File) -> NewRows:
    encoding = known_encoding(order.encoding or file.encoding)
    notation = file.model_copy(update={"encoding": encoding, "sheet": order.sheet})
    return read_new_rows(order.new, case.samples.setup().state.columns, file.id, notation)


def _final_fit(plan: Plan, case: Case, entry: Entry, cores: int | None) -> Fit:
    blocks = plan.fit_on_all_rows(case, entry)
    complete(plan, [blocks], cores)
    seed, report = next(blocks.each("report"))
    if report.failure:
        raise BakeoffError(f"the fit on all rows failed: {report.failure}")
    fit: Fit = blocks.read(seed, "fits")[frozenset()]
    return fit


def _refits(case: Case, entry: Entry) -> list[Fit]:
    return [fit for seed in case.seeds for left_out, fit in entry.fits(seed).items() if left_out]


def _summary(output: Path, table: pd.DataFrame, model: str | None) -> Iterator[str]:
    ids, columns = table.iloc[:, 0], table.iloc[:, 1:]
    n_treated = int((columns["action"] == "treat").sum())
    source = model or "the average effect"
    yield f"Wrote {output}: treat {n_treated:,} of {len(table):,} rows, by {source}."
    if n_unstable := int((columns["stability"] < 1).sum()):
        yield f"Actions that change in some refit: {n_unstable:,}. See `stability`."
    if n_marked := int((columns["caution"] != "").sum()):
        yield f"Rows unlike the training rows: {n_marked:,}. See `caution`."
    if n_guarded := int(ids.str.match(NEEDS_GUARD).sum()):
        yield f"Ids with a ' put in front, so that no spreadsheet runs them: {n_guarded:,}."
