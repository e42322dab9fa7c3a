"""Every kind that Bakeoff knows, as `module:name`, imported only when a study uses it.

No cache key depends on this file, so a new line here invalidates nothing.
"""

from importlib import import_module
from typing import Any

SCENARIOS = {
    "simulated": "bakeoff.scenarios.simulated.scenario:Simulated",
    "file": "bakeoff.scenarios.file.scenario:File",
    "dataset": "bakeoff.scenarios.dataset:Dataset",
    "like": "bakeoff.scenarios.fitted.scenario:Like",
}

# A scenario without `kind` is recognised by one of these keys.
SCENARIO_KEYS = {"variables": "simulated", "file": "file", "dataset": "dataset", "like": "like"}

MODELS = {
    "lightgbm": "bakeoff.models.lightgbm.model:LightGBM",
    "linear": "bakeoff.models.regression.linear:Linear",
    "regularised": "bakeoff.models.regularised.model:Regularised",
    "stan": "bakeoff.models.stan.program:StanProgram",
    "sklearn": "bakeoff.models.libraries.sklearn:Sklearn",
    "random_forest": "bakeoff.models.libraries.ensembles:RandomForest",
    "gradient_boosting": "bakeoff.models.libraries.ensembles:GradientBoosting",
    "stack": "bakeoff.models.compose.stack:Stack",
    "choose": "bakeoff.models.compose.choose:Choose",
    "logit": "bakeoff.models.regression.logit:Logit",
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
    "econml": "bakeoff.models.libraries.econml:EconML",
    "constant": "bakeoff.models.constant:Constant",
    "auto": "bakeoff.models.auto:Auto",
    "policy_tree": "bakeoff.models.policy_tree:PolicyTree",
}

# Any model may take these keys. They move to a wrapper, innermost first, whose `base` is the rest.
MODEL_WRAPPERS = {
    "bakeoff.models.compose.tuning:Tuned": ("tune",),
    "bakeoff.models.compose.features:Engineered": ("interactions", "select"),
}

# Gives pseudo-outcomes where the truth is unknown. Fixed, whatever the candidates are.
NUISANCE = "bakeoff.models.nuisance:Nuisance"

# A module whose METRICS maps each built-in metric's name to an instance.
METRICS = "bakeoff.metrics.builtin:METRICS"

# (study, tables) -> the figures that apply, not yet drawn.
FIGURES = (
    "bakeoff.report.rehearsal:figures",
    "bakeoff.report.comparison:figures",
    "bakeoff.report.causal:figures",
    "bakeoff.report.policies:figures",
    "bakeoff.report.explanations:figures",
)


def load(target: str) -> Any:
    module, _, name = target.partition(":")
    return getattr(import_module(module), name)
