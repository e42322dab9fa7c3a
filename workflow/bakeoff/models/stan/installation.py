"""Which CmdStan to use: the user's own, or else the one that Bakeoff installs."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

lazy from ruamel.yaml import YAML

from bakeoff.errors import BakeoffError
from bakeoff.home import bakeoff_home
from bakeoff.locations import ROOT

OLDEST = (2, 37)
SPECIFICATION = ROOT / "envs" / "cmdstan.yaml"


@dataclass(frozen=True)
class Installation:
    version: str
    home: Path = field(compare=False)
    prefix: Path | None = field(default=None, compare=False)
    """The environment that Bakeoff manages. None for the user's own CmdStan."""

    @property
    def is_ready(self) -> bool:
        return self.prefix is None or self.ready_flag.exists()

    @property
    def ready_flag(self) -> Path:
        return (self.prefix or self.home) / ".installed"


def specification() -> dict[str, list[str]]:
    return dict(YAML(typ="safe").load(SPECIFICATION))


def find_cmdstan() -> Installation:
    """Looks where CmdStanPy does. Installs nothing."""
    if named := os.environ.get("CMDSTAN"):
        version = _version(Path(named))
        if version < OLDEST:
            raise BakeoffError(
                f"CMDSTAN is set to {named}, which is not CmdStan {_dotted(OLDEST)} or later. "
                "Point it to one, or unset it and Bakeoff will install its own."
            )
        return Installation(_dotted(version), Path(named).resolve())
    found = [(_version(home), home) for home in Path.home().glob(".cmdstan/cmdstan-*")]
    version, home = max(found, default=((), Path()))
    if version >= OLDEST:
        return Installation(_dotted(version), home)
    pinned = specification()["dependencies"][0].partition("==")[2]
    prefix = bakeoff_home() / f"cmdstan-{pinned}"
    return Installation(pinned, prefix / "bin" / "cmdstan", prefix)


def _version(home: Path) -> tuple[int, ...]:
    makefile = home / "makefile"
    text = makefile.read_text() if makefile.is_file() else ""
    stated = re.search(r"CMDSTAN_VERSION := (\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, stated.groups())) if stated else ()


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
