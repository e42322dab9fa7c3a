"""A file as it was when it was hashed."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bakeoff.errors import BakeoffError


@dataclass(frozen=True)
class Stamp:
    path: Path
    size_and_time: tuple[int, int]
    digest: str

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(path, (status.st_size, status.st_mtime_ns), digest)

    def verify(self) -> None:
        """A result made from an edited file must not be stored under the old file's key."""
        if self.path.exists():
            status = self.path.stat()
            if (status.st_size, status.st_mtime_ns) == self.size_and_time:
                return
            if Stamp.of(self.path).digest == self.digest:
                return
        raise BakeoffError(
            f"{os.path.relpath(self.path)} changed during the run. "
            "Run the same command again: finished work that it doesn't affect is kept."
        )
