"""Which model should I trust for this treatment decision?

Names load on first use, so that the command and each job import only what they need.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from bakeoff.api import Replication, Results, load, refit, run
    from bakeoff.data import Estimate, Predictions, Rows
    from bakeoff.errors import BakeoffError, FitError
    from bakeoff.metrics.base import Metric, Score
    from bakeoff.models.base import Context, Fit, Model, OutcomeFit
    from bakeoff.parts import InputFile
    from bakeoff.scenarios.base import Scenario
    from bakeoff.scenarios.simulation import Simulation

_EXPORTS = {
    "api": ("Replication", "Results", "load", "refit", "run"),
    "data": ("Estimate", "Predictions", "Rows"),
    "errors": ("BakeoffError", "FitError"),
    "metrics.base": ("Metric", "Score"),
    "models.base": ("Context", "Fit", "Model", "OutcomeFit"),
    "parts": ("InputFile",),
    "scenarios.base": ("Scenario",),
    "scenarios.simulation": ("Simulation",),
}

__all__ = [
    "BakeoffError", "Context", "Estimate", "Fit", "FitError", "InputFile", "Metric", "Model",
    "OutcomeFit", "Predictions", "Replication", "Results", "Rows", "Scenario", "Score",
    "Simulation", "load", "refit", "run",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"bakeoff.{module}"), name)
    raise AttributeError(f"module 'bakeoff' has no attribute '{name}'")
