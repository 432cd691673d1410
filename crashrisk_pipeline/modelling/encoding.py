"""From columns of numbers and categories, with blanks, to the matrix that most models need."""

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, TargetEncoder

MAX_CATEGORIES = 25  # rarer values share one column


class Encoder:
    """Blanks become the training median, or a category of their own; then every column runs from 0 to 1.

    A category becomes a column for each value or, `as_rates`, its cross-fitted outcome rate.
    """

    def __init__(self, as_rates: bool = False, is_quantity: bool = False) -> None:
        self.nominal_encoder = (
            TargetEncoder(
                target_type="continuous" if is_quantity else "auto", cv=KFold(5, shuffle=True, random_state=0)
            )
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
        self.scaler = MinMaxScaler()
        parts = [self._numbers(x)]
        self.sources = list(self.medians.index)  # the feature behind each column of the matrix
        if self.nominal:
            # Numbering values as they first appear makes the matrix independent of their spelling.
            self.values = {name: pd.Index(x[name].dropna().unique().tolist()) for name in self.nominal}
            parts.append(self.nominal_encoder.fit_transform(self._codes(x), y))
            names = self.nominal_encoder.get_feature_names_out()  # x0_3, x1, ...
            self.sources += [self.nominal[int(name[1:].partition("_")[0])] for name in names]
        return self.scaler.fit_transform(np.hstack(parts))

    def transform(self, x: pd.DataFrame) -> np.ndarray:
        parts = [self._numbers(x)]
        if self.nominal:
            parts.append(self.nominal_encoder.transform(self._codes(x)))
        return self.scaler.transform(np.hstack(parts))

    def _numbers(self, x: pd.DataFrame) -> np.ndarray:
        numbers = x[self.medians.index].to_numpy(dtype=float)
        return np.where(np.isnan(numbers), self.medians.to_numpy(dtype=float), numbers)

    def _codes(self, x: pd.DataFrame) -> np.ndarray:
        """Blank and unseen values are both -1."""
        return np.column_stack([self.values[name].get_indexer(x[name]) for name in self.nominal])
