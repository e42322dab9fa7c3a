"""The failures that Bakeoff explains to its user."""

import difflib
import errno
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

Place = tuple[str | int, ...]

JOB_PREFIX = "bakeoff: "
"""Marks a job's own messages among Snakemake's."""

DISK_FULL = "the disk is full. Free some space (`bakeoff clean` may help), then run this again."
OUT_OF_MEMORY = (
    "the machine ran out of memory. Raise any cap on it (see `ulimit -a`), or use fewer --cores."
)
NO_MEMORY_LEFT = re.compile(
    "MemoryError|bad_alloc|can't start new thread|failed to map segment|[Mm]emory allocation"
    "|Cannot allocate memory"
)
"""How Python and its libraries say so."""


class BakeoffError(Exception):
    """Shown as it is, with no traceback: say where, what and how to cure it."""


class BakeoffWarning(UserWarning):
    """What the command would remark on."""


class SettingError(BakeoffError, ValueError):
    """A bad setting. `place` is its key path, relative to the part that raises."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place: Place = place


class FitError(Exception):
    """The model has no trustworthy answer on these rows. Recorded as a failed replication."""

    def __init__(self, cause: str, diagnostics: Mapping[str, float] | None = None) -> None:
        super().__init__(cause)
        self.diagnostics = dict(diagnostics or {})


class MachineError(Exception):
    """The machine, not the model, stopped a fit. The next run tries it again."""


def unknown(what: str, word: object, choices: Iterable[str]) -> str:
    """Say that `word` is not one of `choices`, and name the nearest one."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word).casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return f"unknown {what} '{word}'. Did you mean '{by_folded[nearest[0]]}'?"
    names = sorted(by_folded.values())
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return f"unknown {what} '{word}'. The choices are: {listed or 'none'}."


def for_python(message: str) -> str:
    """With the command's options as Python spells them."""
    message = message.replace("--cutoff fixed", 'cutoff="fixed"')
    message = message.replace("--model", "results.policy(name)")
    return re.sub(r"--(cutoff|holdout|total|scenario)\b", r"`\1`", message)


@contextmanager
def in_python() -> Iterator[None]:
    try:
        yield
    except BakeoffError as error:
        raise BakeoffError(for_python(str(error))) from error.__cause__


def machine_message(error: BaseException) -> str | None:
    """Plain words for a full disk or exhausted memory."""
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    is_memory = isinstance(error, MemoryError) or NO_MEMORY_LEFT.search(
        f"{error} {error.__context__}"
    )
    return OUT_OF_MEMORY if is_memory else None


def require_config(path: Path) -> None:
    if not path.is_file():
        raise BakeoffError(f"{path}: no such config file. `bakeoff init` writes one.")
