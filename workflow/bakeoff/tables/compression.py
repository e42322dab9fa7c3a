"""Opening a file that may be compressed, as its name says.

pandas' opener is private, refuses a zip made on a Mac, and reads a truncated .zst with no error.
"""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from pathlib import Path
from typing import IO, Any

from bakeoff.errors import BakeoffError

DAMAGED = (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, zstd.ZstdError)
"""What opening or reading a damaged file may raise."""


def unpacked(path: Path) -> IO[bytes]:
    stream: IO[bytes] = _OPENERS.get(path.suffix.lower(), open)(path, "rb")
    return stream


def inner_suffix(path: Path) -> str:
    """The ending that names the format: .csv for table.csv.gz."""
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()


def _only_member(path: Path, _mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files, such as .DS_Store and ._table.csv.
        names = [n for n in archive.namelist() if n.rpartition("/")[2][:1] not in ("", ".")]
        if len(names) != 1:
            raise BakeoffError(f"{path.name} holds {len(names)} files. Unzip the one to read.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # A password, or the Deflate64 that Windows may use.
            raise BakeoffError(f"can't open {path.name}: {error}. Unzip it first.") from None


_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _only_member,
}
