"""A panel of coloured tiles, each with a few characters on it."""

from collections.abc import Mapping
from functools import cache

from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
lazy from matplotlib.axes import Axes

from bakeoff.core.rows import Floats
from bakeoff.report.style import INK

HALF_A_DIGIT = 0.36
"""Its height, as a share of the font size."""


def draw_tiles(
    axes: Axes, shades: Floats, texts: Mapping[tuple[int, int], str], points: float
) -> None:
    """`shades` is rows × columns × RGBA, from the top left. `texts` is by row and column."""
    axes.pcolormesh(shades, edgecolors="white", linewidth=1)
    if texts:
        # One collection of outlines draws several times faster than a text for each tile.
        outlines = PathCollection(
            [_centred(text) for text in texts.values()],
            offsets=[(column + 0.5, row + 0.5) for row, column in texts],
            offset_transform=axes.transData,
            transform=Affine2D().scale(points * axes.figure.dpi / 72),
            facecolors=[_ink_on(shades[place]) for place in texts],
            linewidths=0,
            snap=False,
        )
        axes.add_collection(outlines, autolim=False)
    axes.set_ylim(len(shades), 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _ink_on(rgba: Floats) -> str:
    """Black or white, whichever reads better on that colour."""
    return INK if rgba[:3] @ (0.299, 0.587, 0.114) > 0.52 else "white"


@cache
def _centred(text: str) -> Path:
    outline = TextPath((0, 0), text, size=1)
    box = outline.get_extents()
    return outline.transformed(Affine2D().translate(-(box.x0 + box.x1) / 2, -HALF_A_DIGIT))
