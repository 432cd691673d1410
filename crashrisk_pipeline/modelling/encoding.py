"""From columns of numbers and categories, with blanks, to the matrix that most models need."""

import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, TargetEncoder

MAX_CATEGORIES = 25  # rarer values share one column
RATE_FOLDS = 5


class Encoder:
    """Blanks become the training median, or a category of their own; then every column runs from 0 to 1.

    A category becomes a column for each value or, `as_rates`, its cross-fitted outcome rate.
    With `marks_blanks`, a model can tell a blank from the median: no rain reading from no rain.
    """

    def __init__(self, as_rates: bool = False, is_quantity: bool = False, marks_blanks: bool = False) -> None:
        self.marks_blanks = marks_blanks
        self.nominal_encoder = (
            TargetEncoder(target_type="continuous" if is_quantity else "auto")
            if as_rates
            else OneHotEncoder(
                drop="if_binary",
                handle_unknown="infrequent_if_exist",
                max_categories=MAX_CATEGORIES,
                sparse_output=False,
            )
        )

    def fit_transform(self, x: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        self.nominal = list(x.select_dtypes("category"))
        self.medians = x.drop(columns=self.nominal).median().fillna(0)
        self.is_marked = x[self.medians.index].isna().any().to_numpy(dtype=bool) & self.marks_blanks
        self.scaler = MinMaxScaler()
        parts = [self._numbers(x)]
        self.sources = [*self.medians.index, *self.medians.index[self.is_marked]]  # the feature behind each column
        if self.nominal:
            # Numbering values as they first appear makes the matrix independent of their spelling.
            self.values = {name: pd.Index(x[name].dropna().unique().tolist()) for name in self.nominal}
            if isinstance(self.nominal_encoder, TargetEncoder):
                # Were the folds' own outcome rates to differ, every column would carry that difference, and correlate.
                can_stratify = y.dtype.kind == "i" and np.unique(y, return_counts=True)[1].min() >= RATE_FOLDS
                folds = (StratifiedKFold if can_stratify else KFold)(RATE_FOLDS, shuffle=True, random_state=0)
                self.nominal_encoder.set_params(cv=folds)
            parts.append(self.nominal_encoder.fit_transform(self._codes(x), y))
            names = self.nominal_encoder.get_feature_names_out()  # x0_3, x1, ...
            self.sources += [self.nominal[int(name[1:].partition("_")[0])] for name in names]
        return self.scaler.fit_transform(np.hstack(parts))

    def transform(self, x: pd.DataFrame) -> np.ndarray:
        parts = [self._numbers(x)]
        if self.nominal:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Found unknown categories")  # as new rows may well have
                parts.append(self.nominal_encoder.transform(self._codes(x)))
        return self.scaler.transform(np.hstack(parts))

    def _numbers(self, x: pd.DataFrame) -> np.ndarray:
        numbers = x[self.medians.index].to_numpy(dtype=float)
        is_blank = np.isnan(numbers)
        return np.hstack([np.where(is_blank, self.medians.to_numpy(dtype=float), numbers), is_blank[:, self.is_marked]])

    def _codes(self, x: pd.DataFrame) -> np.ndarray:
        """Blank and unseen values are both -1."""
        return np.column_stack([self.values[name].get_indexer(x[name]) for name in self.nominal])
