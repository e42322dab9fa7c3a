"""Explaining one seed of one model."""

import numpy as np
import pandas as pd

from bakeoff.core.fit import Fit
from bakeoff.core.rows import Rows
from bakeoff.explain import structure, weighted_sum
from bakeoff.explain.outputs import Output
from bakeoff.explain.pairs import Index, Pairs
from bakeoff.explain.result import Explanation
from bakeoff.explain.settings import ExplainSettings
from bakeoff.explain.shapley import Shapley, shapley
from bakeoff.models.base import Context
from bakeoff.models.compose.features import EngineeredFit


def explain(
    settings: ExplainSettings,
    splits: list[tuple[Fit, Rows, Rows]],
    context: Context,
    offer: int = 1,
) -> tuple[Explanation, ...]:
    """An explanation for each fold; none if the model doesn't give the output asked for."""
    sizes = [len(held_out) for _, _, held_out in splits]
    chosen = _sample(sum(sizes), settings.rows, context.rng("rows to explain"))
    found = []
    for fold, (fit, training, held_out) in enumerate(splits):
        rows = chosen - sum(sizes[:fold])
        rows = rows[(rows >= 0) & (rows < len(held_out))]
        if len(rows):
            if training.n_arms > 2:
                fit = structure.of_offer(fit, offer)
            rng = context.rng(f"explain fold {fold}")
            found.append(_explain_fold(settings, fit, training, held_out, fold, rows, rng))
    return tuple(each for each in found if each is not None)


def _sample(n: int, most: int, rng: np.random.Generator) -> Index:
    return np.sort(rng.choice(n, min(n, most), replace=False))


def _features(rows: Rows, treatment: str | None) -> pd.DataFrame:
    """The covariates, and the treatment as one more column if it is named."""
    if treatment is None:
        return rows.covariates
    return rows.covariates.assign(**{treatment: np.asarray(rows.treatment, np.float64)})


def _explain_fold(
    settings: ExplainSettings,
    fit: Fit,
    training: Rows,
    held_out: Rows,
    fold: int,
    which: Index,
    rng: np.random.Generator,
) -> Explanation | None:
    background = training.take(_sample(len(training), settings.background, rng))
    if settings.features == "terms" and isinstance(fit, EngineeredFit):
        background, held_out = fit.as_terms(background), fit.as_terms(held_out)
        fit = fit.inner
    rows, output = held_out.take(which), settings.output
    if output == "auto":
        output = "outcome" if rows.treatment is None else "effect"
    treatment = rows.treatment if output == "outcome" else None
    predictions = getattr(fit.predict(rows.covariates, treatment), output)
    if predictions is None:
        return None
    # An outcome is explained at the observed treatment, which then counts as a feature.
    arm = rows.treatment_name if output == "outcome" and rows.treatment is not None else None
    pairs = Pairs(_features(rows, arm), _features(background, arm))

    def run_and_read(fit: Fit) -> tuple[Output, Output]:
        if output == "effect":
            return structure.run_effect(fit), structure.effect(fit)
        return structure.run_outcome(fit, arm), structure.outcome(fit, arm)

    def solve(run: Output, read: Output) -> Shapley:
        return shapley(run, read, pairs, settings.algorithm, settings.error, rng)

    run, read = run_and_read(fit)
    found = solve(run, read)
    if not np.isfinite(found.values).all():
        return None
    # Otherwise a constant output would have its rounding errors ranked and drawn.
    is_rounding = np.abs(found.values) < 1e-11 * np.abs(predictions).max()
    values, weights = {"shapley": np.where(is_rounding, 0.0, found.values)}, np.empty(0)
    if "weighted_sum" in settings.methods and (bases := weighted_sum.bases_of(fit)):
        weights = weighted_sum.correlation_weights(bases, held_out)
        by_base = [solve(*weighted_sum.on_own_scale(*run_and_read(b))).values for b in bases]
        values["weighted_sum"] = np.tensordot(weights, by_base, axes=1)
    return Explanation(
        fold=fold,
        rows=which,
        output=output,
        features=tuple(pairs.players),
        inputs=pairs.rows.to_numpy(object),
        predictions=predictions,
        baseline=float(run(pairs.background).mean()),
        values=values,
        standard_errors=found.standard_errors,
        exact=found.exact,
        base_weights=tuple(weights.tolist()),
    )
