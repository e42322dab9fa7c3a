"""The `like` kind of scenario."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from bakeoff import limits, registry
from bakeoff.core.design import Sample, Setup
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import SettingError
from bakeoff.parts import build
from bakeoff.scenarios.base import Scenario
from bakeoff.scenarios.file.scenario import File
from bakeoff.scenarios.fitted.world import World, units_of

LEAST_ROWS, LEAST_CLUSTERS = 100, 20


class Like(Scenario):
    """Simulated worlds that resemble a file. Each seed has its own effects, which are known."""

    like: File = Field(description="The name of a file scenario with a treatment, or its keys.")
    heterogeneity: float = Field(
        1.0, ge=0, le=100, description="Scales how far effects vary. 0 makes them equal."
    )
    n_train: int | None = Field(
        None,
        ge=20,
        le=limits.MAX_ROWS,
        description="Training rows for each seed. By default, as many as the file has.",
    )
    n_test: int = Field(10_000, ge=20, le=limits.MAX_ROWS, description="Test rows for each seed.")

    @field_validator("like", mode="before")
    @classmethod
    def _a_file(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, Mapping) and "file" in given:
            given = build(Scenario, registry.SCENARIOS, {"kind": "file", **given}, info)
        if not isinstance(given, File) or given.treatment is None:
            raise SettingError("name a scenario that has a `file` and a `treatment`.")
        return given

    def prepare(self) -> Setup:
        try:
            setup = self.like.prepare()
        except SettingError as error:
            raise SettingError(str(error), "like", *error.place) from error
        file, rows = setup.design, self.rows_of(setup)
        _check_enough(rows)
        note = "Each seed draws a world like the file, with its own effects."
        note += " The worlds have no hidden confounder, though the file may." * (
            not file.randomised
        )
        design = replace(
            file,
            covariates=file.default_covariates,
            categorical=tuple(name for name in file.categorical if name in rows.covariates),
            n_rows=(self.n_train or setup.state.n_training) + self.n_test,
            n_test=self.n_test,
            fresh_rows=True,
            truth_known=True,
            edges=None,
            hidden=(),
            notes=(note,),
        )
        return Setup(design, setup.rows, state=setup.state)

    def draw(self, seed: int, setup: Setup) -> Sample:
        if not isinstance(setup.state, World):  # A trial fit comes before the world is fitted.
            return self.like.draw(seed, setup)
        sizes = setup.design.n_train, self.n_test
        return setup.state.sample(self.rows_of(setup), seed, self.heterogeneity, sizes)

    def amounts(self, columns: Mapping[str, str], setup: Setup) -> dict[str, Floats]:
        return self.like.amounts(columns, setup)

    @staticmethod
    def rows_of(setup: Setup) -> Rows:
        """The file's, with the covariates that it adjusts for."""
        assert setup.rows is not None
        return setup.rows.with_columns(setup.design.default_covariates)


def _check_enough(rows: Rows) -> None:
    if len(rows) < LEAST_ROWS or units_of(rows).max() + 1 < LEAST_CLUSTERS:
        least = f"{LEAST_ROWS} rows, in at least {LEAST_CLUSTERS} clusters if it has any"
        raise SettingError(f"a file needs at least {least}, for a world to be fitted.", "like")
    if rows.covariates.empty:
        raise SettingError("the file's graph adjusts for no covariate. Remove `edges`.", "like")
