"""A validated config as YAML again, with every default written out."""

import io
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from bakeoff import registry
from bakeoff.config.schema import Config
from bakeoff.config.seeds import format_seeds
from bakeoff.parts import Part
from bakeoff.privacy import nearby_path

KIND_OF = {target: kind for kind, target in (registry.MODELS | registry.SCENARIOS).items()}


def _is_on_disk(path: Path) -> bool:
    return path.is_absolute() and len(path.parts) > 2 and Path(*path.parts[:2]).is_dir()


def resolved_yaml(config: Config, folder: Path) -> str:
    """A config for the same study, to run from `folder`. Each grid cell is its own scenario.

    A file far from `folder` appears by its name alone, and must be copied there.
    """

    def user_target(kind: type) -> str:
        file = getattr(sys.modules[kind.__module__], "__file__", None) or kind.__module__
        return f"{plain(Path(str(file)))}:{kind.__name__}"

    def plain(value: Any) -> Any:
        if isinstance(value, Part):
            kind, fields = type(value), type(value).model_fields
            target = f"{kind.__module__}:{kind.__name__}"
            own = {(name in fields and fields[name].alias) or name: plain(v) for name, v in value}
            if target in registry.MODEL_WRAPPERS:
                keys = registry.MODEL_WRAPPERS[target]
                return own["base"] | {key: own[key] for key in keys if own.get(key)}
            if target.startswith("bakeoff."):
                return {"kind": KIND_OF[target], **own} if target in KIND_OF else own
            return {"kind": user_target(kind), **own}
        if isinstance(value, Mapping):
            return {str(key): plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, Path | str) and _is_on_disk(path := Path(value)):
            return nearby_path(path, folder) or path.name
        return value if value is None or isinstance(value, bool | int | float) else str(value)

    built_in = registry.load(registry.METRICS)
    metrics = [n if n in built_in else user_target(type(m)) for n, m in config.metrics or ()]
    settings = dict(config) | {
        "seeds": config.seeds and format_seeds(config.seeds),
        "scenarios": {
            cell.name(family): cell.scenario
            for family, cells in config.scenarios.items()
            for cell in cells
        },
        "metrics": metrics or None,
    }
    writer, text = YAML(typ="safe"), io.StringIO()
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.allow_unicode, writer.width = True, 100
    writer.dump({key: plain(value) for key, value in settings.items() if value is not None}, text)
    return text.getvalue()
