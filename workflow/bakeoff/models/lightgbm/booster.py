"""A booster that is stored as LightGBM's own text, and loaded when it is first used."""

from functools import cached_property
from typing import Any

lazy import lightgbm


class StoredBooster:
    def __init__(self, text: str) -> None:
        self.text = text

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.text}

    @cached_property
    def booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)
