"""The chosen cell, refitted on the stored dataset: the store keeps rows and never a pickled model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.calibration import Calibrator
from crashrisk_pipeline.modelling.design import Cell
from crashrisk_pipeline.modelling.experiment import Experiment, predicted_in
from crashrisk_pipeline.modelling.explanation import contributions
from crashrisk_pipeline.modelling.fitting import Fitted
from crashrisk_pipeline.store import Connection

REASONS = 3


@dataclass(frozen=True)
class Winner:
    experiment: Experiment
    cell: Cell
    fitted: Fitted
    calibrate: Calibrator

    @classmethod
    def refit(cls, db: Connection, experiment: Experiment) -> "Winner":
        cell = experiment.design.cell(db.table("verdict").df()["cell"].iloc[0])
        held_out = db.table("winner_predictions").df()
        calibrate = Calibrator(predicted_in(held_out), experiment.dataset.y[held_out["row"]])
        return cls(experiment, cell, experiment.fit(cell)[0], calibrate)

    @property
    def training(self) -> pd.DataFrame:
        return self.experiment.dataset.x[self.fitted.features]

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        """Calibrated probabilities, a column a class; or the one column of a quantity."""
        return self.calibrate(self.fitted.predict(x))

    def risk(self, x: pd.DataFrame) -> np.ndarray:
        """The probability of the most serious class, or the quantity."""
        return self.predict(x)[:, -1]

    def reasons(
        self, x: pd.DataFrame, shown: pd.DataFrame | None = None, labels: Mapping[str, str] | None = None
    ) -> pd.Series:
        """For each row, the features of `shown` (by default `x`) that most raise its risk, with their values there."""
        shown, labels = x if shown is None else shown, labels or self.experiment.dataset.labels
        lifts = contributions(self.risk, x, self.training.filter(list(shown)))
        values = shown[lifts.columns].to_numpy(dtype=object)
        leading = np.argsort(-lifts.to_numpy(), axis=1, kind="stable")[:, :REASONS]
        return pd.Series(
            [
                "; ".join(f"{labels[lifts.columns[i]]}: {_shown(row[i])}" for i in order if lift[i] > 1e-6)
                for row, lift, order in zip(values, lifts.to_numpy(), leading, strict=True)
            ],
            index=x.index,
            dtype="str",
        )

    def outside_training(self, x: pd.DataFrame) -> pd.Series:
        """For each row, the features whose values lie beyond any that the model has seen, as a blank may."""
        outside = pd.DataFrame(
            {
                name: ~x[name].isin(seen.unique()) if seen.dtype == "category" else ~x[name].between(*_range(seen))
                for name, seen in self.training.items()
            }
        )
        outside &= x[outside.columns].notna() | self.training.notna().all()
        return pd.Series(["; ".join(outside.columns[row]) for row in outside.to_numpy()], index=x.index, dtype="str")


def _range(column: pd.Series) -> tuple[float, float]:
    return column.min(), column.max()


def _shown(value: object) -> str:
    if pd.isna(value):
        return "unknown"
    return np.format_float_positional(value, 3, fractional=False, trim="-") if isinstance(value, float) else str(value)
