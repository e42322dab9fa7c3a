"""One model on one seed: its fits, its held-out predictions and its report."""

from functools import partial
from typing import Any

import numpy as np

from bakeoff.core.crossfit import Folds, LeftOut, cross_fit
from bakeoff.core.fit import Fit, FitReport, Predictions
from bakeoff.core.rows import Rows
from bakeoff.errors import FitError
from bakeoff.execution.stages import periods
from bakeoff.models.base import Context, Model
lazy from bakeoff.models.learners.nuisances import every_arm

NOTHING: LeftOut = frozenset()


def on_outer_folds(model: Model, rows: Rows, folds: Folds, context: Context) -> dict[str, Any]:
    splits = folds.outer if model.predicts else []
    # Without a treatment there is no average effect, so nothing calls for a fit on all rows.
    main = folds.main if rows.treatment is not None or not splits else splits[0]
    training = rows.take(~folds.mask(main)) if main else rows
    fits = {} if main in splits else {main: _deciding(model, training, context, True)}

    masks = [folds.mask(left_out) for left_out in splits]

    def learn(training: Rows, held_out: Rows) -> tuple[Fit, Predictions]:
        fit = _deciding(model, training, context, intervals=main in splits)
        return fit, checked_predictions(fit, held_out)

    found = cross_fit(rows, masks, learn)
    fits |= {left_out: fit for left_out, (fit, _) in zip(splits, found, strict=True)}
    predictions = Predictions.joined([predictions for _, predictions in found], masks)
    return {"report": _report(fits[main], training), "fits": fits, "predictions": predictions}


def for_scores(model: Model, rows: Rows, folds: Folds, context: Context) -> dict[str, Any]:
    """The nuisance model's outer fits. It learns from a test file's other folds too."""
    masks = [folds.mask(left_out) for left_out in folds.outer]
    if folds.main:
        masks = periods.folds_of_test(rows, folds.test, context.rng("test folds"))
        rows = periods.with_period(rows, folds.test)
    fits, predictions = zip(*cross_fit(rows, masks, partial(_learn, model, context)), strict=True)
    kept = [*map(periods.InTestPeriod, fits)] if folds.main else fits
    return {
        "report": FitReport(),
        "fits": kept,
        "predictions": Predictions.joined([*predictions], masks),
    }


def on_inner_folds(model: Model, rows: Rows, folds: Folds, context: Context) -> dict[str, Any]:
    # With a single outer fit, only these can show how stable a decision is.
    keep_fits = len(folds.held_out) == 1

    def learn(training: Rows, held_out: Rows) -> tuple[Fit | None, Predictions]:
        fit, predictions = _learn(model, context, training, held_out)
        return fit if keep_fits else None, predictions

    pairs = folds.inner
    found = dict(zip(pairs, cross_fit(rows, [*map(folds.mask, pairs)], learn), strict=True))
    fits = {pair: fit for pair, (fit, _) in found.items() if keep_fits}
    predictions = {pair: predicted for pair, (_, predicted) in found.items()}
    return {"report": FitReport(), "fits": fits, "predictions": predictions}


def on_all_rows(model: Model, rows: Rows, folds: Folds, context: Context) -> dict[str, Any]:
    if folds.main and not periods.periods_agree(rows, folds.test):
        rows = rows.take(~folds.test)
    fit = _deciding(model, rows, context, True)
    return {"report": _report(fit, rows), "fits": {NOTHING: fit}}


def _learn(
    model: Model, context: Context, training: Rows, held_out: Rows
) -> tuple[Fit, Predictions]:
    fit = checked_fit(model, training, context)
    return fit, checked_predictions(fit, held_out)


def _deciding(model: Model, rows: Rows, context: Context, intervals: bool) -> Fit:
    """On a file, the fit that is valued has the form that would decide."""
    fit = checked_fit(model, rows, context)
    return fit if rows.places is None else fit.distilled(rows, context.rng("distilling"), intervals)


def checked_fit(model: Model, rows: Rows, context: Context) -> Fit:
    if rows.treatment is not None and rows.treatment.min() == rows.treatment.max():
        who = "every" if rows.treatment[0] else "no"
        raise FitError(f"one arm only: {who} training row is treated")
    if rows.n_arms > 2:
        every_arm(rows)
    return model.fit_any_arms(rows, context)


def _report(fit: Fit, training: Rows) -> FitReport:
    estimates = tuple(fit.estimates(training))
    if training.clusters is not None:
        estimates = tuple(found.given_clusters() for found in estimates)
    diagnostics = {name: float(value) for name, value in fit.diagnostics().items()}
    if not all(np.isfinite(found.estimate) for found in estimates):
        raise FitError("the average effect is not a finite number", diagnostics)
    return FitReport(None, estimates, diagnostics)


def checked_predictions(fit: Fit, rows: Rows) -> Predictions:
    given = fit.predict(rows.covariates, rows.treatment)
    checked, by_arm = {}, (len(rows), rows.n_arms)
    by_offer = (len(rows), rows.n_arms - 1) if rows.n_arms > 2 else (len(rows),)
    shapes = {"outcome": (len(rows),), "expected": by_arm, "chances": by_arm}
    shapes |= {"effect": by_offer, "policy": by_offer}
    for name, values in vars(given).items():
        if values is None:
            continue
        checked[name] = values = np.asarray(values, np.float64)
        if values.shape != shapes[name]:
            raise FitError(f"the predicted {name} has shape {values.shape}, for {len(rows)} rows")
        if not np.isfinite(values).all():
            raise FitError(f"a predicted {name} is not a finite number", fit.diagnostics())
    return Predictions(**checked)
