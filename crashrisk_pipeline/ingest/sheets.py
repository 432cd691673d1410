"""Finding a grid's delimiter and its header row, below any titles."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.formats import MAX_COLUMNS, Grid, Rows, UnclosedQuoteError, explaining, grids_of
from crashrisk_pipeline.ingest.source import Reading

_DELIMITERS = ",;\t|"
_ROWS_SEARCHED = 50


@lru_cache(maxsize=2**14)
def fold(name: str) -> str:
    """A column's name without regard to case, padding, or space against underscore."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").replace("\ufeff", "").casefold().split())


@dataclass(frozen=True)
class Sheet:
    """A grid whose header has been found."""

    name: str  # as the user is told
    grid: Grid
    delimiter: str
    header: tuple[str, ...]
    first_line: int  # no data lies above it
    constants: Mapping[str, str]  # from the preamble, by folded name

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.header):
            positions.setdefault(fold(name), []).append(position)
        return positions

    def positions(self, name: str, aliases: Mapping[str, Collection[str]]) -> list[int]:
        """Where the header has a column, by its name or else by the first alias that it has."""
        others = [alias for known, spellings in aliases.items() if fold(known) == fold(name) for alias in spellings]
        return next(filter(None, (self._positions.get(fold(spelling)) for spelling in (name, *others))), [])

    def has(self, name: str, aliases: Mapping[str, Collection[str]]) -> bool:
        return bool(self.positions(name, aliases)) or self.constant(name) is not None

    def constant(self, name: str) -> str | None:
        """The value of a column that is no part of the header, and the same in every row."""
        own = {"_file": self.grid.path.name, "_folder": self.grid.path.parent.name}
        return own.get(name, self.constants.get(fold(name)))

    def rows(self) -> Rows:
        return ((line, cells) for line, cells in self.grid.rows(self.delimiter) if line >= self.first_line)


def _constants(above: list[list[str]], preamble: str | None) -> dict[str, str]:
    if preamble == "pairs":
        return {fold(row[0].strip().rstrip(":")): row[1] for row in above if len(row) > 1}
    if preamble == "table" and len(above) > 1:
        return {fold(name): value for name, value in zip(above[0], above[1], strict=False)}
    return {}


def _find_header(grid: Grid, name: str, reading: Reading, wanted: set[str]) -> Sheet:
    """The header is the first row with the most wanted names; failing that, the first as wide as most rows."""
    best: tuple[int, ...] = ()
    sheet = Sheet(name, grid, ",", (), 1, {})
    for delimiter in reading.delimiter or (_DELIMITERS if grid.text else ","):
        rows: list[tuple[int, list[str]]] = []
        with suppress(UnclosedQuoteError):
            rows.extend(row for row in islice(grid.rows(delimiter), _ROWS_SEARCHED) if any(map(str.strip, row[1])))
        if not rows:
            continue
        widths = [sum(map(bool, cells)) for _, cells in rows]
        width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        if max(len(cells) for _, cells in rows) > MAX_COLUMNS:
            raise UserError(f"{name} has more columns than the limit of {MAX_COLUMNS:,}. Remove those you do not need.")
        hits = [len(wanted.intersection(map(fold, cells))) for _, cells in rows]
        usual = sorted(widths)[len(widths) // 2]
        first = 2 if reading.preamble == "table" and len(rows) > 2 else 0
        at = max(range(first, len(rows)), key=lambda row: (hits[row], widths[row] >= usual))
        if (score := (hits[at], width)) <= best:
            continue
        best, (line, cells) = score, rows[at]
        if reading.header:
            unnamed = ("",) * (width - len(reading.header))
            is_headed = len(set(map(fold, reading.header)).intersection(map(fold, cells))) > 1
            sheet = Sheet(name, grid, delimiter, reading.header[:width] + unnamed, line + 1 if is_headed else 1, {})
        else:
            constants = _constants([cells for _, cells in rows[:at]], reading.preamble)
            header = tuple(" ".join(cell.replace("\ufeff", "").split()) for cell in cells)
            sheet = Sheet(name, grid, delimiter, header, line + 1, constants)
    return sheet


def sheets_of(path: Path, name: str, reading: Reading, wanted: Collection[str] = ()) -> list[Sheet]:
    """Every table in a file. `name` is what the user calls the file, and `wanted` the columns expected in it."""
    with explaining(name, reading):
        grids = grids_of(path, reading)
        if reading.sheet and any(grid.part for grid in grids):
            parts = [grid.part for grid in grids]
            grids = [grid for grid in grids if fold(grid.part) == fold(reading.sheet)]
            if not grids:
                raise UserError(f"{name} has no sheet '{reading.sheet}'. It has: {', '.join(parts)}.")
        return [_find_header(grid, name, reading, set(map(fold, wanted))) for grid in grids]
