"""The scikit-learn side of the classifiers, written once."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .coding import Column, read_columns
from .table import Table, build_table


class TableClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier of numeric and nominal columns. Subclasses see only slots, and labels from the rarest class up."""

    @abstractmethod
    def _fit(self, table: Table) -> None: ...

    @abstractmethod
    def _probabilities(self, columns: list[Column]) -> np.ndarray: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a DataFrame or an array. A row of weight two counts as two rows."""
        table, self._coding, self._class_of_label = build_table(X, y, sample_weight)
        validate_data(self, X, skip_check_array=True)
        self.classes_ = np.sort(self._class_of_label)
        self._fit(table)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row."""
        probabilities = self._probabilities(self._read(X))
        # A tie goes to the commoner class by the least possible margin, and not to the one first in the alphabet.
        rows, winners = np.arange(len(probabilities)), likeliest(probabilities)
        is_tied = winners != probabilities.argmax(axis=1)
        tied = rows[is_tied], winners[is_tied]
        probabilities[tied] = np.nextafter(probabilities[tied], 1)
        return probabilities[:, np.argsort(self._class_of_label)]

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _read(self, X: Any) -> list[Column]:
        check_is_fitted(self, "classes_")
        _, columns = read_columns(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return columns

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def likeliest(counts: np.ndarray) -> np.ndarray:
    """The label with the largest count along the last axis; of equals, that of the commoner class."""
    return counts.shape[-1] - 1 - counts[..., ::-1].argmax(axis=-1)
