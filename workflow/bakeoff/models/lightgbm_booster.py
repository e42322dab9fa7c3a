"""A booster that is stored as LightGBM's own text, and loaded when it is first used."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightgbm import Booster


class StoredBooster:
    def __init__(self, text: str) -> None:
        self.text = text

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.text}

    @cached_property
    def booster(self) -> Booster:
        from bakeoff.models.lightgbm_core import lightgbm

        return lightgbm.Booster(model_str=self.text)
