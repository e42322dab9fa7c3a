"""Writes docs/config.md from the config's schema. A test fails if the page is out of date."""

import inspect
import json
from pathlib import Path

from bakeoff import limits, registry
from bakeoff.config.resolved import KIND_OF
from bakeoff.config.schema import Config
from bakeoff.explain.settings import ExplainSettings
from bakeoff.models.base import Model
from bakeoff.parts import Part
from bakeoff.policy.settings import DecisionSettings

PAGE = Path(__file__).with_name("config.md")
INTRODUCTION = """\
# Config reference

<!-- `make docs` writes this page from the schema. Edit the fields' descriptions instead. -->

A study is one YAML 1.2 file. Paths in it are relative to it. `bakeoff check` validates it without
running anything. Wherever a setting holds a model, `lightgbm` is short for `{kind: lightgbm}`.
A replication is one model on one seed. For whole examples, and the other terms, see the
[tutorial](your-data.md) and [simulation](simulation.md); for the methods, [models](models.md).
"""
LIMITS = {
    "Seeds": limits.MAX_SEEDS,
    "Rows in a scenario": limits.MAX_ROWS,
    "Covariates": limits.MAX_COLUMNS,
    "Rows × covariates": limits.MAX_VALUES,
    "Arms, the control included": limits.MAX_ARMS,
    "Scenarios, grid cells included": limits.MAX_SCENARIOS,
    "Models": limits.MAX_MODELS,
    "Jobs": limits.MAX_JOBS,
    "Bytes in a config": limits.MAX_CONFIG_BYTES,
}


def default_of(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, Part):
        kind = KIND_OF.get(f"{type(value).__module__}:{type(value).__name__}")
        own = "".join(f", {k}: {v}" for k, v in value.model_dump(exclude_defaults=True).items())
        return "" if not kind else f"`{{kind: {kind}{own}}}`" if own else f"`{kind}`"
    if value in (None, "", (), {}, []):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value, default=str)}`"


def section(title, part, without=()):
    lines = [title, "", " ".join(inspect.getdoc(part).partition("\n\n")[0].split()), ""]
    fields = {name: field for name, field in part.model_fields.items() if name not in without}
    return "\n".join(lines) + "\n" + table(fields)


def table(fields):
    if not fields:
        return ""
    lines = ["| key | default | meaning |", "|---|---|---|"]
    for name, field in fields.items():
        meaning = field.description.replace("|", "\\|")
        lines.append(f"| `{field.alias or name}` | {default_of(field)} | {meaning} |")
    return "\n".join(lines) + "\n\n"


def page():
    common = dict(Model.model_fields)
    for wrapper, keys in registry.MODEL_WRAPPERS.items():
        common |= {key: registry.load(wrapper).model_fields[key] for key in keys}
    text = INTRODUCTION + "\n" + section("## Top level", Config)
    text += section("### `decision`", DecisionSettings) + section("### `explain`", ExplainSettings)
    text += "## Scenarios\n\nA scenario's kind follows from its keys, or is `file.py:Class`.\n\n"
    for kind, target in registry.SCENARIOS.items():
        text += section(f"### {kind.capitalize()}", registry.load(target))
    text += "## Models\n\n`kind` is one of those below, or `file.py:Class`. Any model takes:\n\n"
    text += table(common).replace("| required |", "|  |")
    for key, field in common.items():
        for inner in getattr(field.annotation, "__args__", [field.annotation]):
            if isinstance(inner, type) and issubclass(inner, Part):
                text += section(f"### `{key}`", inner)
    for kind, target in registry.MODELS.items():
        text += section(f"### `kind: {kind}`", registry.load(target), without=common)
    text += "## Limits\n\nA study past any of these is refused before a job starts.\n\n"
    rows = [f"| {what} | {limit:,} |\n" for what, limit in LIMITS.items()]
    return text + "| | at most |\n|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
