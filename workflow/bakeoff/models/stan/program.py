"""A regression whose priors and likelihood are the user's own Stan program."""

import re
from typing import Any, Literal

from pydantic import Field

from bakeoff.core.design import Design
from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Rows
from bakeoff.errors import FitError, SettingError
from bakeoff.models.base import Context, Target
from bakeoff.models.regression.base import Regression, RegressionFit
from bakeoff.models.regression.linear import without_stan
from bakeoff.models.stan.inference import Inference, Program
from bakeoff.parts import InputFile

NO_WEIGHTS = "a Stan program of your own can't take weighted rows"


class StanProgram(Regression):
    """Your own Stan program. It is given `N`, `K`, `X` and `y`, and defines `vector[K] beta`."""

    program: InputFile = Field(description="A `.stan` file, relative to the config.")
    data: dict[str, Any] = Field({}, description="Further values for its `data` block.")
    link: Literal["identity", "logit"] | None = Field(
        None, description="From `X * beta` to the outcome. By default, logit if that is binary."
    )
    inference: Inference = Field("nuts", description="How Stan fits it.")

    def _source(self) -> str:
        return self.program.read_text(encoding="utf-8-sig")

    def stan_programs(self, may_be_binary: bool) -> tuple[str, ...]:
        return (self._source(),)

    def check(self, design: Design) -> None:
        super().check(design)
        if re.search(r"^\s*#include", self._source(), re.MULTILINE):
            raise SettingError("#include isn't followed. Paste that file's text in.", "program")
        if not re.search(r"\bbeta\b", self._source()):
            raise SettingError("the program must define `vector[K] beta`.", "program")
        if taken := self.data.keys() & {"N", "K", "X", "y"}:
            raise SettingError("Bakeoff passes this name itself. Use another.", "data", min(taken))

    def check_target(self, target: Target) -> None:
        if target.weighted:
            raise SettingError(f"{NO_WEIGHTS}. Use another model for {target.name}.")

    def fit(self, rows: Rows, context: Context) -> OutcomeFit:
        if rows.weights is not None:
            raise FitError(NO_WEIGHTS)
        if not context.runs_stan:
            return without_stan(self.formula, rows.binary_outcome).fit(rows, context)
        terms, matrix = self.design_matrix(rows)
        outcome = rows.outcome.astype(int) if rows.binary_outcome else rows.outcome
        data = {**self.data, "N": len(rows), "K": matrix.shape[1], "X": matrix, "y": outcome}
        program = Program(context.executables[self._source()], context.toolchain.cmdstan, "beta")
        beta = program.posterior(data, self.inference, self.stan_seed(context))
        if beta.mean.shape != (matrix.shape[1],):
            raise FitError("the program's `beta` must be a vector of length K")
        logistic = rows.binary_outcome if self.link is None else self.link == "logit"
        return RegressionFit(terms, beta, logistic, rows.treatment is not None)
