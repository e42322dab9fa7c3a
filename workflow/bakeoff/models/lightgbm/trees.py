"""A booster's trees as plain arrays, read from LightGBM's text and written back to it."""

import re
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats, Mask

type Integers = NDArray[np.int64]

ZERO = float(np.float32(1e-35))
"""LightGBM reads a value this near to zero as zero."""
# The bits of `decision_type`.
BY_CATEGORY, GAPS_GO_LEFT, ZERO_IS_GAP, NAN_IS_GAP = 1, 2, 4, 8


@dataclass(frozen=True)
class Tree:
    """Under LightGBM's own names. The child ~i is leaf i."""

    split_feature: Integers
    threshold: Floats
    decision_type: Integers
    left_child: Integers
    right_child: Integers
    leaf_value: Floats
    cat_boundaries: Integers
    cat_threshold: Integers

    @classmethod
    def of(cls, text: str) -> Tree:
        lines = dict(line.split("=") for line in text.splitlines() if "=" in line)
        kinds: dict[str, Any] = {"threshold": np.float64, "leaf_value": np.float64}
        names = (field.name for field in fields(cls))
        return cls(*(np.array(lines.get(n, "").split(), kinds.get(n, np.int64)) for n in names))

    def goes_left(self, node: int, values: Floats) -> Mask:
        """For a booster that doesn't take zeros for gaps."""
        kind, threshold = self.decision_type[node], self.threshold[node]
        if kind & BY_CATEGORY:
            start, end = self.cat_boundaries[int(threshold) : int(threshold) + 2]
            words = self.cat_threshold[start:end].astype("<u4")
            bits = np.unpackbits(words.view(np.uint8), bitorder="little")
            return np.isin(values, np.flatnonzero(bits))
        of_gap = bool(kind & GAPS_GO_LEFT) if kind & NAN_IS_GAP else threshold >= 0
        return np.where(np.isnan(values), of_gap, values <= threshold)

    def is_sound(self, n_features: int) -> bool:
        """LightGBM follows these without a check, so a wrong one would crash or hang it."""
        nodes, bounds = np.arange(len(self.leaf_value) - 1), self.cat_boundaries
        by_node = self.split_feature, self.threshold, self.decision_type
        children = self.left_child, self.right_child
        sets = self.threshold[self.decision_type & BY_CATEGORY == 1]
        return bool(
            all(values.ndim == 1 for values in vars(self).values())
            and all(len(values) == len(self.leaf_value) - 1 for values in (*by_node, *children))
            and all(np.isin(own, [*nodes, *~nodes, ~len(nodes)]).all() for own in children)
            and all(((own < 0) | (own > nodes)).all() for own in children)
            and np.isin(self.split_feature, range(n_features)).all()
            and np.isin(self.decision_type, range(12)).all()
            and np.isin(sets, range(len(bounds) - 1)).all()
            and np.isin(bounds, range(len(self.cat_threshold) + 1)).all()
            and (np.diff(bounds) >= 0).all()
            and (not len(bounds) or bounds[-1] == len(self.cat_threshold))
        )

    def text(self) -> str:
        sizes = {"num_leaves": len(self.leaf_value), "num_cat": len(self.cat_boundaries[1:])}
        arrays = {name: " ".join(map(str, own.tolist())) for name, own in vars(self).items()}
        return "".join(f"{name}={own}\n" for name, own in (sizes | arrays).items())


def trees_of(text: str) -> list[Tree]:
    return [Tree.of(own) for own in re.findall(r"^Tree=\d+\n(.*?)\n\n", text, re.M | re.S)]
