"""What a job needs in order to fit models: their context, with Stan ready to run."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.cache.memo import DiskMemo
from bakeoff.cache.records import Record
from bakeoff.errors import BakeoffError
from bakeoff.models.base import Context


@dataclass(frozen=True)
class Toolchain:
    """A model's Stan programs. Results depend on their text and version, not on their paths."""

    sources: tuple[str, ...] = ()
    version: str = ""
    records: tuple[Path, ...] = field(default=(), compare=False)
    cmdstan: Path | None = field(default=None, compare=False)

    def unpack(self, folder: Path) -> dict[str, Path]:
        executables = {}
        for source, record in zip(self.sources, self.records, strict=True):
            path = executables[source] = folder.resolve() / f"stan_{record.parent.name}"
            path.write_bytes(Record(record)["executable"])
            path.chmod(0o755)
            trial = subprocess.run([path, "info"], capture_output=True, text=True, check=False)
            if trial.returncode:
                raise BakeoffError(
                    f"a compiled Stan program can't start here: {trial.stderr.strip()}\n"
                    f"Every node must be able to read CmdStan's folder, {self.cmdstan}."
                )
        return executables


def base_context(toolchain: Toolchain, scratch: Path, memo: DiskMemo | None) -> Context:
    """A context that lacks only its seed."""
    return Context(0, toolchain.unpack(scratch), memo, toolchain)


def memo_for(output: Path, data_key: str) -> DiskMemo:
    folder = output.resolve().parent
    return DiskMemo(folder.parents[1] / "shared", data_key, folder)
