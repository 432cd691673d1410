"""Random, stratified parts of a table. The copies in a folded row go their own ways, as if never folded."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .jit import kernel
from .table import Table


def make_seed(random_state: Any) -> np.ndarray:
    """The state of the generator that `draw` advances."""
    seed = (
        random_state
        if isinstance(random_state, int | np.integer)
        else check_random_state(random_state).randint(2**31 - 1)
    )
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


def training_weights(table: Table, n_folds: int, seed: np.ndarray) -> Iterator[np.ndarray]:
    """For each fold, the weight of each row outside it."""
    rows, left = np.arange(len(table.labels), dtype=np.uint32), table.copies
    for remaining in range(n_folds, 0, -1):
        drawn = draw(table._replace(copies=left), rows, 1 / remaining, seed)
        left = left - drawn
        yield table.weights * (1 - drawn / table.copies)


@kernel
def draw(table: Table, rows: np.ndarray, share: float, seed: np.ndarray) -> np.ndarray:
    """How many of each row's copies are in a random share of each class. This is Knuth's selection sampling."""
    unseen, wanted = np.empty(table.n_classes, np.int64), np.empty(table.n_classes, np.int64)
    for label in range(table.n_classes):
        unseen[label] = 0
    for i in range(len(rows)):
        unseen[table.labels[rows[i]]] += table.copies[rows[i]]
    for label in range(table.n_classes):
        wanted[label] = np.int64(unseen[label] * share + 0.5)

    drawn, state = np.empty(len(rows), np.int64), seed[0]
    for i in range(len(rows)):
        label, count = table.labels[rows[i]], 0
        for _ in range(table.copies[rows[i]]):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's MMIX generator
            is_drawn = np.int64(state >> np.uint64(33)) * unseen[label] >> 31 < wanted[label]
            count += is_drawn
            wanted[label] -= is_drawn
            unseen[label] -= 1
        drawn[i] = count
    seed[0] = state
    return drawn
