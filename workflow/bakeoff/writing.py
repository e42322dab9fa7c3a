"""Writing safely: files that appear whole or not at all, and locks."""

import fcntl
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bakeoff.errors import BakeoffError

UNFINISHED = ".bakeoff-tmp"


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place, and the permissions, of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = (scratch or path.parent) / f".{uuid.uuid4().hex}{UNFINISHED}"
    try:
        with temporary.open("wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, temporary)
            yield file
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    """For writing to a path that the user chose."""
    try:
        yield
    except OSError as error:
        raise BakeoffError(f"can't write {path}: {error.strerror}.") from None


@contextmanager
def locked(path: Path, if_taken: str | None = None) -> Iterator[None]:
    """Wait for the lock, or refuse with `if_taken`. The system frees it however its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if if_taken else 0))
        except BlockingIOError:
            raise BakeoffError(if_taken) from None
        except OSError as error:
            raise BakeoffError(
                f"can't lock {path.resolve()}: {error.strerror}. Use a disk that supports flock."
            ) from None
        yield
