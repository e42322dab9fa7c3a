"""The installed versions of the libraries that a piece of code imports."""

import re
import sys
from functools import cached_property
from importlib import metadata
from pathlib import Path

# Spares the slow search of every package's file list in the common cases.
DISTRIBUTION_OF = {
    "PIL": "pillow",
    "rattler": "py_rattler",
    "ruamel": "ruamel_yaml",
    "sklearn": "scikit_learn",
}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


class Libraries:
    def __init__(self) -> None:
        self.installed: dict[str, Path] = {}
        for folder in reversed(sys.path):
            for path in sorted(Path(folder).glob("*.*-info")):
                self.installed[_normal(path.stem.partition("-")[0])] = path
        self._details: dict[str, tuple[str, list[str]]] = {}

    @cached_property
    def _providers(self) -> dict[str, list[str]]:
        return dict(metadata.packages_distributions())

    def versions(self, packages: set[str]) -> dict[str, str]:
        """The distributions that provide these top-level packages, and all that they require."""
        waiting: list[str] = []
        for package in packages:
            name = DISTRIBUTION_OF.get(package, _normal(package))
            known = [name] if name in self.installed else self._providers.get(package, [])
            waiting += map(_normal, known)
        found: dict[str, str] = {}
        while waiting:
            name = waiting.pop()
            if name in self.installed and name not in found:
                found[name], required = self._read(name)
                waiting += required
        return dict(sorted(found.items()))

    def version(self, name: str) -> str:
        return self._read(name)[0]

    def _read(self, name: str) -> tuple[str, list[str]]:
        if name not in self._details:
            headers = metadata.PathDistribution(self.installed[name]).metadata
            lines = [line for line in headers.get_all("Requires-Dist", []) if "extra" not in line]
            required = [_normal(re.split(r"[^\w.-]", line)[0]) for line in lines]
            self._details[name] = headers["Version"], required
        return self._details[name]
