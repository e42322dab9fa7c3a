"""A first config for the user's file."""

import io
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import typer
from ruamel.yaml import YAML

from bakeoff.config.starting import STARTING
from bakeoff.core.rows import Rows, arm_names
from bakeoff.errors import BakeoffError, SettingError, unknown
from bakeoff.limits import MAX_ARMS
from bakeoff.parts import checked
from bakeoff.policy.settings import DecisionSettings
from bakeoff.scenarios.file import assignment
from bakeoff.scenarios.file.arms import UnclearArms, meaning
from bakeoff.scenarios.file.balance import imbalances
from bakeoff.scenarios.file.scenario import File
from bakeoff.scenarios.file.units import Units, possible_covariates, units_of
from bakeoff.tables.formats import read_table
from bakeoff.tables.parsing import NUMERIC_GAPS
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

{starting}

# Treat a row where value x effect > cost, best first, up to a share `budget` of the rows.
decision: {decision}
"""


def draft(data: Path, given: Settings, decision: Settings, asking: bool) -> tuple[str, list[str]]:
    """The config's text, and what to tell the user. What is still open is left as a comment."""
    settings = {"file": data.as_posix(), **given}
    try:
        stated = checked(DecisionSettings, decision)
        decision = {key: getattr(stated, key) for key in decision}
        open_lines, messages = _complete(settings, decision, asking)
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
    offers = settings.get("treated")
    free = dict.fromkeys(offers, 0) if isinstance(offers, list) else 0
    money = {"value": 1, "cost": free, "budget": 1} | decision
    if not decision:
        messages.insert(-1, "Treatment is taken to be free. Set its value and cost in `decision`.")
    name = re.sub(r"\W+", "_", data.name.partition(".")[0]).strip("_")[:60] or "campaign"
    text = _TEMPLATE.format(
        name=_yaml(name),
        scenario="\n".join(f"    {line}" for line in lines),
        starting=STARTING,
        decision=_yaml(money),
    )
    return text, messages


def _complete(settings: Settings, decision: Settings, asking: bool) -> tuple[list[str], list[str]]:
    """Fill in the settings by asking. Give comment lines for what stays open, and messages."""
    file, lines, tasks = checked(File, settings), [], []
    if file.assignment_probability is not None:  # a number is then written as one
        settings["assignment_probability"] = file.assignment_probability
    table = read_table(file.file, Request((*file.roles, *(file.covariates or ())), None), file)
    _name_offers(settings, table)
    file, units = checked(File, settings), None
    try:
        units = units_of(table, file)
    except UnclearArms as unclear:
        if asking:
            _ask_for_arms(settings, unclear.arms)
            file = checked(File, settings)
            units = units_of(table, file)
        else:
            keys = [key for key in ("treated", "control") if key not in settings]
            lines.append(
                f"# Name the control, and one treated arm or a list, of {_yaml(unclear.arms)}."
            )
            lines += [f"# {key}: ARM" for key in keys]
            tasks.append(f"set {' and '.join(keys)}; the arms are: {', '.join(unclear.arms)}")
    if asking and units and len(units.arms) > 2 and "cost" not in decision:
        costs = {arm: typer.prompt(f"What does {arm} cost a row?", "0") for arm in units.arms[1:]}
        decision["cost"] = checked(DecisionSettings, {"cost": costs}).cost
    money = checked(DecisionSettings, decision)
    if units:
        money.check_arms(units.arms[1:])
        money = money.for_offers(units.arms[1:])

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
    setup = (file := checked(File, settings)).prepare()
    if money.columns:
        file.amounts(money.columns, setup)
    return lines, [*setup.design.notes, "Next: bakeoff run"]


def _name_offers(settings: Settings, table: Table) -> None:
    """Split a list of treated arms or, given only the control, take all the others."""
    texts = reversed(table.values(settings["treatment"])[0])
    arms = {meaning(text): text for text in texts if meaning(text) not in NUMERIC_GAPS}
    if "treated" in settings:
        if "," in (treated := settings["treated"]) and meaning(treated) not in arms:
            settings["treated"] = [arm.strip() for arm in treated.split(",") if arm.strip()]
    elif "control" in settings:
        others = sorted(text for m, text in arms.items() if m != meaning(settings["control"]))
        if 1 < len(others) < MAX_ARMS:
            settings["treated"] = others


def _ask_for_arms(settings: Settings, arms: list[str]) -> None:
    left = [arm for arm in arms if arm != settings.get("control")]
    treated = settings.get("treated") or _pick_many("Which are the treated arms?", left)
    treated = [treated] if isinstance(treated, str) else treated
    settings["treated"] = treated if len(treated) > 1 else treated[0]
    if "control" not in settings:
        left = [arm for arm in arms if arm not in treated]
        settings["control"] = _pick_one("Which is the control arm?", left)


def _candidates(file: File, table: Table, units: Units | None) -> tuple[list[str], list[str]]:
    """The columns that could be covariates, and remarks on the doubtful ones."""
    values, reasons = possible_covariates(table if units is None else units.table, file)
    if units is not None and (chances := assignment.chances(file, [units])) is not None:
        rows = Rows(pd.DataFrame(values), units.outcome, treatment=units.treatment, chances=chances)
        rows = replace(rows, weights=units.weights, clusters=assignment.clusters(file, [units]))
        pairs = replace(rows, arm_names=arm_names(units.arms[1:])).pairs()
        for name, evidence in {n: e for own in pairs for n, e in imbalances(own).items()}.items():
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
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_yaml(key)}: {_yaml(own)}' for key, own in value.items())}}}"
    if not isinstance(value, str):
        return str(value).lower()
    if re.fullmatch(r"[^\W\d][\w./-]*(?: [\w./-]+)*", value) and value.lower() not in _KEYWORDS:
        return value
    writer, quoted = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_style, writer.width = '"', sys.maxsize  # type: ignore[assignment]
    writer.dump(value, quoted)
    return quoted.getvalue().strip()
