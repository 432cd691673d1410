"""A source for files that no preset knows, guessed from their headers and a sample of their values."""

import re
import tomllib
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from crashrisk_pipeline.ingest.mapping import BLANKS
from crashrisk_pipeline.ingest.sheets import fold
from crashrisk_pipeline.ingest.source import inputs_of
from crashrisk_pipeline.ingest.units import units_of
from crashrisk_pipeline.ingest.values import TRUTHS
from crashrisk_pipeline.schema import TABLES, Column

_WORDS = tomllib.loads((Path(__file__).parent / "words.toml").read_text(encoding="utf-8"))
_NUMBER = re.compile(r"[-+]?[\d.,' ]*\d[\d.,]*([eE][-+]?\d+)?%?")
_UNIT = re.compile(r" (km|m|mi|miles?|ft|feet|mm|in|inches|mph|km ?h|kph|c|f|pct|percent|min|s)$")
_MILES = re.compile(r"mp$|mile")

# The first table that fits is taken: one column of each set must be there.
_TELLING: list[tuple[str, list[set[str]]]] = [
    ("readings", [{"detector_id"}, {"start_time"}]),
    ("detectors", [{"detector_id"}, {"route"}, {"position_km"}]),
    ("roads", [{"route"}, {"from_km"}, {"to_km"}, {"aadt", "lanes", "geometry", "speed_limit_kmh", "road_class"}]),
    ("curves", [{"route"}, {"from_km"}, {"radius_m"}]),
    ("grades", [{"route"}, {"from_km"}, {"grade_pct"}]),
    ("pavement", [{"route"}, {"from_km"}, {"to_km"}, {"pci", "rqi", "rdi", "sri"}]),
    ("structures", [{"route"}, {"from_km"}, {"kind"}]),
    ("crashes", [{"date", "year"}, {"severity", "killed", "injured"}, {"date", "latitude", "x", "route", "street"}]),
    ("parties", [{"crash_id"}, {"party_id", "role", "age", "sex"}]),
    ("weather", [{"date", "end_utc"}, {"rain_mm"}]),
    ("incidents", [{"date"}, {"time"}, {"route"}, {"position_km"}, {"duration_min"}]),
    ("sites", [{"crashes"}, {"site_id", "name", "latitude", "x"}]),
    ("crashes", [{"date"}, {"latitude", "x", "position_km", "street", "address"}]),
    ("sites", [{"high_risk"}, {"site_id", "name", "latitude", "x"}]),
    ("corrections", [{"crash_id"}, {"latitude", "x", "position_km"}]),
    ("districts", [{"district"}, {"geometry"}]),
]

Sample = dict[str, list[str]]  # each of the file's columns, with its first values


@dataclass
class Guess:
    table: str
    columns: dict[str, str]  # ours to theirs
    units: dict[str, str] = field(default_factory=dict)
    codes: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    uncoded: dict[str, Counter[str]] = field(default_factory=dict)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
    return " ".join(re.findall(r"[^\W_]+", "".join(c for c in text if not unicodedata.combining(c)))).lower()


def filled(values: list[str]) -> list[str]:
    return [value for value in values if value not in BLANKS]


def _could_hold(column: Column, values: list[str]) -> bool:
    values = filled(values)[:1000]
    if column.name in ("latitude", "longitude"):
        return 2 * sum(bool(re.match(r"[-+]?\d{1,3}(\D|$)", value)) for value in values) > len(values)
    if column.type in ("DOUBLE", "INTEGER"):
        return 2 * sum(bool(_NUMBER.fullmatch(value)) for value in values) > len(values)
    if column.type == "BOOLEAN":
        return len(set(values)) <= 12
    if column.type == "BLOB":
        return any("(" in value for value in values)
    return column.type == "VARCHAR" or any(re.search(r"\d", value) for value in values)


def _columns(table: str, sample: Sample) -> dict[str, str]:
    inputs = inputs_of(TABLES[table])
    found = {ours: theirs for ours in inputs for theirs in sample if fold(ours) == fold(theirs) and len(ours) > 1}
    # Degrees come before x and y, which are the same headers with larger values.
    for ours in [name for name in inputs if name not in found]:
        if ours in ("x", "y") and "latitude" in found:
            continue
        for pattern in [_plain(ours), *_WORDS["headers"].get(ours, [])]:
            for theirs in [name for name in sample if name not in found.values()]:
                spellings = (_plain(theirs), _UNIT.sub("", _plain(theirs)))
                if any(re.fullmatch(pattern, each) for each in spellings) and _could_hold(inputs[ours], sample[theirs]):
                    found.setdefault(ours, theirs)
    if "route" in found and "cross_street" in found and not {"position_km", "street"} & found.keys():
        found["street"] = found.pop("route")
    return {ours: found[ours] for ours in inputs if ours in found}


def _unit(ours: str, theirs: str) -> str | None:
    """The unit that a header states, where it is one that our column can be given in."""
    stated = "mi" if _MILES.search(_plain(theirs)) and ours.endswith("_km") else _plain(theirs).rpartition(" ")[2]
    return units_of(ours).get(stated)


def _add_codes(guess: Guess, column: Column, values: list[str]) -> None:
    understood = column.values or [word for truth, spellings in TRUTHS.items() for word in (truth, *spellings)]
    for value, count in Counter(filled(values)).most_common():
        if value.lower() in map(str.lower, understood):
            continue
        meanings = _WORDS["codes"].get(column.name, {}).items()
        if word := next((word for word, (pattern,) in meanings if re.fullmatch(pattern, _plain(value))), None):
            listed = guess.codes.setdefault(column.name, {}).setdefault(word, [])
            listed += [] if value.lower() in map(str.lower, listed) else [value]
        else:
            guess.uncoded.setdefault(column.name, Counter())[value] = count


def guess_for(table: str, sample: Sample, columns: dict[str, str]) -> Guess:
    guess = Guess(table, columns)
    for ours, theirs in columns.items():
        column = inputs_of(TABLES[table])[ours]
        if unit := _unit(ours, theirs):
            guess.units[ours] = unit
        if column.values or column.type == "BOOLEAN":
            _add_codes(guess, column, sample[theirs])
    return guess


def _people_of(sample: Sample, crash: dict[str, str]) -> list[Guess]:
    """A crash file with one row a person also gives the parties."""
    columns = _columns("parties", sample)
    if "crash_id" not in crash or not {"role", "age", "sex"} & columns.keys():
        return []
    ids = sample[crash["crash_id"]]
    if len(set(ids)) == len(ids):
        return []
    # A severity that never differs within a crash is the crash's, and says nothing of each person.
    if "severity" in columns and len(set(zip(ids, sample[columns["severity"]], strict=True))) == len(set(ids)):
        del columns["severity"]
    return [guess_for("parties", sample, columns)]


def guesses(sample: Sample) -> list[Guess]:
    """The tables that a file seems to hold: none, one, or crashes and their parties."""
    for table, telling in _TELLING:
        columns = _columns(table, sample)
        if all(choices & columns.keys() for choices in telling):
            return [guess_for(table, sample, columns), *(_people_of(sample, columns) if table == "crashes" else [])]
    return []
