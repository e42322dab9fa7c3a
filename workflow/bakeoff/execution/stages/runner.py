"""Running one job of a frozen plan, with its chatter in a log and its errors in plain words."""

import argparse
import logging
import os
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

from bakeoff.cache.blocks import set_aside
from bakeoff.cache.reads import ReadWatcher
from bakeoff.cache.records import is_final
from bakeoff.errors import JOB_PREFIX, BakeoffError, machine_message, unknown
from bakeoff.execution.stages.frozen import FrozenPlan
from bakeoff.execution.stages.job import Job, JobOutput
from bakeoff.processes import cpu_seconds


def run_job(plan: FrozenPlan, job: Job, threads: int) -> None:
    clock = time.monotonic()

    def note_progress() -> None:
        nonlocal clock
        started, clock = clock, time.monotonic()
        with suppress(OSError), plan.progress.open("a") as file:
            file.write(f"{job.group} {clock - started:.4f}\n")

    stamps, readers = plan.sources(job)
    watcher = ReadWatcher(readers, stamps)

    def verify_sources() -> None:
        for stamp in stamps:
            stamp.verify()
        watcher.verify()

    verify_sources()
    with tempfile.TemporaryDirectory(dir=plan.folder) as scratch:
        plan.task(job).run(JobOutput(job, Path(scratch), threads, note_progress, verify_sources))
    if not job.seeds:
        note_progress()


def finish(plan: FrozenPlan) -> None:
    plan.published_flag.touch()
    if hopeless := plan.publication().hopeless():
        raise BakeoffError("\n".join(hopeless))


def require(plan: FrozenPlan, name: str) -> None:
    folder = plan.publication().folder
    if not (folder / name).exists():
        made = [str(path.relative_to(folder)) for path in folder.rglob("*.*")]
        raise BakeoffError(f"{folder}: {unknown('result', name, made)}")


def main(argv: list[str], terminal: int) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("run", type=Path)
    parser.add_argument("output", help="A record to make, or publish, require or finish.")
    parser.add_argument("--file")
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--retries-left", type=int, default=0)
    args = parser.parse_args(argv)
    plan, label, started = FrozenPlan(args.run), "publishing", cpu_seconds()
    try:
        with args.log.open("w") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        plan.remember()
        publishing = {
            "publish": lambda: plan.publication().publish(),
            "require": lambda: require(plan, args.file),
            "finish": lambda: finish(plan),
        }
        if args.output in publishing:
            publishing[args.output]()
            return 0
        job = plan.job(args.output)
        label = job.label
        log = logging.getLogger("bakeoff")
        log.handlers = [logging.StreamHandler()]
        log.setLevel(logging.INFO)
        log.info("%s", label)
        run_job(plan, job, args.threads)
        log.info("%.3f CPU seconds in the job", cpu_seconds() - started)
        if args.retries_left and not is_final(Path(job.output)):
            set_aside(Path(job.output))
            raise BakeoffError(f"{label}: the machine stopped some fits. Retrying with more.")
        return 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        with suppress(OSError):
            traceback.print_exc()
        message = str(error) if isinstance(error, BakeoffError) else machine_message(error)
        message = message or f"{label}: {type(error).__name__}: {error}\nSee {args.log}."
        os.write(terminal, "".join(f"{JOB_PREFIX}{x}\n" for x in message.splitlines()).encode())
        return 1
