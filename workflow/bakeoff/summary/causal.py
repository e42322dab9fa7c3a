"""Tables and sentences about graphs, adjustment sets and propensity scores."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.graph.adjustment import CausalQuery
from bakeoff.graph.describe import names_or_nothing, variable_roles, why_unidentified
from bakeoff.study.results import Case, Study, Tables
from bakeoff.summary.assembling import more_findings
from bakeoff.verdict.verdict import Verdict
from bakeoff.verdict.wording import listed, number, suspect

ROLE_COLUMNS = ["scenario", "variable", "role", "hidden", "default_covariate"]
ADJUSTMENT_COLUMNS = [
    "scenario", "model", "covariates", "adjustment", "estimand", "estimate", "mc_se", "truth",
    "truth_error", "arm",
]  # fmt: skip

# Diagnostics that count rows, and what to say of them.
ROW_COUNTS = {
    "poor_overlap": "Rows that lack overlap, where an estimate is fragile",
    "clipped": "Propensity scores clipped",
    "trimmed": "Rows trimmed for their score, and so outside the estimate",
    "unmatched": "Rows with no match within the caliper, and so outside the estimate",
    "dropped": "Rows dropped in empty strata, and so outside the estimate",
}


def tables(study: Study, verdicts: Mapping[str, Verdict], tables: Tables) -> Tables:
    estimates, diagnostics = (
        dict(list(tables[name].groupby("scenario"))) for name in ("estimates", "diagnostics")
    )
    roles, adjustments, said = [], [], []
    for case in study.cases:
        design, own = case.design, []
        if question := CausalQuery.of(design):
            roles += [
                (case.name, name, role, name in design.hidden, name in design.default_covariates)
                for name, role in variable_roles(design, question).items()
            ]
            if not question.identified:
                said.append((case.name, "adjustment", why_unidentified(question)))
        if case.name in estimates:
            own = [
                r for arm in design.offers for r in _adjustments(case, estimates[case.name], arm)
            ]
            adjustments += own
            own = own[: len(case.entries)]  # One offer is enough to make the point.
        said += [(case.name, "reversal", t) for t in _best_predictor(own, verdicts[case.name])]
        said += [(case.name, "adjustment", t) for t in _invalid_sets(own)]
        if case.name in diagnostics:
            said += [(case.name, "propensity", t) for t in _row_counts(diagnostics[case.name])]
    made = {
        "roles": pd.DataFrame(roles, columns=ROLE_COLUMNS),
        "adjustments": pd.DataFrame(adjustments, columns=ADJUSTMENT_COLUMNS),
    }
    made |= more_findings(tables, said)
    return {name: table for name, table in made.items() if len(table)}


def own_estimates(estimates: pd.DataFrame, arm: str) -> dict[str, pd.DataFrame]:
    """For each model of one scenario, its estimates of its own estimand, failures left out."""
    fitted = estimates[estimates["estimate"].notna() & (estimates["arm"] == arm)]
    first = fitted["estimand"] == fitted.groupby("model")["estimand"].transform("first")
    return {str(model): rows for model, rows in fitted[first].groupby("model", sort=False)}


def _adjustments(case: Case, estimates: pd.DataFrame, arm: str) -> Iterator[dict[str, Any]]:
    by_model, population = own_estimates(estimates, arm), case.references.population
    for entry in case.entries:
        row: dict[str, Any] = {
            "scenario": case.name,
            "model": entry.name,
            "covariates": names_or_nothing(entry.columns),
            "adjustment": entry.adjustment,
            "arm": arm,
            "whose": f" for {arm}" * (len(case.design.offers) > 1),
        }
        if (own := by_model.get(entry.name)) is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                row["estimate"] = own["estimate"].mean()
                row["mc_se"] = own["estimate"].sem() if case.design.fresh_rows else np.nan
            row["estimand"], first = own["estimand"].iloc[0], own["truth"].iloc[0]
            row["truth"] = first + (own["truth"] - first).mean()  # exact, if all seeds share it
            row["truth_error"] = population.error if population else np.nan
        yield row


def _against_truth(row: Mapping[str, Any]) -> str:
    truth = f"the true {row['estimand'].upper()} is {number(row['truth'])}"
    return "" if np.isnan(row["truth"]) else f", where {truth}"


def _invalid_sets(rows: list[dict[str, Any]]) -> Iterator[str]:
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for row in rows:
        if row["adjustment"].startswith("invalid") and "estimate" in row:
            groups.setdefault((row["covariates"], row["estimand"]), []).append(row)
    for (covariates, _), group in groups.items():
        reason = group[0]["adjustment"].removeprefix("invalid: ")
        found = listed(f"{number(row['estimate'])} by {row['model']}" for row in group)
        yield (
            f"Adjusting for {covariates} is invalid: {reason}. "
            f"The estimate{group[0]['whose']} is {found}{_against_truth(group[0])}."
        )


def _best_predictor(rows: list[dict[str, Any]], verdict: Verdict) -> Iterator[str]:
    fitted = {row["model"]: row for row in rows if "estimate" in row}
    best = None if verdict.withheld else fitted.get(verdict.winners.get("prediction"))
    any_valid = any(row["adjustment"] == "valid" for row in fitted.values())
    if best and any_valid and suspect(best["adjustment"]):
        yield (
            f"Predicting well is no guide to what to adjust for: {best['model']} predicts "
            f"best, but its estimate{best['whose']} is "
            f"{number(best['estimate'])}{_against_truth(best)}."
        )


def _row_counts(diagnostics: pd.DataFrame) -> Iterator[str]:
    counts = diagnostics[diagnostics["diagnostic"].isin(list(ROW_COUNTS))]
    counts = counts[counts["status"] == "ok"]
    per_seed = " (means over seeds)" if counts["seed"].nunique() > 1 else ""
    for name, own in counts.groupby("diagnostic"):
        means = own.groupby("model", sort=False)["value"].mean()
        if found := [f"{number(n)} for {model}" for model, n in means.items() if n > 0]:
            yield f"{ROW_COUNTS[str(name)]}: {listed(found)}{per_seed}."
