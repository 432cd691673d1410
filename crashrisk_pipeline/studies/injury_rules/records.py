"""Which records the study is about: parties or crashes, the cut in their severity, and what was known of them."""

from dataclasses import dataclass

import pandas as pd

from crashrisk_pipeline.errors import MissingInputsError
from crashrisk_pipeline.modelling.dataset import MIN_GROUPS, MIN_GROUPS_IN_CLASS
from crashrisk_pipeline.schema import HURT, KSI, TABLES
from crashrisk_pipeline.store import Connection, identifier
from crashrisk_pipeline.studies.injury_rules.cleaning import CALENDAR, with_calendar
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings

USABLE_SHARE = 0.05  # injury-only files have a few stray damage-only crashes, which make no class

OF_PARTY = ("vehicle_type", "mode", "role", "age", "sex")
OF_CRASH = ("mode", "crash_type", "light", "surface", "weather", "at_junction", "speed_limit_kmh", "district")
RAIN = {"rain_hour_mm": "Rain in the hour", "rain_day_mm": "Rain on the day"}


@dataclass(frozen=True)
class Cut:
    """Severities on either side. One on neither is unknown, as an injury of unknown level may or may not be serious."""

    positive: tuple[str, ...]
    negative: tuple[str, ...]
    classes: dict[str, tuple[str, str]]  # for parties and for crashes, the names of the negative and the positive

    def sizes(self, rows_of: dict[str, int]) -> list[int]:
        return [sum(rows_of.get(severity, 0) for severity in side) for side in (self.negative, self.positive)]


CUTS = {
    "injured": Cut(
        HURT, ("O",), {"parties": ("unhurt", "injured or killed"), "crashes": ("damage-only", "injurious or fatal")}
    ),
    "serious": Cut(
        KSI,
        ("B", "C", "O"),
        {
            "parties": ("not seriously hurt", "killed or seriously injured"),
            "crashes": ("not serious", "fatal or serious"),
        },
    ),
    "killed": Cut(
        ("K",), ("A", "B", "C", "I", "O"), {"parties": ("not killed", "killed"), "crashes": ("not fatal", "fatal")}
    ),
}


@dataclass(frozen=True)
class Records:
    table: str  # parties or crashes
    outcome: str  # one of CUTS
    rows: pd.DataFrame  # year, crash_id, group_id, target, location_id, location_crashes
    recorded: pd.DataFrame
    labels: dict[str, str]
    attributes: list[str]  # the recorded columns that are the user's own
    outcomes: list[str]  # attributes that their source marks as known only afterwards


def choose_cut(db: Connection, settings: InjurySettings) -> tuple[str, str]:
    """The table and the cut: the first cut whose classes are both common, or else the most even."""
    outcomes = [settings.outcome] if settings.outcome else list(CUTS)
    tables = [settings.rows] if settings.rows else ["parties", "crashes"]
    for table in tables:
        rows_of = dict(db.sql(f"select severity, count(*) from {table} where severity <> '' group by all").fetchall())
        smaller = {outcome: min(CUTS[outcome].sizes(rows_of)) for outcome in outcomes}
        common = [outcome for outcome in outcomes if smaller[outcome] >= USABLE_SHARE * sum(rows_of.values())]
        for outcome in [*common, max(outcomes, key=smaller.__getitem__)]:
            if smaller[outcome] >= MIN_GROUPS_IN_CLASS and sum(rows_of.values()) >= MIN_GROUPS:
                return table, outcome
    raise MissingInputsError(
        f"It needs at least {MIN_GROUPS} {' or '.join(tables)} with a known severity, and among them "
        f"{MIN_GROUPS_IN_CLASS} on each side of {f'the cut {settings.outcome!r}' if settings.outcome else 'some cut'}."
    )


def _columns(db: Connection, table: str, names: tuple[str, ...]) -> list[tuple[str, str, bool, bool]]:
    """Name, label, whether it is the user's own, and whether it is an outcome."""
    labels = {column.name: column.label for column in TABLES[table].columns}
    labels |= {"mode": "Most vulnerable road user"} if table == "crashes" else {}
    own = db.execute('select name, label, true, is_outcome from attributes where "table" = ?', [table]).fetchall()
    return [(name, labels[name], False, False) for name in names] + own


def read_records(db: Connection, settings: InjurySettings) -> Records:
    """The rows whose outcome is known. A party has its own columns and its crash's."""
    table, outcome = choose_cut(db, settings)
    sources = {"p": _columns(db, "parties", OF_PARTY)} if table == "parties" else {}
    sql, labels, attributes, outcomes = {}, dict[str, str](), [], []
    for alias, columns in (sources | {"c": _columns(db, "crashes", OF_CRASH)}).items():
        for column, label, is_own, is_outcome in columns:
            name = _unused(column, [*labels, *CALENDAR, *RAIN, *(["age", "at_junction"] if is_own else [])])
            labels[name] = f"{label} (of the crash)" if label in labels.values() else label
            if is_outcome:
                outcomes.append(name)
                continue
            sql[name] = f"{alias}.{identifier(column)}"
            attributes += [name] if is_own else []
    sql |= {name: f"c.{name}" for name in RAIN} | {"date": "c.date", "time": "to_seconds(epoch(c.time))"}

    cut, severity = CUTS[outcome], "p.severity" if table == "parties" else "c.severity"
    parties = "join (select *, row_number() over () as _place from parties) p using (year, crash_id)"
    known = f"""
        from crashes c {parties if table == "parties" else ""} left join cf_crashes cf using (year, crash_id)
        where {severity} in {cut.positive + cut.negative}
        order by c.year, c.crash_id{", p._place" if table == "parties" else ""}"""
    rows = db.sql(f"""
        select c.year, c.crash_id, c.year || ':' || c.crash_id as group_id,
            ({severity} in {list(cut.positive)})::int as target,
            cf.location_id, coalesce(cf.location_crashes, 0) as location_crashes {known}""").df()
    recorded = db.sql(f"select {', '.join(f'{value} as {identifier(name)}' for name, value in sql.items())} {known}")
    return Records(table, outcome, rows, with_calendar(recorded.df()), labels | CALENDAR | RAIN, attributes, outcomes)


def _unused(name: str, taken: list[str]) -> str:
    """DuckDB does not tell names apart by case."""
    while name.lower() in map(str.lower, taken):
        name = f"crash_{name}"
    return name
