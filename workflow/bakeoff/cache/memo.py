"""Work that several models have in common, such as a tuned base, done once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.cache.keys import Hasher
from bakeoff.cache.layout import SUFFIX
from bakeoff.cache.records import read_or_make
from bakeoff.writing import locked

if TYPE_CHECKING:
    from bakeoff.models.base import Context

USES = ".uses"


@dataclass(frozen=True)
class DiskMemo:
    folder: Path
    scope: str = ""
    """The data's key. Results are grouped by it, so that they can be cleaned with the data."""
    user: Path | None = None
    """The cache folder of the stage that asks. It is marked, so that cleaning keeps the result."""

    @cached_property
    def hasher(self) -> Hasher:
        return Hasher()

    def __call__(
        self, function: Callable[..., Any], args: tuple[Any, ...], context: Context
    ) -> Any:
        group = self.hasher.key((function, self.scope)).digest
        name = self.hasher.key((args, context.seed, context.toolchain)).digest
        path = self.folder / group / f"{name}{SUFFIX}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.user:
            (self.user / f"{group}{USES}").touch()
        with locked(path.with_suffix(".lock")):
            return read_or_make(path, "value", lambda: {"value": function(*args, context)})
