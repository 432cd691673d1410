"""Charts that show a value as a colour."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from markupsafe import Markup

from crashrisk_pipeline.reports import colours
from crashrisk_pipeline.reports.columns import Shown, as_list, is_number
from crashrisk_pipeline.reports.figure import Chart, Json, hover, named_axis


@dataclass(frozen=True, eq=False)
class Matrix(Chart):
    """A grid of coloured cells, from one row a cell. Rows and columns are in their order of appearance."""

    row: str
    column: str
    value: str
    _: KW_ONLY
    diverging: bool = False  # around zero, as for correlations

    def figure(self, shown: Shown) -> tuple[list[Json], Json]:
        (ys, rows), (xs, columns) = (pd.factorize(pd.Series(shown.texts(name))) for name in (self.row, self.column))

        def grid(values: object) -> np.ndarray:
            cells = np.full((len(rows), len(columns)), None, dtype=object)
            cells[ys, xs] = values
            return cells

        trace: Json = {"type": "heatmap", "z": grid(shown.data[self.value]), "xgap": 1, "ygap": 1, "hoverongaps": False}
        trace |= hover(shown, [self.row, self.column, self.value], shown.data.index)
        trace["customdata"] = grid(pd.Series(trace["customdata"]))
        has_labels = len(columns) <= 12 and len(rows) <= 20
        blues = colours.PALE_BLUES if has_labels else colours.BLUES
        trace["colorscale"] = colours.scale(colours.DIVERGING if self.diverging else blues)
        if self.diverging:
            trace["zmid"] = 0
        if has_labels:
            texts = grid(shown.texts(self.value))
            trace |= {
                "text": np.where(pd.isna(texts), "", texts),
                "texttemplate": Markup("%{text}"),
                "showscale": False,
            }
        else:
            trace["colorbar"] = {"thickness": 10, "outlinewidth": 0, "tickformat": shown.format(self.value)}
        xaxis = named_axis(columns, 12 if len(columns) <= 8 else 40, title={"text": shown.label(self.column)})
        yaxis = named_axis(rows, 40, title={"text": shown.label(self.row)}, autorange="reversed")
        if is_number(shown.data[self.row]):
            yaxis["autorange"] = True
        slanted = 5 * max(map(len, columns)) if len(columns) > 8 else 0
        if slanted > 20:
            xaxis["tickangle"] = -45
        return [trace], {"xaxis": xaxis, "yaxis": yaxis, "height": max(260, 90 + min(slanted, 150) + 26 * len(rows))}


@dataclass(frozen=True, eq=False)
class Strip(Chart):
    """Coloured stretches along a route, from `from_km` to `to_km`: a lane for each `value` column and each `by`."""

    value: str | Sequence[str]
    _: KW_ONLY
    by: str | None = None  # such as the direction
    route: str | None = None  # draws this route alone, on the colour scale of all the rows
    levels: Sequence[object] = ()  # ordered values, from the safest up; numbers get classes by themselves
    hover: Sequence[str] = ()

    def figure(self, shown: Shown) -> tuple[list[Json], Json]:
        values = as_list(self.value)
        data = shown.data if self.route is None else shown.data[shown.data["route"] == self.route]
        sides = shown.texts(self.by, data.index) if self.by else [""] * len(data)
        labels = [shown.label(value) if len(values) > 1 or not self.by else "" for value in values]
        lanes = [", ".join(filter(None, (label, side))) for label in labels for side in sides]
        places, names = pd.factorize(pd.Series(lanes))
        codes, classes = colours.classify(shown, values, self.levels)
        codes, rows = codes[:, data.index].ravel(), np.tile(data.index, len(values))
        traces = []
        for code, (name, colour) in classes.items():
            index = rows[codes == code]
            start, end = data["from_km"][index], data["to_km"][index]
            trace = {"type": "bar", "orientation": "h", "name": name, "marker": {"color": colour, "line": {"width": 0}}}
            trace |= hover(shown, [*self.hover, "from_km", "to_km", *values], index)
            traces.append(trace | {"base": start, "x": end - start, "y": places[codes == code]})
        xaxis = {"title": {"text": shown.label("position_km")}, "range": [data["from_km"].min(), data["to_km"].max()]}
        layout = {"xaxis": xaxis | {"zeroline": False}, "yaxis": named_axis(names, autorange="reversed")}
        return traces, layout | {"barmode": "overlay", "showlegend": True, "height": 105 + 34 * len(names)}
