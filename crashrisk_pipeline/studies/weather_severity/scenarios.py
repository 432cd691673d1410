"""The level to expect where only some features are known, such as a road's and not its weather or its drivers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies.weather_severity.dataset import WEATHER

MIN_DRAWS, MAX_DRAWS = 12, 200
PREDICTIONS = 250_000  # what the draws for one scenario may come to


def spread(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """`count` evenly spaced rows."""
    return rows.iloc[((np.arange(count) + 0.5) / count * len(rows)).astype(int)].reset_index(drop=True)


@dataclass(frozen=True)
class Scenarios:
    """What is not known is taken from real crashes, so that it is a combination that occurs."""

    winner: Winner
    crashes: pd.DataFrame  # the features, from the lowest predicted level up
    is_rain: pd.Series  # 1, 0 or blank

    @classmethod
    def load(cls, db: Connection, winner: Winner) -> "Scenarios":
        order = db.sql(
            "select row, is_rain::double as is_rain from dataset join out_of_fold using (row) order by p0, row"
        ).df()
        return cls(winner, winner.training.iloc[order["row"]].reset_index(drop=True), order["is_rain"])

    def typical(self, count: int, in_rain: bool) -> pd.DataFrame:
        """Crashes that stand for all the others. Only their weather differs between dry and rain."""
        weather = self.crashes[self.is_rain == in_rain].filter(list(WEATHER))
        weather = spread(weather.sort_values(list(weather), kind="stable"), count)
        return spread(self.crashes, count).assign(**weather.sample(frac=1, random_state=0, ignore_index=True))

    def level(self, known: pd.DataFrame, in_rain: bool) -> np.ndarray:
        """For each row, the mean prediction over typical values of the features that `known` lacks."""
        if known.columns.empty:
            return np.full(len(known), self.winner.risk(self.typical(MAX_DRAWS, in_rain)).mean())
        kinds = known.groupby(list(known), dropna=False, sort=False, observed=True).ngroup().to_numpy()
        distinct = known.iloc[np.unique(kinds, return_index=True)[1]].reset_index(drop=True)
        draws = int(np.clip(PREDICTIONS // len(distinct), MIN_DRAWS, MAX_DRAWS))
        others = self.typical(draws, in_rain).drop(columns=list(known))
        levels, at_once = [], PREDICTIONS // draws
        for start in range(0, len(distinct), at_once):
            rows = distinct.iloc[start : start + at_once].merge(others, how="cross")
            levels.append(self.winner.risk(rows).reshape(-1, draws).mean(axis=1))
        return np.concatenate(levels)[kinds]
