"""Rules and trees as plain data, in the user's own column names and values."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

_OPERATORS = {"=": operator.eq, "<=": operator.le, ">": operator.gt}


@dataclass(frozen=True)
class Condition:
    """A test of one column. A missing value fails it, unless `or_missing` is set."""

    feature: Any
    operator: str  # "=", "<=" or ">"
    value: Any
    or_missing: bool = False

    def matches(self, frame: pd.DataFrame) -> np.ndarray:
        column = frame[self.feature]
        passes = _OPERATORS[self.operator](column, self.value).to_numpy(bool, na_value=False)
        return passes | (column.isna().to_numpy() & self.or_missing)

    def __str__(self) -> str:
        value = f"{self.value:.10g}" if isinstance(self.value, float) else self.value
        return f"{self.feature} {self.operator} {value}" + (" (or missing)" if self.or_missing else "")


@dataclass(frozen=True)
class Rule:
    """`coverage` is the weight of the training rows that the rule decides, and `precision` their share in its class."""

    conditions: tuple[Condition, ...]
    prediction: Any
    coverage: float
    precision: float

    def matches(self, frame: pd.DataFrame) -> np.ndarray:
        """Which rows meet every condition. In a list, an earlier rule may take some: see the model's `apply`."""
        matches = np.ones(len(frame), bool)
        for condition in self.conditions:
            matches &= condition.matches(frame)
        return matches

    def __str__(self) -> str:
        opening = f"IF {' AND '.join(map(str, self.conditions))} THEN" if self.conditions else "OTHERWISE"
        return f"{opening} {self.prediction} ({round(self.coverage, 1):,.10g} rows, {self.precision:.0%})"


@dataclass(frozen=True)
class Node:
    """A node of a tree, with the condition that leads to it from its parent; the root has none."""

    condition: Condition | None
    prediction: Any
    coverage: float
    precision: float
    children: list["Node"] = field(default_factory=list, repr=False)


def tightest(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Drop each bound that a later one on the same side of the same column narrows."""
    return tuple({(condition.feature, condition.operator): condition for condition in conditions}.values())
