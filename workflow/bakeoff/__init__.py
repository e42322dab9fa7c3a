"""Which model should I trust for this treatment decision?

Names load on first use, so that the command and each job import only what they need.
"""

lazy from bakeoff.api import Replication, compare, load, refit, run
lazy from bakeoff.core.fit import Estimate, Fit, OutcomeFit, Predictions
lazy from bakeoff.core.rows import Rows
lazy from bakeoff.errors import BakeoffError, BakeoffWarning, FitError
lazy from bakeoff.locations import SNAKEFILE
lazy from bakeoff.metrics.base import Metric, Score
lazy from bakeoff.models.base import Context, Model
lazy from bakeoff.parts import InputFile
lazy from bakeoff.policy.policy import Policy
lazy from bakeoff.results import Results
lazy from bakeoff.scenarios.base import Scenario
lazy from bakeoff.scenarios.simulated.simulation import Simulation

__version__ = "0.3.0"

__all__ = [
    "SNAKEFILE",
    "BakeoffError", "BakeoffWarning", "Context", "Estimate", "Fit", "FitError", "InputFile",
    "Metric", "Model", "OutcomeFit", "Policy", "Predictions", "Replication", "Results", "Rows",
    "Scenario", "Score", "Simulation", "compare", "load", "refit", "run",
]  # fmt: skip
