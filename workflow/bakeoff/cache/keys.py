"""Cache keys: a hash of a value's settings, the files that it reads and the code that it runs."""

import dataclasses
import hashlib
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
lazy import cloudpickle

from bakeoff.cache.libraries import Libraries
from bakeoff.cache.reads import noted_reads
from bakeoff.cache.sources import Sources
from bakeoff.cache.stamps import Stamp
from bakeoff.parts import Importable, InputFolder, Part


@dataclass(frozen=True)
class Key:
    digest: str
    files: frozenset[Stamp] = frozenset()
    """The source and input files behind the digest."""
    imports: frozenset[str] = frozenset()
    """Every name that its code imports."""
    readers: frozenset[str] = frozenset()
    """The hash of each piece of the user's code in it. See `cache.reads`."""


@dataclass(frozen=True)
class Runs:
    """Code that is reached through the registry, not through an import."""

    targets: tuple[str, ...]


def _hash(*pieces: Any) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        data = memoryview(piece.encode() if isinstance(piece, str) else piece)
        digest.update(data.nbytes.to_bytes(8))
        digest.update(data)
    return digest.hexdigest()[:24]


def _join(label: str, keys: list[Key]) -> Key:
    files = frozenset().union(*(key.files for key in keys))
    imports = frozenset().union(*(key.imports for key in keys))
    readers = frozenset().union(*(key.readers for key in keys))
    return Key(_hash(label, *(key.digest for key in keys)), files, imports, readers)


def _live(value: object) -> Key:
    """Of what has no source file, as in a notebook. It may import anything."""
    return Key(_hash(cloudpickle.dumps(value)), imports=frozenset({"__main__"}))


def _with_reads(code: Key) -> Key:
    then = list(noted_reads(code.digest))
    now = [Stamp.of(stamp.path) for stamp in then]
    changes = [
        (os.path.relpath(new.path), new.digest)
        for old, new in zip(then, now, strict=True)
        if new.digest != old.digest
    ]
    digest = _hash(code.digest, repr(changes))
    return Key(digest, code.files.union(now), code.imports, frozenset({code.digest}))


class Hasher:
    """Reads each file once, so make a new one to see later edits."""

    def __init__(self, unchanging: type = Part) -> None:
        """Objects of the `unchanging` type are hashed once, and kept alive."""
        self.unchanging = unchanging
        self.sources = Sources()
        self.libraries = Libraries()
        self.versions: dict[str, str] = {}
        """Every library that went into a key."""
        self._known: dict[object, Key] = {}
        self._by_id: dict[int, tuple[object, Key]] = {}

    def key(self, value: Any) -> Key:
        """Key order doesn't count, nor do a dataclass's fields that have `compare=False`."""
        if isinstance(value, Importable):
            return _join(value, [self._import_path(value)])
        if value is None or isinstance(value, str | bool | int | float | np.generic):
            return Key(_hash(repr(value)))
        if not isinstance(value, self.unchanging):
            return self._compound(value)
        if id(value) not in self._by_id:
            self._by_id[id(value)] = value, self._compound(value)
        return self._by_id[id(value)][1]

    def _compound(self, value: Any) -> Key:
        if isinstance(value, Part):
            return self._instance(value, dict(value))
        if isinstance(value, Path):
            return self._file(value)
        if isinstance(value, Mapping):
            pairs = [self.key(pair) for pair in value.items()]
            return _join("mapping", sorted(pairs, key=lambda key: key.digest))
        if isinstance(value, set | frozenset):
            return _join("set", sorted(map(self.key, value), key=lambda key: key.digest))
        if isinstance(value, list | tuple):
            return _join("sequence", [self.key(item) for item in value])
        if isinstance(value, Runs):
            return _join("runs", [self._code(t.partition(":")[0]) for t in value.targets])
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if dataclasses.is_dataclass(value):
            names = [field.name for field in dataclasses.fields(value) if field.compare]
            return self._instance(value, {name: getattr(value, name) for name in names})
        return self._data(value)

    def _data(self, value: Any) -> Key:
        kind = type(value).__name__
        if isinstance(value, np.ndarray) and value.dtype != object:
            flat = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return Key(_hash(repr((value.dtype, value.shape)), flat))
        if kind == "DataFrame":
            return _join(kind, [self.key(column) for column in value.items()])
        if kind == "Series" and value.dtype.name == "category":
            return self.key((value.cat.categories.tolist(), value.cat.codes.to_numpy()))
        if kind == "Series":
            return self.key(value.to_numpy())
        own = _live(value) if hasattr(value, "fit") else Key(_hash(cloudpickle.dumps(value)))
        return _join("pickled", [own, self._definition(type(value))])

    def _instance(self, value: object, state: dict[str, Any]) -> Key:
        return _join("instance", [self._definition(type(value)), self.key(state)])

    def _definition(self, definition: type | FunctionType) -> Key:
        if definition not in self._known:
            lineage = definition.__mro__ if isinstance(definition, type) else (definition,)
            code = [self._code(item.__module__, item.__name__) for item in lineage]
            if definition.__module__ == "__main__" or "<locals>" in definition.__qualname__:
                code.append(_live(definition))
            self._known[definition] = _join(definition.__qualname__, code)
        return self._known[definition]

    def _import_path(self, path: str) -> Key:
        names = path.replace(":", ".").split(".")
        return _join(path, [self._code(".".join(names[: i + 1])) for i in range(len(names))])

    def _code(self, module: str, definition: str | None = None) -> Key:
        if (module, definition) not in self._known:
            code = self.sources.code(module, definition)
            versions = self.libraries.versions(code.packages)
            self.versions |= versions
            digests = sorted((name, found.digest) for name, found in code.modules.items())
            imports = (found.imports for found in code.modules.values())
            key = Key(
                _hash(repr((sys.version_info[:2], digests, versions))),
                frozenset(found.stamp for found in code.modules.values()),
                frozenset({*code.modules, *code.packages}).union(*imports),
            )
            is_the_users = any(name.partition(".")[0] != "bakeoff" for name in code.modules)
            self._known[module, definition] = _with_reads(key) if is_the_users else key
        return self._known[module, definition]

    def _file(self, path: Path) -> Key:
        if not (path.is_file() or isinstance(path, InputFolder)):
            return Key(_hash("path", str(path)))
        if path not in self._known:
            stamp = Stamp.of(path)
            # The ending says how the bytes are read.
            self._known[path] = Key(_hash("".join(path.suffixes), stamp.digest), frozenset({stamp}))
        return self._known[path]
