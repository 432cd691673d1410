"""Logistic model trees (Landwehr, Hall and Frank, 2005)."""

from collections import defaultdict
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .boosting import NUMERIC, Design, boost_tree, score_rows
from .coding import Column, as_numbers
from .entropy import TINY
from .folds import make_seed, training_weights
from .jit import kernel
from .readable import TreeClassifier
from .rules import Condition
from .splitting import LEAF, Splitter, make_splitter
from .table import Table
from .tree import NOWHERE, grow_tree

FOLDS = 5


class LogisticModelTree(TreeClassifier):
    """A tree with C4.5's splits and a logistic regression in each leaf, pruned by cross-validated cost-complexity.

    A missing value is replaced by its column's mean or commonest value. A row with a value that has no branch is scored
    by the regression of the node at which it stops. `rules_` and `tree_` give each leaf's largest class, while its rows
    are predicted by its regression: see `coefficients_`.

    Parameters
    ----------
    iterations : the rounds of LogitBoost by which each node refines its parent's regression.
    min_leaf : the number of rows that at least two branches of each split must have.
    random_state : seeds the five folds that choose the tree's size.
    """

    def __init__(self, *, iterations: int = 2, min_leaf: float = 15, random_state: Any = 0) -> None:
        self.iterations = iterations
        self.min_leaf = min_leaf
        self.random_state = random_state

    def _fit(self, table: Table) -> None:
        check_scalar(self.iterations, "iterations", Integral, min_val=1)
        check_scalar(self.min_leaf, "min_leaf", Real, min_val=0, include_boundaries="neither")
        self._means, self._fillers = _typical_values(table)
        numbers = table.numbers[table.slots[:, table.is_numeric]]
        table = table._replace(slots=self._filled(table.slots))
        design, splitter = self._design(numbers, table.slots), make_splitter(table, self.min_leaf)

        nodes, prices, _ = self._grow(table, design, splitter, table.weights)
        nodes["column"][prices <= self._best_price(table, design, splitter, prices)] = LEAF
        self._nodes, self._counts = grow_tree(table, table.weights, splitter, plan=nodes)
        self._terms, _ = boost_tree(table, design, self._nodes, table.weights, self.iterations)

    def _grow(
        self, table: Table, design: Design, splitter: Splitter, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A full tree; the price of a leaf at which each split goes; the held-out rows that each split puts right."""
        nodes, _ = grow_tree(table, weights, splitter)
        _, gains = boost_tree(table, design, nodes, weights, self.iterations)
        training, held_out = (np.bincount(nodes["parent"][1:], gain[1:], len(nodes)).astype(float) for gain in gains)
        prices = np.where(nodes["column"] == LEAF, 0, np.inf)
        _price_splits(nodes, training, prices)
        return nodes, prices / weights.sum(), held_out

    def _best_price(self, table: Table, design: Design, splitter: Splitter, prices: np.ndarray) -> float:
        """The price of a leaf that gets most held-out rows right; of equals, the highest (Breiman et al., 1984)."""
        steps = np.unique(prices)
        candidates = np.append(np.sqrt(steps[:-1] * steps[1:]), np.inf)
        if len(candidates) == 1:
            return np.inf
        right = np.zeros(len(candidates))
        for training in training_weights(table, FOLDS, make_seed(self.random_state)):
            if training.any():
                _, fold_prices, gains = self._grow(table, design, splitter, training)
                outlasted = np.searchsorted(candidates, fold_prices)
                right += np.bincount(outlasted, gains, len(candidates) + 1)[:0:-1].cumsum()[::-1]
        return candidates[right >= right.max() - TINY][-1]

    def _probabilities(self, columns: list[Column]) -> np.ndarray:
        slots, numeric = self._slots(columns), np.flatnonzero(self._coding.is_numeric)
        numbers = np.array([as_numbers(columns[i], self._coding.names[i]) for i in numeric])
        design = self._design(numbers.reshape(len(numeric), len(slots)).T, slots)
        scores = np.zeros((len(slots), len(self.classes_)))
        score_rows(design, self._nodes, self._terms, self._stops(slots), scores)
        return softmax(scores, axis=1)

    def _slots(self, columns: list[Column]) -> np.ndarray:
        return self._filled(super()._slots(columns))

    def _filled(self, slots: np.ndarray) -> np.ndarray:
        return np.where(slots == self._coding.starts[:-1], self._fillers, slots)

    def _design(self, numbers: np.ndarray, slots: np.ndarray) -> Design:
        starts, is_numeric = self._coding.starts, self._coding.is_numeric
        centred = np.nan_to_num(numbers - self._means[is_numeric], copy=False)
        ranges = np.column_stack([starts[:-1] + 1, starts[1:] - 1])[~is_numeric]
        return Design(*map(np.ascontiguousarray, (centred, slots[:, ~is_numeric], ranges)))

    def _test(self, column: int, cut: int, key: int) -> Condition:
        filler, starts = self._fillers[column], self._coding.starts
        filler_key = 1 + (filler > cut) if self._coding.is_numeric[column] else filler - starts[column]
        return replace(super()._test(column, cut, key), or_missing=bool(key == filler_key))

    @property
    def coefficients_(self) -> pd.DataFrame:
        """Each leaf's regression, with the columns rule, class, term and coefficient.

        A class's score is the sum of its terms, and the probabilities are the softmax of the scores. A term is
        "intercept", a numeric column's name, or a `Condition` that counts 1 where it holds. Of two classes only the
        rarer has terms, and its score is its log odds.
        """
        check_is_fitted(self, "classes_")
        lines = [
            (rule, self._class_of_label[label], term, coefficient)
            for rule, leaf in enumerate(self._leaves())
            for label in range(self._terms.shape[2])
            for term, coefficient in self._regression(leaf, label).items()
        ]
        return pd.DataFrame(lines, columns=["rule", "class", "term", "coefficient"])

    def _regression(self, node: int, label: int) -> dict[Any, float]:
        coding, coefficients = self._coding, defaultdict[Any, float](float)
        numeric, nominal = np.flatnonzero(coding.is_numeric), np.flatnonzero(~coding.is_numeric)
        while node != NOWHERE:
            for place, slot, intercept, slope in self._terms[node, :, label].tolist():
                coefficients["intercept"] += intercept
                if slope and slot == NUMERIC:
                    coefficients["intercept"] -= slope * self._means[numeric[place]]
                    coefficients[coding.names[numeric[place]]] += slope
                elif slope:
                    coefficients[self._test(nominal[place], 0, slot - coding.starts[nominal[place]])] += slope
            node = self._nodes["parent"][node]
        return coefficients

    def __str__(self) -> str:
        if not hasattr(self, "classes_"):
            return repr(self)
        texts = [str(rule) for rule in self.rules_]
        for (rule, name), terms in self.coefficients_.groupby(["rule", "class"]):
            intercept, *others = terms.itertuples()
            formula = "".join(f" {line.coefficient:+.3g} [{line.term}]" for line in others)
            texts[rule] += f"\n    score({name}) = {intercept.coefficient:.3g}{formula}"
        return "\n".join(texts)


def _typical_values(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean (0 if it has none), and the slot that stands in for its missing values."""
    means, fillers = np.zeros(len(table.is_numeric)), np.empty(len(table.is_numeric), np.uint32)
    for column, (first, end) in enumerate(zip(table.starts[:-1], table.starts[1:], strict=True)):
        weights = np.bincount(table.slots[:, column] - first, table.weights, end - first)[1:-1]
        if not len(weights):
            place = 0
        elif table.is_numeric[column]:
            numbers = table.numbers[first + 1 : end - 1]
            means[column] = (numbers * weights).sum() / weights.sum()
            place = int(np.searchsorted(numbers[:-1], means[column]))
        else:
            place = int(weights.argmax())
        fillers[column] = first + 1 + place
    return means, fillers


@kernel
def _price_splits(nodes: np.ndarray, gains: np.ndarray, prices: np.ndarray) -> None:
    """Prune by the weakest link until no split is left, and note in `prices` the gain per leaf at which each went.

    `gains` holds the training rows that each split puts right, and `prices` is infinite for those still standing.
    """
    subtree_gains, extra_leaves = np.empty(len(nodes), np.float64), np.empty(len(nodes), np.float64)
    price = 0.0
    while prices[0] == np.inf:
        weakest = np.inf
        for index in range(len(nodes) - 1, -1, -1):
            node = nodes[index]
            subtree_gains[index] = extra_leaves[index] = 0
            if prices[index] < np.inf:
                continue
            gain, leaves = gains[index], node.end_child - node.first_child - 1.0
            for child in range(node.first_child, node.end_child):
                gain += subtree_gains[child]
                leaves += extra_leaves[child]
            if gain <= price * leaves + TINY:
                prices[index] = price
            else:
                subtree_gains[index], extra_leaves[index], weakest = gain, leaves, min(weakest, gain / leaves)
        price = weakest
    for index in range(1, len(nodes)):
        prices[index] = min(prices[index], prices[nodes[index].parent])
