"""The config's `explain` key."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from bakeoff.core.design import Design
from bakeoff.errors import SettingError, unknown
from bakeoff.parts import Part, of_arm

type Method = Literal["shapley", "weighted_sum"]
type Algorithm = Literal["auto", "exact", "sampled"]

MAX_ENUMERATED = 16


class ExplainSettings(Part):
    """Shapley values of held-out predictions. Changing these settings refits nothing."""

    models: tuple[str, ...] | None = Field(
        None, min_length=1, description="The models to explain. By default, all that predict."
    )
    seeds: int = Field(5, ge=1, description="Explain the first so many seeds.")
    output: Literal["auto", "outcome", "effect"] = Field(
        "auto",
        description="What to explain. `auto` is the effect if there is a treatment, and "
        "otherwise the outcome (its probability, if binary).",
    )
    arm: str | None = Field(None, description="Whose effect to explain, of several treated arms.")
    features: Literal["columns", "terms"] = Field(
        "columns",
        description="Credit the original `columns`, or the `terms` that a model's "
        "`interactions` and `select` made from them.",
    )
    methods: tuple[Method, ...] = Field(
        ("shapley",),
        description="Add `weighted_sum` to measure how far the correlation-weighted sum of a "
        "stack's bases' values is from the stack's own.",
    )
    algorithm: Algorithm = Field(
        "auto", description="`auto` is `exact` where that is cheap, and `sampled` elsewhere."
    )
    error: float = Field(
        0.05,
        ge=0.005,
        le=0.5,
        description="Sample until a row's expected absolute error is at most this share of "
        "the sum of its absolute values.",
    )
    rows: int = Field(
        200, ge=1, le=100_000, description="Held-out rows to explain for each seed, at most."
    )
    background: int = Field(
        50, ge=1, le=1_000, description="Training rows that stand in for an absent feature."
    )

    @model_validator(mode="before")
    @classmethod
    def _true_is_the_defaults(cls, given: Any) -> Any:
        return {} if given is True else given

    @model_validator(mode="after")
    def _require_shapley(self) -> Self:
        if "shapley" not in self.methods:
            raise SettingError(
                "other methods are measured against shapley. Write [shapley, weighted_sum].",
                "methods",
            )
        return self

    def check(self, design: Design) -> None:
        if self.output == "effect" and design.treatment is None:
            raise SettingError("there is no effect without a treatment. Use `auto`.", "output")
        if len(design.offers) > 1 and self.output == "outcome":
            raise SettingError("with several treated arms, only an effect is explained.", "output")
        self.offer_in(design)

    def offer_in(self, design: Design) -> int:
        if len(design.offers) == 1:
            return 1
        if self.arm is None:
            raise SettingError(
                f"say whose effect to explain with `arm`: {', '.join(design.offers)}."
            )
        if not (found := of_arm({name: at for at, name in enumerate(design.offers, 1)}, self.arm)):
            raise SettingError(unknown("treated arm", self.arm, design.offers), "arm")
        return found
