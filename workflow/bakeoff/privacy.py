"""Keeping single rows and the layout of the user's disk out of what is published."""

import os
import re
from pathlib import Path

from bakeoff import usercode
from bakeoff.errors import FitError, MachineError

LEAST_NAMED = 10
"""A category with fewer rows is never named, since that could single one out."""
_FOLDERS = re.compile(r"(?<![\w.)/])(?:/[^\s/'\"]+)+/")


def public_cause(error: Exception, on_users_rows: bool) -> str:
    """A library's message may quote any cell, so on the user's own rows it stays in the log."""
    if isinstance(error, FitError | MachineError):
        return _without_folders(str(error))
    if on_users_rows:
        return f"{type(error).__name__} (its message is in .bakeoff/logs/)"
    return f"{type(error).__name__}: {_without_folders(str(error))}".removesuffix(": ")


def _without_folders(text: str) -> str:
    # These may hold spaces, where the pattern would stop.
    for folder in sorted({Path.cwd(), Path.home(), *usercode.folders} - {Path("/")}, reverse=True):
        text = text.replace(f"{folder}/", "").replace(str(folder), ".")
    return " ".join(_FOLDERS.sub("", text).split())[:500]


def nearby_path(path: Path, folder: Path) -> str | None:
    """The way from `folder` to `path`, unless that would spell the path out from the top."""
    is_near = len(Path(os.path.commonpath([path, folder])).parts) > 2
    return os.path.relpath(path, folder) if is_near or path.is_relative_to(folder) else None
