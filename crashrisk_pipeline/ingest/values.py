"""From each column's text to its value. What cannot be read is cleared, and the problem is named."""

import unicodedata
from dataclasses import dataclass

from crashrisk_pipeline.ingest import moments
from crashrisk_pipeline.ingest.mapping import DEGREES, Mapped, Mapping
from crashrisk_pipeline.ingest.numbers import decimal_marks, degrees, number
from crashrisk_pipeline.ingest.units import conversion
from crashrisk_pipeline.store import Connection, literal

_WKT = r"(?i)^(multi)?(point|linestring|polygon|geometrycollection)[ zm]*\("
TRUTHS: dict[str, tuple[str, ...]] = {"true": ("1", "y", "yes", "t"), "false": ("0", "n", "no", "f")}


@dataclass(frozen=True)
class Value:
    """SQL in two steps, so that nothing is computed twice: `read` of t<n> is r<n>, and `checked` of r<n> the value."""

    read: str
    checked: str
    problem: str | None = None  # of a text whose `checked` is null
    keeps_text: bool = False  # where `checked` is null
    spelling: moments.Spelling | None = None


def _plain(code: str) -> str:
    """A code without regard to case, or to the zeros that a spreadsheet strips and a data frame adds."""
    code = unicodedata.normalize("NFKC", code).strip().lower().removesuffix(".0").removesuffix(".")
    return code.lstrip("0") or code[:1]


def _decoded(text: str, seen: list[str], codes: dict[str, tuple[str, ...]], values: tuple[str, ...] = ()) -> str:
    """SQL for our word for each of the `seen` values, or null.

    An enum is a hash table, where a CASE would compare each row with every code. A miss is slow, so it holds them all.
    """
    exact = {word: word for word in values} | {code: word for word, theirs in codes.items() for code in theirs}
    plain = {_plain(word): word for word in codes} | {_plain(code): word for code, word in exact.items()}
    words = {value: word for value in seen if (word := exact.get(value, plain.get(_plain(value)))) is not None}
    if not words:
        return "null::varchar"
    members = ", ".join(literal(value) for value in dict.fromkeys([*words, *seen]) if "\0" not in value)
    return f"[{', '.join(map(literal, words.values()))}][enum_code(try_cast({text} as enum({members}))) + 1]"


def _number(n: int, mapped: Mapped, seen: list[str], mark: str | None, unit: str | None) -> Value:
    column, text = mapped.column, f"t{n}"
    if mapped.codes:
        text = f"coalesce({_decoded(text, seen, mapped.codes)}, {text})"
    read = degrees(text) if column.name in DEGREES else number(text, mark)
    read = conversion(column.name, unit).format(read) if unit else read
    check, problem = f"isfinite(r{n})", "is not a whole number" if column.type == "INTEGER" else "is not a number"
    if column.bounds:
        low, high = column.bounds
        check, problem = f"r{n} between {low} and {high}", f"{problem} from {low:.10g} to {high:.10g}"
    if column.type == "INTEGER":
        check += f" and r{n} = floor(r{n})"
        return Value(read, f"case when {check} then r{n}::integer end", problem)
    return Value(read, f"case when {check} then r{n} end", problem)


def _word(n: int, mapped: Mapped, seen: list[str]) -> Value:
    column, text = mapped.column, f"t{n}"
    if column.type == "BOOLEAN":
        own = _decoded(text, seen, TRUTHS, tuple(TRUTHS))
        read = f"coalesce({_decoded(text, seen, mapped.codes)}, {own})" if mapped.codes else own
        return Value(read, f"try_cast(r{n} as boolean)", "is neither true nor false, and has no code")
    if mapped.codes or column.values:
        is_closed = column.name == "severity"
        return Value(
            _decoded(text, seen, mapped.codes, column.values), f"r{n}", "has no code", keeps_text=not is_closed
        )
    if column.name.endswith("_id") and not mapped.is_attribute:
        read = rf"case when suffix({text}, '.0') then regexp_replace({text}, '^(\d+)\.0$', '\1') else {text} end"
        is_whole = rf"not contains(r{n}, '+') or not regexp_full_match(r{n}, '\d[.,]\d+E\+\d+')"
        return Value(read, f"case when {is_whole} then r{n} end", "was rounded by a spreadsheet")
    return Value(text, f"r{n}")


def values_of(db: Connection, mapping: Mapping) -> list[Value]:
    """One pass over the view `texts` finds how the sheet spells its numbers, dates and codes."""
    source, columns = mapping.source, dict(enumerate(mapping.columns))
    numbers = [n for n, each in columns.items() if each.may_be_number or each.column.type in ("DOUBLE", "INTEGER")]
    timed = [n for n, each in columns.items() if each.column.type in ("DATE", "TIME", "TIMESTAMP")]
    coded = [n for n, each in columns.items() if each.codes or each.column.values or each.column.type == "BOOLEAN"]
    commas = [] if source.decimal else [f"contains(t{n}, ',')" for n in numbers]
    db.execute(
        f"""create or replace temp table survey as
        select bool_or({" or ".join(commas) or "false"}) as has_commas
            {"".join(f", list(distinct t{n}) as t{n}" for n in {*timed, *coded})} from texts"""
    )
    marks = decimal_marks(db, mapping, numbers) if db.sql("from survey select has_commas").fetchall()[0][0] else {}
    values = []
    for n, mapped in columns.items():
        kind, distinct = mapped.column.type, f"select unnest(t{n}) as t from survey"
        seen = [t for (t,) in db.sql(f"from ({distinct}) where t is not null").fetchall()] if n in coded else []
        if n in numbers:
            unit = None if mapped.is_attribute else source.unit_of(mapped.column.name)
            values.append(_number(n, mapped, seen, source.decimal or marks.get(n), unit))
        elif kind == "TIME":
            values.append(Value(moments.clock(db, f"t{n}", distinct), f"r{n}", "is not a time of day"))
        elif n in timed:
            where = f"{mapping.sheet.name}, column '{mapped.theirs}'"
            spelling = moments.spelling_of(db, f"t{n}", distinct, where, source.date_format)
            values.append(Value(spelling.moment, f"r{n}", "is not a date", spelling=spelling))
        elif kind == "BLOB":
            values.append(Value(f"t{n}", f"case when regexp_matches(r{n}, '{_WKT}') then r{n} end", "is not WKT"))
        else:
            values.append(_word(n, mapped, seen))
    return values
