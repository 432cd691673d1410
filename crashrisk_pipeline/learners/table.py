"""The training table that every learner starts from: coded, with equal rows folded into weights."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from .coding import Coding, learn_coding, read_columns
from .jit import kernel


class Table(NamedTuple):
    slots: np.ndarray  # rows by columns; see coding.py
    starts: np.ndarray
    is_numeric: np.ndarray
    numbers: np.ndarray
    labels: np.ndarray  # 0 is the rarest class
    weights: np.ndarray
    copies: np.ndarray  # how many rows each stands for; a whole-number sample weight counts as that many
    n_classes: int

    def subset(self, is_kept: np.ndarray) -> "Table":
        return self._replace(
            **{name: getattr(self, name)[is_kept] for name in ("slots", "labels", "weights", "copies")}
        )


def build_table(X: Any, y: Any, sample_weight: Any = None) -> tuple[Table, Coding, np.ndarray]:
    """The table, its coding, and the class that each label stands for."""
    names, columns = read_columns(X)
    labels, classes = _read_classes(y)
    weights = _read_weights(sample_weight, len(labels))
    check_consistent_length(columns[0], labels, weights)
    if not weights.all():
        kept = weights > 0
        columns, labels, weights = [column[kept] for column in columns], labels[kept], weights[kept]

    by_weight = np.argsort(np.bincount(labels, weights, len(classes)), kind="stable")
    labels = np.argsort(by_weight).astype(np.uint32)[labels]
    coding, slots = learn_coding(names, columns)
    hashes = _hash_rows(slots, labels)
    slots, labels, places = _fold_rows(slots, labels, hashes, np.argsort(hashes))
    copies = np.bincount(places, weights if (weights == weights.round()).all() else None).astype(np.int64)
    weights = np.bincount(places, weights)
    table = Table(slots, coding.starts, coding.is_numeric, coding.numbers, labels, weights, copies, len(classes))
    return table, coding, classes[by_weight]


def _read_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    labels, found = pd.factorize(y if isinstance(y, pd.Series) else column_or_1d(y, warn=True))
    classes = np.asarray(found)
    if (labels < 0).any():
        raise ValueError("Input y contains NaN. Leave out the rows whose class is unknown.")
    if classes.dtype == object and pd.api.types.infer_dtype(classes) != "string":
        classes = pd.Series(classes).infer_objects().to_numpy()
    if classes.dtype.kind == "f" and not (np.isfinite(classes).all() and (classes == classes.round()).all()):
        raise ValueError("Unknown label type: y is continuous, and a classifier needs classes.")
    return labels, classes


def _read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Weights count rows. Those that sum to one, as boosting's do, are shares of the number of rows."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, order="C", copy=True, input_name="sample_weight")
    if weights.ndim != 1 or (weights < 0).any():
        raise ValueError("sample_weight must hold one number for each row, and none may be negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero. At least one must be positive.")
    return weights * np.count_nonzero(weights) if np.isclose(weights.sum(), 1) else weights


@kernel
def _hash_rows(columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(labels), np.uint64)
    for row in range(len(labels)):
        hashes[row] = np.uint64(labels[row]) << np.uint64(32)
    for column in range(len(columns)):
        for row in range(len(labels)):
            mixed = (hashes[row] ^ columns[column, row]) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] = mixed ^ (mixed >> np.uint64(29))
    return hashes


@kernel
def _fold_rows(
    columns: np.ndarray, labels: np.ndarray, hashes: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows, their labels, and the place among them of each original row.

    They come in order of their hashes, so that a row of weight two and two equal rows give one and the same table.
    """
    slots = np.empty((len(labels), len(columns)), np.uint32)
    new_labels, places = np.empty(len(labels), np.uint32), np.empty(len(labels), np.int64)
    size = 0
    for i in range(len(order)):
        row = order[i]
        new_labels[size] = labels[row]
        for column in range(len(columns)):
            slots[size, column] = columns[column, row]
        is_repeat = i > 0 and hashes[row] == hashes[order[i - 1]] and labels[row] == new_labels[size - 1]
        if is_repeat:
            for column in range(len(columns)):
                is_repeat &= slots[size, column] == slots[size - 1, column]
        size += not is_repeat
        places[row] = size - 1
    return slots[:size], new_labels[:size], places
