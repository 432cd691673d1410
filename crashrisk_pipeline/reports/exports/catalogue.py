"""Which tables are exported, under which names, and how the studies' scores are joined onto places."""

from dataclasses import dataclass, replace

from crashrisk_pipeline.store import Connection, identifier

_PLAIN_TYPES = {"VARCHAR", "BOOLEAN", "DATE", "TIMESTAMP", "DOUBLE", "BIGINT", "INTEGER", "BLOB"}
_WHOLE_TYPES = {"TINYINT", "SMALLINT", "HUGEINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"}
_NUMBER_TYPES = {"DOUBLE", "BIGINT", "INTEGER"}
_UNPREFIXED = ("sections", "corridors")
_STRETCH = {"route", "from_km", "to_km"}


@dataclass(frozen=True)
class Export:
    name: str
    title: str
    query: str
    types: dict[str, str]  # column to type, each one that all three formats can hold
    study: str | None = None
    is_sheet: bool = True
    is_layer: bool = False

    @property
    def columns(self) -> list[str]:
        """All but the geometry."""
        return [name for name, kind in self.types.items() if kind != "BLOB"]


def catalogue(db: Connection) -> list[Export]:
    studies = []
    for study, table in db.sql('select study, "table" from exported').fetchall():
        name = table if study == "screening" and table in _UNPREFIXED else f"{study}_{table}"
        export = _export(db, name, name.replace("_", " ").capitalize(), f"{identifier(study)}.{identifier(table)}")
        # A geometry column that is empty throughout has lost its type on the way through pandas.
        types = {column: "BLOB" if column == "geometry" else kind for column, kind in export.types.items()}
        studies.append(replace(export, types=types, study=study, is_layer=True))
    locations = _with_scores(_export(db, "locations", "Locations", "locations"), studies)
    return [
        *(_with_scores(export, studies) if export.name == "sections" else export for export in studies),
        _export(db, "hotspots", "Hot spots", "hotspots"),
        _export(db, "verdicts", "Verdicts", "verdicts"),
        _export(db, "leaderboard", "Leaderboard", "leaderboard"),
        _export(db, "years", "Years", "years"),
        _export(db, "reconciliation", "Reconciliation", "files"),
        _export(db, "rejected_rows", "Rejected rows", "rejected_rows"),
        _export(db, "data_notes", "Cleared values", "data_notes"),
        _export(db, "unlocated", "Unlocated crashes", "unlocated"),
        _export(db, "methods", "Methods", "manifest"),
        replace(_export(db, "crashes", "Crashes", "crashes"), is_sheet=False, is_layer=True),
        replace(locations, is_sheet=False, is_layer=True),
    ]


def _plain(kind: str) -> str:
    if kind in _PLAIN_TYPES:
        return kind
    return "BIGINT" if kind in _WHOLE_TYPES else "DOUBLE" if kind.startswith(("FLOAT", "DECIMAL")) else "VARCHAR"


def _export(db: Connection, name: str, title: str, table: str) -> Export:
    types = {column: _plain(kind) for column, kind, *_ in db.sql(f"describe {table}").fetchall()}
    columns = ", ".join(f"{identifier(column)}::{kind} as {identifier(column)}" for column, kind in types.items())
    return Export(name, title, f"select {columns} from {table}", types)


def _match(places: Export, scored: Export) -> str | None:
    """When a study's row speaks of a place."""
    if places.name == "locations":
        return "scored.location_id = place.location_id" if "location_id" in scored.types else None
    if not (scored.types.keys() >= _STRETCH and places.types.keys() >= _STRETCH):
        return None
    middle = "(place.from_km + place.to_km) / 2"
    match = f"scored.route = place.route and {middle} >= scored.from_km and {middle} < scored.to_km"
    if "direction" in scored.types and "direction" in places.types:
        match += " and coalesce(scored.direction::varchar = place.direction::varchar, true)"
    return match


def _with_scores(places: Export, studies: list[Export]) -> Export:
    """Add each study's `predicted*` and `*score` columns. Of several rows for one place, the highest score wins."""
    for scored in studies:
        names = {
            column: f"{scored.study}_{column}"
            for column in scored.columns
            if column.startswith("predicted") or column.endswith("score")
            if f"{scored.study}_{column}" not in places.types
        }
        if scored.study == places.study or not names or not (match := _match(places, scored)):
            continue
        ranking = sorted(names, key=lambda column: scored.types[column] not in _NUMBER_TYPES)
        scores = ", ".join(f"scored.{identifier(column)} as {identifier(name)}" for column, name in names.items())
        query = f"""
            select place.* exclude (_row), {scores}
            from (select *, row_number() over () as _row from ({places.query})) place
            left join ({scored.query}) scored on {match}
            qualify row_number() over (
                partition by _row order by {", ".join(f"scored.{identifier(c)} desc" for c in ranking)}) = 1
            order by _row
        """
        places = replace(places, query=query, types=places.types | {n: scored.types[c] for c, n in names.items()})
    return places
