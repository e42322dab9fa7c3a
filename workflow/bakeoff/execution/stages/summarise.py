"""The `summarise` rule: every table of a study."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bakeoff import registry
from bakeoff.cache.blocks import Blocks
from bakeoff.execution.stages.job import JobOutput
from bakeoff.study.results import Study
lazy from bakeoff.summary.csv import csv_bytes


@dataclass(frozen=True)
class SummariseTask:
    study: Study

    def run(self, output: JobOutput) -> None:
        tables = make_tables(self.study)
        files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
        files["config.resolved.yaml"] = self.study.resolved_config.encode()
        files["versions.json"] = json.dumps(self.study.versions, indent=2).encode() + b"\n"
        output.write({"tables": tables, "files": files, "hopeless": list(_hopeless(self.study))})


def make_tables(study: Study) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for hook in registry.TABLES:
        tables |= registry.load(hook)(study, tables)
    return tables


def _hopeless(study: Study) -> Iterator[str]:
    """A message for each model that failed on every seed of a scenario. It isn't published."""
    for case in study.cases:
        fits: dict[str, Blocks | None] = {f"model '{e.name}'": e.fit_blocks for e in case.entries}
        fits["the nuisance model"] = case.references.nuisance
        for who, blocks in fits.items():
            causes: Counter[str] = Counter()
            for _, cause in blocks.each("cause") if blocks else ():
                if cause is None:
                    break
                causes[cause] += 1
            if causes.total() == len(case.seeds):
                cause = causes.most_common(1)[0][0]
                yield f"{who} failed on every seed of scenario '{case.name}': {cause}"
