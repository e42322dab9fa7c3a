"""Importing the user's own Python files."""

import importlib
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from bakeoff.errors import SettingError, unknown
from bakeoff.locations import PACKAGE

folders: list[Path] = []
"""Where the user's modules live. Jobs search them too, to unpickle the user's parts."""


def is_library(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def is_installed(path: Path) -> bool:
    """Part of a library, of Python or of Bakeoff."""
    if is_library(path):
        return True
    return any(map(path.resolve().is_relative_to, (_STANDARD_LIBRARY, PACKAGE)))


_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


class _FromSource(SourceFileLoader):
    """Loads the user's modules. Bytecode is dated to the second, so it could hide a quick edit."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        loader = spec and spec.loader
        if spec and type(loader) is SourceFileLoader and not is_installed(Path(loader.path)):
            spec.loader = cls(name, loader.path)
        return spec


def search_in(folder: Path) -> None:
    if _FromSource not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _FromSource)
    if folder not in folders:
        # The caller of the Python API may have imported them before an edit.
        _drop(
            lambda name, file: file.with_suffix("").is_relative_to(folder / name.partition(".")[0])
        )
        folders.append(folder)
        # Last, so that a user's select.py can't stand in for Python's.
        sys.path.append(str(folder))


def forget() -> None:
    """Drop the user's modules, so that a long-lived process sees their edits."""
    for name in _loaded_here():
        del sys.modules[name]
    for folder in map(str, folders):
        if folder in sys.path:
            del sys.path[-1 - sys.path[::-1].index(folder)]
    folders.clear()
    importlib.invalidate_caches()


def forget_all_but_libraries() -> None:
    _drop(lambda name, file: name != "__main__" and not is_installed(file))


@contextmanager
def imports_restored() -> Iterator[None]:
    """Afterwards, the caller's imports find what they found before."""
    path, finders = sys.path[:], sys.meta_path[:]
    modules = {name: sys.modules[name] for name in sys.modules.keys() - _loaded_here()}
    try:
        yield
    finally:
        sys.path[:], sys.meta_path[:] = path, finders
        sys.modules.update(modules)
        folders.clear()


def _specs() -> Iterator[tuple[str, ModuleSpec]]:
    for name, module in list(sys.modules.items()):
        if spec := getattr(module, "__dict__", {}).get("__spec__"):
            yield name, spec


def _loaded_here() -> list[str]:
    return [name for name, spec in _specs() if isinstance(spec.loader, _FromSource)]


def _drop(is_dropped: Callable[[str, Path], bool]) -> None:
    for name, spec in _specs():
        if spec.has_location and is_dropped(name, Path(str(spec.origin))):
            del sys.modules[name]


def load_subclass(target: str, folder: Path, base: type) -> Any:
    """The subclass of `base` that `file.py:Name` names, with the file relative to `folder`."""
    file, _, name = target.rpartition(":")
    path = (folder / file).resolve()
    if path.suffix != ".py" or not path.is_file():
        raise SettingError(f"no Python file '{file}' beside the config. Write file.py:Name.")
    search_in(path.parent)
    try:
        module = importlib.import_module(path.stem)
    except Exception as error:
        raise SettingError(f"importing {file} raised {describe(error)}") from error
    if Path(getattr(module, "__file__", None) or "").resolve() != path:
        raise SettingError(f"another module is also called '{path.stem}'. Rename {file}.")
    if not hasattr(module, name):
        public = [found for found in vars(module) if not found.startswith("_")]
        raise SettingError(f"{file}: {unknown('name', name, public)}")
    found = getattr(module, name)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise SettingError(f"{target} must be a subclass of bakeoff.{base.__name__}.")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise SettingError(f"{target} must define {', '.join(missing)}().")
    return found


def describe(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's code that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent in folders]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"
