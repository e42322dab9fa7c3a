"""Parts: the settings objects that a config names, and that cache keys are made from."""

import math
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, get_args
lazy from importlib.util import find_spec

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from bakeoff import registry, usercode
from bakeoff.errors import BakeoffError, SettingError, unknown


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

    @model_validator(mode="before")
    @classmethod
    def _find_default_files(cls, settings: Any) -> Any:
        """Pydantic leaves a default as it was written, and the key would miss its contents."""
        defaults = {
            field.alias or name: field.default
            for name, field in cls.model_fields.items()
            if isinstance(field.default, str | Path | list | tuple)
            and _is_file(field.rebuild_annotation())
        }
        return {**defaults, **settings} if defaults and isinstance(settings, Mapping) else settings

    def children(self) -> Iterator[tuple[str, Part]]:
        """The parts directly inside this one, each with the key that holds it."""
        for key, value in self:
            yield from ((key, part) for part in _parts_in(value))

    def walk(self) -> Iterator[Part]:
        """This part and every part inside it."""
        yield self
        for _, part in self.children():
            yield from part.walk()

    def changed(self, **settings: Any) -> Self:
        """A validated copy with some settings replaced."""
        return type(self).model_validate({**dict(self), **settings})


def checked[P: Part](part: type[P], settings: Mapping[str, Any]) -> P:
    """For settings from the command line. The error is the first one."""
    try:
        return part.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        raise BakeoffError(str(cause or f"`{first['loc'][0]}`: {first['msg']}")) from None


def _is_file(annotation: object) -> bool:
    return annotation == AfterValidator(existing_file) or any(map(_is_file, get_args(annotation)))


def _parts_in(value: object) -> Iterator[Part]:
    if isinstance(value, Part):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _parts_in(item)


def number_or_column(given: Any) -> float | str:
    try:
        number = float(given)
    except TypeError, ValueError:
        number = None
    if number is None and isinstance(given, str) and given.strip():
        return given
    if number is None or not math.isfinite(number):
        raise SettingError("give a finite number, or the name of a column.")
    return number


def by_arm(given: Any, read: Callable[[Any], Any]) -> Any:
    """A setting that is given once, or for each arm by its name."""
    if not isinstance(given, Mapping):
        return read(given)
    found: dict[str, Any] = {}
    for arm in sorted(given, key=str):
        try:
            if of_arm(found, str(arm)) is not None:
                raise SettingError("this arm is given twice. Keep one.")
            found[str(arm)] = read(given[arm])
        except SettingError as error:
            raise SettingError(str(error), arm) from None
    return found


def of_arm[T](settings: Mapping[str, T], arm: str) -> T | None:
    """Letter case doesn't matter in an arm's name."""
    return {name.strip().casefold(): own for name, own in settings.items()}.get(arm.casefold())


def config_folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "."))


class InputFolder(Path):
    """All its files go into the cache key, unlike those of any other folder in a setting."""


def existing_path(path: Path, info: ValidationInfo) -> Path:
    found = config_folder(info) / path.expanduser()
    if not found.exists():
        beside = [p.name for p in found.parent.iterdir()] if found.parent.is_dir() else []
        hint = unknown("file", found.name, beside)
        raise SettingError(f"can't find '{path}' (paths are relative to the config): {hint}")
    return InputFolder(found.resolve()) if found.is_dir() else found.resolve()


def existing_file(path: Path, info: ValidationInfo) -> Path:
    if not (found := existing_path(path, info)).is_file():
        raise SettingError(f"'{path}' is not a file. If it is a folder, name a file inside it.")
    return found


InputFile = Annotated[Path, AfterValidator(existing_file)]
"""A file that a part reads. Its contents, not its name, go into the cache key."""

InputPath = Annotated[Path, AfterValidator(existing_path)]
"""The same, for a table that may be a folder of files."""


class Importable(str):
    """A dotted import path. Its library's version, or its source, goes into the cache key."""

    def load(self) -> Any:
        return pkgutil.resolve_name(self)


def _importable(path: str, info: ValidationInfo) -> Importable:
    package = path.replace(":", ".").partition(".")[0]
    folder = config_folder(info).resolve()
    if (folder / f"{package}.py").is_file() or any((folder / package).glob("*.py")):
        usercode.search_in(folder)
    if not package.isidentifier() or find_spec(package) is None:
        raise SettingError(
            f"can't import '{path}': install '{package}', or put {package}.py beside the config."
        )
    return Importable(path)


ImportPath = Annotated[str, AfterValidator(_importable)]
"""A setting such as `sklearn.linear_model.Ridge`. Its value is an `Importable`."""


def _live_or_importable(given: Any, read: ValidatorFunctionWrapHandler) -> Any:
    return given if hasattr(given, "fit") else read(given)


Estimator = Annotated[ImportPath, WrapValidator(_live_or_importable)]
"""The same or, from Python, an estimator itself."""


def kind_class(base: Any, kinds: Mapping[str, str], settings: Any, info: ValidationInfo) -> Any:
    """The subclass of `base` that a `kind` names: one of `kinds`, or `file.py:Class`."""
    what = base.__name__.lower()
    if not isinstance(settings, Mapping) or "kind" not in settings:
        for key in settings if isinstance(settings, Mapping) else ():
            if "Did you mean" in (problem := unknown("key", key, ["kind"])):
                raise SettingError(problem, key)
        raise SettingError(f"a {what} needs a kind, such as {{kind: {next(iter(kinds))}}}.")
    kind = str(settings["kind"])
    try:
        if ":" in kind:
            return usercode.load_subclass(kind, config_folder(info), base)
        if kind not in kinds:
            raise SettingError(unknown(f"{what} kind", kind, kinds))
    except SettingError as error:
        raise SettingError(str(error), "kind") from error
    return registry.load(kinds[kind])


def build(base: Any, kinds: Mapping[str, str], settings: Any, info: ValidationInfo) -> Any:
    found = kind_class(base, kinds, settings, info)
    rest = {key: value for key, value in settings.items() if key != "kind"}
    return found.model_validate(in_key_order(rest), context=info.context)


def in_key_order(value: Any) -> Any:
    """Cache keys ignore the order of a config's keys, so no part may see it."""
    if isinstance(value, dict):
        return {key: in_key_order(value[key]) for key in sorted(value, key=str)}
    return [in_key_order(item) for item in value] if isinstance(value, list) else value
