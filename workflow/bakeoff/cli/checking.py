"""What `bakeoff check` prints."""

import shutil
from collections import Counter

from bakeoff.execution.planning.plan import Plan
from bakeoff.execution.planning.sizes import disk_needed, readable, require_disk
from bakeoff.graph.describe import describe
from bakeoff.study.results import Case
from bakeoff.verdict.wording import counted


def print_plan(plan: Plan) -> None:
    study = plan.study
    print(f"{plan.config_path} is valid. Results go to results/{study.name}/.")
    for cases in study.families.values():
        _print_scenario(cases)
    pending = plan.pending()
    if not pending:
        print("\nEverything is cached. A run would only publish.")
        return
    counts = ", ".join(f"{n:,} {rule}" for rule, n in Counter(j.rule for j in pending).items())
    cached = len(plan.jobs.by_output) - len(pending)
    spared = f" The cache spares {cached:,} more." if cached else ""
    print(f"\nJobs to run: {len(pending):,} ({counts}).{spared}")
    free = readable(shutil.disk_usage(".").free)
    print(f"They need about {readable(disk_needed(pending))} of disk, and {free} is free.")
    require_disk(pending)


def _print_scenario(cells: list[Case]) -> None:
    first = cells[0]
    sizes = sorted({case.design.n_rows for case in cells})
    rows = f"{sizes[0]:,}" + (f" to {sizes[-1]:,}" if len(sizes) > 1 else "")
    seeds = counted(len(first.seeds), "seed")
    grid = f", {len(cells)} grid cells" if first.cell else ""
    print(f"\nScenario {first.family}: {rows} rows, {seeds}{grid}")
    for line in dict.fromkeys([*first.design.notes, *describe(first.design)]):
        print(f"  {line}")
    for entry in first.entries:
        shown = ", ".join(entry.columns[:8]) or "no covariates"
        more = f" and {len(entry.columns) - 8} more" if len(entry.columns) > 8 else ""
        mark = f" ({entry.adjustment})" if entry.adjustment else ""
        print(f"  Model {entry.name} uses {shown}{more}{mark}")
