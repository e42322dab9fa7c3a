"""Figures on whether targeting pays."""

import textwrap
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from bakeoff.report.figure import Figure
from bakeoff.report.style import INK, MUTED, model_colours, short
from bakeoff.study.results import Study, Tables

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd

_UNRELIABLE = " These values are not to be relied on: see the verdict."
_ABOVE_RANDOM = ". A useful ranking rises above the straight line of treating at random."
_BEST_OFFER = ", each with the offer that the model prefers for it."


def figures(study: Study, tables: Tables) -> Iterator[Figure]:
    for scenario in tables["policies"]["scenario"].unique() if "policies" in tables else ():
        names = tables.keys() & {"policies", "uplift", "spending", "calibration"}
        own = {name: tables[name][tables[name]["scenario"] == scenario] for name in names}
        yield from _of_case(study, str(scenario), {n: t for n, t in own.items() if len(t)})


def _of_case(study: Study, scenario: str, own: Tables) -> Iterator[Figure]:
    colours, policies = model_colours(study), own["policies"]
    warning = "" if policies["recommended"].any() else _UNRELIABLE
    references = study.case(scenario).references
    settings, several = references.settings, len(references.offers) > 1
    figure = partial(Figure, section="targeting", scenario=scenario)
    yield figure(
        name="policy_values",
        title="What each policy is worth",
        caption="Net gain per row on held-out rows, with 95% intervals. 'Targeted' picks its "
        "model, and 'untargeted' picks one plan for all, without the rows that value "
        "it. Only those two are free of the luck of being picked." + warning,
        draw=partial(_policy_values, policies, colours),
        size=(8.0, 1.4 + 0.35 * len(policies)),
    )
    if "uplift" in own:
        yield figure(
            name="uplift",
            title="Uplift curves",
            caption="Net gain per row from treating those that a model ranks highest"
            + (_BEST_OFFER if several else _ABOVE_RANDOM)
            + warning,
            draw=partial(_uplift, own["uplift"], colours, settings.budget, several),
        )
    if "spending" in own and own["spending"]["spend"].max() > 0:
        yield figure(
            name="spending",
            title="Gain against spend",
            caption="Net gain per row on held-out rows, with 95% bands, when each amount is spent "
            "where the chosen model expects most from it. Each diamond is where that "
            "model says to stop." + warning,
            draw=partial(_spending, own["spending"], settings.spend),
        )
    if "calibration" in own:
        yield figure(
            name="calibration",
            title=f"Calibration of {short(own['calibration']['model'].iloc[0])}",
            caption="Held-out rows in fifths, by their predicted effect, with the measured effect "
            "and its 95% interval. A model whose effects are right lies on the diagonal.",
            draw=partial(_calibration, own["calibration"]),
        )


def _calibration(table: pd.DataFrame, figure: matplotlib.figure.Figure) -> None:
    axes, lines, names = figure.subplots(), [], []
    ends = [table["predicted"].min(), table["predicted"].max()]
    axes.plot(ends, ends, color=MUTED, linestyle="--")
    for at, (arm, own) in enumerate(table.groupby("arm", sort=False)):
        axes.vlines(own["predicted"], own["lower"], own["upper"], color=f"C{at}")
        lines += axes.plot(own["predicted"], own["effect"], "o", color=f"C{at}")
        names.append(short(str(arm), 20))
    axes.set(xlabel="predicted effect", ylabel="measured effect")
    if len(names) > 1:
        figure.legend(lines, names, loc="outside right upper")


def _policy_values(
    policies: pd.DataFrame, colours: Mapping[str, str], figure: matplotlib.figure.Figure
) -> None:
    panels = figure.subplots(1, 2, sharey=True)
    measures = (
        ("value", "lower", "upper", "over treating no one"),
        ("gain", "gain_lower", "gain_upper", "over no targeting"),
    )
    rows = policies.to_dict("records")
    for axes, (middle, lower, upper, label) in zip(panels, measures, strict=True):
        axes.axvline(0, color=MUTED, linewidth=0.8)
        for at, row in enumerate(rows):
            colour = colours.get(row["policy"], MUTED) if row["kind"] == "model" else INK
            axes.plot([row[lower], row[upper]], [at, at], color=colour)
            axes.plot(row[middle], at, "D" if row["recommended"] else "o", color=colour)
        axes.set_xlabel(f"net gain {label}", fontsize=8.5)
        axes.locator_params(axis="x", nbins=5)
    names = [row["policy"] + " (recommended)" * row["recommended"] for row in rows]
    names = [textwrap.fill(name, 30, max_lines=2, placeholder="…") for name in names]
    panels[0].set_yticks(range(len(rows)), names)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)


def _uplift(
    uplift: pd.DataFrame,
    colours: Mapping[str, str],
    budget: float,
    several: bool,
    figure: matplotlib.figure.Figure,
) -> None:
    axes = figure.subplots()
    lines, names = [], []
    for name, curve in uplift.groupby("model", sort=False):
        colour = colours.get(str(name), MUTED)
        lines += axes.plot(100 * curve["share_treated"], curve["value"], color=colour)
        names.append(str(name))
    if not several:
        lines += axes.plot([0, 100], [0, uplift["value"].iloc[-1]], color=INK, linestyle="--")
        names.append("at random")
    if budget < 1:
        lines.append(axes.axvline(100 * budget, color=MUTED, linestyle=":"))
        names.append("budget")
    axes.set(xlabel="rows treated, best first (%)", ylabel="net gain per row", xlim=(0, 100))
    figure.legend(lines, names, loc="outside right upper")


def _spending(table: pd.DataFrame, limit: float | None, figure: matplotlib.figure.Figure) -> None:
    axes, lines, names = figure.subplots(), [], []
    axes.axhline(0, color=MUTED, linewidth=0.8)
    for at, (_, curve) in enumerate(table.groupby(["policy", "arm"], sort=False)):
        policy, arm = curve[["policy", "arm"]].iloc[0]
        colour, style = (f"C{at - 2}", "-") if arm else (INK, "-" if policy == "targeted" else "--")
        lines += axes.plot(
            curve["spend"], curve["value"], style, color=colour, lw=1.2 if arm else 2
        )
        names.append(f"{short(arm, 20)} alone" if arm else policy)
        if policy != "untargeted":
            band = curve["spend"], curve["lower"], curve["upper"]
            axes.fill_between(*band, color=colour, alpha=0.12, linewidth=0)
        enough = curve[curve["enough"]]
        axes.plot(enough["spend"], enough["value"], "D", color=colour, ms=5)
    if limit is not None and limit < table["spend"].max():
        lines.append(axes.axvline(limit, color=MUTED, linestyle=":"))
        names.append("limit")
    axes.set(xlabel="spend per row", ylabel="net gain per row", xlim=(0, None))
    figure.legend(lines, names, loc="outside right upper")
