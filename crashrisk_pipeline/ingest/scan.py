"""A sheet's cells as SQL: text columns c0, c1, ..., then `_line` and `_fault`."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from crashrisk_pipeline.ingest.formats import MAX_LINE, check_unpacked_size
from crashrisk_pipeline.ingest.sheets import Sheet
from crashrisk_pipeline.store import literal

SHORT_ROW = "has fewer cells than the header: the rest are taken as blank"
NOTE_ROW = "is a note, not a row of data"
SPACES = " \t\r\n\u00a0\u3000"
_UNKNOWN = "null::bigint as _line, null::varchar as _fault"


@dataclass(frozen=True)
class Scan:
    sql: str
    rows: int | None  # what it must yield for a row's place to give its line; None where `_line` does
    spaces: str = SPACES  # those that occur in it


def exact_path(path: Path) -> str:
    """A path as an SQL literal that DuckDB will not expand as a pattern."""
    return literal("".join(f"[{c}]" if c in "[*?" else c for c in str(path)))


def direct_scan(sheet: Sheet, scratch: Path) -> Scan | None:
    """DuckDB's parallel reader. It serves a regular file: one row to a line, each as wide as the header."""
    grid, names = sheet.grid, [f"c{position}" for position in range(len(sheet.header))]
    if not grid.text:
        if not grid.is_plain:
            return None
        cells = f"read_parquet({exact_path(grid.path)}, hive_partitioning = false) as cells({', '.join(names)})"
        return Scan(f"select columns(*)::varchar, {_UNKNOWN} from {cells}", None)
    path = grid.path if grid.is_plain else scratch / "unpacked.csv"
    padding = sheet.delimiter * (len(names) - 1) + "\n"  # ends an empty row or a footnote
    rows, size, last, is_regular = 0, 0, "", True
    spaces: set[str] = set()
    with ExitStack() as stack:
        text = stack.enter_context(grid.text())
        copy = None if grid.is_plain else stack.enter_context(path.open("w", encoding="utf-8", newline=""))
        for _ in range(sheet.first_line - 1):
            text.readline(MAX_LINE)
        for start in iter(partial(text.read, MAX_LINE), ""):
            last = start + text.readline(MAX_LINE)
            size += len(last)
            check_unpacked_size(grid.path, size)
            if "\n" not in start and len(start) == MAX_LINE:
                return None
            is_regular = is_regular and "\0" not in last and padding not in last  # read on, to check its size
            rows += last.count("\n")
            spaces.update(space for space in SPACES if space in last)
            if copy:
                copy.write(last)
    if not is_regular:
        return None
    rows += bool(last.strip("\n")) - (len(last) - len(last.rstrip("\n"))) if size else 0
    columns = ", ".join(f"{name}: 'varchar'" for name in names)
    sql = f"""select *, {_UNKNOWN} from read_csv({exact_path(path)}, columns = {{{columns}}}, auto_detect = false,
        header = false, skip = {0 if copy else sheet.first_line - 1}, delim = {literal(sheet.delimiter)},
        quote = '"', escape = '"', compression = 'none', hive_partitioning = false, max_line_size = {MAX_LINE},
        buffer_size = {2 * MAX_LINE})"""
    return Scan(sql, rows, "".join(sorted(spaces - {"\n"})))


def _checked_rows(sheet: Sheet, positions: list[int]) -> Iterator[tuple[object, ...]]:
    width = len(sheet.header)
    for line, cells in sheet.rows():
        whole = "".join(cells)
        if not whole.strip():
            continue
        fault = None
        if len(cells) > width and any(map(str.strip, cells[width:])):
            fault = f"has {len(cells)} cells, and the header has {width}"
        elif width > 1 and whole == cells[0] and (width > 2 or " " in whole) and any(map(str.isalpha, whole)):
            fault = NOTE_ROW
        elif len(cells) < width:
            fault = SHORT_ROW
        cells += [""] * (width - len(cells))
        yield line, fault, *map(cells.__getitem__, positions)


def careful_scan(sheet: Sheet, positions: list[int], scratch: Path) -> Scan:
    """Row by row, for workbooks, layers and irregular text. Only the cells at `positions` are kept."""
    path = scratch / "cells.parquet"
    texts = ["_fault", *(f"c{position}" for position in positions)]
    schema = pa.schema([("_line", pa.int64()), *((name, pa.string()) for name in texts)])
    rows = _checked_rows(sheet, positions)
    with pq.ParquetWriter(path, schema) as writer:
        while batch := list(islice(rows, 20_000)):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=schema))
    return Scan(f"from read_parquet({exact_path(path)}, hive_partitioning = false)", None)
