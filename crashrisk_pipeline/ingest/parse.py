"""One file to Parquet, in one streaming pass: every row, typed, with whether it is kept and why not."""

import contextlib
import dataclasses
import re
import tempfile
from pathlib import Path

import duckdb
from pydantic import BaseModel

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest import moments
from crashrisk_pipeline.ingest.derive import derive
from crashrisk_pipeline.ingest.files import RawFile, unmatched
from crashrisk_pipeline.ingest.formats import explaining
from crashrisk_pipeline.ingest.geometry import add_degrees
from crashrisk_pipeline.ingest.mapping import Mapping
from crashrisk_pipeline.ingest.scan import NOTE_ROW, SHORT_ROW, Scan, careful_scan, direct_scan, exact_path
from crashrisk_pipeline.ingest.sheets import sheets_of
from crashrisk_pipeline.ingest.values import Value, values_of
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import Connection, connect, identifier, literal

KEPT, FILTERED = "", "filtered"  # a row's `_verdict`; any other is why it was rejected
_UNCODED_SHOWN = 20
_ROW_LABELS = ("crash_id", "site_id", "detector_id", "station", "route")  # where a spreadsheet says "Total"


class Note(BaseModel):
    column: str | None = None
    problem: str
    rows: int | None = None
    example: str | None = None


class Attribute(BaseModel):
    """Stored as text, and where it may be a number also as `#name`: only all the files together can tell."""

    name: str
    label: str
    is_outcome: bool
    may_be_number: bool


class Parsed(BaseModel):
    name: str
    parquet: str
    first_line: int  # of rows without a `_line`, which follow one to a line
    received: int
    rejected: int
    filtered: int
    columns: list[str]
    attributes: list[Attribute]
    notes: list[Note]


def _rejection(mapping: Mapping, values: list[Value], sql: dict[str, str]) -> str:
    """The arms of a CASE that give the reason, from mapped columns only."""
    table = TABLES[mapping.source.table]
    numbers = {mapped.column.name: n for n, mapped in enumerate(mapping.columns)}
    needs = {name: sql[name] for name in mapping.source.fills or table.required}
    if table.name == "weather":
        needs["date"] = f"coalesce({sql.get('end_utc', 'null')}, {sql.get('date', 'null')})"
    labels = [sql[name] for name in _ROW_LABELS if name in sql]
    arms = [
        f"when regexp_matches({label}, '(?i)^(grand |sub)?totals?:?$') then {literal(NOTE_ROW)}" for label in labels
    ]
    for name, value in needs.items():
        causes = {"year": ("date", "year"), "date": ("end_utc", "date", "time")}.get(name, (name,))
        found = [(cause, numbers[cause]) for cause in causes if cause in numbers] or [("date", numbers["date"])]
        for cause, n in found:
            unread = f"""{literal(cause + " '")} || left(t{n}, 60) || {literal(f"' {values[n].problem}")}"""
            arms.append(f"when {value} is null and t{n} is not null and v{n} is null then {unread}")
        arms.append(f"when {value} is null then {literal(f'no {name if name in numbers else found[0][0]}')}")
    if table.name == "sites" and len(numbers) > 2:
        others = ", ".join(f"t{n}" for name, n in numbers.items() if name != "site_id")
        understood = ", ".join(f"v{n}::varchar" for n in numbers.values())  # none, in a row of units or dashes
        arms.append(f"when coalesce({others}) is null or coalesce({understood}) is null then {literal(NOTE_ROW)}")
    return " ".join(arms)


def _typed(mapping: Mapping, values: list[Value], project_zone: str) -> str:
    sql, spellings, extras = {}, {}, []
    for n, (mapped, value) in enumerate(zip(mapping.columns, values, strict=True)):
        name, result = mapped.column.name, f"coalesce(v{n}, t{n})" if value.keeps_text else f"v{n}"
        if mapped.may_be_number:
            extras += [f"t{n} as {identifier(name)}", f"v{n} as {identifier('#' + name)}"]
            continue
        if mapped.is_attribute:
            extras.append(f"{result} as {identifier(name)}")
        else:
            sql[name] = result
        if value.spelling:
            spellings[name] = value.spelling
        if value.problem:
            extras.append(f'case when v{n} is null then left(t{n}, 60) end as "!{n}"')
    sql = derive(sql, spellings, mapping, project_zone)
    schema = [column for column in TABLES[mapping.source.table].columns if column.type != "BLOB"]
    columns = [f"({sql[column.name]})::{column.type} as {column.name}" for column in schema if column.name in sql]
    columns += [f"{sql[name]} as {name}" for name in ("_x", "_y", "_wkt") if name in sql]
    reads = ", ".join(f"{value.read} as r{n}" for n, value in enumerate(values))
    checks = ", ".join(f"{value.checked} as v{n}" for n, value in enumerate(values))
    # A date such as "1 May 2020", with nothing after it, is a row and not a note.
    is_faulty = (
        f"_fault <> {literal(SHORT_ROW)} and (_fault <> {literal(NOTE_ROW)} or {sql.get('date', 'null')} is null)"
    )
    return f"""
        select _line, _stray, _fault = {literal(SHORT_ROW)} as _short, {", ".join(columns + extras)},
            case when {is_faulty} then _fault when not _wanted then '{FILTERED}'
                {_rejection(mapping, values, sql)} else '{KEPT}' end as _verdict
        from (select *, {checks} from (select *, {reads} from texts))"""


def _example(values: str, note: Note) -> str:
    """Values without a code are listed, since each needs a line in the settings."""
    if "no code" in note.problem:
        return f"array_to_string(min(distinct {values}, {_UNCODED_SHOWN}), ', ')"
    return f"min({values})"


def _notes(db: Connection, mapping: Mapping, values: list[Value]) -> list[Note]:
    problems = {
        "case when _short then '' end": Note(problem=SHORT_ROW),
        "case when _stray then '' end": Note(problem="has values in columns without a name: they are not read"),
    }
    for n, (mapped, value) in enumerate(zip(mapping.columns, values, strict=True)):
        if value.problem and not mapped.may_be_number:
            outcome = "kept as written" if value.keeps_text else "cleared"
            problems[f'"!{n}"'] = Note(column=mapped.column.name, problem=f"{value.problem}: {outcome}")
    facts = ", ".join(
        f"(count({problem}), nullif({_example(problem, note)}, ''))" for problem, note in problems.items()
    )
    found = db.sql(f"select {facts} from parsed where _verdict = '{KEPT}'").fetchall()[0]
    return [
        note.model_copy(update={"rows": rows, "example": example})
        for note, (rows, example) in zip(problems.values(), found, strict=True)
        if rows
    ]


def _parse_scan(db: Connection, mapping: Mapping, scan: Scan, project_zone: str, target: Path) -> Parsed | None:
    """None where the scan did not yield one row to a line."""
    db.execute(f"create or replace view texts as {mapping.texts(scan.sql, scan.spaces)}")
    values = values_of(db, mapping)
    db.execute(
        f"copy ({_typed(mapping, values, project_zone)}) to {literal(target)} (format parquet, row_group_size 40960)"
    )
    db.execute(f"create or replace view parsed as from read_parquet({exact_path(target)}, hive_partitioning = false)")
    received, kept, filtered, reason = db.sql(
        f"""select count(*), count(*) filter (_verdict = '{KEPT}'), count(*) filter (_verdict = '{FILTERED}'),
            min(_verdict) filter (_verdict <> '{KEPT}' and _verdict <> {literal(NOTE_ROW)}) from parsed"""
    ).fetchall()[0]
    if scan.rows not in (None, received):
        return None
    if reason and not kept and not filtered:
        mend = "Check its source's columns, date_format and delimiter."
        if re.match(r"\w+ '\d{5}(\.\d+)?' is not a date", reason):
            mend = 'If those are a spreadsheet\'s day numbers, set date_format = "excel".'
        raise UserError(f"{mapping.sheet.name}: no row can be used ({reason}). {mend}")
    return Parsed(
        name=mapping.sheet.name,
        parquet=target.name,
        first_line=mapping.sheet.first_line,
        received=received,
        rejected=received - kept - filtered,
        filtered=filtered,
        columns=[mapped.column.name for mapped in mapping.columns if not mapped.is_attribute],
        attributes=[
            Attribute(
                name=m.column.name, label=m.column.label, is_outcome=m.column.is_outcome, may_be_number=m.may_be_number
            )
            for m in mapping.columns
            if m.is_attribute
        ],
        notes=_notes(db, mapping, values),
    )


def _parse_sheet(mapping: Mapping, project_zone: str, scratch: Path, target: Path) -> Parsed:
    sheet = mapping.sheet
    with connect(scratch) as db:
        # These would turn a long IN list into a join, which shuffles the rows that lines are counted by,
        # and would run the slow way of reading a value on every row.
        db.execute(f"set disabled_optimizers = 'in_clause, common_subexpressions'; {moments.MACROS}")
        if scan := direct_scan(sheet, scratch):
            with contextlib.suppress(duckdb.ProgrammingError, duckdb.DataError):  # it is irregular after all
                if parsed := _parse_scan(db, mapping, scan, project_zone, target):
                    return parsed
        scan = careful_scan(sheet, sorted({*mapping.positions, *mapping.unnamed}), scratch)
        try:
            parsed = _parse_scan(db, mapping, scan, project_zone, target)
        except (duckdb.ProgrammingError, duckdb.DataError) as error:
            cause = str(error).splitlines()[0]
            hint = " In sql and where, columns are text: use try_cast(name as double)." if "VARCHAR" in cause else ""
            raise UserError(f"{sheet.name}: {cause}{hint}") from None
        assert parsed
        return parsed


def mappings_of(file: RawFile) -> tuple[list[Mapping], list[Note]]:
    """The sheets that fit the source. Others, such as a workbook's notes or a zip's manifest, are passed over."""
    sheets = [sheet for sheet in sheets_of(file.path, file.name, file.source, file.source.wanted) if sheet.header]
    mappings, errors, notes = [], [], []
    for sheet in sheets:
        try:
            if not unmatched(sheet, file.source):
                mappings.append(Mapping(sheet, file.source))
        except UserError as error:
            errors.append(error)
            notes.append(Note(problem="holds a part that does not fit the source: not read", example=sheet.grid.part))
    if not mappings:
        raise errors[0] if errors else UserError(f"{file.name} is empty. Fetch it again, or remove it.")
    if len(mappings) > 1:
        for mapping in mappings:
            mapping.sheet = dataclasses.replace(mapping.sheet, name=f"{file.name}/{mapping.sheet.grid.part}")
    return mappings, notes


def parse_file(file: RawFile, project_zone: str, stem: Path) -> list[Parsed]:
    """Parse each of a file's sheets to `<stem>.<number>.parquet`. Nothing is written outside that folder."""
    mappings, notes = mappings_of(file)
    parses = []
    stem.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=stem.parent, prefix="scratch") as scratch, explaining(file.name, file.source):
        for number, mapping in enumerate(mappings):
            draft = Path(scratch) / f"{stem.name}.{number}.parquet"
            parses.append(_parse_sheet(mapping, project_zone, Path(scratch), draft))
            if {"x", "geometry"} & set(parses[-1].columns):
                add_degrees(draft, None if mapping.sheet.grid.is_in_degrees else file.source.crs, file.name)
            draft.replace(stem.with_name(draft.name))
    parses[0].notes += notes
    return parses
