"""The training table that every learner starts from: coded, with equal rows folded into weights."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from .coding import Coding, learn_coding, read_columns
from .jit import kernel, look_ahead

MAX_COPIES = 200_000  # in all; beyond it, sample weights count as fewer and heavier copies


class Table(NamedTuple):
    slots: np.ndarray  # rows by columns; see coding.py
    starts: np.ndarray
    is_numeric: np.ndarray
    numbers: np.ndarray
    labels: np.ndarray  # 0 is the rarest class
    weights: np.ndarray
    copies: np.ndarray  # how many rows each stands for; a whole-number sample weight counts as that many
    n_classes: int

    def cross_tabulate(self, first: np.ndarray, n_first: int, second: np.ndarray, n_second: int) -> np.ndarray:
        """The weight of the rows with each pair of codes."""
        return np.bincount(first * np.int64(n_second) + second, self.weights, n_first * n_second).reshape(-1, n_second)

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
    slots, labels, places = _fold_rows(slots, labels)
    is_counts = (weights == weights.round()).all()
    copies = np.bincount(places, np.ceil(weights / max(1, weights.sum() / MAX_COPIES)) if is_counts else None)
    weights, copies = np.bincount(places, weights), copies.astype(np.int64)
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


def _fold_rows(columns: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows, their labels, and the place among them of each original row.

    They come in order of their hashes, so that a row of weight two and two equal rows give one and the same table.
    """
    hashes, places = labels.astype(np.uint64) << 32, np.empty(len(labels), np.uint32)
    _hash_rows(columns, hashes)
    size = _place_rows(columns, labels, hashes, np.argsort(hashes), places)
    slots, new_labels = np.empty((size, len(columns)), np.uint32), np.empty(size, np.uint32)
    _move_rows(columns, places, slots)
    new_labels[places] = labels
    return slots, new_labels, places


@kernel
def _hash_rows(columns: np.ndarray, hashes: np.ndarray) -> None:
    for column in range(len(columns)):
        for row in range(len(hashes)):
            mixed = (hashes[row] ^ columns[column, row]) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] = mixed ^ (mixed >> np.uint64(29))


@kernel
def _place_rows(
    columns: np.ndarray, labels: np.ndarray, hashes: np.ndarray, order: np.ndarray, places: np.ndarray
) -> int:
    size = 0
    for i in range(len(order)):
        row, previous = order[i], order[i - 1]
        is_repeat = i > 0 and hashes[row] == hashes[previous] and labels[row] == labels[previous]
        for column in range(len(columns) if is_repeat else 0):
            is_repeat &= columns[column, row] == columns[column, previous]
        size += not is_repeat
        places[row] = size - 1
    return size


@kernel
def _move_rows(columns: np.ndarray, places: np.ndarray, slots: np.ndarray) -> None:
    for row in range(len(places)):
        place = places[row]
        look_ahead(slots, places, row, 0)
        look_ahead(slots, places, row, len(columns) - 1)
        for column in range(len(columns)):
            slots[place, column] = columns[column, row]
