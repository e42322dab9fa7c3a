"""What an experiment of each size would capture, show and earn."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.ticker import NullLocator, PercentFormatter
lazy from matplotlib.figure import Figure as Sheet

from bakeoff.policy.experiment import POWER
from bakeoff.report.figure import Figure
from bakeoff.report.style import MUTED, short
from bakeoff.study.results import Study, Tables
from bakeoff.verdict.wording import figure

PANELS = {
    "captured": "Share of the possible gain",
    "shown_to_pay": "Targeting is shown to pay",
    "total": "Earnings in all",
}
CAPTION = (
    "The best model at each size, over the worlds that the file leaves plausible. The gain is over "
    "one action for all. The dashed line is four times in five. From sizes.csv."
)


def figures(study: Study, tables: Tables) -> Iterator[Figure]:
    for family, sizes in tables["sizes"].groupby("scenario") if "sizes" in tables else ():
        if sizes["n_train"].nunique() > 1:
            yield _by_size(str(family), sizes)


def _by_size(family: str, sizes: pd.DataFrame) -> Figure:
    shown = [column for column in PANELS if sizes[column].notna().any()]
    ticks = sizes["n_train"].unique()[:: 1 + sizes["n_train"].nunique() // 6]

    def draw(sheet: Sheet) -> None:
        for axes, column in zip(
            sheet.subplots(1, len(shown), squeeze=False)[0], shown, strict=True
        ):
            for cell, own in sizes.groupby("cell", sort=False):
                axes.plot(own["n_train"], own[column], "o-", label=short(str(cell), 34))
            axes.set(xscale="log", xlabel="rows in the experiment")
            axes.set_title(PANELS[column], fontsize=9.5)
            axes.set_xticks(ticks, [f"{size:,}" for size in ticks], fontsize=8)
            axes.xaxis.set_minor_locator(NullLocator())
            axes.grid(axis="y")
            if column == "total":
                axes.yaxis.set_major_formatter(lambda value, _: figure(value))
                continue
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.set_ylim(max(min(sizes[column].min(), 0), -1) - 0.03, 1.03)
            if column == "shown_to_pay":
                axes.axhline(POWER, color=MUTED, linestyle="--", linewidth=1)
        if sizes["cell"].nunique() > 1:
            sheet.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)

    title = "The size of the next experiment"
    return Figure("sizes", "grid", title, CAPTION, draw, (9.0, 3.4), family)
