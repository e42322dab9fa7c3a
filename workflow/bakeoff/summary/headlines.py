"""What comes first, at the terminal and in the report."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from bakeoff.study.results import Study
from bakeoff.verdict.wording import about, short, with_range

FIRST_TOPICS = ("overlap", "targeting", "offers", "change", "sensitivity", "adjustment", "reversal")
REHEARSAL_TOPICS = ("size", "likeness")
"""Said of a whole scenario, even if it is a grid."""
BRIEF_TOPICS = ("answer", "confidence", "rule", "segments", "risk", "grid", *REHEARSAL_TOPICS)
MOST_METRICS = 6


def headline_metrics(study: Study, scored: Collection[str], deciding: Collection[str]) -> list[str]:
    """The config's metrics. If it names none and many apply, those that decide the questions."""
    names = [name for name in study.shown or study.metrics if name in scored]
    if study.shown is None and len(names) > MOST_METRICS:
        return [name for name in names if name in deciding]
    return names


def total_cells(plans: Sequence[Mapping[Any, Any]], outcome: str) -> list[list[tuple[str, str]]]:
    """The rows of totals.csv under a header, in round numbers. Each cell may have an aside."""
    names = ("population", "treated", "cost", "outcome", "net_gain", "lower", "upper")
    amounts = [{name: float("nan" if p[name] == "" else p[name]) for name in names} for p in plans]
    header = {"plan": "Plan", "treated": "Treated", "cost": "Cost"}
    header |= {"outcome": f"Change in {short(outcome)}", "net_gain": "Net gain"}
    if not any(own["cost"] for own in amounts):
        del header["cost"]
    if all(about(own["outcome"], 6) == about(own["net_gain"], 6) for own in amounts):
        header["net_gain"] = header.pop("outcome")
    rows = [[(text, "") for text in header.values()]]
    for plan, own in zip(plans, amounts, strict=True):
        marks = {"recommended": "recommended", "over_limit": "over the limit"}
        aside = "".join(f"({text})" for key, text in marks.items() if str(plan[key]) == "True")
        treated = about(round(own["treated"]), 3)
        if treated == about(own["population"], 3):
            treated = f"{own['population']:,.0f}"
        cells = {
            "plan": (plan["plan"], aside),
            "treated": (treated, ""),
            "cost": (about(own["cost"], 3), ""),
            "outcome": (about(own["outcome"]), ""),
            "net_gain": with_range(own["net_gain"], own["lower"], own["upper"]),
        }
        rows.append([cells[key] for key in header])
    return rows
