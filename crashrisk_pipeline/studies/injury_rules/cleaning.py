"""From recorded values to the attributes that the learners see. None of it looks at the outcome."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.dataset import typed
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings

UNKNOWN, RARE = "(unknown)", "(a rare value)"
CALENDAR = {"hour": "Time of day", "weekday": "Day of the week", "month": "Month"}
MAX_CODES = 25
MIN_ROWS_OF_VALUE = 5


def with_calendar(recorded: pd.DataFrame) -> pd.DataFrame:
    """The hour, weekday and month in place of `time` and `date`."""
    derived = {"hour": recorded["time"].dt.seconds // 3600} if "time" in recorded else {}
    if "date" in recorded:
        derived |= {"weekday": recorded["date"].dt.day_name(), "month": recorded["date"].dt.month_name()}
    return typed(recorded.drop(columns=["date", "time"], errors="ignore").assign(**derived))


def looks_like_codes(column: pd.Series) -> bool:
    """A few whole numbers may well be a code list, whose order means nothing."""
    return column.dtype == float and column.nunique() <= MAX_CODES and bool((column.dropna() % 1 == 0).all())


def banded(recorded: pd.DataFrame, codes: Collection[str], settings: InjurySettings) -> pd.DataFrame:
    """Age and hour in bands, and the numbers of `codes` as text. Blanks stay blank."""
    ages, hours = settings.age_bands, settings.hour_bands
    age_names = [f"under {ages[0]}", *(f"{low} to {high - 1}" for low, high in pairwise(ages)), f"{ages[-1]} or over"]
    hour_names = [f"{start:02}:00 to {end:02}:00" for start, end in pairwise([hours[-1], *hours, hours[0]])]
    bands = {"age": (ages, age_names), "hour": (hours, hour_names), "at_junction": ([1], ["no", "yes"])}
    named = {name: recorded[name].map("{:.15g}".format, na_action="ignore").astype("str") for name in codes}
    named |= {name: _in_bands(recorded[name], *bands[name]) for name in bands if name in recorded}
    return typed(recorded.assign(**named))


def _in_bands(numbers: pd.Series, starts: Sequence[int], names: list[str]) -> pd.Series:
    return pd.cut(numbers, [-np.inf, *starts, np.inf], right=False, labels=names, ordered=False)


def rare_values(x: pd.DataFrame, share: float) -> pd.DataFrame:
    """The values to merge: feature, value, rows. A column's only rare value keeps its name."""
    found = []
    for name, column in x.select_dtypes("category").items():
        counts = column.value_counts(sort=False)
        rare = counts[counts.between(1, max(share * len(x), MIN_ROWS_OF_VALUE if share else 0), inclusive="left")]
        found += [(name, *each) for each in rare.items() if len(rare) > 1]
    types = {"feature": "str", "value": "str", "rows": "int64"}
    return pd.DataFrame(found, columns=list(types)).astype(types)


def tidied(x: pd.DataFrame, rare: pd.DataFrame) -> pd.DataFrame:
    """Rare values merged, and "unknown" a value of each nominal column."""
    nominal = {
        str(name): column.astype("str").mask(column.isin(rare["value"][rare["feature"] == name]), RARE).fillna(UNKNOWN)
        for name, column in x.select_dtypes("category").items()
    }
    return typed(x.assign(**nominal))


def duplicates(x: pd.DataFrame, labels: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The columns that repeat an earlier one, however their values are spelled, each with the reason to drop it."""
    originals: dict[bytes, str] = {}
    found = {}
    for name in x.columns[x.nunique(dropna=False) > 1]:
        content = x[name].to_numpy() if x[name].dtype == float else pd.factorize(x[name])[0]
        if (original := originals.setdefault(content.tobytes(), name)) != name:
            found[name] = ("duplicate", f"It repeats {labels[original]}.")
    return found
