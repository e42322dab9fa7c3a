"""`bakeoff decide`: an action for each row of a new file."""

from pathlib import Path
from typing import Annotated

import typer

lazy from bakeoff.execution.deciding import Order, write_decisions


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
    encoding: Annotated[
        str | None, typer.Option(help="The new file's encoding, if not the training file's.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The new workbook's sheet.")] = None,
    cores: Annotated[int | None, typer.Option(min=1, help="Cores to use.")] = None,
) -> None:
    """Say whom to treat among new rows."""
    for line in write_decisions(
        Order(new, output, config, model, scenario, encoding, sheet, cores)
    ):
        typer.echo(line)
