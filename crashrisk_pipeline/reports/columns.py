"""What tables, charts and map layers share: a DataFrame whose columns get their units, labels and number formats."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from crashrisk_pipeline.reports.units import Units

MISSING = "–"


def is_number(values: pd.Series) -> bool:
    return is_numeric_dtype(values) and not is_bool_dtype(values)


def as_list(columns: str | Sequence[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def counted(count: float, one: str, many: str | None = None) -> str:
    """`counted(1200, "crash", "crashes")` is "1,200 crashes"."""
    return f"{count:,.0f} {one if count == 1 else many or one + 's'}"


@dataclass(frozen=True, eq=False)
class Shown:
    """A DataFrame in display units."""

    data: pd.DataFrame
    units: Units
    labels: Mapping[str, str]
    formats: Mapping[str, str]

    def label(self, column: str) -> str:
        return self.units.label(column, self.labels.get(column))

    def format(self, column: str) -> str:
        """A format that both Python and Plotly understand, with about three digits for the column's large values."""
        if column in self.formats:
            return self.formats[column]
        if column in ("latitude", "longitude"):
            return ".5f"
        sizes = self.data[column].dropna().astype(float).abs()
        sizes = sizes[sizes.between(0, math.inf, inclusive="neither")]
        if "share" in column.split("_") and sizes.round(6).le(1).all():
            return ".1%"
        if (sizes.round(6) % 1 == 0).all() and sizes.ge(1).all():
            return ".0f" if column.endswith(("year", "_id")) or column == "line" else ",.0f"
        if column.endswith(("from_km", "to_km", "position_km")):
            return ",.2f"
        return f",.{min(6, max(0, 2 - math.floor(math.log10(sizes.quantile(0.9)))))}f"

    def texts(self, column: str, rows: pd.Index | np.ndarray | slice = slice(None)) -> list[str]:
        values = self.data[column].iloc[rows]
        if is_number(values):
            spec = self.format(column)
            return [MISSING if pd.isna(value) else format(value, spec) for value in values]
        if is_bool_dtype(values):
            values = values.map({True: "yes", False: "no"})
        elif is_datetime64_any_dtype(values):
            values = values.astype(str).where(values.notna())
        return [MISSING if missing else str(value) for value, missing in zip(values, values.isna(), strict=True)]


@dataclass(frozen=True, eq=False)
class FromData:
    """A column called `radius_m` is shown as "Curve radius (ft)", in feet, where the project asks for US units."""

    data: pd.DataFrame
    _: KW_ONLY
    title: str = ""
    note: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)  # column to label, without the unit
    formats: Mapping[str, str] = field(default_factory=dict)  # column to a format such as ",.0f" or ".1%"

    def shown(self, units: Units, limit: int | None = None) -> Shown:
        return Shown(units.table(self.data.iloc[:limit]).reset_index(drop=True), units, self.labels, self.formats)
