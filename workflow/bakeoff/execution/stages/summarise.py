"""The `summarise` rule: every table of a study."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bakeoff.cache.blocks import Blocks
from bakeoff.execution.stages.job import JobOutput
from bakeoff.study.results import Stars, Study
lazy from bakeoff.explain.tables import tables as explanation_tables
lazy from bakeoff.summary.brief import tables as brief_tables
lazy from bakeoff.summary.causal import tables as causal_tables
lazy from bakeoff.summary.confounding import tables as confounding_tables
lazy from bakeoff.summary.csv import csv_bytes
lazy from bakeoff.summary.judging import judge
lazy from bakeoff.summary.policies import tables as policy_tables
lazy from bakeoff.summary.rehearsal import tables as rehearsal_tables
lazy from bakeoff.summary.tables import tables as common_tables


@dataclass(frozen=True)
class SummariseTask:
    study: Study

    def run(self, output: JobOutput) -> None:
        tables, stars = summarise(self.study)
        files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
        files["config.resolved.yaml"] = self.study.resolved_config.encode()
        files["versions.json"] = json.dumps(self.study.versions, indent=2).encode() + b"\n"
        hopeless = list(_hopeless(self.study))
        output.write({"tables": tables, "stars": stars, "files": files, "hopeless": hopeless})


# The squares of a diverged fit's scores may overflow; the tables then say inf.
@np.errstate(over="ignore", invalid="ignore")
def summarise(study: Study) -> tuple[dict[str, Any], Stars]:
    verdicts = {case.name: judge(study, case) for case in study.cases}
    tables = common_tables(study, verdicts)
    tables |= causal_tables(study, verdicts, tables)
    tables |= brief_tables(study, verdicts, tables)
    tables |= confounding_tables(study, verdicts, tables)
    tables |= policy_tables(study, verdicts)
    tables |= rehearsal_tables(study, tables)
    tables |= explanation_tables(study, tables)
    return tables, {name: verdict.stars for name, verdict in verdicts.items()}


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
