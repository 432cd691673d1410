"""CSV that Excel reads as UTF-8, and in which it finds no formula."""

import csv
import io
import re
from pathlib import Path

from crashrisk_pipeline.reports.exports.catalogue import Export
from crashrisk_pipeline.store import Connection, identifier, literal

_FORMULA = r"^(\s*[=+@-]|[\t\r])"
_BYTE_ORDER_MARK = "\ufeff"


def _inert(column: str) -> str:
    """An apostrophe goes before text that starts like a formula, unless it is only a code such as -1."""
    is_formula = f"regexp_matches({column}, {literal(_FORMULA)}) and not regexp_full_match({column}, '-[0-9.]*')"
    return f"case when {is_formula} then '''' || {column} else {column} end"


def write_csv(db: Connection, export: Export, path: Path) -> None:
    header = io.StringIO(_BYTE_ORDER_MARK)
    header.seek(0, io.SEEK_END)
    csv.writer(header, lineterminator="\n").writerow(re.sub(_FORMULA, r"'\1", name) for name in export.columns)
    values = (_inert(identifier(c)) if export.types[c] == "VARCHAR" else identifier(c) for c in export.columns)
    db.execute(f"""
        copy (select {", ".join(values)} from ({export.query})) to {literal(path)}
        (format csv, header false, prefix {literal(header.getvalue())}, suffix {literal(chr(10))})
    """)
