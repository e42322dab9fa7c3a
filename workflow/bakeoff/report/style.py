"""The look that all figures share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

lazy import matplotlib
lazy import matplotlib_fontja
lazy from matplotlib.font_manager import fontManager

from bakeoff.study.results import Case, Study
from bakeoff.verdict.wording import marked
from bakeoff.verdict.wording import short as short

INK = "#222222"
MUTED = "#777777"
FAINT = "#e4e4e4"
DPI = 130

# Okabe and Ito's colour-blind-safe set, extended with Paul Tol's muted set.
PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00",
    "#332288", "#999933", "#882255", "#44AA99", "#117733", "#555555",
)  # fmt: skip

_JAPANESE = "IPAexGothic"
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "text.color": INK,
    "font.family": ["DejaVu Sans", _JAPANESE],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # automatic placing lays out every tick label once more
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": FAINT,
    "legend.frameon": False,
}


def model_colours(study: Study) -> dict[str, str]:
    return {name: PALETTE[i % len(PALETTE)] for i, name in enumerate(study.model_names)}


def model_labels(case: Case) -> dict[str, str]:
    """Names that fit a figure, marked where the model's adjustment is suspect."""
    labels = {entry.name: short(entry.name) for entry in case.entries}
    if len(set(labels.values())) < len(labels):
        labels = {name: f"{i}. {label}" for i, (name, label) in enumerate(labels.items(), 1)}
    return {e.name: marked(labels[e.name], e.adjustment) for e in case.entries}


@cache
def _add_japanese_font() -> None:
    matplotlib_fontja.japanize()
    # It has one weight. Offered as bold too, it spares a complaint about each bold label.
    regular = next(font for font in fontManager.ttflist if font.name == _JAPANESE)
    fontManager.ttflist.append(replace(regular, weight=700))


@contextmanager
def house_style() -> Iterator[None]:
    """The same figures on every machine, whatever its fonts and matplotlibrc."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        _add_japanese_font()
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        # A script that neither font has shows as boxes; the page and tables still spell it.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
        yield
