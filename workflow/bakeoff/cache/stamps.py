"""A file or folder as it was when it was hashed."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bakeoff.errors import BakeoffError


@dataclass(frozen=True)
class Stamp:
    path: Path
    status: tuple[object, ...]
    """It changes whenever the contents do, and is quicker to read."""
    digest: str
    """Empty if there was nothing at the path."""

    @classmethod
    def of(cls, path: Path) -> Self:
        status = _status(path)
        if not path.is_dir():
            return cls(path, status, _digest(path) if status else "")
        listing = [(str(file.relative_to(path)), _digest(file)) for file in _files(path)]
        return cls(path, status, hashlib.sha256(repr(listing).encode()).hexdigest())

    def verify(self) -> None:
        """A result made from an edited file must not be stored under the old file's key."""
        if _status(self.path) != self.status and Stamp.of(self.path).digest != self.digest:
            raise BakeoffError(
                f"{os.path.relpath(self.path)} changed during the run. "
                "Run the same command again: finished work that it doesn't affect is kept."
            )


def _files(path: Path) -> list[Path]:
    inside = sorted(path.rglob("*", recurse_symlinks=True)) if path.is_dir() else [path]
    return list(filter(Path.is_file, inside))


def _status(path: Path) -> tuple[object, ...]:
    return tuple((s.st_ino, s.st_size, s.st_ctime_ns) for s in map(Path.stat, _files(path)))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
