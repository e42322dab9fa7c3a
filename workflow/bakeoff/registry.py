"""Every kind that Bakeoff knows, as `module:name`, imported only when a study uses it.

No cache key depends on this file, so a new line here invalidates nothing.
"""

from importlib import import_module
from typing import Any

SCENARIOS = {
    "simulated": "bakeoff.scenarios.simulated:Simulated",
    "file": "bakeoff.scenarios.file:File",
    "dataset": "bakeoff.scenarios.dataset:Dataset",
}

# A scenario without `kind` is recognised by one of these keys.
SCENARIO_KEYS = {"variables": "simulated", "file": "file", "dataset": "dataset"}

MODELS = {
    "lightgbm": "bakeoff.models.lightgbm:LightGBM",
    "linear": "bakeoff.models.linear:Linear",
    "stan": "bakeoff.models.stan_program:StanProgram",
    "sklearn": "bakeoff.models.sklearn:Sklearn",
    "random_forest": "bakeoff.models.ensembles:RandomForest",
    "gradient_boosting": "bakeoff.models.ensembles:GradientBoosting",
    "stack": "bakeoff.models.stack:Stack",
    "logit": "bakeoff.models.logit:Logit",
    "difference": "bakeoff.models.estimators.difference:Difference",
    "stratification": "bakeoff.models.estimators.stratification:Stratification",
    "matching": "bakeoff.models.estimators.matching:Matching",
    "ipw": "bakeoff.models.estimators.ipw:IPW",
    "aipw": "bakeoff.models.estimators.aipw:AIPW",
    "s_learner": "bakeoff.models.learners.s_learner:SLearner",
    "t_learner": "bakeoff.models.learners.t_learner:TLearner",
    "x_learner": "bakeoff.models.learners.x_learner:XLearner",
    "dr_learner": "bakeoff.models.learners.dr_learner:DRLearner",
    "r_learner": "bakeoff.models.learners.r_learner:RLearner",
    "econml": "bakeoff.models.econml:EconML",
    "constant": "bakeoff.models.constant:Constant",
    "auto": "bakeoff.models.auto:Auto",
}

# Any model may take these keys. They move to a wrapper, innermost first, whose `base` is the rest.
MODEL_WRAPPERS = {
    "bakeoff.models.tuning:Tuned": ("tune",),
    "bakeoff.models.features:Engineered": ("interactions", "select"),
}

# Gives pseudo-outcomes where the truth is unknown. Fixed, whatever the candidates are.
NUISANCE = "bakeoff.models.nuisance:Nuisance"

# A module whose METRICS maps each built-in metric's name to an instance.
METRICS = "bakeoff.metrics.builtin:METRICS"

# Run in order: (study, tables so far) -> the tables that it adds or replaces.
TABLES = (
    "bakeoff.summary.tables:tables",
    "bakeoff.summary.causal:tables",
    "bakeoff.evidence.tables:tables",
    "bakeoff.explain.tables:tables",
)

# (study, tables) -> the figures that apply, not yet drawn.
FIGURES = (
    "bakeoff.report.comparison:figures",
    "bakeoff.report.causal:figures",
    "bakeoff.report.evidence:figures",
    "bakeoff.report.explanations:figures",
)


def load(target: str) -> Any:
    module, _, name = target.partition(":")
    return getattr(import_module(module), name)
