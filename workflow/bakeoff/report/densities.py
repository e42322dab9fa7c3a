"""Each metric's spread over seeds, or on fixed rows its interval."""

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, MaxNLocator
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Sheet

from bakeoff.core.rows import Floats
from bakeoff.report.figure import Figure
from bakeoff.report.panels import (
    DIVERGED,
    Legend,
    Panels,
    columns_for,
    metric_title,
    spans_decades,
    text_width,
    usual_range,
)
from bakeoff.report.style import FAINT, MUTED
from bakeoff.study.results import Case, Study

MOST_OVERLAID = 4
FEWEST_FOR_A_DENSITY = 10
POINTS = 400


def densities(study: Study, case: Case, metrics: pd.DataFrame, names: list[str]) -> Figure:
    legend = Legend.of(study, case)
    overlaid = len(legend.labels) <= MOST_OVERLAID and len(case.seeds) >= FEWEST_FOR_A_DENSITY
    panels = (
        Panels(len(names), columns_for(len(names)), 1.8, below=0.5, keys=legend.keys())
        if overlaid
        else _row_per_model(legend, names)
    )

    def draw(sheet: Sheet) -> None:
        for i, (axes, name) in enumerate(zip(panels.lay_out(sheet), names, strict=True)):
            own = metrics[metrics["metric"] == name]
            values = {m: own["value"][own["model"] == m].dropna().to_numpy() for m in legend.labels}
            logged = spans_decades(list(values.values()))
            if logged:
                values = {m: np.log10(np.maximum(v, 1e-300)) for m, v in values.items()}
            limits = usual_range(values.values(), np.inf if logged else DIVERGED)
            _frame(axes, metric_title(study, name), limits, logged)
            if not overlaid:
                _name_rows(axes, legend, i % panels.columns == 0)
            if study.metrics[name].better == "zero":
                axes.axvline(0, color=MUTED, linewidth=0.8, linestyle=":")
            remarks, curves = 0, []
            for row, (model, found) in enumerate(values.items()):
                colour, floor = legend.colours[model], 0 if overlaid else -row - 0.3
                curves.append((found, floor, colour))
                failed = int((own["status"][own["model"] == model] == "failed").sum())
                absent = "" if overlaid or len(found) else "doesn't apply"
                if remark := _not_shown(found, limits, failed) or absent:
                    height = 1.05 + 0.1 * remarks if overlaid else floor + 0.15
                    axes.text(limits[1], height, remark, color=colour, ha="right", fontsize=7.5)
                    remarks += 1
            _draw_curves(axes, curves, limits, 1 if overlaid else 0.8)
            if overlaid:  # with room above the curves for the remarks
                axes.set(yticks=[], ylim=(0, 1.08 + 0.1 * remarks))

    marks = (
        "Each curve is one model's results over seeds, scaled to the same height; the dot is "
        "its median. A narrow curve is a stable model."
        if len(case.seeds) >= FEWEST_FOR_A_DENSITY
        else "Each mark is one seed; the dot is the median."
    )
    title = "Each metric over seeds"
    return Figure(
        "densities", "comparison", title, marks + legend.note, draw, panels.size, case.name
    )


def intervals(study: Study, case: Case, summary: pd.DataFrame, names: list[str]) -> Figure:
    legend = Legend.of(study, case)
    panels = _row_per_model(legend, names)

    def draw(sheet: Sheet) -> None:
        for i, (axes, name) in enumerate(zip(panels.lay_out(sheet), names, strict=True)):
            own = summary[summary["metric"] == name].set_index("model").loc[list(legend.labels)]
            ends = own[["lower", "mean", "upper"]].to_numpy(float)
            limits = usual_range(ends)
            _frame(axes, metric_title(study, name), limits, logged=False)
            _name_rows(axes, legend, i % panels.columns == 0)
            rows, colours = -np.arange(len(own)), [legend.colours[model] for model in own.index]
            axes.hlines(rows, ends[:, 0], ends[:, 2], colors=colours, linewidth=2)
            axes.scatter(ends[:, 1], rows, c=colours, s=28, zorder=3)
            for row, mean, failed in zip(rows, own["mean"].tolist(), own["n_failed"], strict=True):
                absent = "doesn't apply" if np.isnan(mean) else ""
                if remark := _not_shown(np.array([mean]), limits, failed) or absent:
                    axes.text(limits[1], row + 0.15, remark, color=MUTED, ha="right", fontsize=7.5)

    caption = (
        "Each model's score on held-out rows, with a 95% interval from the rows. The models share "
        "those rows, so two may differ clearly even where their intervals overlap." + legend.note
    )
    title = "Each metric on held-out rows"
    return Figure("densities", "comparison", title, caption, draw, panels.size, case.name)


def _row_per_model(legend: Legend, names: list[str]) -> Panels:
    left = text_width(legend.labels.values()) + 0.25
    columns = columns_for(len(names), 3 if left < 1.2 else 2)
    return Panels(len(names), columns, 0.3 * len(legend.labels) + 0.2, left, below=0.5)


def _name_rows(axes: Axes, legend: Legend, named: bool) -> None:
    rows = -np.arange(len(legend.labels))
    axes.set_yticks(rows if named else [], list(legend.labels.values()) if named else [])
    axes.tick_params(left=False)
    axes.set_ylim(rows[-1] - 0.6, 0.6)
    axes.hlines(rows - 0.5, *axes.get_xlim(), color=FAINT, linewidth=0.6, zorder=0)


def _frame(axes: Axes, title: str, limits: tuple[float, float], logged: bool) -> None:
    axes.set_title(title, fontsize=9.5)
    axes.set_xlim(limits)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=logged, steps=[1, 2, 5, 10]))
    if logged:
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{10 ** min(x, 300):.3g}"))
        axes.set_xlabel("log scale", color=MUTED, fontsize=8, labelpad=1)


def _not_shown(values: Floats, limits: tuple[float, float], failed: int) -> str:
    """A remark that counts the values outside the axis, and the fits that failed."""
    below, above = np.count_nonzero(values < limits[0]), np.count_nonzero(values > limits[1])
    counts = {"below the scale": below, "above the scale": above, "failed": failed}
    return ", ".join(f"{n:,} {what}" for what, n in counts.items() if n)


def _draw_curves(
    axes: Axes, curves: list[tuple[Floats, float, str]], limits: tuple[float, float], peak: float
) -> None:
    """Each curve is (values, baseline, colour). Too few values for a density are drawn as a rug."""
    marks: list[tuple[float, float, str]] = []
    medians: list[tuple[float, float, str]] = []
    for values, floor, colour in curves:
        seen = values[(values >= limits[0]) & (values <= limits[1])]
        if not len(seen):
            continue
        if len(values) < FEWEST_FOR_A_DENSITY or np.ptp(seen) == 0:
            marks += [(value, floor, colour) for value in np.unique(seen)]
        else:
            x, height = smoothed(seen, limits)
            top = floor + peak * height / height.max()
            axes.fill_between(x, floor, top, color=colour, alpha=0.3, linewidth=0)
            axes.plot(x, top, color=colour, linewidth=1.3)
        if limits[0] <= (median := float(np.median(values))) <= limits[1]:
            medians.append((median, floor, colour))
    if marks:
        at, floors, colours = zip(*marks, strict=True)
        axes.vlines(at, floors, np.add(floors, 0.7 * peak), colors=colours, linewidth=1.4)
    if medians:
        at, floors, colours = zip(*medians, strict=True)
        axes.scatter(at, floors, 25, colours, clip_on=False, zorder=4)


def smoothed(values: Floats, limits: tuple[float, float]) -> tuple[Floats, Floats]:
    """A binned Gaussian kernel density with Silverman's bandwidth, cut at the values' range."""
    # For each curve of 1,000 seeds, scipy.stats.gaussian_kde takes 16 ms and this 0.1 ms.
    counts, edges = np.histogram(values, POINTS, limits)
    step = edges[1] - edges[0]
    quartiles = np.subtract(*np.quantile(values, [0.75, 0.25])) / 1.34
    spread = min(values.std(), quartiles or np.inf)
    bins = max(0.9 * spread * len(values) ** -0.2 / step, 0.7)
    kernel = np.exp(-0.5 * (np.arange(1 - POINTS, POINTS) / bins) ** 2)
    height = np.convolve(counts, kernel / kernel.sum(), "valid") / (len(values) * step)
    x = edges[:-1] + step / 2
    lowest = max(values.min() - 3 * bins * step, -step if values.min() >= 0 else -np.inf)
    kept = (x >= lowest) & (x <= values.max() + 3 * bins * step)
    return x[kept], height[kept]
