"""Figures on what to adjust for: the graph, estimates by adjustment set, overlap and balance."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Sheet

from bakeoff.graph.describe import names_or_nothing
from bakeoff.report.causal_graph import graph_figure
from bakeoff.report.figure import Figure, illustrated
from bakeoff.report.panels import set_margins, text_width
from bakeoff.report.propensities import balance_figure, overlap_figure
from bakeoff.report.style import FAINT, INK, model_colours, model_labels, short
from bakeoff.study.results import Case, Entry, Study
from bakeoff.summary.causal import own_estimates
from bakeoff.verdict.wording import number, suspect

WARNING = "#b34700"
LINE_STYLES = {"ate": "-", "att": "--"}


def figures(study: Study, tables: Mapping[str, pd.DataFrame]) -> Iterator[Figure]:
    estimates = tables["estimates"]
    for case in illustrated(study):
        if case.design.treatment is not None:
            own = estimates[estimates["scenario"] == case.name]
            found = (
                graph_figure(case),
                *(_by_adjustment(study, case, own, arm) for arm in case.design.offers),
                overlap_figure(case),
                balance_figure(study, case),
            )
            yield from filter(None, found)


def _by_adjustment(study: Study, case: Case, estimates: pd.DataFrame, arm: str) -> Figure | None:
    by_model = own_estimates(estimates, arm)
    sets: dict[tuple[str, ...], list[Entry]] = {}
    for entry in case.entries:
        sets.setdefault(entry.columns, []).append(entry)
    if not by_model or (len(sets) == 1 and all(entry.model.predicts for entry in case.entries)):
        return None
    over_seeds = case.design.fresh_rows and len(case.seeds) > 1
    truths = {own["estimand"].iloc[0]: own["truth"].mean() for own in by_model.values()}
    colours, labels = model_colours(study), model_labels(case)

    def draw(sheet: Sheet) -> None:
        axes = sheet.subplots()
        ticks, at = {}, 0.0
        for columns, entries in sets.items():
            _heading(axes, at, columns, entries[0].adjustment)
            for entry in entries:
                at += 1
                ticks[at] = labels[entry.name]
                if (own := by_model.get(entry.name)) is None:
                    ticks[at] += ": no estimate"
                    continue
                if len(truths) > 1:
                    ticks[at] += f" ({own['estimand'].iloc[0].upper()})"
                low, middle, high = _span(own, over_seeds)
                axes.plot([low, high], [at, at], color=colours[entry.name], linewidth=2)
                axes.plot(middle, at, "o", color=colours[entry.name])
                _beside(axes, 1.01, at, number(middle))
            at += 1.3
        keys: list[Line2D] = []
        for estimand, truth in truths.items():
            if not np.isnan(truth):
                label = f"true {estimand.upper()}: {number(truth)}"
                style = LINE_STYLES[estimand]
                keys.append(axes.axvline(truth, color=INK, lw=1, ls=style, label=label, zorder=1))
        if keys:
            sheet.legend(handles=keys, loc="lower center", ncols=2)
        set_margins(sheet, text_width(ticks.values()) + 0.25, 0.85, 0.4, 0.85 if keys else 0.55)
        axes.set_yticks(list(ticks), list(ticks.values()))
        axes.set_ylim(at - 0.6, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.set_xlabel(f"average effect on {short(case.design.outcome, 50)}")

    caption = (
        "Each dot is the mean over seeds, and its bar holds the middle 90% of them."
        if over_seeds
        else "Each estimate of the first seed, with its 95% interval where it has one."
    ) + " More rows don't cure the bias of an invalid set, and neither does a better estimator."
    size = 8.0, 1.4 + 0.24 * (len(case.entries) + 1.3 * len(sets))
    title = "Estimates by adjustment set" + f", for {arm}" * (len(case.design.offers) > 1)
    return Figure("adjustment", "causal", title, caption, draw, size, case.name)


def _span(own: pd.DataFrame, over_seeds: bool) -> tuple[float, float, float]:
    """The left end, the dot and the right end of one model's bar."""
    if not over_seeds:
        return own["lower"].iloc[0], own["estimate"].iloc[0], own["upper"].iloc[0]
    low, high = own["estimate"].quantile([0.05, 0.95])
    return low, float(own["estimate"].mean()), high


def _heading(axes: Axes, at: float, columns: tuple[str, ...], adjustment: str) -> None:
    verdict = textwrap.shorten(adjustment, 48, placeholder="…")
    text = f"{short(names_or_nothing(columns), 88 - len(verdict))}  ({verdict})"
    axes.axhspan(at - 0.45, at + 0.45, color=FAINT, linewidth=0, zorder=2)
    colour = WARNING if suspect(adjustment) else INK
    _beside(axes, 0.01, at, text, color=colour)


def _beside(axes: Axes, across: float, at: float, text: str, **style: Any) -> None:
    transform = axes.get_yaxis_transform()
    axes.text(across, at, text, transform=transform, va="center", fontsize=8.5, **style)
