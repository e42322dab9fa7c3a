"""One model on one seed: its fits, its held-out predictions and its report."""

from dataclasses import fields
from typing import Any

import numpy as np

from bakeoff.core.crossfit import Folds, LeftOut
from bakeoff.core.fit import Fit, FitReport, Predictions
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context, Model

NOTHING: LeftOut = frozenset()


def on_outer_folds(model: Model, rows: Rows, folds: Folds, context: Context) -> dict[str, Any]:
    splits = folds.outer if model.predicts else []
    # Without a treatment there is no average effect, so nothing calls for a fit on all rows.
    main = folds.main if rows.treatment is not None or not splits else splits[0]
    fits, predictions = {}, {}
    for left_out in dict.fromkeys([main, *splits]):
        training = rows.take(~folds.mask(left_out)) if left_out else rows
        fits[left_out] = checked_fit(model, training, context)
        if left_out == main:
            report = _report(fits[main], training)
        if left_out in splits:
            predictions[left_out] = checked_predictions(
                fits[left_out], rows.take(folds.mask(left_out))
            )
    return {"report": report, "fits": fits, "predictions": _in_row_order(predictions, folds)}


def on_inner_folds(model: Model, rows: Rows, folds: Folds, context: Context) -> dict[str, Any]:
    fits, predictions = {}, {}
    for left_out in folds.inner:
        held = folds.mask(left_out)
        fit = checked_fit(model, rows.take(~held), context)
        predictions[left_out] = checked_predictions(fit, rows.take(held))
        # With a single outer fit, only these can show how stable a decision is.
        if len(folds.held_out) == 1:
            fits[left_out] = fit
    return {"report": FitReport(), "fits": fits, "predictions": predictions}


def on_all_rows(model: Model, rows: Rows, folds: Folds, context: Context) -> dict[str, Any]:
    fit = checked_fit(model, rows, context)
    return {"report": _report(fit, rows), "fits": {NOTHING: fit}}


def checked_fit(model: Model, rows: Rows, context: Context) -> Fit:
    if rows.treatment is not None and rows.treatment.min() == rows.treatment.max():
        who = "every" if rows.treatment[0] else "no"
        raise FitError(f"one arm only: {who} training row is treated")
    fit = model.fit(rows, context)
    if not isinstance(fit, Fit):
        raise FitError(f"fit() must return a bakeoff.Fit, not {type(fit).__name__}")
    return fit


def _report(fit: Fit, training: Rows) -> FitReport:
    estimates = tuple(fit.estimates(training))
    diagnostics = {name: float(value) for name, value in fit.diagnostics().items()}
    if not all(np.isfinite(found.estimate) for found in estimates):
        raise FitError("the average effect is not a finite number", diagnostics)
    return FitReport(None, estimates, diagnostics)


def checked_predictions(fit: Fit, rows: Rows) -> Predictions:
    given = fit.predict(rows.covariates, rows.treatment)
    checked = {}
    for name, values in vars(given).items():
        if values is None:
            continue
        checked[name] = values = np.asarray(values, np.float64)
        if values.shape != (len(rows),):
            raise FitError(f"the predicted {name} has shape {values.shape}, for {len(rows)} rows")
        if not np.isfinite(values).all():
            raise FitError(f"a predicted {name} is not a finite number", fit.diagnostics())
    return Predictions(**checked)


def _in_row_order(by_fold: dict[LeftOut, Predictions], folds: Folds) -> Predictions:
    if len(by_fold) <= 1:
        return next(iter(by_fold.values()), Predictions())
    test = folds.test
    merged: dict[str, Floats] = {}
    for name in (field.name for field in fields(Predictions)):
        if all(getattr(found, name) is not None for found in by_fold.values()):
            merged[name] = np.empty(np.count_nonzero(test))
            for left_out, found in by_fold.items():
                merged[name][folds.mask(left_out)[test]] = getattr(found, name)
    return Predictions(**merged)
