"""`bakeoff init`: write a config, for a shipped study or for the user's file."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from bakeoff.errors import BakeoffError, unknown
from bakeoff.locations import shipped_studies
from bakeoff.writing import explaining_failure
lazy from bakeoff.cli.drafting import draft
lazy from bakeoff.cli.rehearsing import draft_rehearsal

CONFIG = Path("config.yaml")
REHEARSAL = "rehearsal.yaml"


def _option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, show_default=False)


def init(
    study: Annotated[
        str | None, typer.Argument(help=f"A shipped study: {', '.join(shipped_studies())}.")
    ] = None,
    data: Annotated[Path | None, _option("A table, such as a CSV, Excel or Parquet file.")] = None,
    like: Annotated[
        Path | None, _option("A config with a file, to rehearse on worlds like that file.")
    ] = None,
    treatment: Annotated[str | None, _option("The treatment's column.")] = None,
    outcome: Annotated[str | None, _option("The outcome's column.")] = None,
    covariates: Annotated[str | None, _option("Columns fixed before treatment, as A,B,C.")] = None,
    id_column: Annotated[str | None, _option("The column that names each row.", "--id")] = None,
    randomised: Annotated[
        bool, _option("Treatment was assigned at random.", "--randomised", "--randomized")
    ] = False,
    chance: Annotated[
        str | None, _option("The chance of treatment: a number, a column, or A=0.2,B=0.3.")
    ] = None,
    cluster: Annotated[str | None, _option("The column of groups assigned together.")] = None,
    weight: Annotated[str | None, _option("The column of units that a row stands for.")] = None,
    treated: Annotated[
        str | None, _option("The treated arms, as A,B. By default, all others.")
    ] = None,
    control: Annotated[str | None, _option("The control arm.")] = None,
    positive: Annotated[str | None, _option("The text outcome that counts as 1.")] = None,
    categorical: Annotated[str | None, _option("Numeric columns that are labels, as A,B.")] = None,
    encoding: Annotated[str | None, _option("Such as cp932. The default is utf-8.")] = None,
    sheet: Annotated[str | None, _option("A workbook's sheet.")] = None,
    decimal: Annotated[str | None, _option("The decimal mark: . or ,")] = None,
    date_format: Annotated[str | None, _option("Such as %d/%m/%Y.")] = None,
    missing: Annotated[str | None, _option("Spellings of a gap, as unknown,-999.")] = None,
    value: Annotated[
        str | None, _option("What one unit of the outcome is worth, or its column.")
    ] = None,
    cost: Annotated[
        str | None, _option("What treating one row costs: a number, a column, or A=1,B=2.")
    ] = None,
    budget: Annotated[float | None, _option("The largest share to treat, 0 to 1.")] = None,
    spend: Annotated[float | None, _option("The most money, on average over all rows.")] = None,
) -> None:
    """Write config.yaml here: a shipped study, or one for your own file.

    With --like, write rehearsal.yaml beside that config.
    """
    path = CONFIG if like is None else like.parent / REHEARSAL
    if path.exists():
        raise BakeoffError(f"{path} is already here. Edit it, move it, or use another folder.")
    scenario = _given(
        treatment=treatment,
        treated=treated,
        control=control,
        outcome=outcome,
        positive=positive,
        id=id_column,
        randomised=randomised or None,
        assignment_probability=_by_arm(chance, "--chance"),
        cluster=cluster,
        weight=weight,
        covariates=_split(covariates),
        categorical=_split(categorical),
        encoding=encoding,
        sheet=sheet,
        decimal=decimal,
        date_format=date_format,
        missing=_split(missing),
    )
    decision = _given(value=value, cost=_by_arm(cost, "--cost"), budget=budget, spend=spend)
    if like is not None:
        if study or data or scenario or decision:
            raise BakeoffError(f"--like takes all its settings from {like}. Give no others.")
        text, messages = draft_rehearsal(like), [f"Next: bakeoff run {shlex.quote(str(path))}"]
    elif data is None:
        if scenario or decision:
            raise BakeoffError("these options describe your own file. Name it with --data.")
        text, messages = _shipped(study), ["Next: bakeoff run"]
    elif study is not None:
        raise BakeoffError("give a shipped study or --data, not both.")
    elif treatment is None or outcome is None:
        raise BakeoffError("--data needs --treatment and --outcome, which name its columns.")
    else:
        text, messages = draft(data, scenario, decision, asking=sys.stdin.isatty())
    with explaining_failure(path), path.open("x", encoding="utf-8") as config:
        config.write(text)
    typer.echo("\n".join([f"Wrote {path}.", *messages]))


def _shipped(name: str | None) -> str:
    studies = {key.replace("_", "-"): path for key, path in shipped_studies().items()}
    name = next(iter(studies)) if name is None else name.replace("_", "-")
    if name not in studies:
        hint = " For your own file, use --data." if Path(name).is_file() else ""
        raise BakeoffError(unknown("study", name, studies) + hint)
    return studies[name].read_text(encoding="utf-8")


def _given(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _split(names: str | None) -> list[str] | None:
    return None if names is None else [n.strip() for n in names.split(",") if n.strip()]


def _by_arm(text: str | None, option: str) -> str | dict[str, str] | None:
    if text is None or "=" not in text:
        return text
    # An arm's name may hold a comma.
    pairs = re.findall(r"([^=]+)=([^=,]*)(?:,|$)", text)
    if ",".join(map("=".join, pairs)) != text.rstrip(",") or len(dict(pairs)) < len(pairs):
        raise BakeoffError(f"can't read {option} {text}. Name each arm once, as in A=1.5,B=2.")
    return {arm.strip(): amount.strip() for arm, amount in pairs}
