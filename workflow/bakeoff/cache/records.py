"""The cache's one file format: checksummed pickles, each readable alone by its key.

    value, value, ..., index, trailer

The trailer repeats the file's length, so a truncated file is known without reading it.
"""

import os
import pickle
import struct
import uuid
from collections.abc import Hashable, Mapping
from compression import zstd
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from bakeoff.errors import BakeoffError

TRAILER = struct.Struct("<QQ?8s")
MAGIC = b"bakeoff1"
LARGE_BYTES = 2_000_000


class DamagedError(BakeoffError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{os.path.relpath(path)} is missing or damaged. Run the study again to recompute it."
        )


def encode(value: object) -> bytes:
    pickled = pickle.dumps(value, protocol=5)
    # Every model's job reads the large tables. Level -1 stores 5% more, and reads 3 times faster.
    level = 1 if len(pickled) < LARGE_BYTES else -1
    setting = zstd.CompressionParameter
    return zstd.compress(
        pickled, options={setting.compression_level: level, setting.checksum_flag: 1}
    )


def _trailer(path: Path) -> tuple[int, int, bool] | None:
    """Where the index starts and ends, and whether the record is provisional."""
    try:
        with path.open("rb") as file:
            end = file.seek(0, os.SEEK_END) - TRAILER.size
            if end < 0:
                return None
            file.seek(end)
            start, stated_end, provisional, magic = TRAILER.unpack(file.read())
    except FileNotFoundError:
        return None
    return (start, end, provisional) if magic == MAGIC and start < stated_end == end else None


def is_whole(path: Path) -> bool:
    return _trailer(path) is not None


def is_final(path: Path) -> bool:
    """Whole, and owing nothing to a failure of the machine."""
    trailer = _trailer(path)
    return trailer is not None and not trailer[2]


class Record:
    def __init__(self, path: Path) -> None:
        self.path = path
        trailer = _trailer(path)
        if trailer is None:
            raise DamagedError(path)
        self.spans: dict[Any, tuple[int, int]] = self._decode(self._bytes(*trailer[:2]))

    def get(self, key: Hashable) -> Any:
        return self[key] if key in self.spans else None

    def __getitem__(self, key: Hashable) -> Any:
        return self._decode(self.encoded(key))

    def encoded(self, key: Hashable) -> bytes:
        return self._bytes(*self.spans[key])

    def verified(self, key: Hashable) -> bytes:
        """The stored bytes, for copying to another record."""
        encoded = self.encoded(key)
        self._decompress(encoded)
        return encoded

    def _bytes(self, start: int, end: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(end - start)

    def _decode(self, encoded: bytes) -> Any:
        return pickle.loads(self._decompress(encoded))

    def _decompress(self, encoded: bytes) -> bytes:
        try:
            return zstd.decompress(encoded)
        except zstd.ZstdError:
            self.path.unlink(missing_ok=True)
            raise DamagedError(self.path) from None


class RecordWriter:
    """Writes under a temporary name, and renames only once the record is whole."""

    def __init__(self, path: Path, scratch: Path | None = None, provisional: bool = False) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.provisional = provisional
        self.temporary = (scratch or path.parent) / f"{uuid.uuid4().hex}.tmp"
        self.file = self.temporary.open("wb")
        self.spans: dict[Hashable, tuple[int, int]] = {}

    def add_encoded(self, key: Hashable, encoded: bytes) -> None:
        start = self.file.tell()
        self.file.write(encoded)
        self.spans[key] = (start, start + len(encoded))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        try:
            with self.file:
                if error is not None:
                    return
                start = self.file.tell()
                self.file.write(encode(self.spans))
                self.file.write(TRAILER.pack(start, self.file.tell(), self.provisional, MAGIC))
            self.temporary.replace(self.path)
        finally:
            self.temporary.unlink(missing_ok=True)


def write_record(
    path: Path, values: Mapping[Any, object], scratch: Path | None = None, provisional: bool = False
) -> None:
    with RecordWriter(path, scratch, provisional) as writer:
        for key, value in values.items():
            writer.add_encoded(key, encode(value))
