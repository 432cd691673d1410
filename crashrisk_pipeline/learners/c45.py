"""C4.5 (Quinlan, 1993)."""

import math
from numbers import Real
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_scalar

from .coding import Column
from .jit import helper, kernel
from .readable import TreeClassifier
from .splitting import LEAF, make_splitter
from .table import Table
from .tree import MISSING, NOWHERE, Tree, count_classes, find_child, grow_tree, key_of, partition, total_and_errors

SIMPLER_WINS_WITHIN = 0.1  # estimated errors


class Confidence(NamedTuple):
    level: float
    deviates: float  # the normal distribution's, for that upper tail


class C45Classifier(TreeClassifier):
    """A decision tree with a branch for each nominal value, split by gain ratio and pruned pessimistically.

    A row with a missing value goes down every branch, in proportion. One with a value that has no branch gets the
    class shares of the node at which it stops.

    Parameters
    ----------
    confidence : the confidence level of pruning, up to 0.5. A lower one gives a smaller tree.
    min_leaf : the number of rows that at least two branches of each split must have.
    """

    def __init__(self, *, confidence: float = 0.25, min_leaf: float = 3) -> None:
        self.confidence = confidence
        self.min_leaf = min_leaf

    def _fit(self, table: Table) -> None:
        check_scalar(self.confidence, "confidence", Real, min_val=0, max_val=0.5, include_boundaries="right")
        check_scalar(self.min_leaf, "min_leaf", Real, min_val=0, include_boundaries="neither")
        splitter = make_splitter(table, self.min_leaf)
        nodes, counts = grow_tree(table, table.weights, splitter)
        _collapse(nodes, counts.sum(axis=1) - counts.max(axis=1))
        confidence = Confidence(float(self.confidence), -NormalDist().inv_cdf(self.confidence))
        _prune(table, Tree(nodes, counts), np.arange(len(table.labels), dtype=np.uint32), confidence)
        self._nodes, self._counts = grow_tree(table, table.weights, splitter, plan=nodes)

    def _probabilities(self, columns: list[Column]) -> np.ndarray:
        slots, totals = self._coding.encode(columns), self._counts.sum(axis=1)
        probabilities = np.zeros((len(slots), len(self.classes_)))
        _blend(self._nodes, self._counts, totals, slots, self._coding.starts, self._coding.is_numeric, probabilities)
        return probabilities / probabilities.sum(axis=1, keepdims=True)


@kernel
def _collapse(nodes: np.ndarray, errors: np.ndarray) -> None:
    """Make a leaf of each subtree that gets no more training rows right than a leaf would."""
    for index in range(len(nodes) - 1, -1, -1):
        node, below = nodes[index], 0.0
        for child in range(node.first_child, node.end_child):
            below += errors[child]
        if node.column != LEAF and below < errors[index] - 1e-3:
            errors[index] = below
        else:
            node.column = LEAF


@kernel
def _prune(table: Table, tree: Tree, rows: np.ndarray, confidence: Confidence) -> None:
    """From the bottom up, replace each subtree by a leaf or by its largest branch, if that should err no more."""
    nodes, counts = tree
    errors = np.empty(len(nodes), np.float64)
    # A split is on the stack twice: to put its children there, and to be judged once they have added up their errors.
    # The counts from growing hold until a branch is raised, and its nodes get more rows.
    stack = [(0, NOWHERE, False, False, rows, table.weights)]
    while len(stack):
        index, parent, was_raised, has_pruned_children, rows, weights = stack.pop()
        if index == NOWHERE:  # a value that a raised branch had not met
            errors[parent] += _subtree_errors(table, nodes, index, rows, weights, confidence)
            continue
        node = nodes[index]
        if node.column != LEAF and not has_pruned_children:
            errors[index] = 0
            stack.append((index, parent, was_raised, True, rows, weights))
            branches = partition(table, node, rows, weights)
            for key in range(len(branches.bounds) - 1):
                start, end = branches.bounds[key], branches.bounds[key + 1]
                if end > start:
                    child = find_child(nodes, node, key)
                    stack.append(
                        (child, index, was_raised, False, branches.rows[start:end], branches.weights[start:end])
                    )
            continue

        if was_raised:
            count_classes(table, rows, weights, counts[index])
        estimate = if_raised = _pessimistic_errors(counts[index], confidence)
        if has_pruned_children:
            largest = _largest_child(node, counts)
            if nodes[largest].column != LEAF:
                if_raised = _subtree_errors(table, nodes, largest, rows, weights, confidence)
            if estimate <= min(errors[index], if_raised) + SIMPLER_WINS_WITHIN:
                node.column = LEAF
            elif if_raised <= errors[index] + SIMPLER_WINS_WITHIN:
                _raise(node, nodes[largest])
                stack.append((index, parent, True, False, rows, weights))
                continue
            else:
                estimate = errors[index]
        if parent != NOWHERE:
            errors[parent] += estimate


@kernel
def _subtree_errors(
    table: Table, nodes: np.ndarray, index: int, rows: np.ndarray, weights: np.ndarray, confidence: Confidence
) -> float:
    """The estimated errors of a subtree if it had these rows. A value with no branch would get a leaf of its own."""
    counts, estimate = np.empty(table.n_classes, np.float64), 0.0
    stack = [(index, rows, weights)]
    while len(stack):
        index, rows, weights = stack.pop()
        if index == NOWHERE or nodes[index].column == LEAF:
            count_classes(table, rows, weights, counts)
            estimate += _pessimistic_errors(counts, confidence)
            continue
        branches = partition(table, nodes[index], rows, weights)
        for key in range(len(branches.bounds) - 1):
            start, end = branches.bounds[key], branches.bounds[key + 1]
            if end > start:
                child = find_child(nodes, nodes[index], key)
                stack.append((child, branches.rows[start:end], branches.weights[start:end]))
    return estimate


@helper
def _largest_child(node: np.record, counts: np.ndarray) -> int:
    largest, largest_total = node.first_child, 0.0
    for child in range(node.first_child, node.end_child):
        total, _ = total_and_errors(counts[child])
        if total > largest_total:
            largest, largest_total = child, total
    return largest


@helper
def _raise(node: np.record, child: np.record) -> None:
    node.column, node.cut = child.column, child.cut
    node.first_child, node.end_child = child.first_child, child.end_child


@helper
def _pessimistic_errors(counts: np.ndarray, confidence: Confidence) -> float:
    """The upper confidence limit of a leaf's errors: exact for none, Wilson's from one, and a straight line between."""
    total, wrong = total_and_errors(counts)
    if wrong >= 1:
        return _wilson_limit(total, wrong, confidence.deviates)
    if_none = total * (1 - confidence.level ** (1 / total))
    return if_none + wrong * (_wilson_limit(total, 1.0, confidence.deviates) - if_none)


@helper
def _wilson_limit(total: float, wrong: float, z: float) -> float:
    if wrong + 0.5 >= total:
        return max(total, wrong)
    corrected = wrong + 0.5
    spread = z * math.sqrt(corrected * (1 - corrected / total) + z * z / 4)
    return total * (corrected + z * z / 2 + spread) / (total + z * z)


@kernel
def _blend(
    nodes: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    is_numeric: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Add up the class shares of the nodes at which the parts of each row stop."""
    stack, shares = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.float64)
    for row in range(len(slots)):
        stack[0], shares[0], height = 0, 1.0, 1
        while height:
            height -= 1
            index = stack[height]
            node, first, end = nodes[index], 0, 0
            if node.column != LEAF:
                key = key_of(slots[row, node.column], starts[node.column], is_numeric[node.column], node.cut)
                child = find_child(nodes, node, key)
                if key == MISSING:
                    first, end = node.first_child, node.end_child
                elif child != NOWHERE:
                    first, end = child, child + 1
            for child in range(first, end):
                shares[child] = shares[index] * (totals[child] / totals[index] if end - first > 1 else 1.0)
                stack[height] = child
                height += 1
            if first == end:
                for label in range(counts.shape[1]):
                    probabilities[row, label] += shares[index] * counts[index, label] / totals[index]
