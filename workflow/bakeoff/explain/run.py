"""Explaining one seed of one model."""

from bakeoff.data import Rows
from bakeoff.explain.settings import ExplainSettings
from bakeoff.models.base import Context, Fit


def explain(
    settings: ExplainSettings, splits: list[tuple[Fit, Rows, Rows]], context: Context
) -> None:
    raise NotImplementedError("explanations are not available yet")
