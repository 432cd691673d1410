"""Charts that show a value as a length or a position. Each takes a DataFrame and the names of its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import pandas as pd

from crashrisk_pipeline.reports import colours
from crashrisk_pipeline.reports.columns import Shown, as_list
from crashrisk_pipeline.reports.figure import Chart, Json, axis, hover, named_axis, rule

_MOST_POINTS = 3000  # more cannot be told apart, and slow the page


def _value_axis(shown: Shown, values: str | Sequence[str]) -> Json:
    return axis(shown, as_list(values)[0]) | ({} if isinstance(values, str) else {"title": {"text": ""}})


@dataclass(frozen=True, eq=False)
class Bars(Chart):
    """Bars in the order of the rows. Several `value` columns, or a `group`, give several series."""

    label: str
    value: str | Sequence[str]
    _: KW_ONLY
    group: str | None = None
    interval: tuple[str, str] | None = None  # the columns of its low and high ends
    highlight: str | None = None  # a boolean column; the other bars turn grey
    hatch: str | None = None  # a boolean column, for bars that are not comparable
    reference: tuple[str, float] | None = None  # a named line
    stacked: bool = False
    vertical: bool = False

    def figure(self, shown: Shown) -> tuple[list[Json], Json]:
        labels = pd.Series(shown.texts(self.label))
        places, names = pd.factorize(labels) if self.group else (labels.index.to_numpy(), labels)
        along, across = ("y", "x") if self.vertical else ("x", "y")
        traces = []
        for name, colour, rows, value in self.series(shown, self.value, self.group, self._usual_colours(shown)):
            marker: Json = {"color": colour}
            if self.highlight:
                marker["color"] = np.where(rows[self.highlight].fillna(False), colour, colours.PALE)
            if self.hatch:
                marker["pattern"] = {"shape": np.where(rows[self.hatch], "/", ""), "fillmode": "overlay"}
                marker["pattern"] |= {"fgcolor": "white", "fgopacity": 0.7}
            trace = {"type": "bar", "orientation": "v" if self.vertical else "h", "name": name, "marker": marker}
            trace |= {along: rows[value], across: places[rows.index]}
            trace |= hover(shown, [self.label, self.group, value, *(self.interval or ())], rows.index)
            if self.interval:
                # Plotly reads null as 0, and would draw a tick; what is not a number it leaves out.
                is_known = rows[list(self.interval)].notna().all(axis=1)
                low, high = (
                    np.where(is_known, (rows[end] - rows[value]).abs().astype(object), "none") for end in self.interval
                )
                trace[f"error_{along}"] = {"array": high, "arrayminus": low, "color": colours.INK, "thickness": 1.2}
            traces.append(trace)
        layout: Json = {
            f"{along}axis": _value_axis(shown, self.value),
            f"{across}axis": named_axis(names, 14) if self.vertical else named_axis(names, autorange="reversed"),
            "barmode": "relative" if self.stacked else "group",
            "shapes": [rule(along, self.reference[1], self.reference[0])] if self.reference else [],
        }
        if not self.vertical:
            thickness = max(30 if labels.str.len().max() > 26 else 25, 0 if self.stacked else 8 + 11 * len(traces))
            layout["height"] = 70 + 30 * (len(traces) > 1) + thickness * len(names)
        return traces, layout

    def _usual_colours(self, shown: Shown) -> Sequence[str]:
        count = shown.data[self.group].nunique() if self.group else len(as_list(self.value))
        if count == 1 and self.interval:
            return [colours.BLUES[2]]  # light enough to show the interval
        return colours.PAIR if count == 2 else colours.SERIES


@dataclass(frozen=True, eq=False)
class _Plane(Chart):
    x: str
    y: str | Sequence[str]
    _: KW_ONLY
    group: str | None = None
    hover: Sequence[str] = ()
    diagonal: bool = False  # where y equals x
    reference: tuple[str, float] | None = None  # a named level of y
    marks: Mapping[str, float] = field(default_factory=dict)  # named values of x

    def _trace(self, shown: Shown, rows: pd.DataFrame, y: str) -> Json:
        return {"x": rows[self.x], "y": rows[y]} | hover(shown, [*self.hover, self.group, self.x, y], rows.index)

    def _layout(self, shown: Shown) -> Json:
        shapes = [rule("x", shown.units.value(at, self.x), name) for name, at in self.marks.items()]
        if self.reference:
            shapes.append(rule("y", self.reference[1], self.reference[0]))
        if self.diagonal:
            low, high = shown.data[self.x].min(), shown.data[self.x].max()
            line = {"color": colours.GREY, "width": 1, "dash": "dot"}
            shapes.append({"type": "line", "x0": low, "y0": low, "x1": high, "y1": high, "line": line})
        return {"xaxis": axis(shown, self.x), "yaxis": _value_axis(shown, self.y), "shapes": shapes}


def _thinned(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """Evenly spaced rows, with the first and the last."""
    return rows if len(rows) <= most else rows.iloc[np.linspace(0, len(rows) - 1, most).astype(int)]


@dataclass(frozen=True, eq=False)
class Lines(_Plane):
    """Lines through the rows in their order. A missing value leaves a gap."""

    _: KW_ONLY
    band: tuple[str, str] | None = None  # the columns of its low and high edges
    steps: bool = False

    def figure(self, shown: Shown) -> tuple[list[Json], Json]:
        traces = []
        for name, colour, every_row, y in self.series(shown, self.y, self.group):
            rows = _thinned(every_row, _MOST_POINTS // 5)
            line = {"color": colour, "width": 2, "shape": "hv" if self.steps else "linear"}
            for edge, fill in zip(self.band or (), ("none", "tonexty"), strict=False):
                band = {"x": rows[self.x], "y": rows[edge], "fill": fill, "fillcolor": f"{colour}26", "mode": "lines"}
                quiet = {"line": line | {"width": 0}, "hoverinfo": "skip", "showlegend": False, "legendgroup": name}
                traces.append(band | quiet)
            style = {"mode": "lines+markers" if len(rows) <= 15 else "lines", "line": line, "showlegend": bool(name)}
            traces.append(self._trace(shown, rows, y) | style | {"name": name, "legendgroup": name})
        return traces, self._layout(shown)


@dataclass(frozen=True, eq=False)
class Scatter(_Plane):
    """Points; of very many, an even sample."""

    def figure(self, shown: Shown) -> tuple[list[Json], Json]:
        is_crowded = len(shown.data) > 200
        marker = {"size": 5 if is_crowded else 8, "opacity": 0.45 if is_crowded else 0.85}
        traces = [
            self._trace(shown, _thinned(rows, max(100, _MOST_POINTS * len(rows) // len(shown.data))), y)
            | {"mode": "markers", "name": name, "marker": marker | {"color": colour}}
            for name, colour, rows, y in self.series(shown, self.y, self.group)
        ]
        return traces, self._layout(shown)


@dataclass(frozen=True, eq=False)
class Histogram(Chart):
    value: str
    _: KW_ONLY
    group: str | None = None
    bins: int = 40
    counted: str = "Count"  # what a row is
    marks: Mapping[str, float] = field(default_factory=dict)

    def figure(self, shown: Shown) -> tuple[list[Json], Json]:
        numbers = shown.data[self.value].astype(float)
        numbers = numbers[np.isfinite(numbers)]
        edges = np.histogram_bin_edges(numbers, self.bins)
        if len(numbers) and (numbers % 1 == 0).all():  # each bin must hold equally many whole numbers
            step = max(1, np.ceil((numbers.max() - numbers.min()) / self.bins))
            edges = np.arange(numbers.min() - 0.5, numbers.max() + step, step)
        traces = [
            {"type": "bar", "name": name, "x": (edges[:-1] + edges[1:]) / 2, "marker": {"color": colour}}
            | {"y": np.histogram(numbers.reindex(rows.index).dropna(), edges)[0], "hoverinfo": "x+y"}
            for name, colour, rows, _ in self.series(shown, self.value, self.group)
        ]
        shapes = [rule("x", shown.units.value(at, self.value), name) for name, at in self.marks.items()]
        axes = {"xaxis": axis(shown, self.value, showgrid=False), "yaxis": {"title": {"text": self.counted}}}
        return traces, axes | {"barmode": "stack", "bargap": 0.06, "shapes": shapes}


@dataclass(frozen=True, eq=False)
class Boxes(Chart):
    """The quartiles of `value` for each `label`, with whiskers to the 5th and 95th percentiles."""

    label: str
    value: str
    _: KW_ONLY
    group: str | None = None

    def figure(self, shown: Shown) -> tuple[list[Json], Json]:
        places, names = pd.factorize(pd.Series(shown.texts(self.label)))
        parts = {"lowerfence": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 0.95}
        traces = []
        for name, colour, rows, value in self.series(shown, self.value, self.group):
            boxes = rows[value].groupby(places[rows.index])
            trace = {"type": "box", "name": name, "x": list(boxes.groups), "line": {"color": colour, "width": 1.5}}
            traces.append(trace | {part: boxes.quantile(share) for part, share in parts.items()})
        xaxis = named_axis(names, 14, title={"text": shown.label(self.label)})
        yaxis = axis(shown, self.value, hoverformat=shown.format(self.value))
        return traces, {"xaxis": xaxis, "yaxis": yaxis, "boxmode": "group"}
