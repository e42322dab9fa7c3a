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


def illustrated(study: Study) -> list[Case]:
    """The cases with figures of their own. Of a grid, only the first and last cells have them."""
    ends = {cells[end].name for cells in study.grids.values() for end in (0, -1)}
    return [case for case in study.cases if not case.cell or case.name in ends]
