"""Models that add one step to another model."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, model_validator

from bakeoff.core.design import Design
from bakeoff.core.rows import Rows
from bakeoff.models.base import AnyModel, Context, Model, Target, seen_by


class Wrapper(Model):
    """Stands in for its base. It applies the base's covariates, which name original columns."""

    base: AnyModel = Field(description="The rest of the model's settings.")

    @model_validator(mode="before")
    @classmethod
    def _take_over_covariates(cls, settings: Any) -> Any:
        base = settings.get("base") if isinstance(settings, Mapping) else None
        if not isinstance(base, Model) or base.covariates is None:
            return settings
        return {**settings, "covariates": base.covariates}

    @property
    def inner(self) -> Model:
        """The base, set to take whichever columns it is given."""
        base = self.base
        below = {"base": base.inner} if isinstance(base, Wrapper) else {}
        return base.model_copy(update={"covariates": None, **below})

    @property
    def predicts(self) -> bool:  # type: ignore[override]
        return self.base.predicts

    @property
    def predicts_outcomes(self) -> bool:  # type: ignore[override]
        return self.base.predicts_outcomes

    @property
    def needs_treatment(self) -> bool:  # type: ignore[override]
        return self.base.needs_treatment

    def columns(self, design: Design) -> tuple[str, ...]:
        return self.base.columns(design)

    def adjusts_for(self, design: Design) -> set[str]:
        return self.base.adjusts_for(design)

    def check_target(self, target: Target) -> None:
        self.base.check_target(target)

    def settle(self, rows: Rows, context: Context) -> Model:
        """This model with its tuning, if any, done on `rows` and fixed from then on."""
        return self


def settled(model: Model, rows: Rows, context: Context) -> Model:
    return model.settle(seen_by(model, rows), context) if isinstance(model, Wrapper) else model
