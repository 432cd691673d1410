"""Random parts of a table whose equal rows have been folded together."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .table import Table


def make_generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(random_state if isinstance(random_state, int) else _draw_seed(random_state))


def deal(table: Table, rows: np.ndarray, n_folds: int, generator: np.random.Generator) -> np.ndarray:
    """The weight of each of `rows` in each fold, one line per fold.

    Lone rows are dealt in turn, class by class. The copies in a folded row go their own ways, as if never folded.
    """
    copies = table.copies[rows]
    shares = np.zeros((n_folds, len(rows)))
    lone = generator.permutation(np.flatnonzero(copies == 1))
    lone = lone[np.argsort(table.labels[rows[lone]].astype(np.uint16), kind="stable")]  # 16 bits sort in linear time
    for fold in range(n_folds):
        shares[fold, lone[fold::n_folds]] = 1
    folded = np.flatnonzero(copies > 1)
    shares[:, folded] = generator.multinomial(copies[folded], [1 / n_folds] * n_folds).T / copies[folded]
    return shares * table.weights[rows]


def _draw_seed(random_state: Any) -> int:
    return check_random_state(random_state).randint(2**31 - 1)
