"""Fits that decide from small models, which need no DataFrame and are quickest side by side."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bakeoff.core.fit import Fit
from bakeoff.core.rows import Floats

type Numbers = Mapping[str, Floats]
"""Each covariate, with a category as its position among the training levels."""
type Scored = Callable[[Scorer], Floats]
"""Gives a scorer's answers for some rows."""


class Scorer(ABC):
    """Gives each row a number, which is rounded alike in any batch."""

    @abstractmethod
    def together(self, scorers: Sequence[Any]) -> Callable[[Numbers], Floats]:
        """A function with a row of answers for each of these, which are of its own kind."""


class Panel:
    """Scorers that are asked together."""

    def __init__(self, scorers: Sequence[Scorer]) -> None:
        self.scorers = [*{id(own): own for own in scorers}.values()]
        self.scores = self.scorers[0].together(self.scorers) if scorers else None

    def ask(self, numbers: Numbers) -> Scored:
        found = dict(
            zip(map(id, self.scorers), self.scores(numbers) if self.scores else (), strict=True)
        )
        return lambda scorer: found[id(scorer)]


class QuickFit(Fit, ABC):
    students: tuple[Scorer, ...]
    """Behind its effects."""
    reaches: tuple[Scorer, ...]
    """Behind its intervals."""

    @abstractmethod
    def effects(self, scored: Scored) -> Floats: ...

    @abstractmethod
    def bounds(self, scored: Scored) -> Floats:
        """As `row_intervals`."""
