"""One self-contained HTML page: the answer first, then the verdict and the evidence for it."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bakeoff.report import listings
from bakeoff.report.brief import render_brief, template
from bakeoff.report.figure import CAPTIONS
from bakeoff.report.listings import Listing, crossed, listing
from bakeoff.report.style import model_colours
from bakeoff.study.results import Case, Study, Tables
from bakeoff.summary.headlines import BRIEF_TOPICS, FIRST_TOPICS
from bakeoff.verdict.advice import rule_sentence
from bakeoff.verdict.wording import SUSPECT, SUSPECT_NOTE, counted, suspect

QUESTIONS = {
    "prediction": "Who predicts the outcome best?",
    "individual_effects": "Who knows each row's effect?",
    "average_effect": "Who gets the average effect right?",
    "decision": "Whose decisions pay most?",
}
# Without the truth, there is no contest on the average effect, and the decision may be a near tie.
QUESTIONS_OF_A_FILE = {
    "decision": "What should decide whom to treat?",
    "average_effect": "What is the average effect?",
    "individual_effects": QUESTIONS["individual_effects"],
    "prediction": QUESTIONS["prediction"],
}
SECTIONS = {
    "grid": "Across the grid",
    "targeting": "Does targeting pay?",
    "comparison": "The models compared",
    "effects": "Effects",
    "causal": "What to adjust for",
    "explanations": "Explanations",
}
TOPICS = {"inference": "Approximate inference", "other_metrics": "Other metrics", "data": "Data"}
OWN_TABLES = (
    "metrics summary wins estimates verdict performance diagnostics failures findings policies"
    " likeness sizes offers spending standings totals"
)
MOST_EXTRA_ROWS = 60
MOST_CELLS_IN_WORDS = 60


@dataclass(frozen=True)
class Card:
    question: str
    answer: str
    colour: str | None
    sentences: list[str]


@dataclass(frozen=True)
class Opening:
    """What the page says of one scenario."""

    name: str
    headlines: list[str]
    cards: list[Card]
    remarks: dict[str, list[str]]


def render_report(study: Study, tables: Tables, files: Mapping[str, bytes]) -> bytes:
    by = ["scenario"] if len(study.cases) > 1 else []
    failures = tables["failures"][[*by, "model", "n_failed", "n_seeds", "first_seed", "cause"]]
    page = template("report.html").render(
        brief=render_brief(study, tables),
        study=study,
        rule=rule_sentence(study.decision),
        size=_size(study),
        verdicts=_verdicts(study, tables),
        sections=_sections(tables, files, by),
        failures=listing("Failed fits", failures, "From failures.csv."),
        diagnostics=listings.diagnostics(tables["diagnostics"], by),
        families=list({case.family: case for case in reversed(study.cases)}.values())[::-1],
        colours=model_colours(study),
        metrics=_definitions(study, tables),
        suspect=suspect,
    )
    return page.encode()


def _size(study: Study) -> str:
    seeds = sorted({len(case.seeds) for case in study.cases})
    parts = [counted(len(study.cases), "scenario"), counted(len(study.model_names), "model")]
    return " · ".join([*parts, "up to " * (len(seeds) > 1) + counted(seeds[-1], "seed")])


def _verdicts(study: Study, tables: Tables) -> list[dict[str, Any]]:
    """One entry for each scenario of the config. A grid's cells are folded inside it."""
    said: dict[str, dict[str, list[str]]] = {}
    for scenario, topic, text in tables["findings"][["scenario", "topic", "text"]].to_numpy():
        said.setdefault(scenario, {}).setdefault(topic, []).append(text)
    verdict = tables["verdict"].fillna({"winner": "", "call": "", "tied_with": ""})
    # A recommended policy has to be one of them, even if several are as good.
    shared = verdict[(verdict["winner"] != "") & (verdict["tied_with"] != "")]
    for scenario, question, tied in shared[["scenario", "question", "tied_with"]].to_numpy():
        said.setdefault(scenario, {}).setdefault(question, []).append(
            f"Can't be told from: {tied}."
        )
    suspects = {(c.name, e.name) for c in study.cases for e in c.entries if suspect(e.adjustment)}
    answers = verdict["winner"].where(verdict["winner"] != "", verdict["call"])
    called = dict(
        zip(zip(verdict["scenario"], verdict["question"], strict=True), answers, strict=True)
    )
    real = {case.name for case in study.cases if case.design.needs_evidence}
    colours, varied = model_colours(study), study.grids

    def of(name: str) -> Opening:
        topics = {t: own for t, own in said.get(name, {}).items() if t not in BRIEF_TOPICS}
        headlines = [text for topic in FIRST_TOPICS for text in topics.pop(topic, [])]
        cards = []
        for question, asked in (QUESTIONS_OF_A_FILE if name in real else QUESTIONS).items():
            answer = called.get((name, question), "")
            if answer or question in topics:
                cards.append(Card(asked, answer, colours.get(answer), topics.pop(question, [])))
        remarks = {TOPICS.get(t, t.replace("_", " ").capitalize()): s for t, s in topics.items()}
        return Opening(name, headlines, cards, remarks)

    def winners(cells: list[Case]) -> Listing:
        own = verdict["scenario"].isin([case.name for case in cells])
        marked = [
            key in suspects for key in zip(verdict["scenario"][own], answers[own], strict=True)
        ]
        names = [a + f" {SUSPECT}" * mark for a, mark in zip(answers[own], marked, strict=True)]
        table = crossed(verdict[own], ["scenario"], "question", names)
        note = "From verdict.csv." + f" {SUSPECT_NOTE}" * any(marked)
        return listing("The winner in each cell", table, note)

    return [
        {
            "main": of(family),
            "winners": winners(varied[family]) if family in varied else None,
            "cells": [of(case.name) for case in varied.get(family, [])[:MOST_CELLS_IN_WORDS]],
        }
        for family in study.families
    ]


def _sections(tables: Tables, files: Mapping[str, bytes], by: list[str]) -> list[dict[str, Any]]:
    figures = json.loads(files[CAPTIONS])
    for figure in figures:
        figure["png"] = base64.b64encode(files[figure["path"]]).decode()

    def plain(name: str, title: str = "") -> Listing:
        frame = tables.get(name, pd.DataFrame())
        frame = frame if by else frame.drop(columns="scenario", errors="ignore")
        return listing(title or name.replace("_", " ").capitalize(), frame, f"From {name}.csv.")

    extra = [n for n in tables if n not in OWN_TABLES.split() and len(tables[n]) <= MOST_EXTRA_ROWS]
    extra = [name for name in extra if not name.startswith("local/")]
    shown = {
        "targeting": [listings.policies(tables["policies"], by)] if "policies" in tables else [],
        "comparison": [listings.means(tables["summary"], by)],
    }
    shown["grid"] = [plain("sizes"), plain("likeness", "How like the file the worlds are")]
    shown["targeting"] += [plain("offers")] if "offers" in tables else []
    folded = {
        "comparison": [
            plain("verdict", "The verdict in numbers"),
            listings.pairs(tables["wins"], by),
        ],
        "effects": [listings.performance(tables["performance"], by)],
        "more": [plain(name) for name in extra],
    }
    sections = [
        {
            "id": key,
            "title": title,
            "figures": [figure for figure in figures if figure["section"] == key],
            "shown": [table for table in shown.get(key, []) if table.rows],
            "folded": [table for table in folded.get(key, []) if table.rows],
        }
        for key, title in {**SECTIONS, "more": "More tables"}.items()
    ]
    return [s for s in sections if s["figures"] or s["shown"] or s["folded"]]


def _definitions(study: Study, tables: Tables) -> dict[str, str]:
    used = {*tables["summary"]["metric"], *tables["verdict"]["metric"]}
    return {
        name: (type(metric).__doc__ or "").strip().partition("\n")[0]
        for name, metric in study.metrics.items()
        if name in used
    }
