"""The answer that opens the report: a brief for a file, and a grid for any other study."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd

from bakeoff.policy.decision import Decision
from bakeoff.policy.rule import Leaf, Path, Tree, leaves
from bakeoff.report.curve import curve
from bakeoff.study.results import Case, Study, Tables
from bakeoff.summary.brief import simple_rule
from bakeoff.summary.headlines import total_cells
from bakeoff.summary.judging import recommendation_for
from bakeoff.summary.segments import columns_of
from bakeoff.tables.columns import Column
from bakeoff.tables.numbers import TRUTH
from bakeoff.verdict.conditions import last_condition
from bakeoff.verdict.wording import (
    SUSPECT_NOTE,
    about,
    marked,
    number,
    percent,
    suspect,
    with_range,
)

MOST_OFFERS = 4
LONGEST = 160
ASKED = {
    "prediction": "Predicts the outcome",
    "individual_effects": "Knows each row's effect",
    "average_effect": "Gets the average effect",
    "decision": "Decides whom to treat",
}


@dataclass(frozen=True)
class Node:
    """A line of the drawn rule. One without children has an action."""

    condition: str
    children: list[Node]
    action: str = ""
    treats: bool = False
    share: str = ""


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bakeoff.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)


def render_brief(study: Study, tables: Tables) -> str:
    """An HTML fragment that carries its own style, and styles nothing else."""
    openings = []
    for family, cases in study.families.items():
        names = {family, *(case.name for case in cases)}
        own = {n: t[t["scenario"].isin(names)] for n, t in tables.items() if "scenario" in t}
        findings = own["findings"][own["findings"]["scenario"] == family]
        said = {str(topic): list(rows["text"]) for topic, rows in findings.groupby("topic")}
        if "confidence" in said:
            found = {"grid": None, "subject": _subject(cases[0]), **_brief(cases[0], own)}
        else:
            found = {"grid": _grid(own["standings"], len(cases))}
        openings.append({"name": family, "said": said, **found})
    return template("brief.html").render(openings=openings)


def _brief(case: Case, tables: Tables) -> dict[str, Any]:
    advice, totals = recommendation_for(case), tables.get("totals")
    if advice is None or totals is None or totals.empty:
        return {"totals": None}
    rule, plan = simple_rule(case, advice), totals.iloc[0]
    return {
        "population": f"{plan['population']:,}",
        "targets": advice.targets,
        "limits": _limits(advice.decision, plan["population"]),
        "totals": total_cells(totals.to_dict("records"), case.design.outcome),
        "curve": curve(tables["spending"], plan, advice.targets),
        "rule": rule and _drawn(rule[1], (), columns_of(case), case.design.offers),
        "segments": _segments(tables.get("segments", pd.DataFrame()), case),
    }


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST else f"{text[:LONGEST]}…"


def _subject(case: Case) -> str:
    design, (offer, *others) = case.design, case.design.offers
    is_named = not others and offer.casefold() not in ("1", *TRUTH)
    treatment = offer if is_named else design.treatment
    return f"What {treatment} does to {design.outcome}, from {design.n_rows:,} past cases"


def _limits(decision: Decision, population: float) -> str:
    limits = [f"{100 * decision.budget:g}% treated"] * (decision.budget < 1)
    if decision.spend < math.inf:
        limits.append(f"a cost of {about(decision.spend * population, 3)}")
    return " and ".join(limits)


def _drawn(tree: Tree, path: Path, columns: Mapping[str, Column], offers: tuple[str, ...]) -> Node:
    text = _cut(last_condition(path, columns)) if path else "Everyone"
    if isinstance(tree, Leaf):
        action = ["Don't treat", *(offers if len(offers) > 1 else ["Treat"])][tree.arm]
        return Node(text, [], action, tree.arm > 0, percent(tree.share))
    sides = [(tree.left, (*path, (tree.split, True))), (tree.right, (*path, (tree.split, False)))]
    sides.sort(key=lambda side: -sum(leaf.share for _, leaf in leaves(side[0]) if leaf.arm))
    return Node(text, [_drawn(*side, columns, offers) for side in sides])


def _segments(table: pd.DataFrame, case: Case) -> dict[str, Any] | None:
    if table.empty:
        return None
    worth = (table["share"] * table["net_gain"]).groupby(table["arm"], sort=False).sum()
    arms = [arm for arm in worth.index if arm in worth.nlargest(MOST_OFFERS).index]
    binary, rows = case.design.binary_outcome, []
    for name, own in table[table["arm"].isin(arms)].groupby("segment", sort=False):
        cells = [
            ("+" * bool(value > 0), *with_range(value, lower, upper), lower > 0 or upper < 0)
            for value, lower, upper in own[["effect", "lower", "upper"]].to_numpy() * 100**binary
        ]
        rows.append((_cut(str(name)), percent(own["share"].iloc[0]), cells))
    return {
        "unit": f"Change in {case.design.outcome}"
        + (", in percentage points" if binary else ", for each"),
        "arms": arms if len(worth) > 1 else ["Effect"],
        "rows": rows,
    }


def _grid(standings: pd.DataFrame, n_cells: int) -> dict[str, Any]:
    """Models by questions. Over the cells of a `vary`, it counts each model's wins."""
    questions = [question for question in ASKED if question in set(standings["question"])]
    rows: dict[str, dict[str, dict[str, str]]] = {}
    for _, own in standings.groupby(["model", "question"], sort=False):
        first, wins = own.iloc[0], int((own["standing"] == "best").sum())
        if n_cells == 1:
            detail = "" if pd.isna(first["mean"]) else number(first["mean"])
            cell = {"word": first["standing"], "detail": detail, "kind": first["standing"]}
        else:
            kind = "best" if 2 * wins > n_cells else "tied" if wins else "behind"
            cell = {"word": f"wins {wins}", "detail": f"of {n_cells}", "kind": kind}
        label = marked(first["model"], *own["adjustment"])
        rows.setdefault(label, {})[first["question"]] = cell
    metrics = standings.groupby("question")["metric"].first()
    return {
        "questions": [(question, ASKED[question], metrics[question]) for question in questions],
        "rows": rows,
        "note": SUSPECT_NOTE * any(map(suspect, standings["adjustment"])),
    }
