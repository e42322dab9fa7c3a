"""The config's top level. Each kind of scenario and model declares its own keys."""

import re
from typing import Annotated, Any, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from bakeoff import registry, usercode
from bakeoff.config.grid import Cell, expand
from bakeoff.config.seeds import parse_seeds
from bakeoff.errors import SettingError, unknown
from bakeoff.explain.settings import ExplainSettings
from bakeoff.limits import MAX_MODELS, MAX_SCENARIOS
from bakeoff.metrics.base import Direction, Metric, Question
from bakeoff.metrics.scoring import NEEDS
from bakeoff.models.base import AnyModel
from bakeoff.parts import Part, config_folder
from bakeoff.policy.settings import DecisionSettings

DEFAULT_SEEDS = 100


def _metric(given: Any, info: ValidationInfo) -> tuple[str, Metric]:
    built_in, name = registry.load(registry.METRICS), str(given)
    if ":" not in name:
        if name not in built_in:
            raise SettingError(unknown("metric", name, built_in))
        return name, built_in[name]
    found = usercode.load_subclass(name, config_folder(info), Metric)
    if found.__name__ in built_in:
        raise SettingError(f"a built-in metric is also called {found.__name__}. Rename yours.")
    declared = [
        ("question", getattr(found, "question", None), get_args(Question.__value__)),
        ("direction", found.better, get_args(Direction.__value__)),
        *(("need", need, tuple(NEEDS)) for need in found.needs),
    ]
    for what, value, choices in declared:
        if value not in choices:
            raise SettingError(f"{name}: {unknown(what, value, choices)}")
    return found.__name__, found()


class Config(Part):
    """A study: scenarios × seeds × models × metrics."""

    name: str = Field(
        "", description="Output goes to `results/<name>/`. By default the file's name."
    )
    description: str = Field("", description="Shown in the report.")
    seeds: Annotated[tuple[int, ...] | None, BeforeValidator(parse_seeds)] = Field(
        None,
        description="A count, for seeds 1 to N, or a list such as `[123, 200-250]`. "
        f"By default {DEFAULT_SEEDS} for a simulated scenario and 1 for a file.",
    )
    seeds_per_job: int | None = Field(
        None,
        ge=1,
        description="Seeds that one job handles. It never changes a number. "
        "By default 1 for a file, and 100 for a simulated scenario, or fewer if its tables are "
        "large and the study has under 5,000 seeds in all.",
    )
    scenarios: dict[str, Annotated[tuple[Cell, ...], PlainValidator(expand)]] = Field(
        min_length=1,
        description="Each scenario by name. Any may take `vary: {key: [values]}`, "
        "a full grid over its parameters and settings.",
    )
    models: dict[str, AnyModel] = Field(
        min_length=1, max_length=MAX_MODELS, description="Each model by name."
    )
    metrics: list[Annotated[tuple[str, Any], PlainValidator(_metric)]] | None = Field(
        None,
        min_length=1,
        description="Which metrics to show: built-in names, or `file.py:Class`. "
        "By default, all that apply.",
    )
    decision: DecisionSettings = Field(DecisionSettings(), description="When treating pays.")
    explain: ExplainSettings | None = Field(None, description="Shapley values for some models.")
    report: bool = Field(True, description="`false` skips the figures and the report.")
    time_limit: float = Field(
        3600, gt=0, le=1_000_000, description="Seconds that one model may take on one seed."
    )

    @field_validator("name")
    @classmethod
    def _one_folder(cls, name: str) -> str:
        if not name.strip() or name.startswith(".") or re.search(r"[/\\\x00-\x1f]", name):
            raise SettingError("it names a folder, so it can't be blank, start with . or hold /.")
        if len(name.encode()) > 200:
            raise SettingError("too long for a folder's name. Use at most 200 bytes.")
        return name

    @field_validator("scenarios", mode="wrap")
    @classmethod
    def _files_first(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """A name after `like` stands for that scenario."""
        if not isinstance(given, dict):
            return validate(given)
        named = {
            name: str(own["like"])
            for name, own in given.items()
            if isinstance(own, dict) and isinstance(own.get("like"), str | int)
        }
        others = {name: own for name, own in given.items() if name not in named}
        found = validate(others) if others or not named else {}
        for name, target in named.items():
            if len(cells := found.get(target, ())) != 1:
                problem = f"'{target}' is a grid. Name a scenario without `vary`."
                problem = problem if cells else unknown("file scenario", target, others)
                raise SettingError(problem, name, "like")
            found |= validate({name: given[name] | {"like": cells[0].scenario}})
        return {name: found[name] for name in given}

    @field_validator("models", mode="wrap")
    @classmethod
    def _candidates_first(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """A name in `among` stands for that model or, if there is none, for a kind."""
        if not isinstance(given, dict) or len(given) > MAX_MODELS:
            return validate(given)
        choosing = {
            name: own
            for name, own in given.items()
            if isinstance(own, dict) and isinstance(own.get("among"), list)
        }
        others = {name: own for name, own in given.items() if name not in choosing}
        found = validate(others) if others or not choosing else {}
        for name, own in choosing.items():
            among = list(own["among"])
            for i, item in enumerate(among):
                if isinstance(item, str) and ":" not in item:
                    if item not in found and item not in registry.MODELS:
                        problem = unknown("model or kind", item, [*found, *registry.MODELS])
                        raise SettingError(problem, name, "among", i)
                    among[i] = found.get(item, item)
            found |= validate({name: own | {"among": among}})
        return {name: found[name] for name in given}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [cell.name(family) for family, cells in self.scenarios.items() for cell in cells]
        if len(names) > MAX_SCENARIOS:
            raise SettingError(f"the limit is {MAX_SCENARIOS:,}, grid cells included.", "scenarios")
        if len(set(names)) < len(names):
            raise SettingError("two scenarios or grid cells have the same name.", "scenarios")
        metrics = [name for name, _ in self.metrics or ()]
        for i, name in enumerate(metrics):
            if name in metrics[:i]:
                raise SettingError(f"'{name}' is listed twice. Keep one.", "metrics", i)
        for name in (self.explain and self.explain.models) or ():
            if name not in self.models:
                raise SettingError(unknown("model", name, self.models), "explain", "models")
        return self
