"""Estimated effects against the true ones: row by row, and as intervals for the average."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bakeoff.core.overlap import FLOOR, floors, lacks_overlap
from bakeoff.core.rows import Floats, two_arm_chances
from bakeoff.report.figure import Figure
from bakeoff.report.panels import Legend, Panels, columns_for, usual_range
from bakeoff.report.style import FAINT, INK, MUTED, short
from bakeoff.study.results import Case, Study
from bakeoff.verdict.wording import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Sheet

MOST_POINTS = 2000
MOST_INTERVALS = 250
BANDS = 40


def true_against_estimated(study: Study, case: Case) -> Figure | None:
    legend, seed = Legend.of(study, case), case.seeds[0]
    reference = case.reference(seed)
    truth, decision = reference.true_effect, reference.decision
    predicted = {e.name: e.predictions(seed) for e in case.entries if e.model.predicts}
    effects = {
        name: None if found is None else np.asarray(found.effect).ravel("F")
        for name, found in predicted.items()
        if found is None or found.effect is not None
    }
    if truth is None or case.design.private or all(effect is None for effect in effects.values()):
        return None
    chance = case.scenario.true_propensity(seed, case.samples.setup())
    chances = None if chance is None else two_arm_chances(chance)
    poor = None if chances is None else lacks_overlap(chances, floors(chances.mean(axis=0)))
    is_plain, truth = truth.ndim == 1 and not decision.by_row, truth.ravel("F")
    boundary = float(decision.cost / decision.value) if is_plain else np.nan
    keys: list[Artist] = [Line2D([], [], color=INK, linewidth=0.8, label="perfect")]
    if is_plain:
        keys.append(Line2D([], [], color=INK, linewidth=0.8, ls="--", label="decision boundary"))
    if poor is not None and poor.any():
        keys.append(Patch(color=FAINT, label="poor overlap"))
        keys.append(Line2D([], [], color=MUTED, marker="x", lw=0, label="row with poor overlap"))
    columns = columns_for(len(effects), 4)
    panels = Panels(len(effects), columns, 2.3, 0.8, 0.25, below=0.55, keys=keys)
    some = np.linspace(0, len(truth) - 1, min(len(truth), MOST_POINTS)).astype(int)

    def draw(sheet: Sheet) -> None:
        across = usual_range([truth[some]])
        up = usual_range([truth[some], *(e[some] for e in effects.values() if e is not None)])
        thin = np.zeros(len(some), bool) if poor is None else poor[some]
        for i, (axes, name) in enumerate(zip(panels.lay_out(sheet), effects, strict=True)):
            axes.set(xlim=across, ylim=up)
            _frame(axes, short(legend.labels[name], int(panels.width * 12)), i % columns == 0)
            if i + columns < len(effects):  # the panel below has the same axis
                axes.set_xticks([])
            else:
                axes.set_xlabel("true effect")
            axes.set_ylabel("estimated effect" if i % columns == 0 else "")
            if poor is not None:
                _shade_poor_overlap(axes, truth, poor.astype(float), across)
            axes.plot(across, across, color=INK, linewidth=0.8, zorder=4)
            for line in (axes.axhline, axes.axvline) if is_plain else ():
                line(boundary, color=INK, linewidth=0.8, linestyle="--")
            if (effect := effects[name]) is None:
                _remark(axes, "the fit failed")
                continue
            for rows, marker in ((some[thin], "x"), (some[~thin], "o")):
                axes.plot(
                    truth[rows], effect[rows], marker, color=legend.colours[name], ms=2.5, mew=0.5
                )
            if outside := np.count_nonzero(~((effect >= up[0]) & (effect <= up[1]))) / len(effect):
                _remark(axes, f"{percent(outside)} off the scale")

    caption = f"Up to {MOST_POINTS:,} held-out rows of seed {seed}."
    if is_plain:
        caption += (
            " Treating pays on one side of the dashed lines, so rows in the upper left or lower "
            "right get the wrong decision."
        )
    elif len(decision.offers) > 1:
        caption += " All offers are drawn together."
    if poor is not None:
        caption += (
            f" {percent(poor.mean())} of rows have poor overlap: under a {percent(FLOOR)} chance "
            "of one arm, or less if that arm is small. The shaded region is where most rows do."
        )
    title = "True and estimated effects"
    return Figure("effects", "effects", title, caption + legend.note, draw, panels.size, case.name)


def _shade_poor_overlap(
    axes: Axes, truth: Floats, poor: Floats, limits: tuple[float, float]
) -> None:
    rows, edges = np.histogram(truth, BANDS, limits)
    mostly = np.histogram(truth, BANDS, limits, weights=poor)[0] > rows / 2
    changes = edges[np.flatnonzero(np.diff(mostly, prepend=False, append=False))]
    for start, end in changes.reshape(-1, 2):
        axes.axvspan(start, end, color=FAINT, linewidth=0, zorder=0)


def _frame(axes: Axes, title: str, first_in_row: bool) -> None:
    axes.set_title(title, fontsize=9.5)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if not first_in_row:
        axes.set_yticks([])


def _remark(axes: Axes, text: str) -> None:
    axes.text(0.03, 0.97, text, transform=axes.transAxes, va="top", fontsize=8, zorder=5)


def zip_plot(study: Study, case: Case, estimates: pd.DataFrame) -> Figure | None:
    """Each seed's interval, those furthest from the truth at the top."""
    legend = Legend.of(study, case)
    given = estimates.dropna(subset=["lower", "upper", "truth"])
    given = given[given["estimand"] == given.groupby("model")["estimand"].transform("first")]
    if given.empty:
        return None
    by_model = {str(model): own for model, own in given.groupby("model", sort=False)}
    columns = columns_for(len(by_model), 4)
    panels = Panels(len(by_model), columns, 2.0, 0.8, 0.25, below=0.55)

    def draw(sheet: Sheet) -> None:
        ends = {
            model: own[["lower", "upper"]].to_numpy(float) - own[["truth"]].to_numpy(float)
            for model, own in by_model.items()
        }
        low, high = usual_range([end.ravel() for end in ends.values()])
        limits = min(low, -0.05 * (high - low)), max(high, 0.05 * (high - low))
        for i, (axes, model) in enumerate(zip(panels.lay_out(sheet), ends, strict=True)):
            lower, upper = ends[model].T
            covers = (lower <= 0) & (upper >= 0)
            order = np.argsort(np.arctan2(np.abs(lower + upper), upper - lower))
            drawn = min(len(order), MOST_INTERVALS)
            centile = (np.arange(drawn) + 0.5) / drawn
            some = order[(centile * len(order)).astype(int)]
            colours = np.where(covers[some], legend.colours[model], INK).tolist()
            width = min(2.5, 150 / drawn)
            axes.hlines(100 * centile, lower[some], upper[some], colors=colours, linewidth=width)
            axes.axvline(0, color=MUTED, linewidth=0.8)
            axes.axhline(95, color=MUTED, linewidth=0.8, linestyle="--")
            estimand = by_model[model]["estimand"].iloc[0].upper()
            axes.set(xlim=limits, ylim=(0, 100))
            axes.set_xlabel(f"{estimand} error; {percent(covers.mean())} cover")
            _frame(axes, short(legend.labels[model], int(panels.width * 12)), i % columns == 0)
            axes.set_ylabel("centile of |error| / width" if i % columns == 0 else "")

    caption = (
        "Each line is one seed's 95% interval for the average effect, less the truth. Black ones "
        "miss it. Honest intervals miss only above the dashed line, and equally on both sides."
    )
    title = "Intervals against the truth"
    return Figure("zip", "effects", title, caption + legend.note, draw, panels.size, case.name)
