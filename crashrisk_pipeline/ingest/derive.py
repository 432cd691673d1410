"""Columns that follow from others: the year from the date, local time from another zone's."""

from crashrisk_pipeline.ingest.mapping import Mapping
from crashrisk_pipeline.ingest.moments import Spelling


def _times(sql: dict[str, str], spellings: dict[str, Spelling], mapping: Mapping, project_zone: str) -> dict[str, str]:
    source = mapping.source
    zone = source.timezone or project_zone
    derived = {}
    if "start_time" in sql:
        derived["start_time"] = spellings["start_time"].moved(
            sql["start_time"], zone, project_zone, source.standard_time
        )
    if "end_utc" in sql:
        written_in = zone if source.timezone or source.standard_time else "UTC"
        derived["end_utc"] = spellings["end_utc"].moved(sql["end_utc"], written_in, "UTC", source.standard_time)
    if "date" not in sql:
        return derived
    spelling, day = spellings["date"], f"{sql['date']}::date"
    clock = sql.get("time") or spelling.clock(sql["date"])
    if source.table == "weather":
        if "end_utc" in sql:
            return derived | {"date": f"case when {sql['end_utc']} is null then {day} end"}
        if "time" not in sql and not spelling.has_clock:
            return {"date": day}
        end = f"({day} + {clock})" if "time" in sql else sql["date"]
        return {"date": "null::date", "end_utc": spelling.moved(end, zone, "UTC", source.standard_time)}
    if "time" in sql:
        clock = f"case when {clock} = '24:00' then time '23:59:59' else {clock} end"  # it stays on its day
    local = spelling.moved(f"({day} + {clock})", zone, project_zone, source.standard_time)
    local = f"case when {clock} is not null then {local} end"
    date = f"coalesce(({local})::date, {day})"
    year = f"coalesce(year({date})::integer, {sql.get('year', 'null')})"
    return {"date": date, "time": f"coalesce(({local})::time, {clock})", "year": year}


def derive(sql: dict[str, str], spellings: dict[str, Spelling], mapping: Mapping, project_zone: str) -> dict[str, str]:
    """`sql` holds each mapped column's value. Returns it with the columns that follow."""
    derived = sql | _times(sql, spellings, mapping, project_zone)
    if "x" in sql and "y" in sql:  # zero is how exports say "unknown"; projected, it would pass for a place
        derived |= {"_x": f"nullif({sql['x']}, 0)", "_y": f"nullif({sql['y']}, 0)"}
    if "geometry" in sql:
        derived["_wkt"] = sql["geometry"]
    if mapping.source.table == "crashes" and "severity" not in sql and not mapping.source.fills:
        killed, injured = sql.get("killed", "null"), sql.get("injured", "null")
        derived["severity"] = (
            f"case when {killed} > 0 then 'K' when {injured} > 0 then 'I' when {injured} = 0 then 'O' end"
        )
    return derived
