"""Loading a config, and saying where it is wrong."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bakeoff import usercode
from bakeoff.config.arguments import WHOLE
from bakeoff.config.document import Document
from bakeoff.config.schema import Config
from bakeoff.errors import BakeoffError, Place, SettingError, unknown

MOST_ERRORS_SHOWN = 8


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> tuple[Config, Document]:
    """`overrides` replace top-level keys, as `--seeds` and Snakemake's `--config` do.

    Or their one key is `WHOLE`, and its value replaces the file.
    """
    overrides = dict(overrides or {})
    document: Document = overrides.pop(WHOLE, None) or Document.read(path)
    usercode.forget()
    settings: dict[str, Any] = {"name": path.stem}
    settings |= {**document.settings, **overrides}
    try:
        context = {"folder": document.path.resolve().parent}
        return Config.model_validate(settings, context=context), document
    except ValidationError as error:
        messages = [
            f"the command line's {place[0]}: {problem}"
            if place and place[0] in overrides
            else document.message(place, problem)
            for place, problem in map(_explain, _leaves(error.errors()))
        ]
        raise BakeoffError("\n".join([*dict.fromkeys(messages)][:MOST_ERRORS_SHOWN])) from None


@contextmanager
def blaming(document: Document, *place: str, context: str = "") -> Iterator[None]:
    """Give the config's file and line to whatever goes wrong in a part's own checks."""
    try:
        yield
    except SettingError as error:
        raise BakeoffError(document.message((*place, *error.place), f"{error}{context}")) from None
    except BakeoffError, OSError, MemoryError:
        raise
    except Exception as error:
        raise BakeoffError(document.message(place, usercode.describe(error))) from error


def _leaves(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """The errors with none inside them. A list whose only item is bad is also called too short."""
    parents = {error["loc"][:depth] for error in errors for depth in range(len(error["loc"]))}
    return [error for error in errors if error["loc"] not in parents]


def _explain(error: ErrorDetails) -> tuple[Place, str]:
    place, details, given = error["loc"], error.get("ctx", {}), error["input"]
    if isinstance(cause := details.get("error"), Exception):
        return (*place, *getattr(cause, "place", ())), str(cause)
    if error["type"] == "missing":
        return place, f"the key '{place[-1]}' is missing. Add it."
    if error["type"] == "literal_error" and isinstance(given, str):
        return place, unknown("value", given, re.findall(r"'([^']*)'", details["expected"]))
    expected = error["msg"].removeprefix("Input ").replace("a valid ", "a ")
    expected = re.sub(r"\btuple\b", "list, such as [a, b]", expected, flags=re.IGNORECASE)
    expected = re.sub(r"dictionary( or instance of \w+)?", "mapping of keys to values", expected)
    shown = "nothing" if given is None else repr(given)[:60]
    return place, f"{expected.partition(', unable')[0]}, but got {shown}."
