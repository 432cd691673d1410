"""Blocks that show a DataFrame's own numbers: the table and the threshold slider."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from markupsafe import Markup

from crashrisk_pipeline.reports.blocks import Block
from crashrisk_pipeline.reports.columns import FromData, Shown, is_number
from crashrisk_pipeline.reports.markup import macro
from crashrisk_pipeline.reports.units import Units

_LONGEST_CELL = 2000
_ROOMIEST_COLUMN = 24  # characters that a crowded table still leaves a column of text
_CONFUSION = ["tp", "fp", "fn", "tn"]


@dataclass(frozen=True, eq=False)
class Table(FromData, Block):
    """Sorts on a click; a long one can be filtered."""

    _: KW_ONLY
    bars: Sequence[str] = ()  # columns with a bar in each cell
    highlight: str | None = None  # a boolean column, not shown, that picks out rows
    rows: int = 12  # shown before "Show all"
    limit: int = 300  # written into the page
    total: int | None = None  # the number of rows, where `data` holds only the first

    def html(self, units: Units) -> Markup:
        shown = self.shown(units, self.limit)
        names = [name for name in shown.data if name not in (self.highlight, "geometry")]
        return macro(
            "table",
            table=self,
            columns=[self._column(shown, name) for name in names],
            picked=shown.data[self.highlight].eq(True).fillna(False).tolist() if self.highlight else None,
            written=len(shown.data),
            total=self.total or len(self.data),
        )

    def _column(self, shown: Shown, name: str) -> dict[str, object]:
        values, widths = shown.data[name], None
        if name in self.bars:
            sizes = values.astype(float).clip(lower=0)
            widths = (100 * sizes / sizes.max()).fillna(0).round().tolist()
        texts = [text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…" for text in shown.texts(name)]
        return {
            "label": shown.label(name),
            "is_number": is_number(values),
            "texts": texts,
            "widths": widths,
            "room": min(max(map(len, texts), default=0), _ROOMIEST_COLUMN),
        }


@dataclass(frozen=True, eq=False)
class ThresholdSlider(FromData, Block):
    """`data` has one row a threshold: threshold, tp, fp, fn, tn. Any further column is shown as a key figure."""

    _: KW_ONLY
    start: float = 0.5
    marks: Sequence[tuple[str, float]] = ()  # buttons that jump to a named threshold
    positive: str = "High-risk"
    negative: str = "Other"

    def html(self, units: Units) -> Markup:
        shown = self.shown(units)
        thresholds = shown.data["threshold"]

        def nearest(threshold: float) -> int:
            return int((thresholds - threshold).abs().idxmin())

        return macro(
            "slider",
            slider=self,
            texts={name: shown.texts(name) for name in shown.data},
            figures={name: shown.label(name) for name in shown.data if name not in ("threshold", *_CONFUSION)},
            start=nearest(self.start),
            marks=[(name, nearest(threshold)) for name, threshold in self.marks],
        )
