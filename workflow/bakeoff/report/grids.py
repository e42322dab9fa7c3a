"""A `vary` grid in two figures, however many cells it has."""

import math
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Sheet

from bakeoff.core.rows import Floats
from bakeoff.report.figure import Figure
from bakeoff.report.panels import (
    Legend,
    Panels,
    columns_for,
    metric_title,
    spans_decades,
    text_width,
    usual_range,
)
from bakeoff.report.style import FAINT, MUTED, short
from bakeoff.report.tiles import draw_tiles
from bakeoff.study.results import Case, Study
from bakeoff.verdict.wording import QUESTION_NAMES

MOST_LABELS = 30
MARKERS = "osD^vP<>Xph*"


class Grid:
    """Cells as rows and columns. The last setting that varies runs along each row."""

    def __init__(self, cells: list[Case]) -> None:
        keys = [key for key in cells[0].cell if len({str(c.cell[key]) for c in cells}) > 1]
        *outer, self.inner = keys or list(cells[0].cell)
        self.places: dict[str, tuple[int, int]] = {}
        rows: dict[str, int] = {}
        columns: dict[str, int] = {}
        for case in cells:
            row = ", ".join(f"{key}={case.cell[key]}" for key in outer)
            self.places[case.name] = (
                rows.setdefault(row, len(rows)),
                columns.setdefault(str(case.cell[self.inner]), len(columns)),
            )
        self.rows = [short(row, 34) for row in rows]
        self.columns = [short(column, 12) for column in columns]


def _every(labels: list[str], inches: float) -> slice:
    """A slice that thins `labels` to as many as fit side by side in `inches`."""
    room = len(labels) * (text_width(set(labels)) + 0.08)
    return slice(None, None, max(1, math.ceil(room / inches)))


def winner_map(study: Study, cells: list[Case], verdict: pd.DataFrame) -> Figure:
    legend, grid = Legend.of(study, cells[0]), Grid(cells)
    questions = list(dict.fromkeys(verdict["question"]))
    keys = [*legend.keys(), Patch(color=FAINT, label="no winner")]
    height = min(0.36 * len(grid.rows), 7)
    left = text_width(grid.rows) + 0.25
    columns = columns_for(len(questions), 2)
    panels = Panels(len(questions), columns, height, left, below=0.55, keys=keys)
    room = int(panels.width / len(grid.columns) * 15) if len(grid.rows) <= MOST_LABELS else 0

    def draw(sheet: Sheet) -> None:
        for i, (axes, question) in enumerate(zip(panels.lay_out(sheet), questions, strict=True)):
            shades, texts = np.ones((len(grid.rows), len(grid.columns), 4)), {}
            own = verdict.loc[verdict["question"] == question, ["scenario", "winner", "leader"]]
            for scenario, winner, leader in own.fillna("").itertuples(index=False):
                tile = grid.places[scenario]
                shades[tile] = to_rgba(legend.colours.get(winner, FAINT))
                if room >= 6:
                    text = legend.labels.get(winner or leader, winner) + "?" * (not winner)
                    texts[tile] = short(text, room)
            draw_tiles(axes, shades, texts, 7.5)
            across = _every(grid.columns, panels.width)
            down = slice(
                0, None if i % columns == 0 else 0, math.ceil(len(grid.rows) / MOST_LABELS)
            )
            axes.set_xticks((np.arange(len(grid.columns)) + 0.5)[across], grid.columns[across])
            axes.set_yticks((np.arange(len(grid.rows)) + 0.5)[down], grid.rows[down])
            axes.set_xlabel(short(grid.inner))
            axes.set_title(QUESTION_NAMES[question].capitalize())

    caption = (
        "The winner of each question in each cell. Where there is none, the leader is named with "
        "a question mark." + legend.note
    )
    return Figure("winners", "grid", "Who wins where", caption, draw, panels.size, cells[0].family)


def trends(study: Study, cells: list[Case], summary: pd.DataFrame, names: list[str]) -> Figure:
    """A nested loop plot: the grid's rows side by side."""
    legend, grid = Legend.of(study, cells[0]), Grid(cells)
    stride = len(grid.columns) + 1
    position = {name: row * stride + column for name, (row, column) in grid.places.items()}
    columns = 1 if len(cells) > 6 else columns_for(len(names), 2)
    looks: dict[str, dict[str, Any]] = {
        model: {"color": legend.colours[model], "marker": marker, "markersize": 4, "linewidth": 1.2}
        for model, marker in zip(legend.labels, cycle(MARKERS))
    }
    keys = [Line2D([], [], label=legend.labels[model], **look) for model, look in looks.items()]
    panels = Panels(len(names), columns, 1.6, 0.8, 0.8, 0.45, 0.5, keys)

    def draw(sheet: Sheet) -> None:
        for axes, name in zip(panels.lay_out(sheet), names, strict=True):
            own = summary[summary["metric"] == name]
            means, ends = [], []
            for model, look in looks.items():
                rows = own[own["model"] == model]
                line = np.full((3, len(grid.rows) * stride), np.nan)
                line[:, rows["scenario"].map(position)] = rows[["mean", "lower", "upper"]].T
                x = np.arange(line.shape[1])
                axes.plot(x, line[0], **look)
                axes.vlines(x, line[1], line[2], color=look["color"], linewidth=1)
                means.append(line[0][np.isfinite(line[0])])
                ends.append(line.ravel())
            _scale(axes, means, ends)
            axes.set_title(metric_title(study, name), fontsize=9.5, pad=16)
            _label_loops(axes, grid, panels.width)

    caption = "Each model's mean in each cell, with its 95% interval." + legend.note
    title = "Each metric across the grid"
    return Figure("trends", "grid", title, caption, draw, panels.size, cells[0].family)


def _scale(axes: Axes, means: list[Floats], ends: list[Floats]) -> None:
    every = np.concatenate(means)
    if len(every) and every.min() > 0 and spans_decades(list(every[:, None])):
        axes.set_yscale("log")
        axes.set_ylim(every.min() / 2, every.max() * 2)
        axes.minorticks_off()
        axes.set_ylabel("log scale", color=MUTED, fontsize=8)
    else:
        axes.set_ylim(usual_range(ends))
        axes.locator_params(axis="y", nbins=4)
    axes.grid(axis="y")


def _label_loops(axes: Axes, grid: Grid, inches: float) -> None:
    stride = len(grid.columns) + 1
    starts = np.arange(len(grid.rows)) * stride
    groups = _every(grid.rows, inches * 1.1)
    inner = _every([*grid.columns, ""], 1.15 * inches / len(starts[groups]))
    ticks = (starts[groups, None] + np.arange(stride - 1)[inner]).ravel()
    axes.set_xticks(ticks, grid.columns[inner] * len(starts[groups]), fontsize=7.5)
    axes.set_xlim(-1, starts[-1] + stride - 1)
    axes.set_xlabel(short(grid.inner), labelpad=2, x=0.5 / len(grid.rows))
    above = axes.get_xaxis_transform()
    axes.vlines(starts[1:] - 1, 0, 1, transform=above, color=FAINT)
    for start, row in zip(starts[groups], grid.rows[groups], strict=True):
        axes.text(start - 0.5, 1.02, row, transform=above, color=MUTED, fontsize=8)
