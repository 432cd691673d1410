"""A source's settings against one sheet's header: the text that each of our columns is made from."""

import fnmatch
from collections.abc import Iterable
from dataclasses import dataclass, field

from crashrisk_pipeline.config import suggest
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.expressions import parse_expression
from crashrisk_pipeline.ingest.scan import SPACES
from crashrisk_pipeline.ingest.sheets import Sheet, fold
from crashrisk_pipeline.ingest.source import Origin, Source, inputs_of
from crashrisk_pipeline.ingest.units import without_unit
from crashrisk_pipeline.schema import TABLES, Column
from crashrisk_pipeline.store import identifier, literal

BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan")
DEGREES = ("latitude", "longitude")  # -1 is a longitude, whatever it means in other columns
_ADDED_LATER = ("location_id", "located_by", "rain_hour_mm", "rain_day_mm")
_EITHER = {"year": ("year", "date"), "time": ("date",), "weather": ("date", "end_utc")}


@dataclass(frozen=True)
class Mapped:
    """One of our columns in one sheet."""

    column: Column
    text: str  # SQL over the file's columns
    theirs: str  # what the user calls it
    codes: dict[str, tuple[str, ...]]
    is_attribute: bool = False
    may_be_number: bool = False  # an attribute whose values decide its type


def _is_named(name: str, patterns: Iterable[str]) -> bool:
    return any(fold(name) == fold(pattern) or fnmatch.fnmatchcase(fold(name), fold(pattern)) for pattern in patterns)


def _unless(text: str, words: Iterable[str]) -> str:
    listed = ", ".join(map(literal, words))
    return f"case when {text} not in ({listed}) then {text} end" if listed else text


def _trimmed(text: str, spaces: str) -> str:
    """`trim` is slow and rarely needed, so it runs only on what is padded."""
    padded = " or ".join(f"{end}({text}, {literal(space)})" for space in spaces for end in ("prefix", "suffix"))
    return f"case when {padded} then trim({text}, {literal(spaces)}) else {text} end" if spaces else text


@dataclass
class Mapping:
    """Raises UserError where the sheet lacks what the source asks of it."""

    sheet: Sheet
    source: Source
    columns: list[Mapped] = field(default_factory=list)
    positions: set[int] = field(default_factory=set)
    where: str = "true"
    _cells: dict[str, str] = field(default_factory=dict)  # by the name that an expression uses

    def __post_init__(self) -> None:
        source, inputs = self.source, inputs_of(TABLES[self.source.table])
        origins = dict(source.columns)
        taken = {fold(theirs) for origin in origins.values() if len(origin.column) == 1 for theirs in origin.column}
        for name in inputs:
            is_usable = name not in ("x", "y") or (source.crs and not self.sheet.grid.is_in_degrees)
            if name not in origins and is_usable and self._has(name):
                origins[name] = Origin()
                taken.add(fold(name))
        for name, origin in origins.items():
            self._add(name, origin, inputs.get(name))
        reserved = {fold(name) for name in (*inputs, *origins, *_ADDED_LATER)}
        own = {fold(name) for name, origin in origins.items() if list(map(fold, origin.reads(name))) == [fold(name)]}
        for name in self._listed(taken, origins):
            if fold(name) in own:
                continue
            is_reserved = fold(name) in reserved - {"x", "y"} or name.startswith(("_", "!", "#"))
            self._add(f"reported {name}" if is_reserved else name, Origin(column=(name,), label=name), None)
        if source.where:
            self._need(parse_expression(source.where).columns, "where")
            self.where = self._expression(source.where)
        self._check_complete()

    def _has(self, name: str) -> bool:
        return self.sheet.has(name, self.source.aliases)

    def _need(self, names: Iterable[str], setting: str) -> None:
        for name in names:
            if not self._has(name):
                hint = suggest(name, list(filter(None, self.sheet.header))[:60])
                raise UserError(f"{self.sheet.name} has no column '{name}', which {setting} names. {hint}")

    def _listed(self, taken: set[str], origins: dict[str, Origin]) -> list[str]:
        """The file's columns that `attributes` lists. A pattern passes over those that are already mapped."""
        listed: dict[str, str] = {}
        for pattern in self.source.attributes:
            if pattern in origins:
                continue
            if self._has(pattern):
                names = [pattern]
            else:
                names = sorted((name for name in self.sheet.header if name and _is_named(name, [pattern])), key=fold)
                if not names and pattern not in self.source.optional:
                    self._need([pattern], "attributes")
                names = [name for name in names if fold(name) not in taken]
            listed |= {fold(name): name for name in names if fold(name) not in listed}
        return list(listed.values())

    def _cell(self, name: str) -> str:
        """The name in SQL of one of the file's columns."""
        positions = self.sheet.positions(name, self.source.aliases)
        if len(positions) > 1 and not self.source.preset:
            raise UserError(f"{self.sheet.name} has {len(positions)} columns named '{name}'. Rename all but one.")
        if positions and name not in ("_file", "_folder"):
            self.positions.add(positions[0])
            text = f"c{positions[0]}"
        else:
            text = literal((self.sheet.constant(name) or "").strip())
        self._cells.setdefault(identifier(name).lower(), text)
        return identifier(name).lower()

    def _expression(self, text: str) -> str:
        expression = parse_expression(text)
        for name in expression.columns:
            self._cell(name)
        return expression.sql

    def _add(self, name: str, origin: Origin, column: Column | None) -> None:
        source, reads = self.source, origin.reads(name)
        if name not in source.optional:
            self._need(reads, f"columns.{name}")
        elif reads and not any(map(self._has, reads)):
            return
        if origin.sql:
            text = f"{self._expression(origin.sql)}::varchar"
            text = _unless(text, [""]) if column is None or column.type == "VARCHAR" else text
        elif origin.value is not None:
            text = literal(origin.value)
        else:
            joiner = {"time": ":", "address": " "}.get(name, "-")
            parts = ", ".join(map(self._cell, reads))
            text = parts if len(reads) == 1 else f"nullif(concat_ws('{joiner}', {parts}), '')"
        text = _unless(text, origin.missing + (() if name in DEGREES else source.missing))
        own_name = name.removeprefix("reported ")
        codes = next((words for known, words in source.codes.items() if fold(known) == fold(own_name)), {})
        theirs = name if origin.sql or not reads else ", ".join(reads)
        if column:
            self.columns.append(Mapped(column, without_unit(text, name, source.unit_of(name)), theirs, codes))
        else:
            column = Column(name, origin.label or name, is_outcome=_is_named(own_name, source.outcomes))
            may_be_number = not codes and not _is_named(own_name, source.categories)
            self.columns.append(Mapped(column, text, theirs, codes, True, may_be_number))

    def _check_complete(self) -> None:
        table, names = TABLES[self.source.table], [mapped.column.name for mapped in self.columns]
        needs = [_EITHER.get(name, (name,)) for name in self.source.fills or table.required or [table.name]]
        for choices in needs:
            if choices != (table.name,) and not set(choices) & set(names):
                raise UserError(
                    f"{self.sheet.name} has no {' or '.join(choices)}. Name its column under [sources.columns], as "
                    f'{choices[-1]} = "...". Its columns are: {", ".join(self.sheet.header[:60])[:600]}'
                )
        if not names:
            raise UserError(f"{self.sheet.name} has no column of {table.name}. Name them under [sources.columns].")
        known = [*names, *(name.removeprefix("reported ") for name in names), *self.source.optional]
        for name in self.source.codes:
            if fold(name) not in map(fold, known) and not self.source.preset:
                raise UserError(
                    f"{self.sheet.name}: codes.{name} is for no column that is read. {suggest(name, names)}"
                )

    @property
    def unnamed(self) -> list[int]:
        return [position for position, name in enumerate(self.sheet.header) if not name and not self.source.header]

    def texts(self, scan: str, spaces: str = SPACES) -> str:
        """SQL for t0, t1, ..., one for each of `columns`: trimmed of `spaces`, and null where blank."""
        coded = {code for words in self.source.codes.values() for codes in words.values() for code in codes}
        blanks = [word for word in BLANKS if not word or word not in coded]
        repeats = [f"c{position} = {literal(self.sheet.header[position])}" for position in sorted(self.positions)[:3]]
        stray = [f"c{position} <> ''" for position in self.unnamed]
        return f"""
            select _line, _fault, _stray, coalesce({self.where}::boolean, false) as _wanted
                {"".join(f", {mapped.text} as t{number}" for number, mapped in enumerate(self.columns))}
            from (
                select _line, _fault, _stray {"".join(f", {_unless(name, blanks)} as {name}" for name in self._cells)}
                from (
                    select _line, {" or ".join(stray) or "false"} as _stray,
                        case when {" and ".join(repeats) or "false"} then 'repeats the header' else _fault end as _fault
                        {"".join(f", {_trimmed(text, spaces)} as {name}" for name, text in self._cells.items())}
                    from ({scan})))"""
