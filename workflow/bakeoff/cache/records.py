"""The cache's one file format: signed pickles, each readable alone by its key.

    value, value, ..., index, trailer

The index has each value's digest. The trailer has the index's digest and the file's length, and is
signed with the user's key. Unpickling runs code, so a truncated, changed or stranger's file
is never unpickled: it counts as missing.
"""

import hashlib
import hmac
import os
import pickle
import struct
from collections.abc import Callable, Hashable, Iterator, Mapping
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

lazy import cloudpickle

from bakeoff.errors import BakeoffError
from bakeoff.home import signing_key
from bakeoff.writing import replacing

type Span = tuple[int, int, bytes]
"""Where some bytes start and end, and their digest."""

TRAILER = struct.Struct("<QQ32s?")
SIGNATURE_BYTES = 32
LARGE_BYTES = 2_000_000


class DamagedError(BakeoffError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{os.path.relpath(path)} is missing or damaged. Run the study again to recompute it."
        )


def encode(value: object) -> bytes:
    pickled = cloudpickle.dumps(value, protocol=5)  # It also takes what a notebook defines.
    # Every model's job reads the large tables. Level -1 stores 5% more, and reads 3 times faster.
    return zstd.compress(pickled, level=1 if len(pickled) < LARGE_BYTES else -1)


def _signed(trailer: bytes) -> bytes:
    return trailer + hmac.digest(signing_key(), trailer, "sha256")


def _trailer(path: Path) -> tuple[Span, bool] | None:
    """Where the index is, and whether the record is provisional."""
    try:
        with path.open("rb") as file:
            end = file.seek(max(file.seek(0, os.SEEK_END) - TRAILER.size - SIGNATURE_BYTES, 0))
            ending = file.read()
    except FileNotFoundError:
        return None
    if not hmac.compare_digest(ending, _signed(ending[: TRAILER.size])):
        return None
    start, stated_end, digest, provisional = TRAILER.unpack_from(ending)
    return ((start, end, digest), provisional) if stated_end == end else None


def is_whole(path: Path) -> bool:
    return _trailer(path) is not None


def is_final(path: Path) -> bool:
    """Whole, and owing nothing to a failure of the machine."""
    trailer = _trailer(path)
    return trailer is not None and not trailer[1]


class Record:
    def __init__(self, path: Path) -> None:
        self.path = path
        trailer = _trailer(path)
        if trailer is None:
            raise DamagedError(path)
        self.spans: dict[Any, Span] = self._decode(trailer[0])

    def get(self, key: Hashable) -> Any:
        return self[key] if key in self.spans else None

    def __getitem__(self, key: Hashable) -> Any:
        return self._decode(self.spans[key])

    def encoded(self, key: Hashable) -> bytes:
        """The stored bytes, for copying to another record."""
        return self._read(*self.spans[key])

    def _decode(self, span: Span) -> Any:
        return pickle.loads(zstd.decompress(self._read(*span)))

    def _read(self, start: int, end: int, digest: bytes) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            encoded = file.read(end - start)
        if hashlib.sha256(encoded).digest() != digest:
            self.path.unlink(missing_ok=True)
            raise DamagedError(self.path)
        return encoded


@dataclass
class RecordWriter:
    file: BinaryIO
    provisional: bool
    spans: dict[Hashable, Span] = field(default_factory=dict)

    def add_encoded(self, key: Hashable, encoded: bytes) -> None:
        self.spans[key] = self.append(encoded)

    def append(self, encoded: bytes) -> Span:
        start = self.file.tell()
        return start, start + self.file.write(encoded), hashlib.sha256(encoded).digest()


@contextmanager
def writing_record(
    path: Path, scratch: Path | None = None, provisional: bool = False
) -> Iterator[RecordWriter]:
    with replacing(path, scratch) as file:
        writer = RecordWriter(file, provisional)
        yield writer
        index = writer.append(encode(writer.spans))
        file.write(_signed(TRAILER.pack(*index, writer.provisional)))


def write_record(
    path: Path, values: Mapping[Any, object], scratch: Path | None = None, provisional: bool = False
) -> None:
    with writing_record(path, scratch, provisional) as writer:
        for key, value in values.items():
            writer.add_encoded(key, encode(value))


def read_or_make(path: Path, key: str, make: Callable[[], Mapping[str, Any]]) -> Any:
    """One value of a record. If that is missing or damaged, `make` gives all its values."""
    try:
        return Record(path)[key]
    except DamagedError:
        values = make()
        write_record(path, values)
        return values[key]
