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
from crashrisk_pipeline.reports.columns import FromData, Shown, is_number
from crashrisk_pipeline.reports.figure import Json, hover_texts
from crashrisk_pipeline.reports.geometry import mercator, outline, read_shapes, simplified
from crashrisk_pipeline.reports.markup import for_plotly, macro
from crashrisk_pipeline.reports.units import Units

_MOST_MARKERS = 3000  # of more, the highest are kept


@dataclass(frozen=True, eq=False)
class Layer(FromData, ABC):
    """`title` names the layer's button, and `note` shows under the map while it is on."""

    @abstractmethod
    def views(self, units: Units) -> list[Json]:
        """Each has a name, a note, traces, and a legend of (name, colour)."""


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

    def _marker(self, count: int) -> Json:
        return {"size": 1, "opacity": 0}  # only there to be hovered over

    def views(self, units: Units) -> list[Json]:
        shapes = self._shapes(self.data)
        has_shape = shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)
        if not has_shape.any():
            return []
        data = units.table(self.data[has_shape]).reset_index(drop=True)
        shown, shapes = Shown(data, units, self.labels, self.formats), shapes[has_shape]
        if not self.value:
            return [self._view(shown, shapes, None, np.zeros(len(data), int), {0: ("", colours.INK)})]
        values = [self.value] if isinstance(self.value, str) else list(self.value)
        stacked = pd.concat([data[value] for value in values])
        codes, classes = colours.classify(stacked, self.levels, shown.format(values[0]) if is_number(stacked) else "")
        parts = zip(values, np.split(codes, len(values)), strict=True)
        return [self._view(shown, shapes, value, part, classes) for value, part in parts]

    def _view(self, shown: Shown, shapes: np.ndarray, value: str | None, codes: np.ndarray, classes: dict) -> Json:
        traces = [t for code, (_, colour) in classes.items() for t in self._traces(shapes[codes == code], colour)]
        marked = np.argsort(codes, kind="stable")[-_MOST_MARKERS:]
        centres = shapely.get_coordinates(shapely.point_on_surface(shapes[marked])).round(5)
        part = Shown(shown.data.iloc[marked], shown.units, shown.labels, shown.formats)
        markers = {"mode": "markers", "x": centres[:, 0], "y": centres[:, 1]}
        markers["marker"] = self._marker(len(marked)) | {"color": [classes[code][1] for code in codes[marked]]}
        markers["hovertext"] = hover_texts(part, [*self.hover, value])
        label = shown.label(value) if value else ""
        is_cut = not traces and len(marked) < len(codes)
        return {
            "name": self.title if self.title and not isinstance(self.value, list | tuple) else label,
            "note": self.note + (f" The highest {len(marked):,} of {len(codes):,} are drawn." if is_cut else ""),
            "traces": [*traces, markers],
            "legend_title": label,
            "legend": list(classes.values()) if value else [],
        }


@dataclass(frozen=True, eq=False)
class Points(_Coloured):
    """Rows with `latitude` and `longitude`."""

    def _shapes(self, data: pd.DataFrame) -> np.ndarray:
        places = mercator(data[["longitude", "latitude"]].to_numpy(float, na_value=np.nan))
        return np.where(np.isfinite(places).all(axis=1), shapely.points(places), None)

    def _traces(self, shapes: np.ndarray, colour: str) -> list[Json]:
        return []

    def _marker(self, count: int) -> Json:
        return {"size": 11 if count <= 100 else 8 if count <= 1000 else 6, "line": {"color": "white", "width": 0.8}}


@dataclass(frozen=True, eq=False)
class Paths(_Coloured):
    """Rows with a line in `geometry` (WKB)."""

    def _shapes(self, data: pd.DataFrame) -> np.ndarray:
        return simplified(read_shapes(data["geometry"]))

    def _traces(self, shapes: np.ndarray, colour: str) -> list[Json]:
        return [outline(shapes) | {"line": {"color": colour, "width": 4}}]


@dataclass(frozen=True, eq=False)
class Areas(Paths):
    """A choropleth: rows with a polygon in `geometry` (WKB)."""

    def _traces(self, shapes: np.ndarray, colour: str) -> list[Json]:
        fill = {"fill": "toself", "fillcolor": f"{colour}c0", "line": {"color": "white", "width": 0.7}}
        return [outline(shapes) | fill]


@dataclass(frozen=True, eq=False)
class Heat(Layer):
    """Rows with `latitude`, `longitude` and `weight`, smoothed anew at each zoom."""

    def views(self, units: Units) -> list[Json]:
        if self.data.empty:
            return []
        places = mercator(self.data[["longitude", "latitude"]].to_numpy(float)).round(5)
        heat = {"x": places[:, 0], "y": places[:, 1], "weight": self.data["weight"], "colours": colours.RISK}
        legend = list(zip(("fewer", "", "", "", "more"), colours.RISK, strict=True))
        view = {"name": self.title, "note": self.note, "traces": [], "heat": heat}
        return [view | {"legend_title": "Density", "legend": legend}]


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
