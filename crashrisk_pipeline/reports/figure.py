"""What every chart shares. A chart is a plain Plotly figure; the theme is in `static/report.js`."""

import textwrap
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from markupsafe import Markup

from crashrisk_pipeline.reports.blocks import Block
from crashrisk_pipeline.reports.colours import GREY, INK, SERIES
from crashrisk_pipeline.reports.columns import FromData, Shown, is_number
from crashrisk_pipeline.reports.markup import chart_text, for_plotly, macro
from crashrisk_pipeline.reports.units import Units

Json: TypeAlias = dict[str, Any]
BREAK = Markup("<br>")


@dataclass(frozen=True, eq=False)
class Chart(FromData, Block):
    _: KW_ONLY
    height: int | None = None
    palette: Sequence[str] = ()  # the series' colours, such as `risk_palette(3)`
    layout: Json = field(default_factory=dict)  # Plotly settings, such as {"yaxis": {"range": [0, 1]}}

    @abstractmethod
    def figure(self, shown: Shown) -> tuple[list[Json], Json]:
        """The traces and the layout."""

    def series(
        self, shown: Shown, values: str | Sequence[str], group: str | None, usual: Sequence[str] = SERIES
    ) -> Iterator[tuple[str, str, pd.DataFrame, str]]:
        """Each series as (name, colour, rows, value column), from several columns or from the groups of one."""
        colours = cycle(self.palette or usual)
        if not isinstance(values, str):
            for column in values:
                yield shown.label(column), next(colours), shown.data, column
        elif group:
            for name, rows in shown.data.groupby(pd.Series(shown.texts(group)), sort=False):
                yield str(name), next(colours), rows, values
        else:
            yield "", next(colours), shown.data, values

    def html(self, units: Units) -> Markup:
        if self.data.empty:
            return macro("nothing", title=self.title)
        traces, layout = self.figure(self.shown(units))
        for key, given in self.layout.items():
            layout[key] = layout.get(key, {}) | given if isinstance(given, dict) else given
        usual_height = layout.pop("height", 320)
        figure = for_plotly({"data": traces, "layout": layout})
        return macro("chart", chart=self, figure=figure, height=self.height or usual_height)


def axis(shown: Shown, column: str, **settings: Any) -> Json:
    """An axis that takes its kind from the column, so that Plotly never reads route "005" as a number."""
    values = shown.data[column]
    if not is_number(values):
        settings["type"] = "date" if values.dtype.kind == "M" else "category"
    elif (spec := shown.format(column)).endswith("%"):
        settings["tickformat"] = ".1~%"
    elif spec == ".0f":
        settings |= {"tickformat": "d"} | ({"dtick": 1} if values.nunique() <= 12 and column == "year" else {})
    return {"title": {"text": shown.label(column)}, **settings}


def named_axis(names: Sequence[object], width: int = 26, **settings: Any) -> Json:
    """An axis with `names` at 0, 1, 2, ... Unlike Plotly's categories, two equal names keep a place each."""
    lines = (textwrap.wrap(str(name), width, max_lines=2, placeholder="…") for name in names)
    ticks = [BREAK.join(map(chart_text, name)) for name in lines]
    plain = {"showgrid": False, "zeroline": False, "ticklabeloverflow": "allow"}
    return {"tickvals": range(len(ticks)), "ticktext": ticks, **plain, **settings}


def hover(shown: Shown, columns: Sequence[str | None], rows: pd.Index | np.ndarray) -> Json:
    """A trace's hover box for `rows`, with a line a column."""
    names = list(dict.fromkeys(filter(None, columns)))
    if not names:
        return {"hoverinfo": "skip"}
    lines = [f"{chart_text(shown.label(name))}: <b>%{{customdata[{index}]}}</b>" for index, name in enumerate(names)]
    return {
        "customdata": list(zip(*(shown.texts(name, rows) for name in names), strict=True)),
        "hovertemplate": Markup("<br>".join(lines) + "<extra></extra>"),
    }


def rule(along: str, at: float, name: str) -> Json:
    """A labelled dashed line across the chart, at `at` on the axis `along`."""
    across = "y" if along == "x" else "x"
    label = {"text": name, "font": {"size": 11, "color": INK}, "textposition": "end", "textangle": 0, "padding": 3}
    return {
        "type": "line",
        f"{along}0": at,
        f"{along}1": at,
        f"{across}ref": "paper",
        f"{across}0": 0,
        f"{across}1": 1,
        "line": {"color": GREY, "width": 1.5, "dash": "dash"},
        "label": label | {"yanchor": "bottom", "xanchor": "center" if along == "x" else "right"},
    }
