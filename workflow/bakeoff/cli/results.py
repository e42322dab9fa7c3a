"""What `bakeoff run` prints at the end: a small table, and the verdict."""

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bakeoff.execution.stages.publish import published
from bakeoff.study.results import Case, Stars, Study
from bakeoff.summary.csv import read_records
from bakeoff.summary.headlines import FIRST_TOPICS, REHEARSAL_TOPICS, headline_metrics, total_cells
from bakeoff.verdict.wording import (
    QUESTION_NAMES,
    SUSPECT_NOTE,
    marked,
    mean_cell,
    short,
    suspect,
)

MOST_SCENARIOS = 3
"""With more, only the winners are printed."""
MOST_VERDICT_ROWS = 30
TOPICS = (*QUESTION_NAMES, *FIRST_TOPICS, "failures")
MARKS = {"±": "Mean ± standard error.", "*": "* Beats every rival in a paired test."}

Records = list[dict[str, str]]


def print_results(study: Study, stars: Stars) -> None:
    folder = published(study.name)
    console = Console(markup=False, highlight=False, emoji=False)
    verdict, findings = (read_records(folder / f"{name}.csv") for name in ("verdict", "findings"))
    for family in study.grids:
        whole = [row for row in findings if row["scenario"] == family]
        if any(row["topic"] in REHEARSAL_TOPICS for row in whole):
            console.print(f"\n{family}", style="bold")
            _print_sentences(console, whole, REHEARSAL_TOPICS)
    if len(study.cases) <= MOST_SCENARIOS:
        summary = read_records(folder / "summary.csv")
        totals = read_records(path) if (path := folder / "totals.csv").exists() else []
        for case in study.cases:
            means, rulings, said, plans = (
                [row for row in table if row["scenario"] == case.name]
                for table in (summary, verdict, findings, totals)
            )
            console.print(f"\n{case.name}", style="bold")
            _print_answer(console, case, said, plans)
            for note in case.design.notes:
                console.print(note)
            _print_means(console, study, case, means, rulings, stars[case.name])
            _print_sentences(console, said, TOPICS)
    else:
        _print_winners(console, verdict)
        placed = [{**row, "text": f"{row['scenario']}: {row['text']}"} for row in findings]
        _print_sentences(console, placed, ("grid", "overlap", "failures"))
    report = folder / "report.html"
    where = f"Report: {report}" if report.exists() else f"Tables: {folder}"
    console.print(f"\n{where}", soft_wrap=True)


def _print_answer(console: Console, case: Case, findings: Records, plans: Records) -> None:
    """As the report opens."""
    for row in (row for row in findings if row["topic"] in ("answer", "confidence")):
        console.print(row["text"], style="bold" if row["topic"] == "answer" else "")
    if plans:
        console.print(f"\nFor {int(plans[0]['population']):,} in all:")
        cells = total_cells(plans, case.design.outcome)
        names = [short(row[0][0], 60) + " !" * ("limit" in row[0][1]) for row in cells]
        rest = [[f"{a} ({b})" if b else a for a, b in row[1:]] for row in cells]
        _print_grid(console, [[name, *row] for name, row in zip(names, rest, strict=True)])
        over = " ! Over the limit." * any(plan["over_limit"] == "True" for plan in plans)
        console.print(f"The first is recommended. Ranges are 95% intervals.{over}", style="dim")
    _print_sentences(console, findings, ("segments", "risk", *REHEARSAL_TOPICS))
    console.print()


def _print_means(
    console: Console,
    study: Study,
    case: Case,
    summary: Records,
    verdict: Records,
    stars: set[tuple[str, str]],
) -> None:
    scored = {row["metric"] for row in summary if row["status"] != "not_applicable"}
    metrics = headline_metrics(study, scored, {row["metric"] for row in verdict})
    if not metrics:
        return
    cells = {
        (row["model"], row["metric"]): mean_cell(
            float(row["mean"] or "nan"), float(row["se"] or "nan"), int(row["n_failed"])
        )
        + "*" * ((row["model"], row["metric"]) in stars)
        for row in summary
    }
    grid = [["", *map(short, metrics)]]
    for entry in case.entries:
        label = marked(short(entry.name), entry.adjustment)
        grid.append([label, *(cells[entry.name, metric] for metric in metrics)])
    if len(metrics) > len(case.entries):
        grid = [list(column) for column in zip(*grid, strict=True)]
    _print_grid(console, grid)
    key = [note for mark, note in MARKS.items() if any(mark in cell for cell in cells.values())]
    if any(suspect(entry.adjustment) for entry in case.entries):
        key.append(SUSPECT_NOTE)
    if key:
        console.print(" ".join(key), style="dim")


def _print_winners(console: Console, verdict: Records) -> None:
    called: dict[str, dict[str, str]] = {}
    for row in verdict:
        answer = marked(short(row["winner"]), row["adjustment"]) if row["winner"] else "?"
        called.setdefault(row["scenario"], {})[row["question"]] = answer
    questions = list(dict.fromkeys(row["question"] for row in verdict))
    grid = [["", *(question.split("_")[0] for question in questions)]]
    for scenario, answers in list(called.items())[:MOST_VERDICT_ROWS]:
        grid.append([short(scenario, 48), *(answers.get(q, "") for q in questions)])
    console.print()
    _print_grid(console, grid)
    key = "The winner of each question; ? where there is none."
    if len(called) > MOST_VERDICT_ROWS:
        key += f" verdict.csv has all {len(called)} scenarios."
    any_marked = any(row["winner"] and suspect(row["adjustment"]) for row in verdict)
    console.print(key + f" {SUSPECT_NOTE}" * any_marked, style="dim")


def _print_grid(console: Console, grid: list[list[str]]) -> None:
    """As many tables as it takes to keep each cell on one line. Each repeats the first column."""
    widths = [max(map(cell_len, column)) + 2 for column in zip(*grid, strict=True)]
    groups: list[list[int]] = []
    for i in range(1, len(widths)):
        if not groups or sum(widths[j] for j in (*groups[-1], i)) - 2 > console.width:
            groups.append([0])
        groups[-1].append(i)
    for group in groups:
        if group is not groups[0]:
            console.print()
        table = Table(box=None, padding=(0, 1), pad_edge=False)
        for i in group:
            table.add_column(Text(grid[0][i]))
        for row in grid[1:]:
            table.add_row(*(Text(row[i], "bold" if row[i].endswith("*") else "") for i in group))
        console.print(table)


def _print_sentences(console: Console, findings: Records, topics: tuple[str, ...]) -> None:
    bullets = Table.grid(padding=(0, 1))
    for topic in topics:
        texts = [row["text"] for row in findings if row["topic"] == topic]
        for text in texts[:8]:
            bullets.add_row("-", Text(text))
        if texts[8:]:
            bullets.add_row("-", f"findings.csv has {len(texts) - 8} more like these.")
    if bullets.rows:
        console.print()
        console.print(bullets)
