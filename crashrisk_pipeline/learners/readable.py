"""What the classifiers that can be read as rules have in common."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .base import TableClassifier, likeliest
from .coding import Column
from .rules import Condition, Node, Rule, tightest
from .splitting import LEAF
from .tree import descend


class RuleClassifier(TableClassifier):
    """A classifier whose `rules_` are data, and which `print` shows as rules."""

    _counts: np.ndarray  # the training rows' classes, for each rule or node

    @abstractmethod
    def _make_rules(self) -> list[Rule]: ...

    @abstractmethod
    def _deciding_rules(self, columns: list[Column]) -> np.ndarray: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a DataFrame or an array. A row of weight two counts as two rows."""
        for cached in ("rules_", "tree_"):
            self.__dict__.pop(cached, None)
        return super().fit(X, y, sample_weight)

    @cached_property
    def rules_(self) -> list[Rule]:
        check_is_fitted(self, "classes_")
        return self._make_rules()

    def apply(self, X: Any) -> np.ndarray:
        """For each row, the place in `rules_` of the rule that decides it, or -1 if no single rule does."""
        return self._deciding_rules(self._read(X))

    def __str__(self) -> str:
        return "\n".join(map(str, self.rules_)) if hasattr(self, "classes_") else repr(self)

    def _outcomes(self) -> list[tuple[Any, float, float]]:
        """The prediction, coverage and precision that go with each line of counts."""
        totals = self._counts.sum(axis=1)
        predictions = self._class_of_label[likeliest(self._counts)]
        precisions = self._counts.max(axis=1) / totals
        return list(zip(predictions.tolist(), totals.tolist(), precisions.tolist(), strict=True))


class TreeClassifier(RuleClassifier):
    """A tree, with one rule for each leaf."""

    _nodes: np.ndarray

    @cached_property
    def tree_(self) -> Node:
        check_is_fitted(self, "classes_")
        nodes = [Node(condition, *outcome) for condition, outcome in zip(self._tests(), self._outcomes(), strict=True)]
        for node, parent in zip(nodes[1:], self._nodes["parent"][1:], strict=True):
            nodes[parent].children.append(node)
        return nodes[0]

    def _make_rules(self) -> list[Rule]:
        paths: list[tuple[Condition, ...]] = []
        for condition, parent in zip(self._tests(), self._nodes["parent"], strict=True):
            paths.append(tightest([*paths[parent], condition]) if condition else ())
        outcomes = self._outcomes()
        return [Rule(paths[leaf], *outcomes[leaf]) for leaf in self._leaves()]

    def _deciding_rules(self, columns: list[Column]) -> np.ndarray:
        leaves, rule_of_node = self._leaves(), np.full(len(self._nodes), -1)
        rule_of_node[leaves] = np.arange(len(leaves))
        return rule_of_node[self._stops(self._slots(columns))]

    def _slots(self, columns: list[Column]) -> np.ndarray:
        return self._coding.encode(columns)

    def _stops(self, slots: np.ndarray) -> np.ndarray:
        return descend(self._nodes, slots, self._coding.starts, self._coding.is_numeric)

    def _leaves(self) -> np.ndarray:
        """The leaves, from the one with the most rows down."""
        leaves = np.flatnonzero(self._nodes["column"] == LEAF)
        return leaves[np.argsort(-self._counts[leaves].sum(axis=1), kind="stable")]

    def _tests(self) -> list[Condition | None]:
        """The condition that leads to each node."""
        parents = self._nodes[self._nodes["parent"][1:]]
        branches = zip(parents["column"], parents["cut"], self._nodes["key"][1:], strict=True)
        return [None, *(self._test(*branch) for branch in branches)]

    def _test(self, column: int, cut: int, key: int) -> Condition:
        coding = self._coding
        if coding.is_numeric[column]:
            return Condition(coding.names[column], "<=" if key == 1 else ">", coding.value(column, cut))
        return Condition(coding.names[column], "=", coding.value(column, coding.starts[column] + key))
