"""The `plot` and `report` rules."""

from dataclasses import dataclass, field

from bakeoff.cache.blocks import Blocks
from bakeoff.cache.layout import WHOLE
from bakeoff.cache.records import Record
from bakeoff.execution.stages.job import JobOutput
from bakeoff.study.results import Study
lazy from bakeoff.report.page import render_report
lazy from bakeoff.report.render import render_figures


@dataclass(frozen=True)
class PlotTask:
    summary: Blocks
    study: Study = field(compare=False)

    def run(self, output: JobOutput) -> None:
        tables = Record(self.summary.path(WHOLE))["tables"]
        output.write({"files": render_figures(self.study, tables, output.threads)})


@dataclass(frozen=True)
class ReportTask:
    summary: Blocks
    figures: Blocks
    study: Study = field(compare=False)

    def run(self, output: JobOutput) -> None:
        tables = Record(self.summary.path(WHOLE))["tables"]
        figures = Record(self.figures.path(WHOLE))["files"]
        output.write({"files": {"report.html": render_report(self.study, tables, figures)}})
