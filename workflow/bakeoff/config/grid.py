"""A scenario's settings, expanded by `vary` into a full grid of scenarios."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from pydantic import ValidationInfo

from bakeoff import registry
from bakeoff.errors import SettingError, unknown
from bakeoff.limits import MAX_SCENARIOS
from bakeoff.parts import build, kind_class
from bakeoff.scenarios.base import Scenario


@dataclass(frozen=True)
class Cell:
    """One scenario of a grid, and its values of the settings that vary."""

    varied: dict[str, Any]
    scenario: Scenario

    def name(self, family: str) -> str:
        values = ", ".join(f"{key}={value}" for key, value in self.varied.items())
        return f"{family} ({values})" if values else family


def expand(given: Any, info: ValidationInfo) -> tuple[Cell, ...]:
    if not isinstance(given, Mapping):
        raise SettingError("a scenario is a mapping with `variables`, `file`, `dataset` or `like`.")
    settings = dict(given) if "kind" in given else {"kind": _implied_kind(given), **given}
    grid = settings.pop("vary", None) or {}
    own_keys = kind_class(Scenario, registry.SCENARIOS, settings, info).model_fields
    parameters = settings.get("parameters") or {}
    _check_grid(grid, [*own_keys, *parameters])
    cells = []
    # scikit-learn's ParameterGrid would sort the keys, and add 0.7 s of imports to planning.
    for values in product(*grid.values()):
        varied = dict(zip(grid, values, strict=True))
        cell = settings | {key: value for key, value in varied.items() if key not in parameters}
        if changed := {key: value for key, value in varied.items() if key in parameters}:
            cell["parameters"] = {**parameters, **changed}
        cells.append(Cell(varied, build(Scenario, registry.SCENARIOS, cell, info)))
    return tuple(cells)


def _implied_kind(settings: Mapping[str, Any]) -> str:
    """The kind that a key such as `file` implies."""
    for key, kind in registry.SCENARIO_KEYS.items():
        if key in settings:
            return kind
    for key in settings:
        if "Did you mean" in (problem := unknown("key", key, registry.SCENARIO_KEYS)):
            raise SettingError(problem, key)
    raise SettingError(f"a scenario needs one of: {', '.join(registry.SCENARIO_KEYS)}, kind.")


def _check_grid(grid: Any, choices: list[str]) -> None:
    if not isinstance(grid, Mapping):
        raise SettingError("write it as {n_train: [500, 5000]}.", "vary")
    for key, values in grid.items():
        if key not in choices:
            raise SettingError(unknown("parameter or setting", key, choices), "vary", key)
        if not isinstance(values, list) or not values:
            raise SettingError("give a list of values, such as [0, 1, 2].", "vary", key)
        if any(value in values[:i] for i, value in enumerate(values[:MAX_SCENARIOS])):
            raise SettingError("a value is listed twice. Keep one.", "vary", key)
    if (size := prod(map(len, grid.values()))) > MAX_SCENARIOS:
        raise SettingError(f"{size:,} cells are over the limit of {MAX_SCENARIOS:,}.", "vary")
