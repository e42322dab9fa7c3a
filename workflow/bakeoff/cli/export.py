"""`bakeoff export`: a study's policy, as a file that decides without it."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli.decide import DEFAULT_CONFIG, Config, Cores, ModelName, Scenario
from bakeoff.errors import BakeoffError
lazy from bakeoff.execution.deciding import file_case, policy_for, schema_of
lazy from bakeoff.execution.planning.planner import make_plan
lazy from bakeoff.models.policy_tree import PolicyTree
lazy from bakeoff.policy.policy import Policy
lazy from bakeoff.policy.rule import RuleFit
lazy from bakeoff.policy.saving import write_policy
lazy from bakeoff.policy.sql import case_expression
lazy from bakeoff.study.results import Case
lazy from bakeoff.writing import write_whole


def export(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="By default policy.json, or with --sql the terminal."),
    ] = None,
    sql: Annotated[bool, typer.Option("--sql", help="Write a rule as a CASE expression.")] = False,
    config: Config = None,
    model: ModelName = None,
    scenario: Scenario = None,
    cores: Cores = None,
) -> None:
    """Save the recommended policy as data, or a rule as SQL."""
    plan = make_plan(config or DEFAULT_CONFIG)
    case = file_case(plan.study, scenario)
    policy = policy_for(plan, case, schema_of(case), model, cores)[0]
    if not sql:
        write_policy(policy, output := output or Path("policy.json"))
        typer.echo(f"{policy!r}\nWrote {output}.")
    elif output:
        _write_sql(_sql(policy, case), output)
        typer.echo(f"{policy!r}\nWrote {output}.")
    else:
        typer.echo(_sql(policy, case))


def _sql(policy: Policy, case: Case) -> str:
    if isinstance(policy.fit, RuleFit):
        return case_expression(policy.fit.tree, policy.schema, policy.offers)
    rules = [entry.name for entry in case.entries if isinstance(entry.model, PolicyTree)]
    cure = f"Add --model {rules[0]}." if rules else "Add a model of `kind: policy_tree`."
    raise BakeoffError(f"this policy decides by {policy.source}, and only a rule has SQL. {cure}")


def _write_sql(expression: str, output: Path) -> None:
    is_ours = output.is_file() and re.fullmatch(
        rb"CASE\n.*\nEND\n|'.*'\n|", output.read_bytes(), re.S
    )
    if output.exists() and not is_ours:
        raise BakeoffError(f"{output} is not an exported rule. Move it, or change -o.")
    write_whole(output.resolve(), f"{expression}\n".encode())
