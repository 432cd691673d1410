"""Growing a tree and sending rows down it, for C4.5 and the logistic model tree alike.

A tree is an array of nodes in which a parent comes before its children, and siblings lie together in order of key. A
row's *key* at a node says which branch it takes: 0 for a missing value, 1 or 2 for the sides of a threshold, or else
the value's place in its column. Only keys that training rows had get a branch.
"""

from typing import NamedTuple

import numpy as np

from .entropy import TINY
from .jit import helper, kernel
from .splitting import LEAF, Splitter, choose_split
from .table import Table

NODE = np.dtype([(field, np.int64) for field in ("parent", "key", "column", "cut", "first_child", "end_child")])
MISSING = 0
NOWHERE = -1


class Tree(NamedTuple):
    nodes: np.ndarray
    counts: np.ndarray  # nodes by classes


class Branches(NamedTuple):
    """Rows sorted by key: those with key `k` lie from `bounds[k]` to `bounds[k + 1]`."""

    bounds: np.ndarray
    rows: np.ndarray
    weights: np.ndarray


def grow_tree(table: Table, weights: np.ndarray, splitter: Splitter, plan: np.ndarray | None = None) -> Tree:
    """Grow an unpruned tree. Given a `plan`, such as a pruned tree's nodes, make its splits and no others."""
    rows = np.flatnonzero(weights).astype(np.uint32)
    plan = np.empty(0, NODE) if plan is None else plan
    capacity = 2 * len(rows)  # too few only if missing values send rows down several branches
    while True:
        tree = Tree(np.zeros(capacity, NODE), np.zeros((capacity, table.n_classes)))
        if size := _grow(table, rows, weights[rows], splitter, plan, tree):
            return Tree(tree.nodes[:size].copy(), tree.counts[:size].copy())
        capacity *= 4


@kernel
def _grow(table: Table, rows: np.ndarray, weights: np.ndarray, splitter: Splitter, plan: np.ndarray, tree: Tree) -> int:
    """Fill the tree and return its size, or 0 if it has too little room."""
    nodes, size = tree.nodes, 1
    nodes[0].parent = NOWHERE
    stack = [(0, 0, rows, weights)]
    while len(stack):
        index, planned, rows, weights = stack.pop()
        node = nodes[index]
        count_classes(table, rows, weights, tree.counts[index])
        total, errors = total_and_errors(tree.counts[index])
        node.column = LEAF
        if len(plan) and planned != NOWHERE:
            node.column, node.cut = plan[planned].column, plan[planned].cut
        elif not len(plan) and errors > TINY and total >= 2 * splitter.min_leaf - TINY:
            node.column, node.cut = choose_split(table, rows, weights, total, splitter)
        if node.column == LEAF:
            continue

        branches = partition(table, node, rows, weights)
        node.first_child = size
        for key in range(len(branches.bounds) - 1):
            start, end = branches.bounds[key], branches.bounds[key + 1]
            if start == end:
                continue
            if size == len(nodes):
                return 0
            nodes[size].parent, nodes[size].key = index, key
            planned_child = find_child(plan, plan[planned], key) if len(plan) else NOWHERE
            stack.append((size, planned_child, branches.rows[start:end], branches.weights[start:end]))
            size += 1
        node.end_child = size
    return size


@kernel
def partition(table: Table, node: np.record, rows: np.ndarray, weights: np.ndarray) -> Branches:
    """Share rows among a node's branches. One with a missing value goes down each, in proportion to the others."""
    slots, cut = table.slots[:, node.column], node.cut
    first, is_numeric = table.starts[node.column], table.is_numeric[node.column]
    n_keys = 3 if is_numeric else table.starts[node.column + 1] - first
    keys, cursors, shares = np.empty(len(rows), np.uint32), np.empty(n_keys, np.uint32), np.empty(n_keys, np.float64)
    for key in range(n_keys):
        cursors[key], shares[key] = 0, 0.0
    for i in range(len(rows)):
        keys[i] = key_of(slots[rows[i]], first, is_numeric, cut)
    for i in range(len(rows)):
        cursors[keys[i]] += 1
        shares[keys[i]] += weights[i]

    bounds = np.empty(n_keys + 1, np.int64)
    bounds[0], bounds[1], known = 0, 0, 0.0
    for key in range(1, n_keys):
        bounds[key + 1] = bounds[key] + (cursors[key] + cursors[MISSING] if cursors[key] else 0)
        cursors[key] = bounds[key]
        known += shares[key]

    branches = Branches(bounds, np.empty(bounds[n_keys], np.uint32), np.empty(bounds[n_keys], np.float64))
    for i in range(len(rows)):
        own_key = keys[i]
        if own_key != MISSING:
            place = cursors[own_key]
            branches.rows[place], branches.weights[place], cursors[own_key] = rows[i], weights[i], place + 1
            continue
        for key in range(1, n_keys):
            if bounds[key + 1] > bounds[key]:
                branches.rows[cursors[key]], branches.weights[cursors[key]] = rows[i], weights[i] * shares[key] / known
                cursors[key] += 1
    return branches


@kernel
def descend(nodes: np.ndarray, slots: np.ndarray, starts: np.ndarray, is_numeric: np.ndarray) -> np.ndarray:
    """The node at which each row stops: a leaf, or one that has no branch for its value."""
    stops = np.empty(len(slots), np.int64)
    for row in range(len(slots)):
        index = np.int64(0)
        while index != NOWHERE:
            stops[row], node = index, nodes[index]
            if node.column == LEAF:
                break
            key = key_of(slots[row, node.column], starts[node.column], is_numeric[node.column], node.cut)
            index = np.int64(find_child(nodes, node, key))
    return stops


@helper
def key_of(slot: int, first_slot: int, is_numeric: bool, cut: int) -> int:
    return 1 + (slot > cut) if is_numeric and slot != first_slot else slot - first_slot


@helper
def find_child(nodes: np.ndarray, node: np.record, key: int) -> int:
    low, high = node.first_child, node.end_child
    while high - low > 1:
        middle = (low + high) // 2
        if nodes[middle].key <= key:
            low = middle
        else:
            high = middle
    return low if nodes[low].key == key else NOWHERE


@helper
def count_classes(table: Table, rows: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    for label in range(len(counts)):
        counts[label] = 0
    for i in range(len(rows)):
        counts[table.labels[rows[i]]] += weights[i]


@helper
def total_and_errors(counts: np.ndarray) -> tuple[float, float]:
    """The weight of all classes, and of all but the largest."""
    total = largest = 0.0
    for label in range(len(counts)):
        total += counts[label]
        largest = max(largest, counts[label])
    return total, total - largest
