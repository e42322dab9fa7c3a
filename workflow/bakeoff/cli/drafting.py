"""A first config for the user's file."""

import io
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import typer
from pydantic import ValidationError
from ruamel.yaml import YAML

from bakeoff.config.schema import DecisionSettings
from bakeoff.core.rows import Rows
from bakeoff.errors import BakeoffError, SettingError, unknown
from bakeoff.parts import Part
from bakeoff.scenarios.file import assignment
from bakeoff.scenarios.file.arms import UnclearArms
from bakeoff.scenarios.file.balance import imbalances
from bakeoff.scenarios.file.scenario import File
from bakeoff.scenarios.file.units import Units, possible_covariates, units_of
from bakeoff.tables.formats import read_table
from bakeoff.tables.table import Request, Table

Settings = dict[str, Any]

_CONFIRM = (
    "Only columns that were fixed BEFORE treatment may be covariates, "
    "and data can't tell which they are."
)
_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off")
_ORDER = ("file", "treatment", "treated", "control", "outcome")
_TEMPLATE = """\
name: {name}

scenarios:
  {name}:
{scenario}

models:
  auto: {{kind: auto}}            # a Bayesian average that grows into trees
  lightgbm: {{kind: lightgbm}}    # one model of the outcome, with treatment as a feature
  t_learner: {{kind: t_learner}}  # one model for each arm
  constant: {{kind: constant}}    # the same effect for everyone: the one to beat

metrics: [policy_value, dr_loss, r_loss, qini]

# Treat a row where value x effect > cost, best first, up to a share `budget` of the rows.
decision: {{value: {value}, cost: {cost}, budget: {budget}}}
"""


def draft(data: Path, given: Settings, decision: Settings, asking: bool) -> tuple[str, list[str]]:
    """The config's text, and what to tell the user. What is still open is left as a comment."""
    money = {"value": 1, "cost": 0, "budget": 1} | decision
    settings = {"file": data.as_posix(), **given}
    try:
        _checked(DecisionSettings, decision)
        open_lines, messages = _complete(settings, asking)
    except BakeoffError as error:
        # Messages name config keys, and here each key is an option.
        options = re.sub(r"`([a-z_]+)(?::( .*?))?`", _as_option, str(error))
        raise BakeoffError(options) from None
    keys = [*(key for key in _ORDER if key in settings), *(k for k in settings if k not in _ORDER)]
    lines = [f"{key}: {_yaml(settings[key])}" for key in keys] + open_lines
    if "id" not in settings:
        lines.append("# id: COLUMN        # names each row in the decision list")
    if not {"randomised", "assignment_probability"} & set(settings):
        lines.append("# randomised: true  # if every row had the same chance of treatment")
    if "cluster" not in settings:
        lines.append("# cluster: COLUMN   # if rows were assigned in groups, such as by store")
    if not decision:
        messages.insert(-1, "Treatment is taken to be free. Set its value and cost in `decision`.")
    name = re.sub(r"\W+", "_", data.name.partition(".")[0]).strip("_")[:60] or "campaign"
    text = _TEMPLATE.format(
        name=_yaml(name),
        scenario="\n".join(f"    {line}" for line in lines),
        **{key: _yaml(number) for key, number in money.items()},
    )
    return text, messages


def _complete(settings: Settings, asking: bool) -> tuple[list[str], list[str]]:
    """Fill in `settings` by asking. Give comment lines for what stays open, and messages."""
    file, lines, tasks = _checked(File, settings), [], []
    if file.assignment_probability is not None:  # a number is then written as one
        settings["assignment_probability"] = file.assignment_probability
    table = read_table(file.file, Request((*file.roles, *(file.covariates or ())), None), file)
    units = None
    try:
        units = units_of(table, file)
    except UnclearArms as unclear:
        if asking:
            for key in ("treated", "control"):
                if key not in settings:
                    arms = [arm for arm in unclear.arms if arm not in settings.values()]
                    settings[key] = _pick_one(f"Which is the {key} arm?", arms)
            file = _checked(File, settings)
            units = units_of(table, file)
        else:
            keys = [key for key in ("treated", "control") if key not in settings]
            lines.append(f"# Name two arms, of {_yaml(unclear.arms)}.")
            lines += [f"# {key}: ARM" for key in keys]
            tasks.append(f"set {' and '.join(keys)}; the arms are: {', '.join(unclear.arms)}")

    if file.covariates is None:
        candidates, remarks = _candidates(file, table, units)
        if asking:
            typer.echo("\n".join([*remarks, _CONFIRM]))
            settings["covariates"] = _pick_many("Which were fixed before treatment?", candidates)
        else:
            lines += [f"# {remark}" for remark in (*remarks, _CONFIRM)]
            lines.append("# Delete the others from the next line, then remove its #.")
            lines.append(f"# covariates: {_yaml(candidates)}")
            listed = "\n    ".join([", ".join(candidates), _CONFIRM, *remarks])
            tasks.append(f"confirm the covariates; the candidates are: {listed}")
    if tasks:
        return lines, ["\n  - ".join(["Before `bakeoff run`, edit it to:", *tasks])]
    return lines, [*_checked(File, settings).prepare().design.notes, "Next: bakeoff run"]


def _checked[P: Part](part: type[P], settings: Settings) -> P:
    try:
        return part.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        raise BakeoffError(str(cause or f"`{first['loc'][0]}`: {first['msg']}")) from None


def _candidates(file: File, table: Table, units: Units | None) -> tuple[list[str], list[str]]:
    """The columns that could be covariates, and remarks on the doubtful ones."""
    values, reasons = possible_covariates(table if units is None else units.table, file)
    if units is not None and (chances := assignment.chances(file, [units])) is not None:
        rows = Rows(pd.DataFrame(values), units.outcome, treatment=units.treatment, chances=chances)
        rows = replace(rows, weights=units.weights, clusters=assignment.clusters(file, [units]))
        for name, evidence in imbalances(rows).items():
            reasons.append(f"{name} differs between the arms ({evidence}).")
            del values[name]
    remarks = [f"Not listed: {reason}" for reason in reasons]
    if not values:
        raise BakeoffError(" ".join([f"{table.source} has no column to be a covariate.", *remarks]))
    return list(values), [" ".join(remark.split()) for remark in remarks]


def _pick_one(question: str, choices: list[str]) -> str:
    while len(picked := _pick_many(question, choices, "A number or a name")) != 1:
        typer.echo("Choose just one.")
    return picked[0]


def _pick_many(
    question: str, choices: list[str], how: str = "Numbers or names, as in 1-3,5"
) -> list[str]:
    typer.echo("\n".join([question, *(f"{at:4}  {name}" for at, name in enumerate(choices, 1))]))
    while True:
        answer = typer.prompt(how)
        words = [answer] if answer in choices else filter(None, map(str.strip, answer.split(",")))
        try:
            if picked := [name for word in words for name in _chosen(word, choices)]:
                return list(dict.fromkeys(picked))
        except SettingError as error:
            typer.echo(str(error))


def _chosen(word: str, choices: list[str]) -> list[str]:
    if word in choices:
        return [word]
    if span := re.fullmatch(r"(\d+)(?:-(\d+))?", word):
        first, last = int(span[1]), int(span[2] or span[1])
        if 1 <= first <= last <= len(choices):
            return choices[first - 1 : last]
    raise SettingError(unknown("choice", word, choices))


def _as_option(key: re.Match[str]) -> str:
    name = "chance" if key[1] == "assignment_probability" else key[1].replace("_", "-")
    return f"--{name}{key[2] or ''}"


def _yaml(value: Any) -> str:
    """One line of YAML. Only plain words go unquoted, so that 007 and no stay text."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    if re.fullmatch(r"[^\W\d][\w./-]*(?: [\w./-]+)*", value) and value.lower() not in _KEYWORDS:
        return value
    writer, quoted = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_style, writer.width = '"', sys.maxsize  # type: ignore[assignment]
    writer.dump(value, quoted)
    return quoted.getvalue().strip()
