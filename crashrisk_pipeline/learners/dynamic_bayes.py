"""A dynamic Bayesian network whose class is the last state of a Markov chain.

Arrays of probabilities are indexed by slice, state and row, so that each step works on all the rows at once.
"""

from numbers import Integral, Real

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.utils import check_scalar

from .base import TableClassifier
from .coding import Column, as_numbers
from .table import Table


class DynamicBayesClassifier(TableClassifier):
    """Classifies short sequences. In each time slice one state is the parent of every observed variable.

    The state follows a stationary Markov chain and has one value for each class. The class is the state of the latest
    slice; earlier states are hidden, and the chain is learned by expectation-maximisation. Inference is exact, and
    sums over missing and unseen values. With one slice this is the static network, naive Bayes.

    What each state emits is counted in the latest slice, where the state is known. Were that left to EM too, the many
    hidden states would outvote the known ones, and come to stand for whatever varies most, such as the rush hour.

    Parameters
    ----------
    n_slices : the columns are this many blocks of the same variables in the same order, the earliest block first.
    n_bins : the number of quantile bins of a numeric variable, which all slices share.
    alpha : the count added to every cell of every table.
    max_iter, tol : learning stops after this many rounds, or once a round gains less log-likelihood a row than `tol`.

    Attributes
    ----------
    initial_ : the probability of each of `classes_` in the earliest slice.
    transition_ : the probability of going from the state of a row to that of a column.
    emissions_ : for each variable, the probability of each level (rows) in each state (columns).
    levels_ : for each variable, its categories or its bins.
    log_likelihoods_ : the log-likelihood a row after each round, with the prior that `alpha` stands for.
    """

    def __init__(
        self, *, n_slices: int = 1, n_bins: int = 5, alpha: float = 1.0, max_iter: int = 100, tol: float = 1e-4
    ) -> None:
        self.n_slices = n_slices
        self.n_bins = n_bins
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol

    def _fit(self, table: Table) -> None:
        self._check_parameters(table)
        columns = self._decode(table)
        variables = len(columns) // self.n_slices
        self.levels_ = [self._levels(columns[i::variables], table.weights) for i in range(variables)]
        self._starts = np.cumsum([0, *map(len, self.levels_)])
        observed = self._observed(columns)
        # States are numbered as `classes_` is, and the table's labels from the rarest class up.
        self._state_of_label = np.searchsorted(self.classes_, self._class_of_label)
        last_state = np.eye(table.n_classes)[self._state_of_label[table.labels]]
        seen = observed[-len(last_state) :].T @ (last_state * table.weights[:, None])
        self.emissions_ = [self._shares(counts, axis=0) for counts in np.split(seen, self._starts[1:-1])]
        self._learn_chain(*self._evidence(observed, last_state.T), table.weights, table.weights @ last_state)

    def _learn_chain(self, evidence: np.ndarray, log_scale: np.ndarray, weights: np.ndarray, first: np.ndarray) -> None:
        """EM, from the guess that the classes were as common in the first slice, and that states tend to last."""
        moves = first[:, None] * (0.8 * np.eye(len(first)) + 0.2 / len(first))
        history: list[float] = []
        for _ in range(self.max_iter):
            self.initial_, self.transition_ = self._shares(first, axis=0), self._shares(moves, axis=1)
            first, moves, log_likelihoods = self._expect(evidence, weights)
            log_prior = self.alpha * (np.log(self.initial_).sum() + np.log(self.transition_).sum())
            history.append((weights @ (log_likelihoods + log_scale) + log_prior) / weights.sum())
            if len(history) > 1 and history[-1] - history[-2] < self.tol:
                break
        self.log_likelihoods_, self.n_iter_ = np.array(history), len(history)

    def _probabilities(self, columns: list[Column]) -> np.ndarray:
        evidence, _ = self._evidence(self._observed(columns))
        filtered, _ = self._forward(evidence)
        return filtered[-1, self._state_of_label].T

    def _check_parameters(self, table: Table) -> None:
        check_scalar(self.n_slices, "n_slices", Integral, min_val=1)
        check_scalar(self.n_bins, "n_bins", Integral, min_val=2)
        check_scalar(self.alpha, "alpha", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)
        if len(table.is_numeric) % self.n_slices:
            raise ValueError(f"{len(table.is_numeric)} columns cannot be {self.n_slices} slices of the same variables.")
        is_numeric = table.is_numeric.reshape(self.n_slices, -1)
        if (is_numeric != is_numeric[0]).any():
            raise ValueError("A variable is numeric in one slice and not in another. Order the columns slice by slice.")

    def _decode(self, table: Table) -> list[Column]:
        """The table's values: slots are numbered column by column, and the slices must share their levels."""
        return [
            table.numbers[slots] if is_numeric else np.array([None, *values], dtype=object)[slots - start]
            for slots, start, is_numeric, values in zip(
                table.slots.T, table.starts[:-1], table.is_numeric, self._coding.values, strict=True
            )
        ]

    def _levels(self, slices: list[Column], weights: np.ndarray) -> pd.Index:
        values, weights = np.concatenate(slices), np.tile(weights, len(slices))
        values, weights = values[pd.notna(values)], weights[pd.notna(values)]
        if values.dtype == object:
            return pd.Index(pd.unique(values), dtype=object)
        cuts = np.unique(values)
        if len(cuts) > self.n_bins:
            shares = np.arange(1, self.n_bins + 1) / self.n_bins
            cuts = np.unique(np.quantile(values, shares, weights=weights, method="inverted_cdf"))
        return pd.IntervalIndex.from_breaks([-np.inf, *cuts[:-1], np.inf])

    def _observed(self, columns: list[Column]) -> csr_array:
        """A line for each slice and row, with a one at each level that was seen there."""
        n_rows, lines, places = len(columns[0]), [], []
        for i, column in enumerate(columns):
            time, variable = divmod(i, len(self.levels_))
            levels = self.levels_[variable]
            if isinstance(levels, pd.IntervalIndex):
                numbers = as_numbers(column, self._coding.names[i])
                level = np.where(np.isnan(numbers), -1, np.searchsorted(levels.right, numbers))
            else:
                level = levels.get_indexer(pd.Index(column, dtype=object))
            rows = np.flatnonzero(level >= 0)
            lines.append(time * n_rows + rows)
            places.append(self._starts[variable] + level[rows])
        cells = np.concatenate(lines), np.concatenate(places)
        return csr_array((np.ones(len(cells[0])), cells), shape=(self.n_slices * n_rows, self._starts[-1]))

    def _evidence(self, observed: csr_array, allowed: np.ndarray | float = 1) -> tuple[np.ndarray, np.ndarray]:
        """P(observations | state), scaled against underflow, and each row's log of the scale.

        `allowed` is zero for the last states that a known class rules out.
        """
        logs = observed @ np.log(np.vstack(self.emissions_))
        logs = np.ascontiguousarray(logs.reshape(self.n_slices, -1, logs.shape[1]).transpose(0, 2, 1))
        logs[-1] = np.where(allowed, logs[-1], -np.inf)
        largest = logs.max(axis=1, keepdims=True)
        return np.exp(logs - largest), largest.sum(axis=(0, 1))

    def _forward(self, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P(state | the slices so far), and P(this slice | the earlier ones)."""
        filtered, likelihood = np.empty_like(evidence), np.empty_like(evidence[:, 0])
        expected = self.initial_[:, None]
        for time in range(self.n_slices):
            joint = expected * evidence[time]
            likelihood[time] = joint.sum(axis=0)
            filtered[time] = joint / likelihood[time]
            expected = self.transition_.T @ filtered[time]
        return filtered, likelihood

    def _expect(self, evidence: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The expected weight of each first state and of each move between states, and each row's log-likelihood."""
        filtered, likelihood = self._forward(evidence)
        backward, moves = weights, np.zeros_like(self.transition_)
        for time in range(self.n_slices - 1, 0, -1):
            ahead = evidence[time] * backward / likelihood[time]
            moves += self.transition_ * (filtered[time - 1] @ ahead.T)
            backward = self.transition_ @ ahead
        return (filtered[0] * backward).sum(axis=1), moves, np.log(likelihood).sum(axis=0)

    def _shares(self, counts: np.ndarray, axis: int) -> np.ndarray:
        return (counts + self.alpha) / (counts + self.alpha).sum(axis=axis, keepdims=True)
