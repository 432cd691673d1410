"""Injury and fatal crashes, each with its accident level, its rain, its road and its driver."""

from dataclasses import dataclass

import pandas as pd

from crashrisk_pipeline.config import CONFIG_NAME, Project, suggest
from crashrisk_pipeline.errors import MissingInputsError, UserError
from crashrisk_pipeline.modelling.dataset import dataset_tables
from crashrisk_pipeline.schema import HURT, TABLES
from crashrisk_pipeline.store import Connection, Tables, identifier
from crashrisk_pipeline.studies.weather_severity import road
from crashrisk_pipeline.studies.weather_severity.settings import WeatherSettings

WEATHER = {
    "rain_hour_mm": "Rain in the hour",
    "rain_day_mm": "Rain in the day",
    "surface": "Road surface",
    "weather": "Weather, as reported",
}
CIRCUMSTANCES = {"light": "Light", "mode": "Road user"}
DRIVER = {"vehicle_type": "Vehicle type", "age": "Driver's age", "sex": "Driver's sex"}
ALIGNMENT = "alignment"  # an attribute of the crashes that stands in for an inventory of curves
MIN_CRASHES = 50
MIN_CRASHES_IN_WEATHER = 10


@dataclass(frozen=True)
class RainSign:
    is_rain: str  # SQL, null where unknown
    meaning: str


# Whether a crash was in rain is told by the first of these that can tell.
RAIN_SIGNS = (
    RainSign("rain_hour_mm > 0", "rain was measured in its hour"),
    RainSign("rain_day_mm > 0", "rain was measured on its day"),
    RainSign("case surface when 'wet' then true when 'dry' then false end", "the road was reported wet"),
    RainSign(
        r"regexp_matches(weather, '(?i)\b(rain|drizzl)') and not regexp_matches(weather, '(?i)\bno rain')",
        "rain was reported",
    ),
)


def _select_casualty_crashes(db: Connection, settings: WeatherSettings) -> None:
    """Where people are not counted, a crash's severity class stands for one death or one injury."""
    db.execute(f"""
        create or replace temp table hurt as
        select *, round({settings.death_weight}::double * _deaths + {settings.injury_weight}::double * _injuries, 9)
            as _level, coalesce(killed, 0) < _deaths or coalesce(injured, 0) < _injuries as _is_from_class
        from (
            select *, greatest(killed, (severity = 'K')::int, 0) as _deaths,
                greatest(injured, (severity in {HURT} and _deaths = 0)::int, 0) as _injuries
            from crashes)
        where _deaths + _injuries > 0 order by year, crash_id""")


def _rain_sign(db: Connection) -> RainSign:
    for sign in RAIN_SIGNS:
        (counts,) = db.sql(
            f"select count() filter ({sign.is_rain}), count() filter (not ({sign.is_rain})) from hurt"
        ).fetchall()
        if min(counts) >= MIN_CRASHES_IN_WEATHER:
            return sign
    raise MissingInputsError(
        f"It needs {MIN_CRASHES_IN_WEATHER} injury crashes in rain and as many in the dry, told apart by a `weather` "
        "table that covers their dates and places, or by the crashes' own `surface`."
    )


def _crash_features(db: Connection, settings: WeatherSettings) -> dict[str, str]:
    known = {column.name: column.label for column in TABLES["crashes"].columns if not column.is_outcome}
    known |= db.sql("""select name, label from attributes where "table" = 'crashes' and not is_outcome""").fetchall()
    for name in settings.extra_features:
        if name not in known or name in road.GEOMETRY | DRIVER:
            raise UserError(
                f"{CONFIG_NAME}: studies.weather_severity.extra_features: '{name}' is not a column of the crashes that "
                f"is known before them. {suggest(name, list(known))}"
            )
    stand_in = [ALIGNMENT] if ALIGNMENT in known and not db.sql("from curves limit 1").fetchall() else []
    return WEATHER | CIRCUMSTANCES | {name: known[name] for name in (*stand_in, *settings.extra_features)}


def _drivers(db: Connection) -> pd.DataFrame:
    """One driver a crash, drawn without regard to order: many forces list the most badly hurt first."""
    return db.sql(f"""
        select {", ".join(f"driver.{name}" for name in DRIVER)} from hurt left join (
            from parties where coalesce(role = 'driver', mode is distinct from 'pedestrian')
            qualify row_number() over (
                partition by year, crash_id
                order by role, md5(concat_ws('|', crash_id, party_id)), {", ".join(DRIVER)}) = 1
        ) driver using (year, crash_id) order by year, crash_id""").df()


def _crash_places(db: Connection, section_km: float) -> tuple[pd.DataFrame, pd.Series]:
    """Without an inventory, the stretches or else the locations where crashes happened; and each crash's place."""
    crashes = db.sql(f"""
        select coalesce(route || ':' || cell::bigint, location_id) as place_id, name,
            if(cell is null, null, route) as route,
            cell * {section_km} as from_km, (cell + 1) * {section_km} as to_km, latitude, longitude
        from (select year, crash_id, location_id, route, latitude, longitude,
                  if(route is null, null, floor(position_km / {section_km})) as cell from hurt)
        left join (select location_id, name from locations) using (location_id) order by year, crash_id""").df()
    crashes["name"] = crashes["name"].astype("str").where(crashes["route"].isna())
    how = dict.fromkeys(["name", "route", "from_km", "to_km"], "first") | {"latitude": "median", "longitude": "median"}
    return crashes.groupby("place_id", as_index=False).agg(how), crashes["place_id"]


def dataset(db: Connection, project: Project, settings: WeatherSettings) -> Tables:
    _select_casualty_crashes(db, settings)
    ((count, levels, from_class, directed, last_year),) = db.sql("""
        select count(), count(distinct _level), count() filter (_is_from_class),
            count() filter (direction in ('increasing', 'decreasing')), max(year) from hurt""").fetchall()
    if count < MIN_CRASHES or levels < 2:
        raise MissingInputsError(
            f"It needs at least {MIN_CRASHES} injury or fatal crashes that differ in their `severity`, `killed` or "
            f"`injured`, and there are {count:,}" + (", all of one level." if levels == 1 else ".")
        )
    sign, own, is_directed = _rain_sign(db), _crash_features(db, settings), directed > count / 2
    rows = db.sql(f"""
        select year, crash_id, coalesce(location_id, year || ':' || crash_id) as group_id, _level as target,
            _level >= {settings.critical_level} as is_critical, ({sign.is_rain})::int as is_rain
        from hurt order by year, crash_id""").df()
    reported = db.sql(f"select {', '.join(map(identifier, own))} from hurt order by year, crash_id").df()
    geometry = road.geometry_at(db, "hurt", is_directed)
    # A measure that the inventory lacks is left with only the value of tangents.
    x = pd.concat([reported, geometry.loc[:, geometry.nunique() > 1], _drivers(db)], axis=1).dropna(axis=1, how="all")
    labels = own | road.GEOMETRY | DRIVER | {"grade_pct": "Grade uphill" if is_directed else "Grade, up or down"}
    tables = dataset_tables(rows, x, labels=labels, trusted=settings.trusted)

    kept = tables["predictors"]
    on_road = list(kept.filter(list(road.GEOMETRY)))
    has_sections = bool(on_road and db.sql("from roads limit 1").fetchall())
    if has_sections:
        places, probes = road.sections(db, last_year, settings.section_km, is_directed)
        places, probes = places.assign(name=pd.Series(dtype="str")), probes[["place_id", *on_road]]
    else:
        places, place_ids = _crash_places(db, settings.section_km)
        probes = kept.drop(columns=list(WEATHER), errors="ignore").assign(place_id=place_ids).dropna(subset="place_id")
    account = {"crashes": count, "from_class": from_class, "rain_means": sign.meaning, "has_sections": has_sections}
    return tables | {"places": places, "probes": probes, "account": pd.DataFrame([account])}
