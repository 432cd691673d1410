"""Fits cells on one set of training rows. This is the code that runs on the workers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from crashrisk_pipeline.modelling.design import Cell
from crashrisk_pipeline.modelling.encoding import Encoder
from crashrisk_pipeline.modelling.resampling import NotApplicableError, resample, sample_rows

OK, NOT_APPLICABLE, FAILED = "ok", "not applicable", "failed"


@dataclass(frozen=True)
class Fitted:
    model: Any
    features: list[str]
    encoder: Encoder | None
    seen: np.ndarray  # the classes that were left in training; empty for a quantity
    n_classes: int

    def encode(self, x: pd.DataFrame) -> Any:
        return self.encoder.transform(x) if self.encoder else x[self.features]

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        """A column of uncalibrated probabilities for each class, or the one column of a quantity."""
        return self.predict_encoded(self.encode(x))

    def predict_encoded(self, encoded: Any) -> np.ndarray:
        if not self.n_classes:
            return np.asarray(self.model.predict(encoded), dtype=float)[:, None]
        probabilities = np.zeros((len(encoded), self.n_classes))
        probabilities[:, self.seen] = self.model.predict_proba(encoded)
        return probabilities


class Training:
    """Training rows, encoded and resampled once for all the cells that treat them alike."""

    def __init__(self, cell: Cell, x: pd.DataFrame, y: np.ndarray, n_classes: int) -> None:
        if x.columns.empty:
            raise NotApplicableError("Feature reduction left nothing.")
        self.features, self.n_classes = list(x.columns), n_classes
        self.encoder = (
            None
            if cell.encoding == "none"
            else Encoder(cell.encoding == "rates", not n_classes, cell.encoding == "marked")
        )
        self.x: Any = self.encoder.fit_transform(x, y) if self.encoder else x
        self.y = y
        self.notes: list[str] = []
        if cell.resampler != "none":
            self.x, self.y, self.notes = resample(cell.resampler, self.x, y)
        if n_classes and len(np.unique(self.y)) < 2:
            raise NotApplicableError("Only one class is left to train on.")

    def is_sampled_for(self, cell: Cell) -> bool:
        return cell.max_rows is not None and len(self.y) > cell.max_rows

    def fit(self, cell: Cell) -> Fitted:
        x, y, seen = self.x, self.y, np.array([], dtype=int)
        if cell.max_rows and self.is_sampled_for(cell):
            rows = sample_rows(y, cell.max_rows)
            x, y = x.take(rows, axis=0), y[rows]
        if self.n_classes:
            seen, y = np.unique(y, return_inverse=True)  # XGBoost wants classes without gaps
        return Fitted(clone(cell.model).fit(x, y), self.features, self.encoder, seen, self.n_classes)


def fit_cell(cell: Cell, x: pd.DataFrame, y: np.ndarray, n_classes: int) -> Fitted:
    return Training(cell, x, y, n_classes).fit(cell)


@dataclass(frozen=True)
class Outcome:
    """One cell on one split."""

    status: str
    notes: list[str]
    predicted: np.ndarray | None = None
    class_counts: np.ndarray | None = None  # of the training rows, after resampling


def _refusal(error: Exception) -> Outcome:
    return Outcome(NOT_APPLICABLE if isinstance(error, NotApplicableError) else FAILED, [str(error).partition("\n")[0]])


def try_cells(cells: list[Cell], x: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, n_classes: int) -> list[Outcome]:
    """Fit cells that share their training rows and predict the test rows. One that cannot be fitted stops no other."""
    try:
        training = Training(cells[0], x, y, n_classes)
    except (ValueError, RuntimeError) as error:
        return [_refusal(error)] * len(cells)
    encoded = training.encoder.transform(test) if training.encoder else test
    counts = np.bincount(training.y, minlength=n_classes) if n_classes else None
    outcomes = []
    for cell in cells:
        sampled = [f"Fitted on a sample of {cell.max_rows:,} rows."] if training.is_sampled_for(cell) else []
        try:
            predicted = training.fit(cell).predict_encoded(encoded)
            if not np.isfinite(predicted).all():
                raise ValueError("The model predicted values that are not numbers.")
            outcomes.append(Outcome(OK, training.notes + sampled, predicted, counts))
        except (ValueError, RuntimeError) as error:
            outcomes.append(_refusal(error))
    return outcomes
