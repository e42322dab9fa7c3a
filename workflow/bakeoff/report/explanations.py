"""Figures of Shapley values: bars, a beeswarm, and the stability of ranks."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
lazy from matplotlib import colormaps
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Canvas
lazy from matplotlib.ticker import MaxNLocator

from bakeoff.core.rows import Floats
from bakeoff.explain.importance import ModelExplanations
from bakeoff.report import style
from bakeoff.report.figure import Figure
from bakeoff.study.results import Case, Entry, Study

SHOWN = 15
MAX_DOTS = 1_000
ROWS_IN_A_DOT = 10
"""For a user's own rows, which no figure may show one by one."""


def figures(study: Study, tables: dict[str, pd.DataFrame]) -> Iterator[Figure]:
    importance = tables["importance"]
    for case in study.cases:
        for entry in (entry for entry in case.entries if entry.explain_blocks):
            own = importance[(importance.scenario == case.name) & (importance.model == entry.name)]
            if (own.importance > 0).any():
                yield from _figures(case, entry, own, style.model_colours(study)[entry.name])


def _figures(case: Case, entry: Entry, own: pd.DataFrame, colour: str) -> Iterator[Figure]:
    shapley = own[own.method == "shapley"]
    features, name = list(shapley.feature[:SHOWN]), entry.name
    what = "estimated effect" if own.output.iloc[0] == "effect" else "prediction"
    size = (8.0, 1.7 + 0.28 * max(len(features), 3))
    figure = partial(Figure, section="explanations", size=size, scenario=case.name)
    some = f" The top {SHOWN} of {len(shapley)} are shown." if len(shapley) > SHOWN else ""
    shortcut = (
        " The weighted sum of the bases' values is there for comparison only: note its scale."
    )
    yield figure(
        name=f"importance_{name}",
        title=f"What the {what} of {name} depends on",
        caption="Each feature's mean absolute Shapley value on held-out rows, with a 95% interval."
        + some
        + (shortcut if len(own) > len(shapley) else ""),
        draw=partial(_bars, own, features, colour),
    )
    dot = "one held-out row"
    if case.design.private:
        dot = f"the mean of {ROWS_IN_A_DOT} or more similar held-out rows"
    yield figure(
        name=f"beeswarm_{name}",
        title=f"How each feature moves the {what} of {name}",
        caption=f"A dot is {dot}. To the right, its value of the feature raises the "
        f"{what} above the average. Grey dots are categories or missing values.",
        draw=lambda canvas: _beeswarm(ModelExplanations.load(case, entry), features, canvas),
    )
    refitted = len(case.seeds) > 1 or len(case.samples.folds(case.seeds[0]).held_out) > 1
    if refitted and len(features) > 1:
        yield figure(
            name=f"ranks_{name}",
            title=f"How stable the ranks of {name}'s features are across seeds",
            caption="A dot is the feature's rank in one fit (one fold of one seed). Where the "
            "line is long, don't rely on the order of the bars. A cross is a fit that didn't "
            "use the feature.",
            draw=lambda canvas: _ranks(
                ModelExplanations.load(case, entry), features, colour, canvas
            ),
        )


def _label_rows(axes: Axes, features: list[str]) -> None:
    axes.set_yticks(range(len(features)), [style.short(name, 48) for name in features])
    axes.set_ylim(len(features) - 0.4, -0.6)
    axes.grid(False, axis="y")


def _bars(own: pd.DataFrame, features: list[str], colour: str, canvas: Canvas) -> None:
    methods = list(own.method.unique())
    panels = canvas.subplots(1, len(methods), sharey=True, squeeze=False)[0]
    for axes, method in zip(panels, methods, strict=True):
        table = own[own.method == method].set_index("feature").loc[features]
        places, error = np.arange(len(features)), table.error.iloc[0]
        axes.barh(places, table.importance, 0.7, color=colour if method == "shapley" else "#BBBBBB")
        axes.hlines(places, table.lower, table.upper, color=style.INK, linewidth=1)
        if method == "shapley":
            label = f"Shapley: error {error:.1%}" if error else "Shapley: exact"
        else:
            label = f"Weighted sum: error {error:,.0%}"
        axes.set_title(label, fontsize="medium")
        axes.set_xlabel("Mean absolute value")
        axes.set_xlim(left=0)
        axes.locator_params(axis="x", nbins=4)
        _label_rows(axes, features)


def _beeswarm(explained: ModelExplanations, features: list[str], canvas: Canvas) -> None:
    axes = canvas.subplots()
    shades = colormaps["plasma"].with_extremes(bad="#999999")
    for place, feature in enumerate(features):
        inputs, values = _dots(explained, feature)
        dots = axes.scatter(
            values,
            place + _swarm(values),
            c=inputs.rank(pct=True) - 0.5 / max(inputs.count(), 1),
            cmap=shades,
            vmin=0,
            vmax=1.1,  # The palest yellow is lost on white.
            s=7,
            linewidths=0,
            plotnonfinite=True,
            rasterized=True,
        )
    axes.axvline(0, color=style.MUTED, linewidth=0.8, zorder=0)
    design = explained.case.design
    what = f"{'chance of ' * design.binary_outcome}'{style.short(design.outcome)}'"
    what = f"effect on {what}" if explained.first.output == "effect" else f"predicted {what}"
    axes.set_xlabel(f"Shapley value: change in the {what}")
    _label_rows(axes, features)
    key = canvas.colorbar(dots, ax=axes, aspect=30, label="The feature's value")
    key.ax.set_ylim(0, 1)
    key.set_ticks([0, 1], labels=["low", "high"])


def _dots(explained: ModelExplanations, feature: str) -> tuple[pd.Series[float], Floats]:
    """The feature's value (NaN for a category) and its Shapley value, in some explained rows."""
    design, by_seed = explained.case.design, defaultdict(list)
    for (seed, _), fit in explained.fits.items():
        if feature in fit.features:
            at = fit.features.index(feature)
            dots = np.column_stack([fit.inputs[:, at], fit.values["shapley"][:, at]])
            if feature in design.categorical:
                dots[:, 0] = np.nan
            by_seed[seed].append(dots.astype(np.float64))
    # Seeds explain the same rows again, so a mean over several might be of one row alone.
    seeds = [np.concatenate(folds) for folds in by_seed.values()]
    dots = np.concatenate(list(map(_means, seeds)) if design.private else seeds)
    inputs, values = dots[:: len(dots) // MAX_DOTS + 1].T
    return pd.Series(inputs), values


def _means(dots: Floats) -> Floats:
    """A dot for each group of rows with similar values of the feature."""
    ranked = dots[np.lexsort(dots.T[::-1])]
    groups = np.array_split(ranked, max(len(dots) // ROWS_IN_A_DOT, 1))
    return np.array([group.mean(axis=0) for group in groups])


def _swarm(values: Floats) -> Floats:
    """Vertical offsets that spread out the dots with similar values."""
    bins = np.round(60 * (values - values.min()) / (np.ptp(values) or 1))
    turn = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    offsets = (turn + 1) // 2 * (-1.0) ** turn
    return np.asarray(0.4 * offsets / max(np.abs(offsets).max(), 4))


def _ranks(explained: ModelExplanations, features: list[str], colour: str, canvas: Canvas) -> None:
    axes, ranks = canvas.subplots(), explained.ranks("shapley")[features]
    used = explained.by_fit("shapley")[features] > 0
    places = np.arange(len(features))
    axes.hlines(places, ranks.min(), ranks.max(), color=style.MUTED, linewidth=1, zorder=1)
    spread = np.linspace(-0.25, 0.25, len(ranks) + 2)[1:-1, None] + places
    for chosen, marker in ((used.to_numpy(), "o"), (~used.to_numpy(), "x")):
        axes.scatter(ranks.to_numpy()[chosen], spread[chosen], 18, colour, marker=marker, alpha=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlim(left=0.5)
    axes.set_xlabel(f"Rank by importance (1 is the highest) in each of {len(ranks)} fits")
    _label_rows(axes, features)
