"""Who beats whom, and how often."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps

from bakeoff.report.figure import Figure
from bakeoff.report.panels import Legend, Panels, columns_for, text_width
from bakeoff.report.style import short
from bakeoff.report.tiles import draw_tiles
from bakeoff.study.results import Case, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Sheet

MOST_WITH_NUMBERS = 16
CALLS, UNCALLED = {"better": (1.0, "+"), "worse": (0.0, "−")}, (0.5, "?")


def win_matrices(study: Study, case: Case, wins: pd.DataFrame, names: list[str]) -> Figure:
    legend, fresh = Legend.of(study, case), case.design.fresh_rows
    place = {model: i for i, model in enumerate(legend.labels)}
    size = len(place)
    labels = [f"{label} ({i})" for i, label in enumerate(legend.labels.values(), 1)]
    columns = columns_for(len(names), 5 if size <= 3 else 3 if size <= 6 else 2)
    panels = Panels(
        len(names), columns, size * (0.4 if size <= 6 else 0.24), text_width(labels) + 0.25, 0.2
    )
    shades = colormaps["Purples"]

    def draw(sheet: Sheet) -> None:
        for i, (axes, name) in enumerate(zip(panels.lay_out(sheet), names, strict=True)):
            cells, texts = np.ones((size, size, 4)), {}
            own = wins.loc[wins["metric"] == name, ["model", "rival", "win_rate", "call"]]
            for model, rival, rate, call in own.itertuples(index=False):
                share, text = (rate, _percent(rate)) if fresh else CALLS.get(call, UNCALLED)
                tile = place[model], place[rival]
                cells[tile] = shades(0.12 + 0.78 * share)
                if size <= MOST_WITH_NUMBERS:
                    texts[tile] = text + "*" * (fresh and call == "better")
            draw_tiles(axes, cells, texts, 9 if size <= 6 else 7)
            middles, named = np.arange(size) + 0.5, i % columns == 0
            axes.set_xticks(middles, [str(n + 1) for n in range(size)])
            axes.set_yticks(middles if named else [], labels if named else [])
            axes.set_title(short(name, int(panels.width * 13)), fontsize=9.5)

    caption = (
        "The percentage of seeds on which the row's model beats the column's. A tie counts half "
        "and a failed fit loses. A star marks a model whose mean is significantly better; it may "
        "still lose most seeds, if its rival's bad seeds are very bad."
        if fresh
        else "Whether the row's model is better (+) or worse (−) than the column's on the same "
        "rows, or neither can be said (?)."
    )
    if len(wins[wins["metric"].isin(names)]) < len(names) * size * (size - 1):
        caption += " A cell is blank where the metric doesn't apply."
    title = "Win rates in %, row against column" if fresh else "Row against column"
    return Figure("wins", "comparison", title, caption + legend.note, draw, panels.size, case.name)


def _percent(share: float) -> str:
    return ">99" if 0.995 <= share < 1 else "<1" if 0 < share <= 0.005 else f"{100 * share:.0f}"
