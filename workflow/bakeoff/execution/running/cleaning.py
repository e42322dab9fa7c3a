"""Freeing the cache that no study in this folder uses."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from bakeoff.cache.layout import CACHE, LOGS, STUDIES, USAGE
from bakeoff.cache.memo import USES
from bakeoff.cache.reads import READS
from bakeoff.cache.records import Record, is_final
from bakeoff.config.document import is_study
from bakeoff.errors import BakeoffError
from bakeoff.execution.planning.planner import make_plan
from bakeoff.execution.running.workspace import clear_earlier_runs, folder_lock
from bakeoff.writing import UNFINISHED


def clean(dry_run: bool = False) -> tuple[int, list[Path]]:
    """The bytes freed, and the configs whose cache was kept."""
    if not CACHE.is_dir():
        return 0, []
    with folder_lock():
        configs, used = _in_use()
        unused = _unused(used)
        freed = sum(path.stat().st_size for path in unused)
        if not dry_run:
            clear_earlier_runs()
            for path in unused:
                path.unlink()
            for folder in {path.parent for path in unused}:
                if not any(folder.iterdir()):
                    folder.rmdir()
                    shutil.rmtree(LOGS / folder.relative_to(CACHE), ignore_errors=True)
    return freed, configs


def _in_use() -> tuple[list[Path], set[Path]]:
    """A study uses what its config asks for now, and what it last ran with (say, other seeds)."""
    notes = [Record(path) for path in STUDIES.glob(f"*{USAGE}") if is_final(path)]
    notes = [note for note in notes if note["config"].is_file()]
    nearby = [path for pattern in ("*.y*ml", "studies/*.y*ml") for path in Path().glob(pattern)]
    configs = {note["config"] for note in notes} | set(filter(is_study, nearby))
    used = [path for note in notes for path in note["uses"]]
    for config in sorted(configs):
        try:
            used += make_plan(config).cache_files()
        except BakeoffError as error:
            raise BakeoffError(
                f"{error}\nNothing was removed, since what {config} uses can't be told. "
                "Fix that file or move it away."
            ) from error
    return sorted(configs), set(map(Path, used))


def _cached() -> Iterator[Path]:
    for path in CACHE.glob("*/*/*"):
        # A link in a folder that someone sent must not lead out of the cache. Notes of what was
        # read are tiny, and a result that outlived its note could go stale.
        if re.fullmatch("[0-9a-f]{24}", path.parent.name) and not path.is_relative_to(READS):
            yield path


def _unused(used: set[Path]) -> list[Path]:
    live = {path.parent for path in used}
    # Until a task's own blocks exist, its other blocks may hold seeds that they will reuse.
    whole = {path.parent for path in used if not is_final(path)}
    whole |= {CACHE / "shared" / mark.stem for folder in live for mark in folder.glob(f"*{USES}")}
    return [
        path
        for path in _cached()
        if path.suffix == UNFINISHED
        or not (
            path in used or path.parent in whole or (path.suffix == USES and path.parent in live)
        )
    ]
