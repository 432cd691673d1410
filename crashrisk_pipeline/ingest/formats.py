"""Files as grids of text: CSV, workbooks, Parquet and GIS layers, packed or not."""

import bz2
import csv
import datetime
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.geometry import layer_names, read_layer
from crashrisk_pipeline.ingest.source import Reading

MAX_LINE = 2_000_000  # characters
MAX_COLUMNS = 2_000
MAX_UNPACKED = 50 * 2**30
MAX_WORKBOOK = 2 * 2**30  # unpacked; a workbook is read whole
MAX_CELLS = 100_000_000  # in one sheet of a workbook
MAX_RATIO = 200  # real files unpack to under 50 times their size
_ALWAYS_ALLOWED = 64 * 2**20

_PACKED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_TEXT = {".csv", ".tsv", ".txt"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_LAYERS = {".gpkg", ".shp", ".geojson", ".fgb"}
_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")

Rows = Iterator[tuple[int, list[str]]]  # each with the line on which it starts

csv.field_size_limit(MAX_LINE)


class UnclosedQuoteError(UserError):
    """Also what a file gives when it is read with the wrong delimiter."""


@dataclass(frozen=True)
class Grid:
    """One table of a file: all of a CSV file, or one sheet, layer or member."""

    path: Path
    part: str
    rows: Callable[[str], Rows]  # given the delimiter
    text: Callable[[], IO[str]] | None = None  # of delimited text only
    is_plain: bool = False  # DuckDB can read `path` as it is
    is_in_degrees: bool = False


def kind_of(path: PurePath) -> str:
    """The suffix that says what a file holds, whether or not it is packed."""
    suffix = path.suffix.lower()
    return (PurePath(path.stem).suffix.lower() or ".csv") if suffix in _PACKED else suffix


def is_data(path: PurePath) -> bool:
    return kind_of(path) in {*_TEXT, *_WORKBOOKS, *_LAYERS, ".parquet", ".zip"}


def is_hidden(path: PurePath) -> bool:
    """Excel's lock files and macOS's shadow files have the suffixes of real ones."""
    return path.name.startswith((".", "~$"))


def companions(path: Path) -> list[Path]:
    """The other files of a shapefile."""
    parts = [path.with_suffix(case(suffix)) for suffix in _SHAPEFILE_PARTS for case in (str.lower, str.upper)]
    return [part for part in parts if part.is_file()] if kind_of(path) == ".shp" else []


def check_unpacked_size(path: Path, size: int, most: int = MAX_UNPACKED) -> None:
    limit = min(most, max(_ALWAYS_ALLOWED, MAX_RATIO * path.stat().st_size))
    if size > limit:
        raise UserError(f"{path.name} unpacks to over the limit of {limit >> 20:,} MB. Unpack or split it yourself.")


@contextmanager
def explaining(name: str, reading: Reading) -> Iterator[None]:
    """Turn what a damaged file raises into one line for the user."""
    try:
        yield
    except UnicodeError:
        raise UserError(
            f'{name} is not {reading.encoding} text. Give its source the right encoding, such as encoding = "cp1252".'
        ) from None
    except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile, CalamineError, pa.ArrowInvalid) as error:
        raise UserError(f"{name} is damaged or cut short ({error}). Fetch or save it again.") from None
    except (OSError, RuntimeError) as error:  # pyogrio's errors and a zip's password are RuntimeErrors
        raise UserError(f"{name} could not be read: {str(error).splitlines()[0]}") from None


def _text_of(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))  # a spreadsheet holds ids as floats
    if type(cell) is datetime.date:
        return f"{cell} 00:00:00"  # and does not tell a day from its midnight
    return "" if cell is None else str(cell)


def _lines(text: IO[str], name: str, seen: list[str]) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise UserError(f"{name}: line {number} is longer than the limit of {MAX_LINE:,} characters.")
        if "\0" in line:
            raise UserError(f'{name}: line {number} is not text. If the file is UTF-16, set encoding = "utf-16".')
        seen.append(line)
        yield line


def _delimited(path: Path, part: str, binary: Callable[[], Any], reading: Reading, is_plain: bool = False) -> Grid:
    is_utf8 = reading.encoding.lower().replace("_", "-") in ("utf-8", "utf8")

    def text() -> IO[str]:
        return io.TextIOWrapper(binary(), encoding="utf-8-sig" if is_utf8 else reading.encoding)

    def rows(delimiter: str) -> Rows:
        split = partial(csv.reader, delimiter=delimiter, skipinitialspace=delimiter != " ")
        line, record = 1, list[str]()
        with text() as file:
            try:
                for cells in split(_lines(file, path.name, record)):
                    if len(record) > 1:  # a stray quote mark within a line does no harm
                        next(split(record, strict=True))
                    yield line, cells
                    line += len(record)
                    record.clear()
            except csv.Error:
                problem = f'a quote mark (") on line {line} is not closed, and hides the rows after it'
                raise UnclosedQuoteError(f"{path.name}: {problem}. Remove it.") from None

    return Grid(path, part, rows, text, is_plain and is_utf8)


def _check_workbook(path: Path, archive: zipfile.ZipFile) -> None:
    """A sheet takes memory for every cell up to its last, however few are filled."""
    check_unpacked_size(path, sum(member.file_size for member in archive.infolist()), MAX_WORKBOOK)
    for name in archive.namelist():
        with archive.open(name) as member:
            last = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
        if last and reduce(lambda sum_, letter: 26 * sum_ + letter - 64, last[1], 0) * int(last[2]) > MAX_CELLS:
            cell = (last[1] + last[2]).decode()
            raise UserError(
                f"{path.name} reaches to cell {cell}, past the limit of {MAX_CELLS:,} cells. Save it as CSV."
            )


def _workbook(path: Path, file: IO[bytes], prefix: str = "") -> list[Grid]:
    if zipfile.is_zipfile(file):
        _check_workbook(path, zipfile.ZipFile(file))
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)

    def rows(sheet: str, _delimiter: str) -> Rows:
        table = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
        for line, cells in enumerate(table, 1):
            yield line, [_text_of(cell) for cell in cells]

    return [Grid(path, prefix + sheet, partial(rows, sheet)) for sheet in book.sheet_names]


def _arrow_rows(names: list[str], batches: Any) -> Rows:
    yield 0, names
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    for number, row in enumerate(rows, 1):
        yield number, [_text_of(cell) for cell in row]


def _parquet(path: Path) -> Grid:
    def rows(_delimiter: str) -> Rows:
        with pq.ParquetFile(path) as file:
            yield from _arrow_rows(file.schema_arrow.names, file.iter_batches(1000))

    return Grid(path, "", rows, is_plain=True)


def _layers(path: Path, reading: Reading) -> list[Grid]:
    is_shapefile = kind_of(path) in (".shp", ".zip")  # the other formats are UTF-8 by definition
    encoding = reading.encoding if is_shapefile and "encoding" in reading.model_fields_set else None

    def rows(layer: str, _delimiter: str) -> Rows:
        table = read_layer(path, layer, reading.crs, encoding)
        return _arrow_rows(table.column_names, table.to_batches(1000))

    return [Grid(path, layer, partial(rows, layer), is_in_degrees=True) for layer in layer_names(path)]


def _members(path: Path, reading: Reading) -> list[Grid]:
    def open_member(name: str) -> IO[bytes]:
        with zipfile.ZipFile(path) as archive:
            return archive.open(name)

    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        names = sorted(name for name in archive.namelist() if not is_hidden(PurePath(name)))
    grids = []
    for name in names:
        kind = PurePath(name).suffix.lower()
        if kind == ".shp":
            return _layers(path, reading)
        if kind in _TEXT:
            grids.append(_delimited(path, name, partial(open_member, name), reading))
        elif kind in _WORKBOOKS:
            with open_member(name) as file:
                grids += _workbook(path, file, f"{name}/")
    return grids


def grids_of(path: Path, reading: Reading) -> list[Grid]:
    kind, unpack = kind_of(path), _PACKED.get(path.suffix.lower())
    if unpack:
        return [_delimited(path, "", partial(unpack, path, "rb"), reading)]
    if kind in _WORKBOOKS:
        with path.open("rb") as file:
            return _workbook(path, file)
    if kind in _LAYERS or kind == ".json":
        return _layers(path, reading)
    if kind == ".parquet":
        return [_parquet(path)]
    if kind == ".zip" or zipfile.is_zipfile(path):
        return _members(path, reading)
    return [_delimited(path, "", partial(path.open, "rb"), reading, is_plain=True)]
