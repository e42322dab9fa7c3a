"""The source files and libraries that a module runs, found by following its imports."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec, resolve_name
from pathlib import Path

from bakeoff import usercode
from bakeoff.cache.stamps import Stamp

# It only maps kinds to classes, and the class that it picks is hashed.
UNHASHED = {"bakeoff.registry"}


@dataclass(frozen=True)
class Module:
    stamp: Stamp
    digest: str
    imports: frozenset[str]


@dataclass(frozen=True)
class Code:
    modules: dict[str, Module]
    packages: set[str]
    """Installed libraries, by top-level name. Their versions stand for their source."""


class Sources:
    def __init__(self) -> None:
        self._modules: dict[tuple[str, str | None], Module | None] = {}
        self._homes: dict[str, Path | None] = {}
        self._absent: set[str] = set()

    def code(self, module: str, definition: str | None = None) -> Code:
        """All that `module` imports. In a user's file, just what `definition` can reach."""
        found = Code({}, set())
        waiting = [(module, None if module.startswith("bakeoff.") else definition)]
        seen = set()
        while waiting:
            name, only = step = waiting.pop()
            package = name.partition(".")[0]
            if step in seen or name in UNHASHED or package in sys.stdlib_module_names:
                continue
            seen.add(step)
            if self._home(package) is None:
                found.packages.update({package} - self._absent)
            elif parsed := self._module(name, only):
                found.modules[name] = parsed
                waiting += [(imported, None) for imported in parsed.imports]
        return found

    def _home(self, package: str) -> Path | None:
        """The folder that holds this package's source, or None for an installed library."""
        if package not in self._homes:
            spec = find_spec(package) if package.isidentifier() and package != "__main__" else None
            if spec is None:
                self._absent.add(package)
            place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
            home = Path(place).parent if place else None
            installed = home and usercode.is_library(home)
            self._homes[package] = None if installed and package != "bakeoff" else home
        return self._homes[package]

    def _module(self, name: str, only: str | None) -> Module | None:
        if (name, only) not in self._modules:
            home = self._home(name.partition(".")[0])
            assert home is not None
            stem = home.joinpath(*name.split("."))
            paths = (p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file())
            path = next(paths, None)
            self._modules[name, only] = _parse(name, path, only) if path else None
        return self._modules[name, only]


def _parse(name: str, path: Path, only: str | None) -> Module:
    stamp, source = Stamp.of(path), path.read_bytes()
    # The package offers its whole API, of which a part runs only the class that it derives from.
    statements = [] if name == "bakeoff" else ast.parse(source, path).body
    if only is not None:
        statements = _reachable(statements, only)
        source = "\n".join(map(ast.dump, statements)).encode()
    parent = name.rpartition(".")[0]
    imports = {*_imports(statements, name if path.name == "__init__.py" else parent), parent}
    return Module(stamp, hashlib.sha256(source).hexdigest(), frozenset(imports - {""}))


def _imports(nodes: Iterable[ast.AST], package: str) -> Iterator[str]:
    """Every name that may be a module, also from lazy imports and those inside functions."""
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from (alias.name, alias.name.partition(".")[0])
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            yield from _imports(node.orelse, package)
        elif isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from _imports(ast.iter_child_nodes(node), package)


def _reachable(statements: list[ast.stmt], root: str) -> list[ast.stmt]:
    """Drop the other parts in a user's file, so that editing a metric there refits nothing.

    Only classes that derive from Bakeoff's contracts, and that nothing kept names, are dropped.
    """
    contracts = {"Metric", "Model", "Scenario", "Simulation"}
    parts = {
        node.name: node
        for node in statements
        if isinstance(node, ast.ClassDef)
        and contracts & {ast.unparse(base).rpartition(".")[2] for base in node.bases}
    }
    parts.pop(root, None)
    waiting = [node for node in statements if node not in parts.values()]
    while waiting:
        for node in ast.walk(waiting.pop()):
            if isinstance(node, ast.Name) and node.id in parts:
                waiting.append(parts.pop(node.id))
    return [node for node in statements if node not in parts.values()]
