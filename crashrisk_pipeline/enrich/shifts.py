"""Sudden changes from one year to the next, everywhere or in one district.

A new form or reporting app, or a missing file, looks just like a trend in safety, so the reader is told.
"""

from typing import Any

import numpy as np
import pandas as pd

from crashrisk_pipeline.store import Connection

_SEVERITIES = {  # column: which crashes, and what a sentence calls them
    "fatal": ("severity = 'K'", "fatal crashes"),
    "serious": ("severity = 'A'", "serious-injury crashes"),
    "other_injury": ("severity in ('B', 'C', 'I')", "other injury crashes"),
    "no_injury": ("severity = 'O'", "damage-only crashes"),
    "unknown_severity": ("severity is null", "crashes of unknown severity"),
}
SEVERITY_COUNTS = ", ".join(f"count(*) filter ({rows}) as {name}" for name, (rows, _) in _SEVERITIES.items())

COUNT_RATIO = 1.3  # the least change in a count that is sudden
ODDS_RATIO = 1.4  # and in the odds of a severity
LEAST_CRASHES = 50  # in one of the two years
STANDARD_ERRORS = 4
# Standard errors are scaled by how much the data's other changes vary, within these bounds: where all else is
# steady a small step stands out, and where all is restless it does not.
RESTLESSNESS = (0.35, 2.0)


def find_shifts(db: Connection) -> pd.DataFrame:
    """year, district (missing for everywhere), measure and note, from `crashes` and the `spans` of its years."""
    pairs = _pairs_of_years(db)
    # A part year's count is never compared: it is no fall, and its season is not the year's.
    found = [_shifts_in(pairs[pairs["are_whole"]], "crashes")]
    comparable = pairs[(pairs["crashes"] > 0) & (pairs["crashes_before"] > 0)]
    found += [_shifts_in(comparable, name) for name in _SEVERITIES]
    shifts = pd.concat(found).sort_values(["year", "is_district", "z"], ascending=[True, True, False], kind="stable")
    # The shares add up to one, so one sentence tells of a change in the mix: that of the clearest share.
    shifts = shifts[
        ~shifts.assign(is_count=shifts["measure"] == "crashes").duplicated(["year", "district", "is_count"])
    ]
    shifts = shifts.assign(note=[_sentence(shift) for shift in shifts.itertuples()])
    types = {"year": "int32", "district": "str", "measure": "str", "note": "str"}
    return shifts[list(types)].astype(types).reset_index(drop=True)


def _pairs_of_years(db: Connection) -> pd.DataFrame:
    """The counts of each year, for everywhere and for each district, beside those of the year before it."""
    counts = ("crashes", *_SEVERITIES)
    return db.sql(f"""
        with counted as (
            select year, district, count(*) as crashes, {SEVERITY_COUNTS} from crashes
            group by grouping sets ((year), (year, district)) having grouping(district) = 1 or district is not null
        ), grid as (
            select spans.year, is_partial, areas.district, {", ".join(f"coalesce({n}, 0) as {n}" for n in counts)}
            from spans cross join (select distinct district from counted) as areas
            left join counted on counted.year = spans.year and counted.district is not distinct from areas.district
        )
        select *, district is not null as is_district, lag(year) over earlier as year_before,
            not coalesce(is_partial or lag(is_partial) over earlier, true) as are_whole,
            {", ".join(f"coalesce(lag({n}) over earlier, 0) as {n}_before" for n in counts)}
        from grid window earlier as (partition by district order by year)
        qualify year_before is not null and greatest(crashes, crashes_before) >= {LEAST_CRASHES}
        order by year, district nulls first
    """).df()


def _shifts_in(pairs: pd.DataFrame, measure: str) -> pd.DataFrame:
    now, before = pairs[measure], pairs[f"{measure}_before"]
    change = np.log((now + 0.5) / (before + 0.5))
    if measure == "crashes":
        least, z = np.log(COUNT_RATIO), (now - before).abs() / np.sqrt(now + before)
    else:
        total, total_before = pairs["crashes"], pairs["crashes_before"]
        change -= np.log((total - now + 0.5) / (total_before - before + 0.5))
        share = (now + before) / (total + total_before)
        error = np.sqrt(share * (1 - share) * (1 / total + 1 / total_before))
        least, z = np.log(ODDS_RATIO), (now / total - before / total_before).abs() / error
    typical = z[now + before >= 20].dropna()
    restlessness = np.clip(typical.quantile(0.5, "lower") / 0.6745, *RESTLESSNESS) if len(typical) > 1 else 1
    is_shift = (change.abs() >= least) & (z >= STANDARD_ERRORS * restlessness)
    # A district is named only where it does not merely follow a shift that was found everywhere.
    everywhere = pairs["year"].map(change[is_shift & ~pairs["is_district"]].groupby(pairs["year"]).first())
    follows = pairs["is_district"] & ((change - everywhere).abs() < np.maximum(least, everywhere.abs() / 2))
    shifts = pairs.assign(measure=measure, now=now, before=before, z=z.round(6))
    return shifts[is_shift & ~follows]


def _sentence(shift: Any) -> str:
    if shift.measure == "crashes":
        what, before, now = "the number of crashes", f"{shift.before:,}", f"{shift.now:,}"
    else:
        what = f"the share of {_SEVERITIES[shift.measure][1]}"
        before, now = f"{shift.before / shift.crashes_before:.1%}", f"{shift.now / shift.crashes:.1%}"
    where = f"In {shift.district}" if shift.is_district else "Overall"
    return (
        f"{where}, {what} went from {before} in {shift.year_before} to {now} in {shift.year}: "
        "check whether the recording changed."
    )
