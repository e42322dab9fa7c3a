"""A config file as YAML, with the line that each setting is on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.reader import ReaderError

from bakeoff.errors import BakeoffError, Place, require_config
from bakeoff.limits import MAX_CONFIG_BYTES

MAX_SETTINGS = 200_000
_TAG = "tag:yaml.org,2002:"


class _AsWritten(SafeConstructor):
    """Names, dates and codes stay text. YAML would make 7 of 007, and 1.1 of the key 1.10."""

    def flatten_mapping(self, node: MappingNode) -> None:
        for key, _ in node.value:
            if isinstance(key, ScalarNode) and key.tag != f"{_TAG}merge":
                key.tag = f"{_TAG}str"
        super().flatten_mapping(node)

    def number_or_code(self, node: ScalarNode) -> Any:
        is_code = re.search(r"^0\d|_(?!\d{3}(?:_|$))", node.value)
        return node.value if is_code else self.construct_yaml_int(node)


_AsWritten.add_constructor(f"{_TAG}int", _AsWritten.number_or_code)
_AsWritten.add_constructor(f"{_TAG}timestamp", SafeConstructor.construct_scalar)
_AsWritten.add_constructor(f"{_TAG}value", SafeConstructor.construct_scalar)


@dataclass(frozen=True)
class Document:
    path: Path
    content: bytes
    settings: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Document:
        require_config(path)
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise BakeoffError(f"{path}: too large for a config (over {MAX_CONFIG_BYTES:,} bytes).")
        content = path.read_bytes()
        try:
            settings = _load(content)
        except YAMLError as error:
            raise BakeoffError(_syntax_message(path, content, error)) from error
        except (RecursionError, ValueError) as error:
            raise BakeoffError(f"{path}: can't be read as settings: {error}") from error
        if not isinstance(settings, dict):
            raise BakeoffError(
                f"{path}: a config has `scenarios:` and `models:`. Try `bakeoff init`."
            )
        return cls(path, content, settings)

    def message(self, place: Place, problem: str) -> str:
        """`file:line: key.path: problem`. Steps of `place` that aren't in the file are skipped."""
        node = YAML(typ="safe", pure=True).compose(self.content)
        line, found = "", []
        for step in place:
            children: dict[str, tuple[Any, Any]] = {}
            if isinstance(node, MappingNode):
                children = {str(key.value): (key, value) for key, value in node.value}
            elif isinstance(node, SequenceNode):
                children = {str(i): (item, item) for i, item in enumerate(node.value)}
            if str(step) in children:
                key, node = children[str(step)]
                line = f":{key.start_mark.line + 1}"
                found.append(f"[{step}]" if key is node else f".{step}")
        where = "".join(found).removeprefix(".")
        return f"{self.path}{line}: {where + ': ' if where else ''}{problem}"


def is_study(path: Path) -> bool:
    """Whether a YAML file, valid or not, is meant as a study's config."""
    return bool(re.search(rb"\bscenarios\W?\s*:", path.read_bytes()))


def read_override(argument: str) -> tuple[str, Any]:
    """`key=value` from the command line, with the value read as it would be in the file."""
    key, _, value = argument.partition("=")
    try:
        return key, _load(value)
    except YAMLError, RecursionError, ValueError:
        raise BakeoffError(f"the command line's {key}: '{value}' isn't valid YAML.") from None


def _load(content: bytes | str) -> Any:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _AsWritten
    return _plain(reader.load(content), [MAX_SETTINGS])


def _plain(value: Any, allowance: list[int]) -> Any:
    """Text keys throughout, and aliases written out, up to a limit."""
    allowance[0] -= 1
    if allowance[0] < 0:
        raise ValueError(f"its aliases expand to more than {MAX_SETTINGS:,} values.")
    if isinstance(value, Mapping):
        return {str(key): _plain(item, allowance) for key, item in value.items()}
    return [_plain(item, allowance) for item in value] if isinstance(value, list) else value


def _syntax_message(path: Path, content: bytes, error: YAMLError) -> str:
    if isinstance(error, ReaderError) and error.encoding == "unicode":
        return f"{path}: this holds the control character U+{error.character:04X}. Delete it."
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{path}: this isn't UTF-8 text. Save the config as UTF-8."
    problem = str(getattr(error, "problem", ""))
    if isinstance(error, DuplicateKeyError):
        return (
            f"{path}:{mark.line + 1}: {problem.partition(' with value')[0]}. Keep one of the two."
        )
    lines = [line.decode(errors="replace") for line in content.splitlines()[: mark.line + 1]]
    # A bad space after a key is noticed only on the next line.
    for number, line in list(enumerate(lines, 1))[-2:]:
        if re.match("[^#]*[\u00a0\u3000\uff1a]", line):
            cure = "Type a plain one."
            return f"{path}:{number}: this line has a no-break or full-width space or colon. {cure}"
    if "\\t" in problem:
        problem = "YAML doesn't allow a tab here. Indent with spaces."
    elif "```" in "".join(lines[-1:]):
        problem = "``` is the edge of a code block, not a setting. Delete this line."
    elif re.search("cannot start any token|escape|undefined alias", problem):
        problem = f"not valid YAML: {problem}. Put the value in single quotes."
    else:
        problem = f"not valid YAML: {problem}. Check the indentation, brackets and quotes."
    return f"{path}:{mark.line + 1}: {problem}"
