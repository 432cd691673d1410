"""Turns the user's columns into the small integers on which every learner works.

Each value of each column gets a *slot*, numbered across all columns, so that one flat array can count them all. A
column's first slot means "missing" and its last "not seen in training". Between them lie a numeric column's distinct
values in ascending order, or a nominal column's in order of first appearance, which no spelling can change.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from sklearn.utils import check_array

from .jit import kernel

Column: TypeAlias = np.ndarray | ExtensionArray


@dataclass
class Coding:
    """The slots of a training table."""

    names: list[Any]
    values: list[np.ndarray]  # for each column, an array of its numbers or categories
    is_numeric: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        """Each column's first slot, then the number of slots."""
        return np.cumsum([0, *(len(values) + 2 for values in self.values)], dtype=np.int64)

    @cached_property
    def numbers(self) -> np.ndarray:
        """The number in each slot; NaN where there is none."""
        numbers = np.full(self.starts[-1], np.nan)
        for column in np.flatnonzero(self.is_numeric):
            numbers[self.starts[column] + 1 : self.starts[column + 1] - 1] = self.values[column]
        return numbers

    def value(self, column: int, slot: int) -> Any:
        value = self.values[column][slot - self.starts[column] - 1]
        return value.item() if isinstance(value, np.generic) else value

    def encode(self, columns: list[Column]) -> np.ndarray:
        """The slots of new rows. A new number takes the slot of the next one up, which keeps every `<=` test true."""
        slots = np.empty((len(columns), len(columns[0])), np.uint32)
        for i, (column, values) in enumerate(zip(columns, self.values, strict=True)):
            if self.is_numeric[i]:
                numbers = as_numbers(column, self.names[i])
                codes = np.where(np.isnan(numbers), -1, np.searchsorted(values, numbers))
            else:
                codes, found = _factorize(column, self.names[i])
                places = pd.Index(values, dtype=object).get_indexer(pd.Index(found, dtype=object))
                codes = np.append(np.where(places < 0, len(values), places), -1)[codes]
            slots[i] = codes + (self.starts[i] + 1)
        return np.ascontiguousarray(slots.T)


def learn_coding(names: list[Any], columns: list[Column]) -> tuple[Coding, np.ndarray]:
    """The coding of these columns, and their slots with one line per column."""
    is_numeric = np.array([column.dtype.kind in "iuf" for column in columns])
    slots = np.empty((len(columns), len(columns[0])), np.uint32)
    all_values, start = [], 0
    for i, (name, column) in enumerate(zip(names, columns, strict=True)):
        codes, values = _rank(as_numbers(column, name)) if is_numeric[i] else _factorize(column, name)
        np.add(codes, start + 1, out=slots[i], casting="unsafe")
        all_values.append(values)
        start += len(values) + 2
    return Coding(names, all_values, is_numeric), slots


def read_columns(X: Any) -> tuple[list[Any], list[Column]]:
    """The names and columns of a DataFrame or an array. An array's columns are named x0, x1 and so on."""
    if not isinstance(X, pd.DataFrame):
        dtype = object if isinstance(X, list) else None  # or NumPy would turn numbers beside text into text
        array = check_array(X, dtype=dtype, ensure_all_finite=False)
        return [f"x{i}" for i in range(array.shape[1])], [_inferred(column) for column in array.T]
    if X.empty:
        raise ValueError(f"X has shape {X.shape}, but at least one row and one column are needed.")
    return list(X.columns), [_inferred(column.array) for _, column in X.items()]


def as_numbers(column: Column, name: Any) -> np.ndarray:
    try:
        numbers = np.asarray(column, float) if column.dtype.kind == "f" else _nullable_as_numbers(column)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} held numbers in training, but now holds other values.") from error
    if np.isinf(numbers).any():
        raise ValueError(f"Column {name!r} contains infinity. Use NaN for a missing value.")
    return numbers


def _nullable_as_numbers(column: Column) -> np.ndarray:
    return pd.array(column, copy=False).to_numpy(float, na_value=np.nan)


def _inferred(column: Column) -> Column:
    """A column of Python objects that are all numbers is numeric."""
    if column.dtype.type is not np.object_:
        return column
    kind = pd.api.types.infer_dtype(column)
    is_numeric = kind in ("integer", "floating", "mixed-integer-float", "decimal")
    return _nullable_as_numbers(column) if is_numeric else column


def _rank(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, codes = np.unique(np.fmin(numbers, np.inf), return_inverse=True)  # NaN as infinity, which sorts faster
    if values[-1] == np.inf:
        values = values[:-1]
        codes[codes == len(values)] = -1
    return codes, values


def _factorize(column: Column, name: Any) -> tuple[np.ndarray, np.ndarray]:
    """Codes in order of first appearance, -1 for missing, and the values that they stand for."""
    if column.dtype.kind in "mMc":
        raise TypeError(f"Column {name!r} is of type {column.dtype}. Convert it to numbers or categories.")
    if isinstance(column, pd.Categorical):
        codes, order = column.codes.astype(np.int32), np.empty(len(column.categories), np.int32)
        size = _renumber(codes, np.full(len(order), -1, np.int32), order)
        return codes, np.asarray(column.categories, object)[order[:size]]
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        raise TypeError(f"Column {name!r}: each value of the X argument must be a string or a number.") from error
    return codes, np.asarray(values, object)


@kernel
def _renumber(codes: np.ndarray, new_codes: np.ndarray, order: np.ndarray) -> int:
    """What `pd.factorize` does, in place and without hashing: several times as fast."""
    size = 0
    for row in range(len(codes)):
        if codes[row] >= 0:
            code = np.uint32(codes[row])
            if new_codes[code] < 0:
                new_codes[code], order[size] = size, code
                size += 1
            codes[row] = new_codes[code]
    return size
