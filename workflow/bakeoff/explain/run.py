"""Explaining one seed of one model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bakeoff.core.fit import Fit
from bakeoff.core.rows import Floats, Rows
from bakeoff.explain import structure, weighted_sum
from bakeoff.explain.outputs import Output
from bakeoff.explain.pairs import Index, Pairs
from bakeoff.explain.result import Explanation
from bakeoff.explain.settings import ExplainSettings
from bakeoff.explain.shapley import Shapley, shapley
from bakeoff.models.base import Context
from bakeoff.models.compose.features import EngineeredFit


def explain(
    settings: ExplainSettings, splits: list[tuple[Fit, Rows, Rows]], context: Context
) -> tuple[Explanation, ...]:
    """An explanation for each fold; none if the model doesn't give the output asked for."""
    sizes = [len(held_out) for _, _, held_out in splits]
    chosen = _some(sum(sizes), settings.rows, context.rng("rows to explain"))
    found = []
    for fold, (fit, training, held_out) in enumerate(splits):
        rows = chosen - sum(sizes[:fold])
        rows = rows[(rows >= 0) & (rows < len(held_out))]
        if len(rows):
            rng = context.rng(f"explain fold {fold}")
            found.append(_explain_fold(settings, fit, training, held_out, fold, rows, rng))
    return tuple(each for each in found if each is not None)


def _some(n: int, most: int, rng: np.random.Generator) -> Index:
    return np.sort(rng.choice(n, min(n, most), replace=False))


@dataclass(frozen=True)
class Explained:
    """What to ask of a fit: its effect, or its outcome at the observed treatment."""

    output: str
    arm: structure.Arm

    @classmethod
    def of(cls, settings: ExplainSettings, rows: Rows) -> Explained:
        if rows.treatment is None:
            return cls("outcome" if settings.output == "auto" else settings.output, structure.Arm())
        if settings.output == "outcome":
            return cls("outcome", structure.Arm(column=rows.treatment_name))
        return cls("effect", structure.Arm())

    def table(self, rows: Rows) -> pd.DataFrame:
        if self.arm.column is None:
            return rows.covariates
        table = rows.covariates.copy()
        table[self.arm.column] = np.asarray(rows.treatment, np.float64)
        return table

    def run(self, fit: Fit) -> Output:
        if self.output == "effect":
            return structure.run_effect(fit)
        return structure.run_outcome(fit, self.arm)

    def read(self, fit: Fit) -> Output:
        return (
            structure.effect(fit) if self.output == "effect" else structure.outcome(fit, self.arm)
        )


def _explain_fold(
    settings: ExplainSettings,
    fit: Fit,
    training: Rows,
    held_out: Rows,
    fold: int,
    which: Index,
    rng: np.random.Generator,
) -> Explanation | None:
    background = training.take(_some(len(training), settings.background, rng))
    if settings.features == "terms" and isinstance(fit, EngineeredFit):
        background, held_out = fit.as_terms(background), fit.as_terms(held_out)
        fit = fit.inner
    rows, question = held_out.take(which), Explained.of(settings, training)
    predictions = getattr(fit.predict(rows.covariates, rows.treatment), question.output)
    if predictions is None:
        return None
    pairs = Pairs(question.table(rows), question.table(background))

    def solve(run: Output, read: Output) -> Shapley:
        return shapley(run, read, pairs, settings.algorithm, settings.error, rng)

    found = solve(question.run(fit), question.read(fit))
    if not np.isfinite(found.values).all():
        return None
    # Otherwise a constant output would have its rounding errors ranked and drawn.
    is_rounding = np.abs(found.values) < 1e-11 * np.abs(predictions).max()
    values, weights = {"shapley": np.where(is_rounding, 0.0, found.values)}, np.empty(0)
    if "weighted_sum" in settings.methods and (bases := weighted_sum.bases_of(fit)):
        weights = weighted_sum.correlation_weights(bases, held_out)
        by_base = [_base_values(base, question, solve) for base in bases]
        values["weighted_sum"] = np.tensordot(weights, by_base, axes=1)
    return Explanation(
        fold=fold,
        rows=which,
        output=question.output,
        features=tuple(pairs.players),
        inputs=pairs.rows.to_numpy(object),
        predictions=predictions,
        baseline=float(question.run(fit)(pairs.background).mean()),
        values=values,
        standard_errors=found.standard_errors,
        exact=found.exact,
        base_weights=tuple(weights.tolist()),
    )


def _base_values(
    base: Fit, question: Explained, solve: Callable[[Output, Output], Shapley]
) -> Floats:
    read = question.read(base)
    own = weighted_sum.on_own_scale(read)
    return solve(question.run(base) if own is read else own, own).values
