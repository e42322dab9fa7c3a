"""The files that a user's code was seen to open, beyond those that its source and settings name.

Each is noted once, with its digest at that time. A key then covers those that have changed since.
So a result keeps the key that it was planned under, and undoing an edit brings that key back.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from bakeoff import usercode
from bakeoff.cache.layout import CACHE, SUFFIX, WORK
from bakeoff.cache.records import DamagedError, Record, is_whole, write_record
from bakeoff.cache.stamps import Stamp

READS = CACHE / "reads"
SYSTEM_FOLDERS = {"dev", "etc", "lib", "proc", "run", "sys", "usr"}


def noted_reads(reader: str) -> Iterator[Stamp]:
    """As each file was when it was first read. `reader` is the hash of a user's class."""
    for note in sorted(READS.glob(f"{reader}/*{SUFFIX}")):
        with suppress(DamagedError):
            if stamp := Record(note)["stamp"]:
                yield replace(stamp, path=stamp.path.resolve())


class ReadWatcher:
    """Notes what this process and its forks open. Python can't take such a hook off again."""

    def __init__(self, readers: Collection[str], known: Collection[Stamp]) -> None:
        self.readers, self.here = readers, Path.cwd()
        self.known = {stamp.path for stamp in known}
        self.seen: set[tuple[str, bool]] = set()
        self.ignored = (self.here / WORK, WORK.resolve(), Path(tempfile.gettempdir()).resolve())
        if readers:
            sys.addaudithook(self._on_event)

    def verify(self) -> None:
        for reader in self.readers:
            for stamp in noted_reads(reader):
                if stamp.path not in self.known:
                    stamp.verify()

    def _on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            path, is_written = args[0], bool(args[2] & (os.O_WRONLY | os.O_RDWR))
        elif event == "os.rename":
            path, is_written = args[1], True
        else:
            return
        if isinstance(path, int) or (use := (os.fsdecode(path), is_written)) in self.seen:
            return
        self.seen.add(use)
        file = Path(use[0]).resolve()
        with suppress(ValueError):  # unless it is bytecode
            file = Path(source_from_cache(str(file)))
        if self._is_the_users(file):
            self.seen.add((str(file), False))  # hashing it opens it too
            self._note(file, is_written)

    def _is_the_users(self, file: Path) -> bool:
        if file in self.known or usercode.is_installed(file) or file.is_dir():
            return False
        if any(map(file.is_relative_to, self.ignored)):
            return False
        is_nearby = any(map(file.is_relative_to, (self.here, *usercode.folders)))
        is_hidden = any(part.startswith(".") for part in file.parts)
        return is_nearby or not (is_hidden or file.parts[1] in SYSTEM_FOLDERS)

    def _note(self, file: Path, is_written: bool) -> None:
        """What the code writes itself, such as a log or a cache of its own, is no input."""
        relative = os.path.relpath(file, self.here)
        name = f"{hashlib.sha256(os.fsencode(relative)).hexdigest()[:24]}{SUFFIX}"
        stamp = None if is_written else replace(Stamp.of(file), path=Path(relative))
        for note in (self.here / READS / reader / name for reader in self.readers):
            if is_written or not is_whole(note):
                write_record(note, {"stamp": stamp})
