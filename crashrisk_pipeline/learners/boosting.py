"""LogitBoost down a tree: each node adds a few one-column regressions to the scores that it inherits.

The scores are the classes' log odds, up to a constant. With two classes only the first is fitted, and the other's is 0.
"""

import math
from typing import NamedTuple

import numpy as np

from .jit import helper, kernel, summing_helper
from .splitting import LEAF
from .table import Table
from .tree import NOWHERE, partition

MAX_RESPONSE = 3.0  # keeps badly predicted rows from swamping a regression
MIN_ROWS = 5  # a node with fewer keeps its parent's regression
NUMERIC = -1

TERM = np.dtype([("place", np.int64), ("slot", np.int64), ("intercept", float), ("slope", float)])
"""A regression on `numbers[:, place]` if the slot is NUMERIC, on whether `slots[:, place]` is the slot otherwise."""


class Design(NamedTuple):
    """What the regressions see. Nothing is missing."""

    numbers: np.ndarray  # the numeric columns, less their means
    slots: np.ndarray  # the nominal columns
    ranges: np.ndarray  # for each of those, the first slot with a value and the one after the last


class _Space(NamedTuple):
    scores: np.ndarray  # rows by classes
    is_right: np.ndarray  # by row
    slot_sums: np.ndarray  # for each slot, the sums of w and wz; all zero between uses
    # The others hold the rows of the current node only, side by side.
    numbers: np.ndarray  # a line for each numeric column
    probabilities: np.ndarray  # a line for each class
    w: np.ndarray  # the regression's weights
    wz: np.ndarray  # and those times the working response


def boost_tree(
    table: Table, design: Design, nodes: np.ndarray, weights: np.ndarray, iterations: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each node's terms to `weights`; the rest of the table's weight is held out.

    Returns the terms (nodes by iterations by classes), and for the training and for the held-out rows how many more
    each node gets right than its parent did.
    """
    n_rows, n_classes = len(weights), table.n_classes
    terms = np.zeros((len(nodes), iterations, 1 if n_classes == 2 else n_classes), TERM)
    space = _Space(
        np.zeros((n_rows, n_classes)),
        np.zeros(n_rows, bool),
        np.zeros((table.starts[-1], 2)),
        np.empty(design.numbers.shape[::-1]),
        np.empty((n_classes, n_rows)),
        *np.empty((2, n_rows)),
    )
    gains = np.zeros((2, len(nodes)))
    _boost(table, design, nodes, np.arange(n_rows, dtype=np.uint32), weights, space, terms, gains)
    return terms, gains


@kernel
def score_rows(design: Design, nodes: np.ndarray, terms: np.ndarray, stops: np.ndarray, scores: np.ndarray) -> None:
    """Add to each row's scores the terms of every node from its stop up to the root."""
    for row in range(len(stops)):
        index = stops[row]
        while index != NOWHERE:
            for iteration in range(terms.shape[1]):
                for label in range(terms.shape[2]):
                    scores[row, label] += _value(terms[index, iteration, label], design, row)
            index = nodes[index].parent


@kernel
def _boost(
    table: Table,
    design: Design,
    nodes: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    space: _Space,
    terms: np.ndarray,
    gains: np.ndarray,
) -> None:
    stack = [(0, rows, weights)]
    while len(stack):
        index, rows, shares = stack.pop()
        node = nodes[index]
        total = 0.0
        for i in range(len(rows)):
            total += shares[i]
            for place in range(len(space.numbers)):
                space.numbers[place, i] = design.numbers[rows[i], place]
        for iteration in range(terms.shape[1] if total >= MIN_ROWS else 0):
            _boost_once(table, design, rows, shares, space, terms[index, iteration])
        gains[0, index], gains[1, index] = _newly_right(table, rows, shares, space)
        if node.column != LEAF:
            branches = partition(table, node, rows, shares)
            for child in range(node.first_child, node.end_child):
                start, end = branches.bounds[nodes[child].key], branches.bounds[nodes[child].key + 1]
                stack.append((child, branches.rows[start:end], branches.weights[start:end]))


@helper
def _boost_once(
    table: Table, design: Design, rows: np.ndarray, weights: np.ndarray, space: _Space, terms: np.ndarray
) -> None:
    _softmax(rows, space)
    step = 1.0 if table.n_classes == 2 else 1 - 1 / table.n_classes
    for label in range(len(terms)):
        for i in range(len(rows)):
            probability, is_label = space.probabilities[label, i], table.labels[rows[i]] == label
            space.wz[i] = weights[i] * (is_label - probability)
            space.w[i] = abs(space.wz[i]) * max(abs(1 - is_label - probability), 1 / MAX_RESPONSE)
        term = terms[label]
        _fit_best_column(design, rows, space, term)
        term.intercept *= step
        term.slope *= step
        for i in range(len(rows)):
            space.scores[rows[i], label] += _value(term, design, rows[i])


@helper
def _softmax(rows: np.ndarray, space: _Space) -> None:
    n_classes = len(space.probabilities)
    for i in range(len(rows)):
        row = rows[i]
        largest, total = space.scores[row, 0], 0.0
        if n_classes == 2:
            space.probabilities[0, i] = 1 / (1 + math.exp(-largest))
            continue
        for label in range(n_classes):
            largest = max(largest, space.scores[row, label])
        for label in range(n_classes):
            space.probabilities[label, i] = math.exp(space.scores[row, label] - largest)
            total += space.probabilities[label, i]
        for label in range(n_classes):
            space.probabilities[label, i] /= total


@helper
def _fit_best_column(design: Design, rows: np.ndarray, space: _Space, term: np.record) -> None:
    """Write into `term` the one-column regression that explains most of the working response."""
    best = w = wz = 0.0
    for i in range(len(rows)):
        row, row_w, row_wz = rows[i], space.w[i], space.wz[i]
        w += row_w
        wz += row_wz
        for place in range(design.slots.shape[1]):
            slot = design.slots[row, place]
            space.slot_sums[slot, 0] += row_w
            space.slot_sums[slot, 1] += row_wz
    term.intercept = wz / w if w > 0 else 0.0
    for place in range(design.slots.shape[1]):
        for value in range(design.ranges[place, 0], design.ranges[place, 1]):
            wx, wxz = space.slot_sums[value, 0], space.slot_sums[value, 1]
            space.slot_sums[value, 0] = space.slot_sums[value, 1] = 0
            explained = _fit_if_better(best, w, wz, wx, wx, wxz, term) if wx else 0.0
            if explained:
                best, term.place, term.slot = explained, place, value
    for place in range(len(space.numbers)):
        wx, wxx, wxz = _sum_numbers(space.numbers[place], space.w, space.wz, len(rows))
        explained = _fit_if_better(best, w, wz, wx, wxx, wxz, term)
        if explained:
            best, term.place, term.slot = explained, place, NUMERIC


@summing_helper
def _sum_numbers(x: np.ndarray, w: np.ndarray, wz: np.ndarray, size: int) -> tuple[float, float, float]:
    wx = wxx = wxz = 0.0
    for i in range(size):
        wx += w[i] * x[i]
        wxx += w[i] * x[i] * x[i]
        wxz += wz[i] * x[i]
    return wx, wxx, wxz


@helper
def _fit_if_better(best: float, w: float, wz: float, wx: float, wxx: float, wxz: float, term: np.record) -> float:
    """If this regression explains more than `best`, write it into `term` and return how much; else return 0."""
    variance, covariance = wxx - wx * wx / w, wxz - wx * wz / w
    if not (variance > 1e-10 * wxx and covariance * covariance > (best * (1 + 1e-9) + 1e-20) * variance):
        return 0.0
    term.slope = covariance / variance
    term.intercept = (wz - term.slope * wx) / w
    return term.slope * covariance


@helper
def _value(term: np.record, design: Design, row: int) -> float:
    if term.slope == 0:
        return term.intercept
    if term.slot == NUMERIC:
        return term.intercept + term.slope * design.numbers[row, term.place]
    return term.intercept + term.slope * (design.slots[row, term.place] == term.slot)


@helper
def _newly_right(table: Table, rows: np.ndarray, weights: np.ndarray, space: _Space) -> tuple[float, float]:
    training = held_out = 0.0
    for i in range(len(rows)):
        row = rows[i]
        is_right = _top_label(space.scores, row) == table.labels[row]
        change = np.float64(is_right) - np.float64(space.is_right[row])
        space.is_right[row] = is_right
        training += change * weights[i]
        held_out += change * (table.weights[row] - weights[i])
    return training, held_out


@helper
def _top_label(scores: np.ndarray, row: int) -> int:
    top = 0
    for label in range(1, scores.shape[1]):
        top = label if scores[row, label] >= scores[row, top] else top
    return top
