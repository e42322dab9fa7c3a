"""The `plot` and `report` rules."""

from dataclasses import dataclass, field

from bakeoff.cache.blocks import Blocks
from bakeoff.execution.stages.job import JobOutput
from bakeoff.study.results import Study
lazy from bakeoff.report.page import render_report
lazy from bakeoff.report.render import render_figures


@dataclass(frozen=True)
class PlotTask:
    summary: Blocks
    study: Study = field(compare=False)

    def run(self, output: JobOutput) -> None:
        tables = self.summary.whole("tables")
        output.write({"files": render_figures(self.study, tables, output.threads)})


@dataclass(frozen=True)
class ReportTask:
    summary: Blocks
    figures: Blocks
    study: Study = field(compare=False)

    def run(self, output: JobOutput) -> None:
        tables = self.summary.whole("tables")
        figures = self.figures.whole("files")
        output.write({"files": {"report.html": render_report(self.study, tables, figures)}})
