"""The model contract: training rows in, a reloadable fit out."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, field_validator

from bakeoff import registry
from bakeoff.core.design import Design
from bakeoff.core.fit import Fit
from bakeoff.core.rows import Rows
from bakeoff.errors import FitError, Place, SettingError, unknown
from bakeoff.parts import Part, build, in_key_order
from bakeoff.randomness import stream
lazy from bakeoff.models.pairs import fit_in_pairs

Memo = Callable[[Callable[..., Any], tuple[Any, ...], "Context"], Any]


@dataclass(frozen=True)
class Context:
    """What a fit may use besides its rows. Fits run on one thread."""

    seed: int
    executables: Mapping[str, Path] = field(default_factory=dict)
    """The compiled form of each source text in `Model.stan_programs`."""
    memo: Memo | None = None
    toolchain: Any = None
    """What else a Stan fit depends on: its programs and CmdStan's version."""
    runs_stan: bool = True
    """False in a trial fit, where a plain regression stands in for Stan's."""

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, "fit", purpose)

    def random_state(self, purpose: str) -> int:
        """A seed for a library that wants an integer."""
        return int(self.rng(purpose).integers(1, 2**31 - 1))

    def shared[T](self, function: Callable[..., T], *args: Any) -> T:
        """`function(*args, context)`, computed once for all the models of all studies here.

        The function must be defined at the top of a module. Arguments may be parts, rows,
        arrays and plain values.
        """
        result: T = self.memo(function, args, self) if self.memo else function(*args, self)
        return result


@dataclass(frozen=True)
class Target:
    """What a model will be asked to learn: inside another model, it may not be the outcome."""

    name: str
    binary: bool
    with_treatment: bool = False
    """The model is also given the treatment."""
    signed: bool = False
    """Negative values are to be expected."""
    weighted: bool = False


NO_WEIGHTS = "can't weigh rows, and this scenario has a `weight`. Use another model."
TREATMENT = Target("the treatment", binary=True)


class Model(Part):
    """A model's settings. Import heavy libraries lazily: planning imports this class."""

    predicts: ClassVar[bool] = True
    """False for a model that gives only average effects, and so needs no held-out fits."""
    predicts_outcomes: ClassVar[bool] = True
    """False for a model whose predictions are only of effects."""
    needs_treatment: ClassVar[bool] = False
    takes_several_offers: ClassVar[bool] = False
    """If False, it is fitted to each offer and the control in turn."""
    gives_row_intervals: ClassVar[bool] = False
    """True if its fits have `row_intervals`."""
    uses_decision: ClassVar[bool] = False
    """True if it needs `Rows.decision`. It is then refitted when the decision changes."""
    effort: ClassVar[int] = 1
    """A guess at how long a fit takes, against other kinds. Long jobs start first."""

    covariates: tuple[str, ...] | None = Field(
        None, description="The columns that the model sees. By default, a valid adjustment set."
    )

    @field_validator("covariates")
    @classmethod
    def _canonical_order(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return None if names is None else tuple(sorted(set(names)))

    @abstractmethod
    def fit(self, rows: Rows, context: Context) -> Fit:
        """Raise `FitError` where there is no trustworthy answer. Honour `rows.weights`."""

    def train(self, rows: Rows, context: Context) -> Fit:
        """`fit` on this model's own covariates. Call this on a model inside another."""
        return self.fit_any_arms(seen_by(self, rows), context)

    def fit_any_arms(self, rows: Rows, context: Context) -> Fit:
        if rows.n_arms > 2 and not self.takes_several_offers:
            return fit_in_pairs(self, rows, context)
        if not isinstance(fit := self.fit(rows, context), Fit):
            raise FitError(f"fit() must return a bakeoff.Fit, not {type(fit).__name__}")
        return fit

    @property
    def asks_for_att(self) -> bool:
        return any(getattr(part, "estimand", None) == "att" for part in self.walk())

    @property
    def needs_decision(self) -> bool:
        return any(getattr(part, "uses_decision", False) for part in self.walk())

    def columns(self, design: Design) -> tuple[str, ...]:
        """The covariates that this model adjusts for, sorted."""
        return design.default_covariates if self.covariates is None else self.covariates

    def adjusts_for(self, design: Design) -> set[str]:
        """Those of its columns that every fit is sure to adjust for."""
        return set(self.columns(design))

    def inner_design(self, design: Design) -> Design:
        """The scenario as a model inside this one finds it."""
        return replace(design, default_covariates=self.columns(design))

    def check(self, design: Design) -> None:
        """Raise `SettingError` for a setting that can't work here. Runs once, before any job.

        It is called for models inside other models too.
        """

    def check_target(self, target: Target) -> None:
        """Raise `SettingError` if this model, or one inside it, can't learn what it is given."""
        for place, model, own in self.inner_targets(target):
            with inside(*place):
                if not model.predicts or (model.needs_treatment and not own.with_treatment):
                    raise SettingError(
                        f"this must be a model that predicts {own.name}, such as lightgbm."
                    )
                if model.uses_decision and not self.takes_several_offers:
                    raise SettingError("a rule can't be part of this model. Use another kind.")
                model.check_target(own)

    def inner_targets(self, target: Target) -> Iterable[tuple[Place, Model, Target]]:
        """Each model inside this one: its key, itself, and what it will learn."""
        return ()

    def free_settings(self) -> list[Place]:
        """Those that only a library can judge. A built-in model with any gets a trial fit."""
        return []

    def trial_versions(self, quick: bool) -> list[Model]:
        """Models that fail only if this one would or, if `quick`, that are likely to."""
        return [self]

    def shared_work(self) -> object:
        """What decides its costly call of `Context.shared`. Models with the same take turns."""
        return None

    def stan_programs(self, may_be_binary: bool) -> tuple[str, ...]:
        """The source of each Stan program that `fit` may run, given what its outcome may be."""
        return ()


def models_in(model: Model) -> list[Model]:
    """Itself, and every model inside it."""
    return [part for part in model.walk() if isinstance(part, Model)]


def seen_by(model: Model, rows: Rows) -> Rows:
    """With only its own covariates, if it names any."""
    return rows if model.covariates is None else rows.with_columns(model.covariates)


@contextmanager
def inside(*place: str | int) -> Iterator[None]:
    """Blame the setting at `place` for a `SettingError`."""
    try:
        yield
    except SettingError as error:
        raise SettingError(str(error), *place, *error.place) from error


def check_covariates(names: tuple[str, ...], design: Design, key: str) -> None:
    for name in names:
        if name in (design.treatment, design.outcome):
            role = "treatment" if name == design.treatment else "outcome"
            raise SettingError(f"'{name}' is the {role}, not a covariate. Remove it.", key)
        if name in design.hidden:
            raise SettingError(f"'{name}' is hidden, so no model may see it. Remove it.", key)
        if name not in design.covariates:
            raise SettingError(unknown("variable", name, design.covariates), key)


def _model(settings: Any, info: ValidationInfo) -> Model:
    if isinstance(settings, Model):
        return settings
    if isinstance(settings, str):
        settings = {"kind": settings}
    if isinstance(settings, Mapping):
        for wrapper, keys in reversed(registry.MODEL_WRAPPERS.items()):
            if own := {key: settings[key] for key in keys if key in settings}:
                rest = {key: value for key, value in settings.items() if key not in own}
                wrapped: Model = registry.load(wrapper).model_validate(
                    {**in_key_order(own), "base": _model(rest, info)}, context=info.context
                )
                return wrapped
    built: Model = build(Model, registry.MODELS, settings, info)
    return built


AnyModel = Annotated[SerializeAsAny[Model], BeforeValidator(_model)]
"""A setting that holds a model of any kind: `{kind: lightgbm, ...}`, or just `lightgbm`."""
