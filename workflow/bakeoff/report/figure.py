"""A figure that is described, but not yet drawn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    import matplotlib.figure

Section: TypeAlias = Literal["comparison", "effects", "grid", "causal", "targeting", "explanations"]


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
