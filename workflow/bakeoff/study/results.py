"""A planned study, and read access to its cached results. Tables and figures start here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bakeoff.cache.blocks import Blocks
from bakeoff.core.crossfit import LeftOut
from bakeoff.core.design import Design
from bakeoff.core.fit import FitReport, Predictions
from bakeoff.errors import BakeoffError, unknown
from bakeoff.metrics.base import Metric, Reference, Score
from bakeoff.policy.settings import DecisionSettings
from bakeoff.study.references import References
from bakeoff.study.samples import Samples

if TYPE_CHECKING:
    import pandas as pd

    from bakeoff.core.fit import Fit
    from bakeoff.models.base import Model
    from bakeoff.policy.selection import Selection
    from bakeoff.scenarios.base import Scenario

type Tables = Mapping[str, pd.DataFrame]
"""A study's published tables, by name."""
type Stars = Mapping[str, set[tuple[str, str]]]
"""For each scenario, `Verdict.stars`."""


@dataclass(frozen=True)
class Entry:
    """One model in one scenario."""

    name: str
    model: Model
    columns: tuple[str, ...]
    adjustment: str
    """The graph's view of `columns`: see `graph.adjustment.mark`."""
    samples: Samples
    fit_blocks: Blocks
    score_blocks: tuple[Blocks, ...]
    inner_blocks: Blocks | None = None
    explain_blocks: Blocks | None = None
    final_blocks: Blocks | None = None
    """The fit on all rows, where `fit_blocks` lacks it and the report needs it."""

    def reports(self) -> Iterator[tuple[int, FitReport]]:
        return self.fit_blocks.each("report")

    def scores(self) -> Iterator[tuple[int, dict[str, Score]]]:
        """For each seed in order, every metric of `Study.metrics`."""
        for found in zip(*(blocks.each("scores") for blocks in self.score_blocks), strict=True):
            yield found[0][0], {name: s for _, scores in found for name, s in scores.items()}

    def predictions(self, seed: int) -> Predictions | None:
        """Held-out predictions in row order, or None if the fit failed."""
        return self.samples.predictions(self.fit_blocks, seed)

    def fits(self, seed: int) -> dict[LeftOut, Fit]:
        """Each fit, by the folds that it left out (see `Folds.main`). Empty if it failed.

        A real file with a `test_file` has one outer fit, so its inner fits are kept too.
        """
        stages = filter(None, (self.fit_blocks, self.inner_blocks))
        return {k: fit for s in stages for k, fit in (s.read(seed, "fits") or {}).items()}

    def final_fit(self) -> Fit | None:
        """The first seed's fit on all rows, if there is one."""
        _, fits = next((self.final_blocks or self.fit_blocks).each("fits"))
        found: Fit | None = (fits or {}).get(frozenset())
        return found

    def explanations(self) -> Iterator[tuple[int, Any]]:
        """What `explain.run.explain` gave for each explained seed; None where the fit failed."""
        return self.explain_blocks.each("explanation") if self.explain_blocks else iter(())


@dataclass(frozen=True)
class Case:
    """One scenario, or one cell of its `vary` grid."""

    name: str
    family: str
    """The scenario's key in the config."""
    cell: dict[str, Any]
    """The varied settings of this cell, in the config's order."""
    scenario: Scenario
    design: Design
    seeds: tuple[int, ...]
    samples: Samples
    """`samples.setup()` and `samples.sample(seed)`."""
    references: References
    """`references.population` and `references.reference(seed)`."""
    entries: tuple[Entry, ...]
    select_blocks: Blocks | None = None

    @property
    def stages(self) -> list[Blocks | None]:
        """All that is cached for it."""
        found = [self.samples.blocks, self.references.truth, self.references.nuisance]
        for e in self.entries:
            found += [
                e.fit_blocks,
                e.inner_blocks,
                *e.score_blocks,
                e.explain_blocks,
                e.final_blocks,
            ]
        return [*found, self.select_blocks]

    def entry(self, model: str) -> Entry:
        return _named("model", model, self.entries)

    def reference(self, seed: int) -> Reference:
        return self.references.reference(seed)

    def selections(self) -> dict[int, Selection]:
        """For each seed on which the nuisance model was fitted."""
        each = self.select_blocks.each("selection") if self.select_blocks else ()
        return {seed: found for seed, found in each if found is not None}


@dataclass(frozen=True)
class Study:
    name: str
    description: str
    cases: tuple[Case, ...]
    metrics: dict[str, Metric]
    """Every metric that was scored: the built-in ones and the user's."""
    shown: tuple[str, ...] | None
    """The config's `metrics`. None means all that apply."""
    decision: DecisionSettings
    resolved_config: str
    """YAML, with every default filled in."""
    versions: dict[str, str]

    @property
    def families(self) -> dict[str, list[Case]]:
        """The cases of each scenario in the config: several, if it varies."""
        names = dict.fromkeys(case.family for case in self.cases)
        return {name: [case for case in self.cases if case.family == name] for name in names}

    def case(self, scenario: str) -> Case:
        return _named("scenario", scenario, self.cases)

    @property
    def grids(self) -> dict[str, list[Case]]:
        """The cells of each scenario that varies."""
        found: dict[str, list[Case]] = {}
        for case in self.cases:
            if case.cell:
                found.setdefault(case.family, []).append(case)
        return found

    @property
    def model_names(self) -> list[str]:
        return list(dict.fromkeys(entry.name for case in self.cases for entry in case.entries))


def _named[Named: (Entry, Case)](what: str, name: str, choices: tuple[Named, ...]) -> Named:
    for choice in choices:
        if choice.name == name:
            return choice
    raise BakeoffError(unknown(what, name, [choice.name for choice in choices]))
