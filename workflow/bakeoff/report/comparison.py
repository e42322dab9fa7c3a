"""The figures that compare models: which apply, and what goes into them."""

from collections.abc import Iterator

from bakeoff.report.densities import densities, intervals
from bakeoff.report.effects import true_against_estimated, zip_plot
from bakeoff.report.figure import Figure, illustrated
from bakeoff.report.grids import trends, winner_map
from bakeoff.report.wins import win_matrices
from bakeoff.study.results import Case, Study, Tables
from bakeoff.summary.headlines import headline_metrics


def figures(study: Study, tables: Tables) -> Iterator[Figure]:
    for cells in study.grids.values():
        own = _within(tables, cells)
        if len(own["verdict"]):
            yield winner_map(study, cells, own["verdict"])
        if names := _panel_metrics(study, own):
            yield trends(study, cells, own["summary"], names)
    for case in illustrated(study):
        yield from filter(None, _of_case(study, case, _within(tables, [case])))


def _of_case(study: Study, case: Case, own: Tables) -> Iterator[Figure | None]:
    names, fresh = _panel_metrics(study, own), case.design.fresh_rows
    if names and fresh:
        yield densities(study, case, own["metrics"], names)
    elif names:
        yield intervals(study, case, own["summary"], names)
    # One draw has no win rate and no coverage: each would be 0 or 100%.
    one_draw = fresh and len(case.seeds) == 1
    contested = set(own["wins"]["metric"])
    if (paired := [name for name in names if name in contested]) and not one_draw:
        yield win_matrices(study, case, own["wins"], paired)
    if case.design.truth_known:
        yield true_against_estimated(study, case)
    if fresh and not one_draw:
        yield zip_plot(study, case, own["estimates"])


def _within(tables: Tables, cases: list[Case]) -> Tables:
    names = [case.name for case in cases]
    return {
        table: tables[table][tables[table]["scenario"].isin(names)]
        for table in ("metrics", "summary", "wins", "estimates", "verdict")
    }


def _panel_metrics(study: Study, own: Tables) -> list[str]:
    scored = own["summary"]["metric"][own["summary"]["n"] > 0]
    return headline_metrics(study, set(scored), set(own["verdict"]["metric"]))
