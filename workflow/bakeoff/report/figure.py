"""A figure that is described, but not yet drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import matplotlib.figure

    from bakeoff.study.results import Case, Study

CAPTIONS = ".captions.json"

type Section = Literal["comparison", "effects", "grid", "causal", "targeting", "explanations"]


@dataclass(frozen=True)
class Figure:
    name: str
    """The file's stem, such as `densities`. The scenario is added if the study has several."""
    section: Section
    title: str
    caption: str
    draw: Callable[[matplotlib.figure.Figure], None]
    """Draws on an empty figure of `size` inches, with the house style in force."""
    size: tuple[float, float] = (8.0, 4.5)
    scenario: str | None = None


def grids(study: Study) -> dict[str, list[Case]]:
    """The cells of each scenario that varies."""
    found: dict[str, list[Case]] = {}
    for case in study.cases:
        if case.cell:
            found.setdefault(case.family, []).append(case)
    return found


def illustrated(study: Study) -> list[Case]:
    """The cases with figures of their own. Of a grid, only the first and last cells have them."""
    ends = {cells[end].name for cells in grids(study).values() for end in (0, -1)}
    return [case for case in study.cases if not case.cell or case.name in ends]
