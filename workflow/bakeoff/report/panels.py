"""What the comparison figures have in common: a grid of panels, a legend and robust limits."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Sheet

from bakeoff.core.rows import Floats
from bakeoff.report.style import model_colours, model_labels, short
from bakeoff.study.results import Case, Study
from bakeoff.verdict.wording import SUSPECT, SUSPECT_NOTE

WIDTH = 9.0
TITLE_ROOM = 0.4
LEGEND_LINE = 0.21
DIVERGED = 30
"""How many times the usual range a model must reach, to be left off a shared axis."""

BETTER = {"lower": "lower is better", "higher": "higher is better", "zero": "0 is best"}


@dataclass(frozen=True)
class Legend:
    """The colour and the label of each model in a figure, by the model's name."""

    colours: dict[str, str]
    labels: dict[str, str]

    @classmethod
    def of(cls, study: Study, case: Case) -> Legend:
        return cls(model_colours(study), model_labels(case))

    def keys(self) -> list[Artist]:
        """The legend's entries."""
        return [Patch(color=self.colours[name], label=text) for name, text in self.labels.items()]

    @property
    def note(self) -> str:
        marked = any(label.endswith(SUSPECT) for label in self.labels.values())
        return f" {SUSPECT_NOTE}" * marked


def text_width(texts: Iterable[str]) -> float:
    """The width of the widest text, in inches."""
    font = FontProperties()
    sizes = (text_to_path.get_text_width_height_descent(text, font, False) for text in texts)
    return max((size[0] for size in sizes), default=0) / 72


@dataclass(frozen=True)
class Panels:
    """Equal panels with margins in inches. A layout engine would treble the time to draw."""

    count: int
    columns: int
    height: float
    left: float = 0.2
    """Room for the first column's labels."""
    between: float = 0.3
    above: float = 0.3
    below: float = 0.4
    keys: Sequence[Artist] = ()

    @property
    def rows(self) -> int:
        return math.ceil(self.count / self.columns)

    @property
    def width(self) -> float:
        return (WIDTH - self.left - 0.3 - self.between * (self.columns - 1)) / self.columns

    @property
    def _key_columns(self) -> int:
        widest = text_width(str(key.get_label()) for key in self.keys)
        return max(1, int((WIDTH - 0.2) / (widest + 0.7)))

    @property
    def _key_room(self) -> float:
        return LEGEND_LINE * math.ceil(len(self.keys) / self._key_columns)

    @property
    def size(self) -> tuple[float, float]:
        body = self.rows * (self.above + self.height + self.below)
        return WIDTH, TITLE_ROOM + self._key_room + body

    def lay_out(self, sheet: Sheet) -> list[Axes]:
        sheet.set_layout_engine("none")
        total = self.size[1]
        if self.keys:
            sheet.legend(
                self.keys,
                [str(key.get_label()) for key in self.keys],
                ncols=self._key_columns,
                loc="upper left",
                bbox_to_anchor=(0.05 / WIDTH, 1 - TITLE_ROOM / total),
                borderaxespad=0,
            )
        top = total - TITLE_ROOM - self._key_room + self.below
        axes = []
        for row, column in (divmod(i, self.columns) for i in range(self.count)):
            x = self.left + column * (self.width + self.between)
            y = top - (row + 1) * (self.above + self.height + self.below)
            box = x / WIDTH, y / total, self.width / WIDTH, self.height / total
            axes.append(sheet.add_axes(box))
        return axes


def set_margins(sheet: Sheet, left: float, right: float, top: float, bottom: float) -> None:
    """Set the margins, in inches. A layout engine would take longer than the drawing."""
    width, height = sheet.get_size_inches()
    sheet.set_layout_engine(None)
    sheet.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)


def columns_for(count: int, most: int = 3) -> int:
    """The fewest columns that need no more rows than `most` columns do."""
    return math.ceil(count / math.ceil(count / most))


def metric_title(study: Study, name: str) -> str:
    return f"{short(name, 18)} ({BETTER[study.metrics[name].better]})"


def usual_range(groups: Iterable[Floats], diverged: float = DIVERGED) -> tuple[float, float]:
    """Axis limits that hold most of each group, but no outliers and no group that diverged."""
    finite = [group[np.isfinite(group)] for group in groups]
    ends = []
    for values in finite:
        if len(values):
            low, high = np.quantile(values, [0.25, 0.75], method="nearest")
            reach = 6 * (high - low) or 6 * max(abs(high), 1.0)
            bulk = values[(values >= low - reach) & (values <= high + reach)]
            ends.append((bulk.min(), bulk.max()))
    if not ends:
        return 0.0, 1.0
    sizes = np.abs(ends).max(axis=1)
    usual = np.quantile(sizes, 0.75, method="lower") if len(sizes) > 2 else sizes.max()
    kept = np.array(ends)[sizes <= (diverged * usual or np.inf)]
    every, reach = np.concatenate(finite), np.ptp(kept) / 2
    near = every[(every >= kept.min() - reach) & (every <= kept.max() + reach)]
    low, high = near.min(), near.max()
    margin = 0.06 * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 0.5
    return float(low - margin), float(high + margin)


def spans_decades(groups: Sequence[Floats]) -> bool:
    """Whether a log scale is needed to see the best models beside the worst."""
    filled = [group for group in groups if len(group)]
    if not filled or min(group.min() for group in filled) < 0:
        return False
    medians = [np.median(group) for group in filled]
    return bool(min(medians) > 0 and max(medians) > DIVERGED * min(medians))
