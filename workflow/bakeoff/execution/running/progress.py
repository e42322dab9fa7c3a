"""A progress bar, with time left worked out from how long each task's seeds have taken."""

import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import fmean

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from bakeoff.execution.stages.job import Job

# Seconds for one step of a rule that hasn't yet been seen to run.
GUESSES = {
    "compile": 30.0,
    "world": 10.0,
    "truth": 1.0,
    "summarise": 3.0,
    "plot": 5.0,
    "report": 2.0,
}
# Per-seed rules, as a share of the time of a fit.
SHARES_OF_A_FIT = {"data": 0.1, "fit": 1.0, "score": 0.05, "select": 0.2, "explain": 5.0}
ENOUGH_FITS_SEEN = 20
SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_BETWEEN_LINES = 30
SECONDS_TO_REUSE_STAN = 8
RELAYED = "BAKEOFF_RELAYED"
"""If this variable is set, the parent process shows each line in place of the last."""
STAN_NOTE = "Compiling Stan, and installing it (1.1 GB) if need be: about a minute, once."


class Tally:
    """Jobs append a line to one file for each step (a seed, or a whole job) that they finish."""

    def __init__(self, jobs: list[Job], path: Path) -> None:
        self.path, self.offset = path, 0
        self.jobs = {job.group: job for job in jobs}
        self.steps: Counter[str] = Counter()
        for job in jobs:
            self.steps[job.group] += len(job.seeds) or 1
        self.done: Counter[str] = Counter()
        self.seconds: dict[str, float] = defaultdict(float)
        self.label = "starting"

    def read(self) -> None:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self.offset)
            whole_lines = file.read().rpartition(b"\n")[0]
        self.offset += len(whole_lines)
        for line in whole_lines.decode(errors="replace").splitlines():
            group, _, seconds = line.partition(" ")
            if group in self.jobs and seconds.replace(".", "", 1).isdecimal():
                self.done[group] += 1
                self.seconds[group] += float(seconds)
                self.label = self.jobs[group].label

    @property
    def can_tell(self) -> bool:
        """Fits take most of the time, and differ widely, so an estimate needs to have seen most."""
        fits = [group for group, job in self.jobs.items() if job.rule == "fit"] or list(self.jobs)
        return sum(group in self.done for group in fits) > min(len(fits) / 2, ENOUGH_FITS_SEEN)

    def work(self) -> tuple[float, float]:
        """Seconds of work done, and left."""
        rates = {group: self.seconds[group] / count for group, count in self.done.items()}
        by_rule = defaultdict(list)
        for group, rate in rates.items():
            by_rule[self.jobs[group].rule].append(rate)
        seen = {rule: fmean(found) for rule, found in by_rule.items()}
        fit = seen.get("fit", 0.2)
        typical = GUESSES | {rule: share * fit for rule, share in SHARES_OF_A_FIT.items()} | seen
        left = sum(
            max(steps - self.done[group], 0) * rates.get(group, typical[self.jobs[group].rule])
            for group, steps in self.steps.items()
        )
        return sum(self.seconds.values()), left


@contextmanager
def watching(jobs: list[Job], path: Path, show: bool) -> Iterator[None]:
    """A bar on a terminal; elsewhere a line now and then."""
    if not show or not jobs:
        yield
        return
    is_relayed = RELAYED in os.environ
    console, tally, finished = (
        Console(stderr=not is_relayed, force_terminal=False if is_relayed else None),
        Tally(jobs, path),
        threading.Event(),
    )
    columns = [
        BarColumn(30),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}"),
        TextColumn("{task.description}", style="dim", markup=False),
    ]
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(tally.label, total=1, left="")

    def watch() -> None:
        started = printed = time.monotonic()
        compiling = [job.group for job in jobs if job.rule == "compile"]
        while not finished.wait(SECONDS_BETWEEN_LOOKS):
            tally.read()
            (done, left), now = tally.work(), time.monotonic()
            share = done / (done + left) if done else 0.0
            # Steps under way aren't counted yet, but at least one core is always at work.
            cores = max(done / (now - started), 1)
            eta = f"{timedelta(seconds=round(left / cores))} left" if tally.can_tell else ""
            bar.update(task, completed=share, left=eta, description=tally.label)
            if now - started > SECONDS_TO_REUSE_STAN and not all(map(tally.done.get, compiling)):
                compiling = []
                console.print(STAN_NOTE, style="dim")
            if not console.is_terminal and (is_relayed or now - printed > SECONDS_BETWEEN_LINES):
                printed = now
                console.print(f"{share:.0%} done{eta and ', '}{eta}", highlight=False)

    watcher = threading.Thread(target=watch, daemon=True)
    if console.is_terminal:
        bar.start()
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        if console.is_terminal:
            bar.stop()
