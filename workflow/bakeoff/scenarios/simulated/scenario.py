"""A scenario drawn from structural equations, whose truth comes from intervening on them."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import Field, field_validator
lazy import pandas as pd

from bakeoff import limits
from bakeoff.core.by_offer import side_by_side
from bakeoff.core.crossfit import Folds
from bakeoff.core.design import Design, Population, Sample, Setup
from bakeoff.core.rows import Floats, Rows, arm_names
from bakeoff.errors import SettingError, unknown
from bakeoff.graph.adjustment import check_edges, default_covariates
from bakeoff.scenarios.base import Scenario
from bakeoff.scenarios.simulated.system import PILOT_ROWS, System, pilot_noise, seeded_noise
from bakeoff.scenarios.simulated.truth import Accuracy, Truth
from bakeoff.scenarios.simulated.vectors import Written, written_out

# The error allowed in a row's true effect, as a share of the outcome's standard deviation.
TARGET_ERROR = 1e-3
WORST_ERROR = 2e-2


class Simulated(Scenario):
    """A structural causal model: one equation for each variable."""

    variables: dict[str, str] = Field(
        min_length=1,
        max_length=limits.MAX_COLUMNS,
        description="Each variable's equation, such as `normal(1 + 2*x, 0.5)`, in any order. "
        "A key such as `x[10]` makes a vector, of `x1` to `x10`.",
    )
    parameters: dict[str, float | tuple[float, ...]] = Field(
        {}, description="Named numbers, or lists of them, that equations may use."
    )
    treatment: str | None = Field(
        None,
        description="A variable that is 0 or 1, or a `categorical` whose first category is the "
        "control. Without one, the task is prediction alone.",
    )
    outcome: str = Field(description="The variable to predict, and to measure effects on.")
    n_train: int = Field(1000, ge=2, le=limits.MAX_ROWS, description="Training rows for each seed.")
    n_test: int = Field(1000, ge=1, le=limits.MAX_ROWS, description="Test rows for each seed.")
    hidden: tuple[str, ...] = Field((), description="Variables that are drawn, but no model sees.")

    @field_validator("hidden")
    @classmethod
    def _canonical_order(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(names)))

    @field_validator("parameters", mode="before")
    @classmethod
    def _numbers(cls, given: Any) -> Any:
        for name, own in given.items() if isinstance(given, dict) else ():
            each = own if isinstance(own, list | tuple) and own else [own]
            if not all(isinstance(value, int | float) for value in each):
                try:
                    float(own)
                except TypeError, ValueError:
                    raise SettingError("give a number, or a list of numbers.", name) from None
        return given

    def prepare(self) -> Setup:
        written = written_out(self.variables, self.parameters, self.hidden)
        try:
            return self._prepare(written)
        except SettingError as error:
            if error.place[:1] != ("variables",) or not error.place[1:]:
                raise
            key = written.keys.get(str(error.place[1]), error.place[1])
            raise SettingError(str(error), "variables", key) from error

    def _prepare(self, written: Written) -> Setup:
        self._check_settings(written)
        system, truths = self._world()
        n_rows = self.n_train + self.n_test
        edges = tuple(system.dag.edges)
        check_edges(edges, self.treatment, self.outcome, "outcome")
        source = system.sources[self.outcome]
        if source.has_named_categories:
            raise source.refusal("the outcome must be a number, not a named category.")
        pilot = system.draw(PILOT_ROWS, pilot_noise(n_rows))
        accuracies = [self._check_truth(truth, pilot) for truth in truths]
        covariates = sorted({*written.variables} - {self.treatment, self.outcome, *written.hidden})
        roles = {self.treatment, self.outcome}
        determined = tuple(d for d in system.determined(pilot) if roles.isdisjoint([d[0], *d[1]]))
        design = Design(
            outcome=self.outcome,
            binary_outcome=_is_binary(pilot[self.outcome])
            and system.is_discrete(system.equations[self.outcome], counts=False),
            treatment=self.treatment,
            covariates=tuple(covariates),
            default_covariates=default_covariates(
                edges, written.hidden, self.treatment, self.outcome, covariates, determined
            ),
            n_rows=n_rows,
            n_test=self.n_test,
            fresh_rows=True,
            truth_known=bool(truths),
            categorical=tuple(name for name in covariates if system.sources[name].labels),
            edges=edges,
            hidden=written.hidden,
            determined=determined,
            notes=_notes(max(accuracies, key=lambda own: own.error, default=None)),
            offers=self._arm_names(system)[1:],
        )
        return Setup(design, state=accuracies)

    def draw(self, seed: int, setup: Setup) -> Sample:
        (system, truths), design = self._world(), setup.design
        train, test = self._stage(seed, "train"), self._stage(seed, "test")

        def column(name: str) -> Floats:
            return np.concatenate([train[name], test[name]])

        covariates = {
            name: pd.Categorical.from_codes(column(name).astype(np.int8), pd.Index(labels))
            if (labels := system.sources[name].labels)
            else column(name)
            for name in design.covariates
        }
        rows = Rows(
            pd.DataFrame(covariates, index=pd.RangeIndex(design.n_rows), copy=False),
            column(self.outcome),
            design.binary_outcome,
            self._arms(column(self.treatment)).astype(np.int8) if self.treatment else None,
            self.treatment or "",
        )
        if len(truths) > 1:
            rows = replace(rows, arm_names=arm_names(design.offers))
        folds = Folds.train_then_test(self.n_train, self.n_test)
        if not truths:
            return Sample(rows, folds)
        each = zip(truths, setup.state, strict=True)
        effect = side_by_side([truth.effect.of_rows(test, own.points) for truth, own in each])
        if not np.isfinite(effect).all():
            raise self._no_truth(f"is undefined on some rows of seed {seed}")
        return Sample(rows, folds, effect)

    def population(self, setup: Setup) -> Population | None:
        found = [truth.population() for truth in self._world()[1]]
        if len(found) < 2:
            return found[0] if found else None
        ate, att = (tuple(own.truth(name, 1) for own in found) for name in ("ate", "att"))
        return Population(ate, att, max(own.error for own in found))

    def true_propensity(self, seed: int, setup: Setup) -> Floats | None:
        _, truths = self._world()
        try:
            propensity = truths[0].propensity if len(truths) == 1 else None
        except SettingError:  # A hidden cause of the treatment can't be conditioned on.
            return None
        if propensity is None:
            return None
        test = self._stage(seed, "test")
        found = propensity.of_rows(test, propensity.accuracy(test, tolerance=1e-2).points)
        return np.clip(found, 0, 1) if np.isfinite(found).all() else None

    def _arm_names(self, system: System) -> tuple[str, ...]:
        source = system.sources.get(self.treatment or "")
        return (source and source.labels) or ("0", "1")

    def _world(self) -> tuple[System, list[Truth]]:
        return _world(self.model_dump_json())

    def _stage(self, seed: int, stage: str) -> dict[str, Floats]:
        n_rows = self.n_train if stage == "train" else self.n_test
        system, _ = self._world()
        try:
            return system.draw(n_rows, seeded_noise(seed, stage, n_rows))
        except SettingError as error:
            message = f"in seed {seed}, for '{error.place[-1]}', {error}"
            raise SettingError(message, *error.place) from error

    def _check_settings(self, written: Written) -> None:
        roles = [("treatment", self.treatment), ("outcome", self.outcome)]
        for key, name in [*roles, *(("hidden", name) for name in written.hidden)]:
            if name is not None and name not in written.variables:
                raise SettingError(unknown("variable", name, written.variables), key)
        if self.treatment == self.outcome:
            raise SettingError("the treatment and the outcome must differ.", "outcome")
        for key, name in roles:
            if name in written.hidden:
                raise SettingError(f"'{name}' is the {key}, so it can't be hidden.", "hidden")
        most_rows = min(limits.MAX_ROWS, limits.MAX_VALUES // len(written.variables))
        if self.n_train + self.n_test > most_rows:
            raise SettingError(f"n_train + n_test must be at most {most_rows:,}.", "n_train")

    def _check_truth(self, truth: Truth, pilot: dict[str, Floats]) -> Accuracy:
        source = truth.system.sources[truth.treatment]
        names = self._arm_names(truth.system)
        if len(names) > limits.MAX_ARMS:
            raise source.refusal(f"a treatment may have at most {limits.MAX_ARMS} arms.")
        if np.ptp(arms := self._arms(pilot[truth.treatment])) == 0:
            raise source.refusal(
                f"the treatment is {arms[0]:.0f} on all of {PILOT_ROWS:,} trial rows, so there is "
                "one arm only. Give both arms a chance."
            )
        for arm in (0, truth.offer):
            if not (arms == arm).any():
                problem = f"none of {PILOT_ROWS:,} trial rows is in the arm '{names[arm]}'."
                raise source.refusal(f"{problem} Give every arm a chance.")
            try:
                noise = pilot_noise(self.n_train + self.n_test)
                truth.system.draw(PILOT_ROWS, noise, {truth.treatment: arm})
            except SettingError as error:
                message = f"with {truth.treatment} set to {arm}, {error}"
                raise SettingError(message, *error.place) from error
        scale = float(pilot[self.outcome].std()) or 1.0
        accuracy = truth.effect.accuracy(pilot, TARGET_ERROR * scale)
        if not accuracy.error <= WORST_ERROR * scale:
            raise self._no_truth(f"can't be computed accurately (error {accuracy.error:.2g})")
        return accuracy

    def _no_truth(self, problem: str) -> SettingError:
        return SettingError(
            f"the true effect on '{self.outcome}' {problem}. Let it depend on fewer hidden "
            "variables, or give their observed effects more noise.",
            "variables",
            self.outcome,
        )

    def _arms(self, values: Floats) -> Floats:
        if len(self._world()[1]) == 1 and not _is_binary(values):
            raise SettingError(
                f"the treatment must be 0 or 1, but '{self.treatment}' can be "
                f"{values[(values != 0) & (values != 1)][0]:.4g}. "
                "Use bernoulli(p), a comparison such as x > 0, or categorical() for more arms.",
                "variables",
                str(self.treatment),
            )
        return values


@lru_cache(maxsize=8)
def _world(settings: str) -> tuple[System, list[Truth]]:
    """The equations and their truth, parsed once in each process however many seeds it draws."""
    scenario = Simulated.model_validate_json(settings)
    written = written_out(scenario.variables, scenario.parameters, scenario.hidden)
    numbers = {name: own for name, own in scenario.parameters.items() if not isinstance(own, tuple)}
    system = System(written.variables, numbers)
    if scenario.treatment is None:
        return system, []
    roles = scenario.treatment, scenario.outcome, written.hidden
    offers = range(1, len(scenario._arm_names(system)))
    return system, [Truth(system, *roles, offer) for offer in offers]


def _is_binary(values: Floats) -> bool:
    return bool(np.all((values == 0) | (values == 1)))


def _notes(accuracy: Accuracy | None) -> tuple[str, ...]:
    if accuracy is None or accuracy.error == 0:
        return ()
    return (
        f"Each row's true effect is integrated numerically over {accuracy.points:,} points, "
        f"with an error of about {accuracy.error:.1g}.",
    )
