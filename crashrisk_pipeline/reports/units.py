"""Tables are metric, with the unit at the end of a column's name. Pages show the units that the project asks for."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.schema import TABLES


@dataclass(frozen=True)
class _Unit:
    metric: str
    us: str
    us_in_metric: float = 1


_UNITS = {
    "km": _Unit("km", "mi", 1.609344),
    "m": _Unit("m", "ft", 0.3048),
    "mm": _Unit("mm", "in", 25.4),
    "kmh": _Unit("km/h", "mph", 1.609344),
    "pct": _Unit("%", "%"),
    "min": _Unit("min", "min"),
}
_LABELS = {column.name: column.label for table in reversed(TABLES.values()) for column in table.columns}
_LABELS |= {"name": "Name", "kind": "Kind", "weather": "Weather"}  # the schema's labels fit only its own tables
_CAPITALS = {"aadt", "ap", "auc", "cf", "eb", "epdo", "ksi", "mae", "mse", "rmse", "sd", "shap", "spf", "vif"}


def _split(column: str) -> tuple[str, _Unit | None]:
    stem, _, suffix = column.rpartition("_")
    return (stem, _UNITS[suffix]) if suffix in _UNITS and (stem or suffix != "min") else (column, None)


def _is_rate(column: str) -> bool:
    """Whether the unit divides, as in `crashes_per_km`, but not in `rain_per_day_mm`."""
    return "per" in column.split("_") and column.endswith("_km")


def _words(name: str) -> str:
    words = " ".join(word.upper() if word in _CAPITALS else word for word in name.split("_"))
    return words[:1].upper() + words[1:]


class Units:
    """Blocks convert their columns by themselves. This is for numbers in sentences, and for names held as values.

    `column` is a column's name, such as "radius_m" or "crashes_per_km", or a bare unit, such as "km".
    """

    def __init__(self, project: Project) -> None:
        self.is_us = project.display_units == "us"

    def symbol(self, column: str) -> str:
        unit = _split(column)[1]
        return "" if unit is None else unit.us if self.is_us else unit.metric

    def value(self, metric: Any, column: str) -> Any:
        """A number, array or series in the display unit."""
        unit = _split(column)[1]
        if unit is None or not self.is_us or unit.us_in_metric == 1:
            return metric
        return metric * unit.us_in_metric if _is_rate(column) else metric / unit.us_in_metric

    def text(self, metric: float, column: str, spec: str = ",.1f") -> str:
        """`text(16.1, "km")` is "16.1 km" or "10.0 mi"."""
        per = "per " if _is_rate(column) else ""
        return f"{self.value(metric, column):{spec}} {per}{self.symbol(column)}".strip().replace(" %", "%")

    def label(self, column: str, label: str | None = None) -> str:
        """`label("radius_m")` is "Curve radius (m)" or "Curve radius (ft)". A given label gains the unit too."""
        stem, unit = _split(column)
        if _is_rate(column):
            return re.sub(r"\bkm\b", "mile" if self.is_us else "km", label or _words(column))
        label = label or _LABELS.get(column) or _words(stem)
        return f"{label} ({self.symbol(column)})" if unit and stem else label

    def table(self, data: pd.DataFrame) -> pd.DataFrame:
        """The same columns, with their numbers in the display units."""
        shown = data.copy()
        for column in data.select_dtypes("number"):
            shown[column] = self.value(data[column], str(column))
        return shown
