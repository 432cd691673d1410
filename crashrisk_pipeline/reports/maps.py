"""Maps that need no network and no WebGL: layers in Web Mercator on plain Plotly axes, over the project's roads."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
import shapely
from markupsafe import Markup

from crashrisk_pipeline.reports import colours
from crashrisk_pipeline.reports.blocks import Block
from crashrisk_pipeline.reports.columns import FromData, Shown, as_list
from crashrisk_pipeline.reports.figure import Json, hover
from crashrisk_pipeline.reports.geometry import mercator, outline, points, read_shapes
from crashrisk_pipeline.reports.markup import for_plotly, macro
from crashrisk_pipeline.reports.units import Units

_MOST_MARKERS = 3000  # of more, those of the highest classes are kept
_MOST_NAMES = 30


@dataclass(frozen=True, eq=False)
class Layer(FromData, ABC):
    """`title` names the layer's button, and `note` shows under the map while it is on."""

    @abstractmethod
    def views(self, units: Units) -> list[Json]:
        """Each has a name, a note, traces, and a legend of (name, colour)."""


def _markers(shapes: np.ndarray) -> Json:
    """A line's or an area's marker is invisible, and only there to be hovered over."""
    size = 11 if len(shapes) <= 100 else 8 if len(shapes) <= 1000 else 6
    opacity = (shapely.get_dimensions(shapes) == 0).astype(int)
    return {"size": size, "opacity": opacity, "line": {"color": "white", "width": 0.8}}


@dataclass(frozen=True, eq=False)
class _Coloured(Layer):
    """Several `value` columns give a view each, on one colour scale."""

    value: str | Sequence[str] | None = None
    _: KW_ONLY
    levels: Sequence[object] = ()  # ordered values, from the safest up; numbers get classes by themselves
    hover: Sequence[str] = ()

    @abstractmethod
    def _shapes(self, data: pd.DataFrame) -> np.ndarray:
        """Each row's projected shape, or None."""

    @abstractmethod
    def _traces(self, shapes: np.ndarray, colour: str) -> list[Json]:
        """What is drawn for one class, apart from its markers."""

    def _names(self, shown: Shown, rows: np.ndarray) -> Json:
        """Text beside the markers."""
        return {}

    def views(self, units: Units) -> list[Json]:
        shapes = self._shapes(self.data)
        has_shape = shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)
        if not has_shape.any():
            return []
        data = units.table(self.data[has_shape]).reset_index(drop=True)
        shown, shapes = Shown(data, units, self.labels, self.formats), shapes[has_shape]
        if not self.value:
            return [self._view(shown, shapes, None, np.zeros(len(data), int), {0: ("", colours.INK)})]
        values = as_list(self.value)
        codes, classes = colours.classify(shown, values, self.levels)
        return [self._view(shown, shapes, value, codes[index], classes) for index, value in enumerate(values)]

    def _view(
        self, shown: Shown, shapes: np.ndarray, value: str | None, codes: np.ndarray, classes: colours.Classes
    ) -> Json:
        traces = [t for code, (_, colour) in classes.items() for t in self._traces(shapes[codes == code], colour)]
        marked = np.argsort(-codes, kind="stable")[:_MOST_MARKERS][::-1]  # the highest are drawn last, on top
        centres = shapely.get_coordinates(shapely.point_on_surface(shapes[marked])).round(5)
        markers = {"mode": "markers", "x": centres[:, 0], "y": centres[:, 1]}
        markers["marker"] = _markers(shapes[marked]) | {"color": [classes[code][1] for code in codes[marked]]}
        markers |= hover(shown, [*self.hover, value], marked) | self._names(shown, marked)
        label = shown.label(value) if value else ""
        is_cut = not traces and len(marked) < len(codes)
        return {
            "name": self.title if self.title and not isinstance(self.value, list | tuple) else label,
            "note": self.note + (f" {len(marked):,} of {len(codes):,} are drawn, the darkest first." if is_cut else ""),
            "traces": [*traces, markers],
            "legend_title": label,
            "legend": list(classes.values()) if value else [],
        }


@dataclass(frozen=True, eq=False)
class Points(_Coloured):
    """Rows with `latitude` and `longitude`."""

    def _shapes(self, data: pd.DataFrame) -> np.ndarray:
        return points(mercator(data[["longitude", "latitude"]].to_numpy(float, na_value=np.nan)))

    def _traces(self, shapes: np.ndarray, colour: str) -> list[Json]:
        return []


@dataclass(frozen=True, eq=False)
class Paths(_Coloured):
    """Rows with a line or a point in `geometry` (WKB)."""

    def _shapes(self, data: pd.DataFrame) -> np.ndarray:
        return read_shapes(data["geometry"])

    def _traces(self, shapes: np.ndarray, colour: str) -> list[Json]:
        return [outline(shapes) | {"line": {"color": colour, "width": 4}}]


@dataclass(frozen=True, eq=False)
class Areas(Paths):
    """A choropleth: rows with a polygon in `geometry` (WKB). A few are named, by the first `hover` column."""

    def _traces(self, shapes: np.ndarray, colour: str) -> list[Json]:
        fill = {"fill": "toself", "fillcolor": f"{colour}c0", "line": {"color": "white", "width": 0.7}}
        return [outline(shapes) | fill]

    def _names(self, shown: Shown, rows: np.ndarray) -> Json:
        if not self.hover or len(rows) > _MOST_NAMES:
            return {}
        return {"mode": "markers+text", "text": shown.texts(self.hover[0], rows), "textfont": {"color": colours.INK}}


@dataclass(frozen=True, eq=False)
class Heat(Layer):
    """Rows with `latitude`, `longitude` and `weight`, smoothed anew at each zoom."""

    def views(self, units: Units) -> list[Json]:
        if self.data.empty:
            return []
        places = mercator(self.data[["longitude", "latitude"]].to_numpy(float)).round(5)
        heat = {"x": places[:, 0], "y": places[:, 1], "weight": self.data["weight"], "colours": colours.RISK}
        return [{"name": self.title, "note": self.note, "traces": [], "heat": heat, "legend_title": "", "legend": []}]


@dataclass(frozen=True)
class Map(Block):
    """Shows one of `layers` at a time, under `overlay`. It is left out where no row has a place."""

    layers: Sequence[Layer]
    title: str = ""
    note: str = ""
    overlay: Layer | None = None
    height: int = 520

    def html(self, units: Units) -> Markup:
        views = [view for layer in self.layers for view in layer.views(units)]
        if not views:
            return Markup()
        overlay = [trace for view in self.overlay.views(units) for trace in view["traces"]] if self.overlay else []
        drawn = [{"traces": view["traces"], "heat": view.get("heat")} for view in views]
        return macro("map", map=self, views=views, figure=for_plotly({"views": drawn, "overlay": overlay}))
