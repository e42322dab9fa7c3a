"""Checking a model's settings, and the validity of its adjustment set, before any job."""

from bakeoff.core.design import Design
from bakeoff.errors import SettingError
from bakeoff.graph.adjustment import mark
from bakeoff.models.base import Model, Target, check_covariates, models_in
from bakeoff.models.compose.selection import FeatureSelection


def check_model(model: Model, design: Design) -> None:
    """Raise `SettingError` if this model, or one inside it, can't work in this scenario."""
    for part in models_in(model):
        if part.needs_treatment and design.treatment is None:
            raise SettingError("this kind needs a scenario with a treatment.", "kind")
        check_covariates(part.covariates or (), design, "covariates")
        part.check(design)
    treated = design.treatment is not None
    model.check_target(
        Target(f"'{design.outcome}'", design.binary_outcome, treated, weighted=design.weighted)
    )


def adjustment_of(model: Model, design: Design) -> str:
    """The model's `adjustment` in the result tables. It must hold whatever a fit selects."""
    offered, sure = set(model.columns(design)), model.adjusts_for(design)
    found = mark(design, sorted(offered))
    if found not in ("valid", "assumed") or sure == offered:
        return found
    if not any(isinstance(part, FeatureSelection) for part in model.walk()):
        return mark(design, sorted(sure))
    if mark(design, sorted(sure)) != found or (found == "assumed" and not design.equal_chances):
        return "invalid: select may drop a confounder"
    if any(mark(design, sorted({*sure, name})) != found for name in offered - sure):
        return "invalid: select may keep a collider alone"
    return found
