"""Rough needs of a job, from the size of its data: memory, time and disk."""

import math
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from bakeoff.core.design import Design
from bakeoff.errors import BakeoffError
from bakeoff.execution.stages.job import Job

BYTES_PER_VALUE = 8
INTERPRETER_MB = 800
COPIES_IN_MEMORY = 10
START_MINUTES = 10
FIT_SECONDS_PER_VALUE = 1e-5
OTHER_SECONDS_PER_VALUE = 2e-7
MODEL_BYTES = 50_000
BLOCK_SIZES = (1, 2, 5, 10, 20, 50, 100)
VALUES_WORTH_A_JOB = 2_000_000
ENOUGH_BLOCKS = 100


@dataclass(frozen=True)
class Size:
    values: int = 0
    """Rows × columns in memory at once. Seeds are handled one by one."""
    seconds_per_seed: float = 1.0
    bytes_per_seed: int = 1000
    base_mb: int = INTERPRETER_MB
    effort: int = 1

    def of_block(self, n_seeds: int) -> dict[str, Any]:
        count = max(n_seeds, 1)
        return {
            "memory_mb": self.base_mb + self.values * BYTES_PER_VALUE * COPIES_IN_MEMORY // 10**6,
            "minutes": START_MINUTES + math.ceil(count * self.seconds_per_seed / 60),
            "disk_bytes": count * self.bytes_per_seed,
            "effort": self.effort,
        }


COMPILING = Size(seconds_per_seed=600, bytes_per_seed=2_000_000, base_mb=3000)


def _values(design: Design, n_columns: int | None = None) -> int:
    return design.n_rows * ((len(design.covariates) if n_columns is None else n_columns) + 2)


def _test_bytes(design: Design) -> int:
    n_test = design.n_rows if design.n_test is None else design.n_test
    return BYTES_PER_VALUE * n_test * len(design.offers)


def seeds_per_job(design: Design, seeds_in_all: int) -> int:
    """Few enough to share a slow model between cores, and enough to outweigh starting a job."""
    if not design.fresh_rows:
        return 1
    least = max(VALUES_WORTH_A_JOB / _values(design), seeds_in_all / ENOUGH_BLOCKS)
    return next((size for size in BLOCK_SIZES if size >= least), BLOCK_SIZES[-1])


def of_data(design: Design) -> Size:
    values = _values(design)
    fresh = (values - design.n_rows) * BYTES_PER_VALUE + _test_bytes(design)
    stored = fresh if design.fresh_rows else design.n_rows
    return Size(values, 0.1 + values * OTHER_SECONDS_PER_VALUE, stored)


def of_fit(design: Design, n_columns: int, n_fits: int, predicts: bool = True) -> Size:
    values = _values(design, n_columns)
    stored = MODEL_BYTES + 2 * _test_bytes(design) if predicts else 1000
    return Size(_values(design), n_fits * (2 + values * FIT_SECONDS_PER_VALUE), stored)


def of_score(design: Design) -> Size:
    stored = 1000 if design.fresh_rows else 8 * _test_bytes(design)
    return Size(10 * design.n_rows, 0.1 + 10 * design.n_rows * OTHER_SECONDS_PER_VALUE, stored)


def of_summary(designs: Iterable[Design], n_replications: int, n_models: int) -> Size:
    largest = max(_values(d) + n_models * d.n_rows * len(d.offers) for d in designs)
    return Size(largest + 200 * n_replications, 300 + n_replications / 100, 2_000_000, 1500)


def disk_needed(jobs: Iterable[Job]) -> int:
    return sum(job.disk_bytes for job in jobs)


def readable(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{math.ceil(n_bytes / 1e6)} MB"


def require_disk(jobs: Iterable[Job]) -> None:
    """The estimate ignores compression, so only a need of twice the free space is refused."""
    needed, free = disk_needed(jobs), shutil.disk_usage(".").free
    if needed > 2 * free:
        raise BakeoffError(
            f"this run needs about {readable(needed)} of disk, and {readable(free)} is free. "
            "Use fewer seeds or rows, run it on another disk, or try `bakeoff clean`."
        )
