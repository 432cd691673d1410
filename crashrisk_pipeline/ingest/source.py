"""The source language: one `[[sources]]` entry of `crashrisk.toml`, or of a preset."""

import io
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from crashrisk_pipeline.config import Settings, check_timezone, suggest
from crashrisk_pipeline.ingest.expressions import parse_expression
from crashrisk_pipeline.ingest.units import conversion, us_unit
from crashrisk_pipeline.schema import DATE, TABLES, TIME, Column, Table


def _check_expression(text: str) -> str:
    parse_expression(text)
    return text


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | dict) else [given]


Words = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Sql = Annotated[str, AfterValidator(_check_expression)]


def inputs_of(table: Table) -> dict[str, Column]:
    """What a source may map: the table's columns, and those that some of them are made from."""
    extra = [Column("x", "X", "DOUBLE"), Column("y", "Y", "DOUBLE")] if "latitude" in table.names else []
    extra += {"weather": [TIME], "parties": [DATE]}.get(table.name, [])
    return {column.name: column for column in (*table.columns, *extra)}


class Origin(Settings):
    """Where one of our columns comes from. `ours = "Theirs"` is short for `{ column = "Theirs" }`."""

    column: Words = ()  # several are joined: year, month and day make a date
    sql: Sql | None = None
    value: str | None = None
    label: str | None = None  # makes an attribute of a name that the schema lacks
    missing: Words = ()

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.column) + (self.sql is not None) + (self.value is not None) > 1:
            raise ValueError("give only one of column, sql and value.")
        return self

    def reads(self, name: str) -> tuple[str, ...]:
        """The file's columns that the value of our column `name` depends on."""
        if self.sql:
            return parse_expression(self.sql).columns
        return () if self.value is not None else self.column or (name,)


class Reading(Settings):
    """How a file becomes rows of text."""

    encoding: str = "utf-8"
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    sheet: str | None = None  # of a workbook; also a layer of a GIS file or a member of a zip
    header: Words = ()  # for a file that has none
    preamble: Literal["pairs", "table"] | None = None  # the lines above the header give further columns
    crs: str | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=name)
        except LookupError:
            raise ValueError(f"unknown encoding '{name}'. Use a name such as 'cp1252', 'big5' or 'utf-16'.") from None
        return name


class Source(Reading):
    table: str
    files: Words
    ignore: Words = ()
    named: Words = ()  # only files with such a name are read
    match: Words = ()  # only files with all these columns are read
    aliases: dict[str, Words] = Field(default={})  # other spellings of a header
    columns: dict[str, Origin] = Field(default={})
    optional: Words = ()  # columns and attributes that some files lack
    attributes: Words = ()
    outcomes: Words = ()  # attributes known only after the crash
    categories: Words = ()  # attributes whose numbers are codes
    codes: dict[str, dict[str, Words]] = Field(default={})
    missing: Words = ()
    units: Literal["metric", "us"] | dict[str, str] = "metric"
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    timezone: Annotated[str, AfterValidator(check_timezone)] | None = None
    standard_time: bool = False  # the clock ignores daylight saving
    where: Sql | None = None
    add_up: Words = ()  # counts to sum over the rows of one crash
    number_repeats: bool = False  # an id that repeats in a file is another crash
    fills: Words = ()  # adds no rows, but fills blanks in those that agree on these columns
    preset: str | None = None  # the preset that this entry came from

    @field_validator("columns", mode="before")
    @classmethod
    def _expand_shorthand(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: how if isinstance(how, dict | Origin) else {"column": how} for name, how in given.items()}

    @field_validator("table")
    @classmethod
    def _known_table(cls, name: str) -> str:
        if name not in TABLES:
            raise ValueError(f"unknown table '{name}'. {suggest(name, list(TABLES))}")
        return name

    @model_validator(mode="after")
    def _known_columns(self) -> Self:
        inputs = inputs_of(TABLES[self.table])
        named = [name for name, origin in self.columns.items() if not (origin.label or name in self.attributes)]
        units = self.units if isinstance(self.units, dict) else {}
        for setting, names in {"columns": named, "units": units, "add_up": self.add_up, "fills": self.fills}.items():
            for name in names:
                if name not in inputs:
                    raise ValueError(f"{setting}: {self.table} has no column '{name}'. {suggest(name, list(inputs))}")
        for name, unit in units.items():
            conversion(name, unit)
        for word in self.codes.get("severity", {}):
            if "severity" in inputs and word not in inputs["severity"].values:
                raise ValueError(f"codes.severity: '{word}' is not one of {', '.join(inputs['severity'].values)}.")
        for name, words in self.codes.items():
            codes = [code for theirs in words.values() for code in {code.strip().lower() for code in theirs}]
            if twice := [code for code in codes if codes.count(code) > 1]:
                raise ValueError(f"codes.{name}: '{twice[0]}' is given two meanings.")
        if {"x", "y"} & set(self.columns) and not self.crs:
            raise ValueError('x and y need their system, such as crs = "EPSG:27700".')
        return self

    def unit_of(self, column: str) -> str | None:
        if isinstance(self.units, dict):
            return self.units.get(column)
        return us_unit(column) if self.units == "us" else None

    @property
    def wanted(self) -> tuple[str, ...]:
        """Names by which the header row is told from titles."""
        mapped = [theirs for name, origin in self.columns.items() for theirs in origin.reads(name)]
        aliases = [alias for spellings in self.aliases.values() for alias in spellings]
        return (*self.match, *mapped, *aliases, *self.attributes, *TABLES[self.table].names)
