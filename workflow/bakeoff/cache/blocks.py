"""A stage's output for many seeds: one folder for the key, and one record for each block."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from bakeoff.cache.layout import SUFFIX, WHOLE
from bakeoff.cache.records import DamagedError, Record, is_whole

Partition = Mapping[str, tuple[int, ...]]
RETRY = "retry"
"""A seed with this part is computed again by the next run."""


def partition(seeds: Iterable[int], per_block: int) -> Partition:
    """Boundaries are fixed multiples of `per_block`, so more seeds leave full blocks alone."""
    groups = (tuple(group) for _, group in groupby(sorted(seeds), lambda s: (s - 1) // per_block))
    return {_name(group): group for group in groups}


def _name(seeds: tuple[int, ...]) -> str:
    if len(seeds) == 1:
        return str(seeds[0])
    if len(seeds) == seeds[-1] - seeds[0] + 1:
        return f"{seeds[0]}-{seeds[-1]}"
    return f"{seeds[0]}-{seeds[-1]}_{hashlib.sha256(repr(seeds).encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class Blocks:
    key: str
    folder: Path = field(compare=False)
    blocks: Partition = field(compare=False)

    def path(self, block: str) -> Path:
        return self.folder / f"{block}{SUFFIX}"

    @cached_property
    def _block_of(self) -> dict[int, str]:
        return {seed: block for block, seeds in self.blocks.items() for seed in seeds}

    @cached_property
    def _opened(self) -> dict[str, Record]:
        return {}

    def read(self, seed: int, part: str) -> Any:
        """None if this seed has no such part."""
        block = self._block_of[seed]
        if block not in self._opened:
            self._opened.clear()
            self._opened[block] = Record(self.path(block))
        return self._opened[block].get((seed, part))

    def whole(self, part: str) -> Any:
        """For a stage that has no seeds."""
        return Record(self.path(WHOLE))[part]

    def each(self, part: str) -> Iterator[tuple[int, Any]]:
        for seeds in self.blocks.values():
            for seed in seeds:
                yield seed, self.read(seed, part)


def earlier_results(output: Path, seeds: tuple[int, ...]) -> Iterator[tuple[int, dict[str, bytes]]]:
    """Those seeds that another block of the same key already has, as encoded parts."""
    wanted = set(seeds)
    for path in sorted(output.parent.glob(f"*{SUFFIX}")):
        bounds = re.match(r"(\d+)(?:-(\d+))?", path.name)
        if not bounds or int(bounds[1]) > seeds[-1] or int(bounds[2] or bounds[1]) < seeds[0]:
            continue
        if not wanted or path == output or not is_whole(path):
            continue
        try:
            record = Record(path)
            parts: dict[int, list[str]] = {}
            for seed, part in record.spans:
                parts.setdefault(seed, []).append(part)
            for seed in sorted(wanted & parts.keys()):
                if RETRY not in parts[seed]:
                    yield seed, {part: record.encoded((seed, part)) for part in parts[seed]}
                    wanted.remove(seed)
        except DamagedError:
            continue


def set_aside(path: Path) -> None:
    """Make way for a record to be computed again, keeping the seeds in it that are sound."""
    if is_whole(path):
        path.replace(path.with_suffix(f".partial{SUFFIX}"))
    else:
        path.unlink(missing_ok=True)
