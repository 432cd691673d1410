"""A file of rows to score. It is read as the project's sources are, but it needs no outcome, id or date."""

import dataclasses
import tempfile
from collections.abc import Mapping as Lookup
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest import moments
from crashrisk_pipeline.ingest.formats import explaining
from crashrisk_pipeline.ingest.mapping import Mapping
from crashrisk_pipeline.ingest.scan import careful_scan
from crashrisk_pipeline.ingest.sheets import Sheet, fold, sheets_of
from crashrisk_pipeline.ingest.source import Origin, Reading, Source
from crashrisk_pipeline.ingest.units import conversion
from crashrisk_pipeline.ingest.values import values_of
from crashrisk_pipeline.schema import TABLES, Column
from crashrisk_pipeline.store import Connection, connect

_FLAGS = {"1": ("true", "yes", "y"), "0": ("false", "no", "n")}


@dataclass(frozen=True)
class Wanted:
    column: Column  # a BOOLEAN is read as 1 or 0, and the `values` of text are found whatever their case
    headings: Lookup[str, float]  # what a file may call it, each with the factor from its unit to ours


@dataclass(frozen=True)
class _Found:
    column: Column
    origin: Origin
    codes: dict[str, tuple[str, ...]]
    to_metric: str  # SQL with {} for the value


def _codes(column: Column, sources: Sequence[Source]) -> dict[str, tuple[str, ...]]:
    codes = next((words for s in sources for name, words in s.codes.items() if fold(name) == fold(column.name)), {})
    if column.type != "BOOLEAN":
        return codes
    return {number: (*words, *codes.get(words[0], ())) for number, words in _FLAGS.items()}


def _find(sheet: Sheet, wanted: Wanted, sources: Sequence[Source]) -> _Found | None:
    """A source's own column wins, with its codes and units; then one that has our name or label."""
    column, name = wanted.column, wanted.column.name
    for source in sources:
        is_listed = name in source.attributes or (isinstance(source.units, dict) and name in source.units)
        origin = source.columns.get(name, Origin() if is_listed else None)
        if origin and (reads := origin.reads(name)) and all(sheet.has(theirs, source.aliases) for theirs in reads):
            unit = source.unit_of(name) if name in TABLES[source.table].names else None
            own = {"column": () if origin.sql else reads, "missing": origin.missing + source.missing}
            to_metric = conversion(name, unit) if unit else "{}"
            return _Found(column, origin.model_copy(update=own), _codes(column, [source]), to_metric)
    for heading, factor in wanted.headings.items():
        if sheet.has(heading, {}):
            origin = Origin(column=(heading,), missing=tuple(word for source in sources for word in source.missing))
            return _Found(column, origin, _codes(column, sources), "{}" if factor == 1 else f"{{}} * {factor}::double")
    return None


def _best_sheet(path: Path, wanted: Sequence[Wanted], sources: Sequence[Source]) -> tuple[Sheet, list[_Found]]:
    """The table with the most wanted columns, saved plainly or in the way of one of the sources."""
    names = [heading for each in wanted for heading in each.headings] + [name for s in sources for name in s.wanted]
    readings = [
        Reading(**source.model_dump(include=set(Reading.model_fields), exclude_unset=True)) for source in sources
    ]
    fits, errors = [], []
    for reading in dict.fromkeys([Reading(), *readings]):
        try:
            with explaining(path.name, reading):
                sheets = [sheet for sheet in sheets_of(path, path.name, reading, names) if sum(1 for _ in sheet.rows())]
        except UserError as error:
            errors.append(error)
            continue
        fits += [(sheet, [found for each in wanted if (found := _find(sheet, each, sources))]) for sheet in sheets]
    if not fits:
        raise errors[0] if errors else UserError(f"{path.name} has no rows below a header. Give it one for each case.")
    return max(fits, key=lambda fit: len(fit[1]))


def _mapping(sheet: Sheet, found: list[_Found], sources: Sequence[Source]) -> Mapping:
    """Each column is mapped as an attribute of a site, the one table that requires nothing."""
    # Mapping joins the parts of a column that is called `time` with colons.
    names = ["time" if each.column.type == "TIME" else f"wanted{n}" for n, each in enumerate(found)]
    source = Source(
        table="sites",
        files=(),
        columns={name: each.origin.model_copy(update={"label": name}) for name, each in zip(names, found, strict=True)},
        date_format=next((source.date_format for source in sources if source.date_format), None),
        aliases={name: spellings for source in sources for name, spellings in source.aliases.items()},
        decimal=next((source.decimal for source in sources if source.decimal), None) if sheet.grid.text else None,
    )
    mapping = Mapping(sheet, source)
    mapping.columns = [
        dataclasses.replace(
            mapped,
            column=dataclasses.replace(each.column, type=each.column.type.replace("BOOLEAN", "DOUBLE")),
            codes=each.codes,
            theirs=", ".join(each.origin.reads(each.column.name)),
            may_be_number=False,
        )
        for mapped, each in zip(mapping.columns, found, strict=False)
    ]
    return mapping


def _typed(db: Connection, mapping: Mapping, found: list[_Found]) -> pd.DataFrame:
    """The wanted columns, by line. A score must not rest on a value that was quietly cleared."""
    values = values_of(db, mapping)
    reads = ", ".join(f"{value.read} as r{n}" for n, value in enumerate(values))
    checks = ", ".join(f"{found[n].to_metric.format(value.checked)} as v{n}" for n, value in enumerate(values))
    rows = db.sql(f"select *, {checks} from (select *, {reads} from texts) order by _line").df().set_index("_line")
    for line, fault in rows["_fault"].dropna().items():
        if "and the header has" in fault:
            raise UserError(f"{mapping.sheet.name}: line {line} {fault}. Put quote marks round text with a delimiter.")
    rows = rows[~rows["_fault"].astype("str").str.startswith(("is a note", "repeats"), na=False)]
    typed = {}
    for n, (mapped, value) in enumerate(zip(mapping.columns, values, strict=True)):
        text, read = rows[f"t{n}"], rows[f"v{n}"]
        if not value.keeps_text:
            for line, cell in text[read.isna()].dropna().items():
                raise UserError(
                    f"{mapping.sheet.name}: line {line}: {cell[:60]!r} in '{mapped.theirs}' {value.problem}. "
                    "Correct it, or leave it blank."
                )
        typed[mapped.column.name] = read.astype("str").fillna(text) if value.keeps_text else read
    return pd.DataFrame(typed)


def read_new_rows(path: Path, wanted: Sequence[Wanted], sources: Sequence[Source]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The file's own columns as text, and for the same rows those of the wanted columns that it has."""
    sheet, found = _best_sheet(path, wanted, sources)
    if not found:
        return pd.DataFrame(columns=sheet.header), pd.DataFrame()
    with tempfile.TemporaryDirectory() as scratch, connect() as db:
        scan = careful_scan(sheet, list(range(len(sheet.header))), Path(scratch))
        mapping = _mapping(sheet, found, sources)
        try:
            db.execute(moments.MACROS)
            db.execute(f"create view texts as {mapping.texts(scan.sql)}")
            typed = _typed(db, mapping, found)
        except (duckdb.ProgrammingError, duckdb.DataError) as error:  # from a source's `sql`
            raise UserError(f"{sheet.name}: {str(error).splitlines()[0]}") from None
        cells = db.sql(scan.sql).df().set_index("_line").loc[typed.index]
    given = cells.drop(columns="_fault").set_axis(sheet.header, axis=1).drop(columns="", errors="ignore")
    return given.reset_index(drop=True), typed.reset_index(drop=True)
