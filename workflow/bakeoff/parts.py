"""Parts: the settings objects that a config names, and that cache keys are made from."""

import pkgutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

from bakeoff import registry, usercode
from bakeoff.errors import SettingError, unknown


class Part(BaseModel):
    """Immutable settings. A field's description is its entry in the config reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, settings: Any) -> Any:
        if isinstance(settings, Mapping) and cls.model_config["extra"] == "forbid":
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in settings:
                if key not in keys:
                    raise SettingError(unknown("key", key, keys), key)
        return settings

    def walk(self) -> Iterator["Part"]:
        """This part and every part inside it."""
        yield self
        for _, value in self:
            yield from _parts_in(value)

    def changed(self, **settings: Any) -> Self:
        """A validated copy with some settings replaced."""
        return type(self).model_validate({**dict(self), **settings})


def _parts_in(value: object) -> Iterator[Part]:
    if isinstance(value, Part):
        yield from value.walk()
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _parts_in(item)


def config_folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "."))


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    found = config_folder(info) / path.expanduser()
    if not found.is_file():
        beside = [p.name for p in found.parent.iterdir()] if found.parent.is_dir() else []
        hint = unknown("file", found.name, beside)
        raise SettingError(f"can't find '{path}' (paths are relative to the config): {hint}")
    return found.resolve()


InputFile = Annotated[Path, AfterValidator(_existing_file)]
"""A file that a part reads. Its contents, not its name, go into the cache key."""


class Importable(str):
    """A dotted import path. Its library's version, or its source, goes into the cache key."""

    def load(self) -> Any:
        return pkgutil.resolve_name(self)


def _importable(path: str, info: ValidationInfo) -> Importable:
    from importlib.util import find_spec

    package = path.replace(":", ".").partition(".")[0]
    if package.isidentifier() and find_spec(package) is None:
        usercode.search_in(config_folder(info).resolve())
    if not package.isidentifier() or find_spec(package) is None:
        raise SettingError(
            f"can't import '{path}': install '{package}', or put {package}.py beside the config."
        )
    return Importable(path)


ImportPath = Annotated[str, AfterValidator(_importable)]
"""A setting such as `sklearn.linear_model.Ridge`. Its value is an `Importable`."""

P = TypeVar("P", bound=Part)


def build(base: type[P], kinds: Mapping[str, str], settings: Any, info: ValidationInfo) -> P:
    """The part that `settings` describes: its `kind` is in `kinds`, or is `file.py:Class`."""
    what = base.__name__.lower()
    if not isinstance(settings, Mapping) or "kind" not in settings:
        raise SettingError(f"a {what} needs a kind, such as {{kind: {next(iter(kinds))}}}.")
    kind = str(settings["kind"])
    try:
        if ":" not in kind and kind not in kinds:
            raise SettingError(unknown(f"{what} kind", kind, kinds))
        found = registry.load(kinds[kind]) if kind in kinds else None
        found = found or usercode.load(kind, config_folder(info))
        if not (isinstance(found, type) and issubclass(found, base)):
            raise SettingError(f"{kind} must be a subclass of bakeoff.{base.__name__}.")
        if missing := sorted(found.__abstractmethods__):
            raise SettingError(f"{kind} must define {', '.join(missing)}().")
    except SettingError as error:
        raise SettingError(str(error), "kind") from error
    rest = {key: value for key, value in settings.items() if key != "kind"}
    return found.model_validate(rest, context=info.context)
