"""A table's rows on their way from the parses to the result, and the account of those that leave."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from crashrisk_pipeline.ingest.files import RawFile
from crashrisk_pipeline.ingest.numbers import MOSTLY
from crashrisk_pipeline.ingest.parse import FILTERED, KEPT, Attribute, Note, Parsed
from crashrisk_pipeline.ingest.scan import exact_path
from crashrisk_pipeline.ingest.source import Source
from crashrisk_pipeline.schema import Table
from crashrisk_pipeline.store import Connection, identifier

OUTCOME_OF_ROWS = "_part, _line, _verdict"


@dataclass
class Ledger:
    """`rows` is a query for the rows still kept: `_part` (the index in `parts`), `_line`, then `columns`."""

    db: Connection
    table: Table
    folder: Path
    parts: list[tuple[RawFile, Parsed]]
    attributes: dict[str, Attribute] = field(default_factory=dict)
    numeric: set[str] = field(default_factory=set)
    notes: list[tuple[int, Note]] = field(default_factory=list)
    is_in_order: bool = True

    def __post_init__(self) -> None:
        self.notes = [(part, note) for part, (_, parsed) in enumerate(self.parts) for note in parsed.notes]
        self.dropped = self._name("dropped")
        self.db.execute(f"create temp table {self.dropped} (_part integer, _line bigint, _verdict varchar)")
        self._type_attributes()
        self.columns = [*self.table.names, *(identifier(attribute.name) for attribute in self.attributes.values())]
        self.rows = self.kept_in(self.parts_where(lambda source: not source.fills))
        self.db.execute(
            f"""insert into {self.dropped} select {OUTCOME_OF_ROWS}
            from ({self._read([part for part, (_, parsed) in enumerate(self.parts) if parsed.rejected])})
            where _verdict not in ('{KEPT}', '{FILTERED}')"""
        )

    @property
    def accounted(self) -> list[int]:
        """A file that both gives rows and fills them is counted once."""
        giving = {parsed.name for file, parsed in self.parts if not file.source.fills}
        return [n for n, (file, parsed) in enumerate(self.parts) if not file.source.fills or parsed.name not in giving]

    def _name(self, stem: str) -> str:
        return f"_{stem}_{uuid.uuid4().hex[:8]}"

    def parts_where(self, test: Callable[[Source], object]) -> list[int]:
        return [part for part, (file, _) in enumerate(self.parts) if test(file.source)]

    def _read(self, parts: list[int]) -> str:
        """All the rows of some parts, with every column that any part has."""
        blank = [f"null::{column.type} as {column.name}" for column in self.table.columns]
        for name, attribute in self.attributes.items():
            blank += [f"null::varchar as {identifier(attribute.name)}", f"null::double as {identifier('#' + name)}"]
        nothing = f"select 0 as _part, 0::bigint as _line, '' as _verdict, {', '.join(blank)} where false"
        if not parts:
            return nothing
        paths = ", ".join(exact_path(self.folder / self.parts[part][1].parquet) for part in parts)
        starts = [self.parts[part][1].first_line for part in parts]
        return f"""{nothing} union all by name
            select {parts}[file_index::int + 1] as _part,
                * replace (coalesce(_line, {starts}[file_index::int + 1] + file_row_number) as _line)
            from read_parquet([{paths}], union_by_name = true, file_row_number = true, hive_partitioning = false)"""

    def kept_in(self, parts: list[int]) -> str:
        attributes = [
            f"{identifier('#' + name if name in self.numeric else attribute.name)} as {identifier(attribute.name)}"
            for name, attribute in self.attributes.items()
        ]
        columns = ", ".join([*self.table.names, *attributes])
        return f"select _part, _line, {columns} from ({self._read(parts)}) where _verdict = '{KEPT}'"

    def _type_attributes(self) -> None:
        """An attribute is a number if nearly all its values are, and none has a leading zero as codes do."""
        listed = [attribute for _, parsed in self.parts for attribute in parsed.attributes]
        for attribute in listed:
            self.attributes.setdefault(attribute.name.lower(), attribute)
        texts = {attribute.name.lower() for attribute in listed if not attribute.may_be_number}
        for name in [name for name in self.attributes if name not in texts]:
            text, number = identifier(name), identifier("#" + name)
            counts = self.db.sql(
                f"""select _part, count({text}), count({number}), min({text}) filter ({number} is null),
                    bool_or({text} like '0_%' and {text}[2] between '0' and '9')
                from ({self._read(list(range(len(self.parts))))}) where _verdict = '{KEPT}' group by all order by all"""
            ).fetchall()
            filled, numbers = (sum(row[at] for row in counts) for at in (1, 2))
            if filled and numbers >= MOSTLY * filled and not any(row[4] for row in counts):
                self.numeric.add(name)
                column, problem = self.attributes[name].name, "is not a number: cleared"
                self.notes += [
                    (part, Note(column=column, problem=problem, rows=filled - numbers, example=example[:60]))
                    for part, filled, numbers, example, _ in counts
                    if example
                ]

    def has(self, query: str) -> bool:
        return bool(self.db.sql(f"select 1 from ({query}) limit 1").fetchall())

    def hold(self, query: str) -> str:
        name = self._name("held")
        self.db.execute(f"create temp table {name} as {query}")
        return name

    def replace(self, query: str) -> None:
        """The rows that `query` leaves out count as superseded, unless they were dropped."""
        self.rows, self.is_in_order = f"from {self.hold(query)}", False

    def drop(self, query: str) -> None:
        """Record rows (`_part`, `_line`, `_verdict`) as filtered or rejected."""
        self.db.execute(f"insert into {self.dropped} select {OUTCOME_OF_ROWS} from ({query})")

    def note(self, column: str, problem: str, query: str) -> None:
        """Add a note for each file that has rows (`_part`, `example`) in `query`."""
        found = self.db.sql(f"select _part, count(*), min(example) from ({query}) group by all order by all").fetchall()
        self.notes += [(part, Note(column=column, problem=problem, rows=n, example=text)) for part, n, text in found]

    def may_repeat(self, key: str, rows: str | None = None) -> bool:
        """False when no two rows agree on `key`. Hashes take far less memory than the keys."""
        return self.has(f"from ({rows or self.rows}) select count(*) having count(*) > count(distinct hash({key}))")
