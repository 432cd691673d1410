"""The workbook: a sheet of contents, then a sheet a table, with the report's labels and units."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports.columns import Shown, is_number
from crashrisk_pipeline.reports.exports.catalogue import Export
from crashrisk_pipeline.reports.units import Units
from crashrisk_pipeline.store import Connection, identifier

MOST_ROWS = 5000  # a sheet is for reading; the CSV file beside it has every row
_LONGEST_TITLE = 31
_HEADER = {"bold": True, "font_color": "white", "bg_color": "#14283c", "text_wrap": True, "valign": "vcenter"}


def write_workbook(db: Connection, project: Project, exports: list[Export], path: Path) -> None:
    try:
        with Workbook(path, {"in_memory": True}) as book:
            contents, sheets = book.add_worksheet("Contents"), []
            for export in exports:
                if total := db.sql(f"select count(*) from ({export.query})").fetchall()[0][0]:
                    sheet = book.add_worksheet(_sheet_name(book, export.title))
                    _write_table(book, sheet, _first_rows(db, export, total, Units(project)))
                    sheets.append((sheet.name, total, export.name))
            _write_contents(book, contents, project, sheets)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps, such as a full disk


def _first_rows(db: Connection, export: Export, total: int, units: Units) -> Shown:
    """A table that has to be cut keeps its best ranks. Empty columns are left out."""
    order = "order by rank, columns(*)" if total > MOST_ROWS and "rank" in export.columns else ""
    columns = ", ".join(map(identifier, export.columns))
    rows = db.sql(f"select {columns} from ({export.query}) {order} limit {MOST_ROWS}").df()
    return Shown(units.table(rows.dropna(axis=1, how="all")), units, {}, {})


def _sheet_name(book: Workbook, title: str) -> str:
    name = title[:_LONGEST_TITLE]
    return f"{name[:-3]} {len(book.worksheets())}" if book.get_worksheet_by_name(name) else name


def _write_contents(book: Workbook, sheet: Worksheet, project: Project, sheets: list[tuple[str, int, str]]) -> None:
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 36)
    sheet.set_column(1, 1, 12, book.add_format({"num_format": "#,##0"}))
    sheet.set_column(2, 2, 70, book.add_format({"indent": 1}))
    sheet.write_string(0, 0, project.name, book.add_format({"bold": True, "font_size": 16}))
    if project.simulated:
        sheet.write_string(1, 0, "Simulated data: not a real place", book.add_format({"font_color": "#9a5b0c"}))
    sheet.write_row(3, 0, ["Sheet", "Rows", "Note"], book.add_format(_HEADER))
    for row, (name, total, file) in enumerate(sheets, 4):
        sheet.write_url(row, 0, f"internal:'{name}'!A1", string=name)
        sheet.write_number(row, 1, total)
        if total > MOST_ROWS:
            sheet.write_string(row, 2, f"The sheet has the first {MOST_ROWS:,}, and {file}.csv has them all.")


def _write_table(book: Workbook, sheet: Worksheet, shown: Shown) -> None:
    header, sample = book.add_format(_HEADER), Shown(shown.data.head(100), shown.units, {}, {})
    for column, name in enumerate(shown.data):
        values, label = shown.data[name].dropna(), shown.label(name)
        write: Callable[..., Any] = sheet.write_string  # never `write`, which takes "=..." for a formula
        style = "General"
        if is_number(values):
            write, style = sheet.write_number, _excel_format(shown.format(name))
            values = values[values.abs() < math.inf]
        elif values.dtype.kind == "M":
            write = sheet.write_datetime
            style = "yyyy-mm-dd" if values.eq(values.dt.normalize()).all() else "yyyy-mm-dd hh:mm"
        elif values.dtype.kind == "b":
            write = sheet.write_boolean
        width = max(
            len(label) / 2 + 6, *map(len, sample.texts(name)), *(len(word) + 3 for word in label.split() or [""])
        )
        sheet.set_column(column, column, min(width + 2, 60), book.add_format({"num_format": style}))
        sheet.write_string(0, column, label, header)
        for row, value in values.items():
            write(row + 1, column, value)
    sheet.set_row(0, 32)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(shown.data), shown.data.shape[1] - 1)
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _excel_format(spec: str) -> str:
    """ ",.2f" becomes "#,##0.00", and ".1%" becomes "0.0%"."""
    digits = ("#,##0" if "," in spec else "0") + ("." + "0" * int(spec[-2])).rstrip(".")
    return digits + "%" * spec.endswith("%")
