"""Tree ensembles as arrays, with each library's own rule for going left."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats, Mask
from bakeoff.explain.pairs import Index
from bakeoff.models.lightgbm.trees import ZERO

type Sets = NDArray[np.uint64]
"""Sets of players as bit masks, with 64 players to each integer along the last axis."""


@dataclass(frozen=True)
class Forest(ABC):
    """The nodes of all trees. The output is the sum of the leaves reached."""

    roots: Index
    children: Index
    """Left and right for each node; negative at a leaf."""
    feature: Index
    threshold: Floats
    value: Floats

    @abstractmethod
    def goes_left(self, nodes: Index, values: Floats) -> Mask:
        """For each node and row, whether the row's value of the node's feature goes left."""

    @cached_property
    def leaves(self) -> Index:
        return np.flatnonzero(self.children[:, 0] < 0)

    @cached_property
    def levels(self) -> list[Index]:
        """The splitting nodes at each depth."""
        found, nodes = [], self.roots
        while len(nodes := nodes[self.children[nodes, 0] >= 0]):
            found.append(nodes)
            nodes = self.children[nodes].ravel()
        return found

    def unmet(self, features: Floats, owners: Sets) -> Sets:
        """For each leaf and row, the players whose values turn the row away from the leaf."""
        unmet = np.zeros((len(self.children), len(features), owners.shape[1]), np.uint64)
        for nodes in self.levels:
            left = self.goes_left(nodes, features.T[self.feature[nodes]])[:, :, None]
            above, owner = unmet[nodes], owners[self.feature[nodes], None]
            unmet[self.children[nodes, 0]] = above | (owner * ~left)
            unmet[self.children[nodes, 1]] = above | (owner * left)
        return unmet[self.leaves]

    def predict(self, features: Floats) -> Floats:
        total = np.zeros(len(features))
        anyone = np.ones((features.shape[1], 1), np.uint64)
        width = max(1, 1_000_000 // len(self.children))
        for at in range(0, len(features), width):
            reached = self.unmet(features[at : at + width], anyone)[:, :, 0] == 0
            total[at : at + width] = self.value[self.leaves] @ reached
        return total


class SklearnForest(Forest):
    @classmethod
    def read(cls, estimators: Any, scale: float) -> SklearnForest:
        trees = [estimator.tree_ for estimator in estimators]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        local = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        return cls(
            roots,
            np.vstack([np.where(c < 0, -1, c + r) for c, r in zip(local, roots, strict=True)]),
            np.concatenate([tree.feature for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            # A classifier's last value is its share of class 1; a regressor has only one.
            scale * np.concatenate([tree.value[:, 0, -1] for tree in trees]),
        )

    def goes_left(self, nodes: Index, values: Floats) -> Mask:
        # scikit-learn rounds inputs to float32, but not thresholds.
        return values.astype(np.float32) <= self.threshold[nodes, None]


@dataclass(frozen=True)
class LightGBMForest(Forest):
    missing: NDArray[np.str_]
    """What each node treats as missing: None, Zero or NaN."""
    default_left: Mask
    categories: dict[int, list[int]]
    """The categories that go left, for each categorical split."""

    @classmethod
    def read(cls, dump: dict[str, Any]) -> LightGBMForest:
        nodes = [tree["tree_structure"] for tree in dump["tree_info"]]
        roots, children, categories = np.arange(len(nodes)), [], {}
        for i, node in enumerate(nodes):  # The list grows as children are found.
            splits = "left_child" in node
            children.append((len(nodes), len(nodes) + 1) if splits else (-1, -1))
            if splits:
                nodes += [node["left_child"], node["right_child"]]
            if node.get("decision_type") == "==":
                categories[i] = [int(code) for code in str(node["threshold"]).split("||")]
        scale = 1 / len(roots) if dump["average_output"] else 1.0
        thresholds = [0 if i in categories else n.get("threshold", 0) for i, n in enumerate(nodes)]
        return cls(
            roots,
            np.array(children),
            np.array([node.get("split_feature", 0) for node in nodes]),
            np.array(thresholds, np.float64),
            scale * np.array([node.get("leaf_value", 0.0) for node in nodes]),
            np.array([node.get("missing_type", "None") for node in nodes]),
            np.array([node.get("default_left", False) for node in nodes]),
            categories,
        )

    def goes_left(self, nodes: Index, values: Floats) -> Mask:
        gap = np.isnan(values)
        known = np.where(gap | (np.abs(values) <= ZERO), 0.0, values)
        kind = self.missing[nodes, None]
        by_default = ((kind == "NaN") & gap) | ((kind == "Zero") & (known == 0))
        left = np.where(
            by_default, self.default_left[nodes, None], known <= self.threshold[nodes, None]
        )
        table_row, table = self._category_table
        by_category = np.flatnonzero(table_row[nodes] >= 0)
        codes = np.nan_to_num(values[by_category], nan=-1).clip(-1, table.shape[1] - 1)
        left[by_category] = table[table_row[nodes[by_category], None], codes.astype(np.intp)]
        return left

    @cached_property
    def _category_table(self) -> tuple[Index, Mask]:
        """Each categorical split's row in a table of the categories that go left, and that table.

        The last column is always false, for missing values and categories that no split names.
        """
        width = max(map(max, self.categories.values()), default=0) + 2
        table_row = np.full(len(self.children), -1)
        table = np.zeros((len(self.categories), width), bool)
        for row, (node, codes) in enumerate(self.categories.items()):
            table_row[node], table[row, codes] = row, True
        return table_row, table
