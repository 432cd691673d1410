"""A sheet's cells as SQL: text columns c0, c1, ..., then `_line` and `_fault`."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from crashrisk_pipeline.ingest.formats import MAX_LINE, check_unpacked_size, unclosed_quote
from crashrisk_pipeline.ingest.sheets import Sheet
from crashrisk_pipeline.store import literal

SHORT_ROW = "has fewer cells than the header: the rest are taken as blank"
_UNKNOWN = "null::bigint as _line, null::varchar as _fault"


@dataclass(frozen=True)
class Scan:
    sql: str
    rows: int | None  # what it must yield for a row's place to give its line; None where `_line` does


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
    lines = size = 0
    last = ""
    with ExitStack() as stack:
        text = stack.enter_context(grid.text())
        copy = None if grid.is_plain else stack.enter_context(path.open("w", encoding="utf-8", newline=""))
        for start in iter(partial(text.read, MAX_LINE), ""):
            chunk = start + text.readline(MAX_LINE)
            size += len(chunk)
            check_unpacked_size(grid.path, size)
            if "\n" not in start[:-1] and len(start) == MAX_LINE:
                return None
            if chunk.find(padding, _after_line(chunk, sheet.first_line - 1 - lines)) >= 0 or "\0" in chunk:
                return None
            lines += chunk.count("\n")
            last = chunk
            if copy:
                copy.write(chunk)
    lines += 1 - last[len(last.rstrip("\n")) :].count("\n")
    columns = ", ".join(f"{name}: 'varchar'" for name in names)
    return Scan(
        f"""select *, {_UNKNOWN} from read_csv({exact_path(path)}, columns = {{{columns}}}, auto_detect = false,
            header = false, skip = {sheet.first_line - 1}, delim = {literal(sheet.delimiter)}, quote = '"',
            escape = '"', compression = 'none', hive_partitioning = false, max_line_size = {MAX_LINE},
            buffer_size = {2 * MAX_LINE})""",
        lines - sheet.first_line + 1,
    )


def _after_line(text: str, lines: int) -> int:
    return sum(len(line) + 1 for line in text.split("\n", lines)[:lines]) if lines > 0 else 0


def _checked_rows(sheet: Sheet, positions: list[int]) -> Iterator[tuple[object, ...]]:
    width, size = len(sheet.header), 0
    for line, cells in sheet.rows():
        whole = "".join(cells)
        if not whole.strip():
            continue
        if sheet.grid.text:
            size += len(whole) + len(cells)
            if line % 1000 == 0 or len(whole) > 10_000:
                check_unpacked_size(sheet.grid.path, size)
            if "\n" in whole and width > 1 and any(_holds_rows(cell, sheet.delimiter, width) for cell in cells):
                raise unclosed_quote(sheet.name, line)
        fault = None
        if any(map(str.strip, cells[width:])):
            fault = f"has {len(cells)} cells, and the header has {width}"
        elif width > 1 and whole == cells[0] and any(map(str.isalpha, whole)):
            fault = "is a note, not a row of data"
        elif len(cells) < width:
            fault = SHORT_ROW
            cells += [""] * (width - len(cells))
        yield line, fault, *(cells[position] for position in positions)


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    """Whether a cell of several lines has swallowed a row, or a row's worth of cells."""
    return "\n" in cell and cell.count(delimiter) >= width - 1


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
