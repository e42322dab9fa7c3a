"""`bakeoff decide`: an action for each row of a new file."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer
lazy import pandas as pd

from bakeoff.errors import BakeoffError
lazy from bakeoff.core.rows import Floats
lazy from bakeoff.execution.deciding import file_case, policy_for, schema_of
lazy from bakeoff.execution.planning.planner import make_plan
lazy from bakeoff.summary.csv import NEEDS_GUARD, csv_bytes, for_excel
lazy from bakeoff.verdict.advice import decision_sentence
lazy from bakeoff.verdict.wording import counted
lazy from bakeoff.writing import write_whole


def decide(
    new: Annotated[Path, typer.Argument(help="The rows to decide on: id and covariates.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")] = Path(
        "decisions.csv"
    ),
    config: Annotated[Path, typer.Option(help="The study to rely on.")] = Path("config.yaml"),
    model: Annotated[
        str | None, typer.Option(help="Use this model, not the recommended one.")
    ] = None,
    scenario: Annotated[
        str | None, typer.Option(help="The file scenario, if the study has several.")
    ] = None,
    total: Annotated[
        float | None, typer.Option(help="The most money for these rows, in place of `spend`.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The new file's encoding, if not the training file's.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The new workbook's sheet.")] = None,
    cores: Annotated[int | None, typer.Option(min=1, help="Cores to use.")] = None,
) -> None:
    """Say whom to treat among new rows, and with which offer."""
    _check_paths(new, output)
    if total is not None and not 0 < total < math.inf:
        raise BakeoffError(f"--total must be an amount above 0, but is {total:g}.")
    plan = make_plan(config)
    case = file_case(plan.study, scenario)
    _refuse_overwriting(output, [new, *plan.publication.inputs])
    schema = schema_of(case)
    rows = schema.read(new, encoding, sheet)  # before any job, so that a bad file fails at once
    if total is not None:  # Which policy is best depends on the money.
        size = len(rows.ids) if rows.weights is None else float(rows.weights.sum())
        plan = make_plan(config, spend=total / (size or 1))
        case = plan.study.case(case.name)
    policy, advice = policy_for(plan, case, schema, model, cores)
    table = policy.decide(rows)
    try:
        write_whole(output.resolve(), for_excel(csv_bytes(table)))
    except OSError as error:
        raise BakeoffError(f"can't write {output}: {error.strerror}.") from None
    source = policy.model or "the average effect"
    verdict = [decision_sentence(advice)] if advice else []
    summary = _summary(output, table, source, policy.offers, rows.weights)
    for line in (*verdict, *rows.notes, *summary):
        typer.echo(line)


def _check_paths(new: Path, output: Path) -> None:
    if not new.exists():
        raise BakeoffError(f"can't find {new}, the file of rows to decide on.")
    if output.suffix.lower() != ".csv":
        raise BakeoffError(f"the decision list is a CSV file, so {output} must end in .csv.")
    if not output.parent.is_dir():
        raise BakeoffError(f"can't write {output}: its folder doesn't exist.")


def _refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if output.resolve().is_relative_to(path.resolve()):
            raise BakeoffError(f"the output would overwrite {path.name}. Choose another with -o.")
    if output.exists():
        with output.open("rb") as file:
            header = file.readline(10_000)
        if header and b",effect,net_gain,action,stability,caution" not in header:
            raise BakeoffError(f"{output} is not a decision list. Move it, or change -o.")


def _summary(
    output: Path, table: pd.DataFrame, source: str, offers: tuple[str, ...], weights: Floats | None
) -> Iterator[str]:
    ids, columns = table.iloc[:, 0], table.iloc[:, 1:]
    n_treated = int((columns["action"] != "control").sum())
    yield f"Wrote {output}: treat {n_treated:,} of {len(table):,} rows, by {source}."
    if "cost" in columns:
        spent = columns["cost"] * (1 if weights is None else weights)
        for arm in offers if len(offers) > 1 else ():
            own = columns["action"] == arm
            yield f"  {arm}: {counted(int(own.sum()), 'row')}, costing {spent[own].sum():,.2f}."
        yield f"The total cost is {spent.sum():,.2f}."
    if n_unstable := int((columns["stability"] < 1).sum()):
        yield f"Actions that a refit or a new lottery may change: {n_unstable:,}. See `stability`."
    if n_marked := int((columns["caution"] != "").sum()):
        yield f"Rows unlike the training rows, or without overlap: {n_marked:,}. See `caution`."
    if n_guarded := int(ids.str.match(NEEDS_GUARD).sum()):
        yield f"Ids with a ' put in front, so that no spreadsheet runs them: {n_guarded:,}."
