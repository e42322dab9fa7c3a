"""`bakeoff decide`: an action for each row of a new file."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from bakeoff.errors import BakeoffError
lazy from bakeoff.cli.lists import refuse_overwriting, writing_list
lazy from bakeoff.execution.deciding import file_case, policy_for, schema_of
lazy from bakeoff.execution.planning.planner import make_plan
lazy from bakeoff.parts import checked
lazy from bakeoff.policy.listing import Listing, check_options
lazy from bakeoff.policy.policy import Policy
lazy from bakeoff.tables.new_rows import NewRows, Schema
lazy from bakeoff.tables.notation import Notation

BATCH_VALUES = 500_000
"""With the fixed cut-off, about this many are read at a time."""
Config = Annotated[Path | None, typer.Option(help="The study to rely on, if not config.yaml.")]
ModelName = Annotated[str | None, typer.Option(help="Use this model, not the recommended one.")]
Scenario = Annotated[str | None, typer.Option(help="The file scenario, if the study has several.")]
Cores = Annotated[int | None, typer.Option(min=1, help="Cores to use.")]
DEFAULT_CONFIG = Path("config.yaml")


def decide(
    new: Annotated[Path, typer.Argument(help="The rows to decide on: id and covariates.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")] = Path(
        "decisions.csv"
    ),
    config: Config = None,
    model: ModelName = None,
    scenario: Scenario = None,
    saved: Annotated[
        Path | None, typer.Option("--policy", help="A saved policy, in place of a study.")
    ] = None,
    total: Annotated[
        float | None, typer.Option(help="The most money for these rows, in place of `spend`.")
    ] = None,
    cutoff: Annotated[
        str,
        typer.Option(
            help="`batch` shares out the limits among these rows. `fixed` judges each alone."
        ),
    ] = "batch",
    holdout: Annotated[float, typer.Option(help="The share of the rows to leave to chance.")] = 0.0,
    encoding: Annotated[
        str | None, typer.Option(help="The new file's encoding, if not the training file's.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The new workbook's sheet.")] = None,
    decimal: Annotated[str | None, typer.Option(help="Its decimal mark, if ambiguous.")] = None,
    date_format: Annotated[str | None, typer.Option(help="Its dates' pattern, likewise.")] = None,
    cores: Cores = None,
) -> None:
    """Say whom to treat among new rows, and with which offer."""
    _check_paths(new, output)
    written = {"encoding": encoding, "decimal": decimal, "date_format": date_format}

    def read(schema: Schema, inputs: Iterable[Path]) -> tuple[NewRows, Iterable[NewRows]]:
        """The first batch is read before any job, so that a bad file fails at once."""
        check_options(cutoff, holdout, total, bool(schema.id_name))
        refuse_overwriting(output, [new, *inputs])
        given = {key: own for key, own in written.items() if own} | {"sheet": sheet}
        schema = replace(schema, notation=checked(Notation, dict(schema.notation) | given))
        size = BATCH_VALUES // (len(schema.required) + 10) if cutoff == "fixed" else None
        batches = schema.batches(new, size)
        return next(batches), batches

    if saved:
        if config or model or scenario:
            raise BakeoffError("--policy stands alone. Remove --config, --model and --scenario.")
        policy = Policy.load(saved)
        first, rest = read(policy.schema, [saved])
    else:
        plan = make_plan(config or DEFAULT_CONFIG)
        case = file_case(plan.study, scenario)
        first, rest = read(schema := schema_of(case), plan.publication.inputs)
        if total is not None:  # Which policy is best depends on the money.
            plan = make_plan(plan.config_path, spend=total / (first.size or 1))
        policy = policy_for(plan, plan.study.case(case.name), schema, model, cores)[0]
    listing = Listing(policy, cutoff, holdout, total)
    with writing_list(output) as file:
        for rows in chain([first], rest):
            file.add(listing.of(rows), rows.weights)
    for line in (*policy.evidence.verdict, *listing.notes(), *file.summary(output, policy)):
        typer.echo(line)


def _check_paths(new: Path, output: Path) -> None:
    if not new.exists():
        raise BakeoffError(f"can't find {new}, the file of rows to decide on.")
    if output.suffix.lower() != ".csv":
        raise BakeoffError(f"the decision list is a CSV file, so {output} must end in .csv.")
    if not output.parent.is_dir():
        raise BakeoffError(f"can't write {output}: its folder doesn't exist.")
