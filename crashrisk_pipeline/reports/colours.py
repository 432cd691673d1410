"""The palette, and the colour classes of maps and strip charts. All of it can be told apart by colour-blind readers."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import TypeAlias

import numpy as np
import pandas as pd

from crashrisk_pipeline.reports.columns import Shown, is_number

Classes: TypeAlias = dict[int, tuple[str, str]]  # code to name and colour

INK, GREY, PALE = "#1c2733", "#8794a1", "#cfd6dd"
BLUE, RED = "#2b5d8a", "#b5382a"
SERIES = (BLUE, "#d9822b", "#3f9c8f", "#8a5fa8", RED, "#7fb2d9", "#b59b2b", "#5c6b7a", "#d98cae", "#6b8e3a")
PAIR = (BLUE, "#a9c4dc")  # a subject, and what it is compared with
RISK = ("#f2dc9b", "#f0b45c", "#e07b39", "#bd3a2b", "#6e1423")
BLUES = ("#f5f8fb", "#b9d0e4", "#6d9bc3", BLUE, "#14324f")
PALE_BLUES = ("#f5f8fb", "#c3d7e8", "#7ba7cd")  # to go under dark text
DIVERGING = (BLUE, "#a9c4dc", "#f7f7f5", "#e8b09c", RED)
_BREAK_QUANTILES = (0.4, 0.7, 0.9, 0.97)  # risk is concentrated, so the classes narrow towards the top


def scale(colours: Sequence[str]) -> list[tuple[float, str]]:
    return list(zip(np.linspace(0, 1, len(colours)).tolist(), colours, strict=True))


def risk_palette(count: int) -> list[str]:
    """Colours for `count` levels, from the safest up."""
    return [RISK[round(step)] for step in np.linspace(0, len(RISK) - 1, count)] if count > 1 else [RISK[3]]


def classify(shown: Shown, columns: list[str], levels: Sequence[object] = ()) -> tuple[np.ndarray, Classes]:
    """The class of each value, a row for each of `columns`. `levels` names ordered values, from the safest up."""
    values = pd.concat([shown.data[column] for column in columns])
    if levels:
        names, colours = [str(level) for level in levels], risk_palette(len(levels))
        codes = pd.Index(levels).get_indexer(values)
    elif is_number(values):
        numbers = values.astype(float).replace([np.inf, -np.inf], np.nan)
        breaks, names = _ranges(numbers.dropna(), shown.format(columns[0]))
        codes = np.where(numbers.isna(), -1, np.searchsorted(breaks, numbers, side="right"))
        colours = risk_palette(len(names))
    else:
        codes, found = pd.factorize(values, sort=True)
        names, colours = [str(name) for name in found], list(islice(cycle(SERIES), len(found)))
    classes = dict(enumerate(zip(names, colours, strict=True)))
    return codes.reshape(len(columns), -1), ({-1: ("unknown", PALE)} if (codes == -1).any() else {}) | classes


def _ranges(numbers: pd.Series, spec: str) -> tuple[list[float], list[str]]:
    distinct = np.sort(numbers.unique())
    if len(distinct) <= len(RISK):
        return distinct[1:].tolist(), [format(value, spec) for value in distinct]
    quantiles = numbers[numbers > distinct[0]].quantile(_BREAK_QUANTILES, interpolation="nearest")
    digits = 2 if distinct[-1] > 2 * distinct[0] else 3
    breaks = sorted({float(f"{value:.{digits}g}") for value in quantiles})
    spec = spec if spec.endswith("%") else ",.10g"
    texts = [format(value, spec) for value in breaks]
    step = 1 if (distinct % 1 == 0).all() else 0
    ends = [format(value - step, spec) for value in breaks[1:]]
    between = [low if low == high else f"{low} to {high}" for low, high in zip(texts, ends, strict=False)]
    return breaks, [f"under {texts[0]}", *between, f"{texts[-1]} or more"]
