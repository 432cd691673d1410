"""The words and labels that the parts of the page share."""

from dataclasses import dataclass

import pandas as pd

from crashrisk_pipeline.reports import Units
from crashrisk_pipeline.store import Connection, has_table
from crashrisk_pipeline.studies.screening.basis import Basis

CRASHES = {"ksi": "fatal and serious crashes", "injury": "fatal and injury crashes", "all": "crashes"}
SHORT = {"ksi": "Fatal and serious", "injury": "Fatal and injury", "all": "Crashes"}


def span(years: list[int]) -> str:
    if len(years) > 1 and years[-1] - years[0] == len(years) - 1:
        return f"{years[0]}–{years[-1]}"
    return " and ".join(filter(None, (", ".join(map(str, years[:-1])), str(years[-1]))))


@dataclass(frozen=True)
class Results:
    """The study's tables, with the words for what they count."""

    db: Connection
    basis: Basis
    units: Units

    def table(self, name: str) -> pd.DataFrame | None:
        """None for one that this data does not allow."""
        return self.db.table(name).df() if has_table(self.db, name) else None

    @property
    def crashes(self) -> str:
        return CRASHES[self.basis.outcome]

    @property
    def whole(self) -> str:
        """What the top 5% is a share of."""
        return "crash locations" if self.basis.layout == "locations" else "road length"

    @property
    def labels(self) -> dict[str, str]:
        return {
            "name": "Place",
            "observed": SHORT[self.basis.outcome],
            "crashes": "All crashes",
            "fatal_crashes": "Fatal",
            "expected": "Expected a year",
            "interval": "95% interval",
            "excess": "Above its peers",
            "rank_last_year": "Rank last year",
            "score": "Expected a year per km" if self.basis.layout != "locations" else "Expected a year",
            "expected_per_km": "Expected a year per km",
            "length_km": "Length",
            "aadt": "Traffic (AADT)",
        }
