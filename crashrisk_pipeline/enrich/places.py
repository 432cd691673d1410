"""The working table of locating: where each crash is so far, how we know, and what was found wrong on the way."""

import pandas as pd

from crashrisk_pipeline.enrich.names import Place, read_place
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import Connection, literal

SAME_PLACE_M = 100  # two reports of where one junction or address is agree if they are this near


def start_places(db: Connection) -> None:
    """Create `places`, with a row for each of `crashes` in the same order, and an empty `findings`."""
    texts = db.sql("select distinct street, cross_street, address from crashes").to_arrow_table()
    read = [read_place(*text) for text in zip(*texts.to_pydict().values(), strict=True)]
    db.register("texts", texts)
    db.register("named", pd.DataFrame(read, columns=list(Place._fields), dtype="str"))
    db.execute(f"""
        create or replace temp table places as
        select point, year, crash_id, date, time, latitude, longitude, route, direction, position_km, district,
            at_junction, severity, killed, speed_limit_kmh, kind, key, name, area,
            null::varchar as located_by, false as is_snapped, false as is_ambiguous
        from (select {", ".join(TABLES["crashes"].names)}, row_number() over () - 1 as point from crashes) as c
        join (from texts positional join named) as t
            on c.street is not distinct from t.street and c.cross_street is not distinct from t.cross_street
            and c.address is not distinct from t.address
        order by point;
        create or replace temp table findings (point bigint, problem varchar, detail varchar, is_reason boolean)
    """)


def note(db: Connection, problem: str, where: str, detail: str = "null", *, is_reason: bool = False) -> None:
    """Record a problem of the crashes `where` selects. A reason also says why a crash may stay unlocated."""
    db.execute(
        f"insert into findings select point, {literal(problem)}, {detail}, {is_reason} from places where {where}"
    )


def among(db: Connection, rows: pd.DataFrame) -> str:
    """SQL that selects the crashes whose `point` is in `rows`. It holds until the next call."""
    db.register("chosen", rows[["point"]])
    return "point in (from chosen)"


def clear(db: Connection, problem: str, where: str) -> None:
    """Take away coordinates that cannot be right. The crash stays, and may be located in another way."""
    where = f"coalesce(located_by not in ('correction', 'route'), true) and ({where})"
    note(db, problem, where, "concat(latitude, ', ', longitude)", is_reason=True)
    db.execute(f"update places set latitude = null, longitude = null, located_by = null where {where}")


def move(db: Connection, found: pd.DataFrame, located_by: str) -> None:
    """Give crashes the `latitude` and `longitude` that `found` has for their `point`."""
    db.register("found", found[["point", "latitude", "longitude"]])
    db.execute(f"""
        update places set latitude = round(found.latitude, 7), longitude = round(found.longitude, 7),
            located_by = if(located_by = 'correction', located_by, {literal(located_by)})
        from found where places.point = found.point
    """)
