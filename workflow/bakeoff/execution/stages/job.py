"""A job: one task, run on one block of seeds, writing one record."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from bakeoff.cache.blocks import RETRY, earlier_results
from bakeoff.cache.records import encode, is_final, write_record, writing_record

Encoded = dict[str, bytes]


@dataclass(frozen=True)
class Job:
    rule: str
    output: str
    inputs: tuple[str, ...]
    label: str
    """What to call it in logs and messages. Never part of a path or a command."""
    seeds: tuple[int, ...] = ()
    memory_mb: int = 1000
    minutes: int = 30
    disk_bytes: int = 0
    effort: int = 1
    """A guess at how long it and its followers take, against others of its rule."""

    @property
    def group(self) -> str:
        """Shared by the blocks of one task."""
        return str(Path(self.output).parent)


def encode_parts(parts: Mapping[str, Any]) -> Encoded:
    return {name: encode(value) for name, value in parts.items() if value is not None}


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class JobOutput:
    """Where a running job puts its result."""

    job: Job
    scratch: Path
    threads: int = 1
    on_seed: Callable[[], None] = _nothing
    verify: Callable[[], None] = _nothing
    """Called before anything is kept. It raises if the result may not match its key."""

    @property
    def path(self) -> Path:
        return Path(self.job.output)

    def _inputs_are_provisional(self) -> bool:
        return not all(is_final(Path(path)) for path in self.job.inputs)

    def write(self, values: Mapping[str, Any]) -> None:
        self.verify()
        write_record(self.path, values, self.scratch, self._inputs_are_provisional())

    def write_each(self, compute: Callable[[int], Mapping[str, Any]]) -> None:
        self.write_stream(lambda seeds: ((seed, encode_parts(compute(seed))) for seed in seeds))

    def write_stream(self, compute: Callable[[list[int]], Iterable[tuple[int, Encoded]]]) -> None:
        """Write seed by seed, so that memory doesn't grow with the block."""
        inherited = {RETRY: encode(True)} if self._inputs_are_provisional() else {}

        def results() -> Iterator[tuple[int, Encoded]]:
            missing = set(self.job.seeds)
            for seed, parts in earlier_results(self.path, self.job.seeds):
                missing.remove(seed)
                yield seed, parts
            for seed, parts in compute(sorted(missing)):
                yield seed, parts | inherited

        with writing_record(self.path, self.scratch) as writer:
            for seed, parts in results():
                writer.provisional |= RETRY in parts
                for name, encoded in parts.items():
                    writer.add_encoded((seed, name), encoded)
                self.on_seed()
            self.verify()


class Task(Protocol):
    """A frozen dataclass. Its fields and its module's imports make its cache key."""

    def run(self, output: JobOutput) -> None: ...
