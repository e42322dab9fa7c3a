"""The `publish` rule: replace results/<name>/ with this run's files, all at once."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from bakeoff.cache.layout import RESULTS
from bakeoff.cache.records import Record

MANIFEST = ".published.json"


def published(name: str) -> Path:
    return RESULTS / name


@dataclass(frozen=True)
class Publication:
    name: str
    records: tuple[str, ...]
    """The summary first."""

    def hopeless(self) -> list[str]:
        return list(Record(Path(self.records[0]))["hopeless"])

    def publish(self) -> None:
        files: dict[str, bytes] = {}
        for path in self.records:
            files |= Record(Path(path))["files"]
        files = {name: content for name, content in files.items() if not name.startswith(".")}
        files[MANIFEST] = json.dumps(sorted(files), indent=0).encode()
        _replace_folder(published(self.name).resolve(), files)


def _replace_folder(folder: Path, files: dict[str, bytes]) -> None:
    new, old = (folder.with_name(f".{folder.name}.{state}") for state in ("new", "old"))
    if old.exists() and not folder.exists():
        old.rename(folder)
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    if all(_content(folder / name) == content for name, content in files.items()):
        return
    if folder.exists():
        # Whatever the user put here stays. Only what Bakeoff published last time goes.
        ours = {folder / name for name in json.loads(_content(folder / MANIFEST) or b"[]")}
        shutil.copytree(
            folder,
            new,
            symlinks=True,
            ignore=lambda parent, names: [name for name in names if Path(parent, name) in ours],
        )
    for name, content in files.items():
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).write_bytes(content)
    if folder.exists():
        folder.rename(old)
    new.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
