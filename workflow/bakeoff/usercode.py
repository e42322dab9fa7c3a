"""Importing the user's own Python files."""

import importlib
import sys
import traceback
from pathlib import Path
from typing import Any

from bakeoff.errors import SettingError, unknown

folders: list[Path] = []
"""Where the user's modules live. Jobs search them too, to unpickle the user's parts."""


def search_in(folder: Path) -> None:
    # Bytecode is dated to the second, so it could hide a quick edit.
    sys.dont_write_bytecode = True
    if folder not in folders:
        folders.append(folder)
        # Last, so that a user's select.py can't stand in for Python's.
        sys.path.append(str(folder))


def forget() -> None:
    """Drop the user's modules, so that a long-lived process sees their edits."""
    for name, module in list(sys.modules.items()):
        origin = getattr(module, "__dict__", {}).get("__file__")
        homes = [folder / name.partition(".")[0] for folder in folders]
        if origin and any(Path(origin).with_suffix("").is_relative_to(home) for home in homes):
            del sys.modules[name]
    for folder in folders:
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
    folders.clear()
    importlib.invalidate_caches()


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
