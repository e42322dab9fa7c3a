"""The fits and the selection that `bakeoff run` makes on a file, without the workflow."""

from bakeoff.execution.stages.replication import for_scores, on_inner_folds, on_outer_folds
from bakeoff.models.base import Context
from bakeoff.models.nuisance import Nuisance
from bakeoff.policy.recommendation import recommend
from bakeoff.policy.selection import select


def recommendation(sample, models, decision, seed):
    """Also gives each model's fit on all its training rows."""
    task = sample.rows, sample.folds, Context(seed)
    nuisance = [stage(Nuisance(), *task)["predictions"] for stage in (for_scores, on_inner_folds)]
    outer = {name: on_outer_folds(model, *task) for name, model in models.items()}
    candidates = {
        name: (outer[name]["predictions"], on_inner_folds(model, *task)["predictions"])
        for name, model in models.items()
    }
    selection = select(sample.rows.observed, sample.folds, nuisance, candidates, decision)
    fits = {name: found["fits"][sample.folds.main] for name, found in outer.items()}
    return recommend([selection], decision), fits
