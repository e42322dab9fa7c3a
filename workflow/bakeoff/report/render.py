"""Draw every figure that applies to a study."""

import io
import json
import re
from collections.abc import Mapping

import matplotlib.figure
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from PIL import Image

from bakeoff import registry
from bakeoff.processes import forks
from bakeoff.report.figure import CAPTIONS, Figure, illustrated
from bakeoff.report.style import DPI, house_style, short
from bakeoff.study.results import Study

_queue: list[tuple[Figure, str]] = []
"""Figures hold closures, which don't pickle, so forked workers find them here."""


def render_figures(
    study: Study, tables: Mapping[str, pd.DataFrame], cores: int = 1
) -> dict[str, bytes]:
    """PNG files by relative path, and their captions for the page."""
    skipped = {case.name for case in study.cases} - {case.name for case in illustrated(study)}
    with house_style():
        figures = [
            figure
            for hook in registry.FIGURES
            for figure in registry.load(hook)(study, tables)
            if figure.scenario not in skipped
        ]
        several = len(study.cases) > 1
        _queue[:] = [(figure, _title(figure, several)) for figure in figures]
        images = _draw_all(min(cores, len(figures)))
        _queue.clear()
    paths = _paths(figures, several)
    captions = [
        {
            "path": path,
            "section": figure.section,
            "scenario": figure.scenario,
            "title": figure.title,
            "caption": figure.caption,
            "inches": figure.size,
        }
        for path, figure in zip(paths, figures, strict=True)
    ]
    return {**dict(zip(paths, images, strict=True)), CAPTIONS: json.dumps(captions).encode()}


def _title(figure: Figure, several: bool) -> str:
    place = f": {figure.scenario}" if several and figure.scenario else ""
    return short(figure.title + place, int(figure.size[0] * 9.5))


def _paths(figures: list[Figure], several: bool) -> list[str]:
    paths, taken = [], set()
    for figure in figures:
        stem = f"{figure.name}-{figure.scenario}" if several and figure.scenario else figure.name
        safe = re.sub(r"[^\w-]+", "_", stem).strip("_").encode()[:150].decode(errors="ignore")
        name, copies = safe, 1
        while name.casefold() in taken:
            copies += 1
            name = f"{safe}-{copies}"
        taken.add(name.casefold())
        paths.append(f"figures/{name}.png")
    return paths


def _draw_all(workers: int) -> list[bytes]:
    if workers < 2:
        return [_draw(i) for i in range(len(_queue))]
    with forks(workers) as pool:
        return list(pool.map(_draw, range(len(_queue))))


def _draw(position: int) -> bytes:
    figure, title = _queue[position]
    sheet = matplotlib.figure.Figure(figure.size, DPI, layout="constrained")
    canvas = FigureCanvasAgg(sheet)
    figure.draw(sheet)
    sheet.suptitle(title, x=0.1 / figure.size[0], ha="left", fontsize=11, fontweight="bold")
    for axis in (axis for axes in sheet.axes for axis in (axes.xaxis, axes.yaxis)):
        if not axis.get_label_text():  # placing even an empty label measures every tick's
            axis.set_label_coords(0.5, 0.5)
        if hasattr(axis.get_major_formatter(), "labelOnlyBase"):  # log labels are written as math
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(NullFormatter())
    # `savefig` would draw it twice.
    rgba, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    out = io.BytesIO()
    pixels = Image.frombuffer("RGBA", size, rgba)
    pixels.convert("RGB").save(out, "PNG", compress_level=3)
    return out.getvalue()
