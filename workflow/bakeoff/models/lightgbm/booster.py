"""A booster that is stored as LightGBM's own text, and loaded when it is first used."""

import re
from functools import cached_property
from typing import Any

lazy import lightgbm

from bakeoff.limits import MAX_COLUMNS
from bakeoff.models.lightgbm.trees import Tree, trees_of

_OBJECTIVE = re.compile(r"[a-z_1]+(?: sqrt| sigmoid:[\d.e+-]+)?")


class StoredBooster:
    def __init__(self, text: str) -> None:
        self.text = text

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.text}

    @cached_property
    def booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    def as_data(self) -> dict[str, Any]:
        """All that predicting needs, and nothing that it could be told in place of that."""
        if "\nis_linear=1" in self.text:
            raise TypeError("LightGBM's linear trees")
        header = dict(re.findall(r"^(objective|max_feature_idx)=(.*)", self.text, re.M))
        return {
            "objective": header["objective"],
            "n_features": int(header["max_feature_idx"]) + 1,
            "averaged": "\naverage_output\n" in self.text,
            "trees": trees_of(self.text),
        }

    @classmethod
    def from_data(cls, **data: Any) -> StoredBooster:
        return StoredBooster(_text(**data))


def _text(objective: str, n_features: int, averaged: bool, trees: list[Tree]) -> str:
    if not (
        _OBJECTIVE.fullmatch(objective)
        and not objective.startswith("multiclass")
        and n_features <= 2 * MAX_COLUMNS
        and all(tree.is_sound(n_features) for tree in trees)
    ):
        raise ValueError("these are no trees")
    header = [
        "tree",
        "num_class=1",
        "label_index=0",
        f"max_feature_idx={n_features - 1}",
        f"objective={objective}",
        *["average_output"] * bool(averaged),
        f"feature_names={' '.join(f'x{at}' for at in range(n_features))}",
        f"feature_infos={' '.join(['none'] * n_features)}",
        "",
    ]
    body = (f"Tree={at}\n{tree.text()}" for at, tree in enumerate(trees))
    return "\n".join([*header, *body, "end of trees\n"])
