"""Crashes and the people in them, and the files that the police keep of both."""

import numpy as np
import pandas as pd

from crashrisk_pipeline.simulate import effects
from crashrisk_pipeline.simulate.network import CELL_KM, point_in

# Traffic in each hour of the day, as a share of the peak hour's.
TRAFFIC_BY_HOUR = np.interp(np.arange(24), [0, 4, 8, 11, 14, 17, 20, 23], [0.12, 0.08, 0.95, 0.65, 0.7, 1, 0.45, 0.18])
OUTCOMES = np.array(["Damage only", "Slight", "Serious", "Fatal"])
UNHURT, SLIGHT, SERIOUS, FATAL = range(4)


def _choose(rng: np.random.Generator, shares: dict[str, float], count: int) -> np.ndarray:
    return rng.choice(list(shares), count, p=list(shares.values()))


def simulate_crashes(cells: pd.DataFrame, hours: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    crashes = _places(cells, rng)
    count = len(crashes)
    is_raining = hours["rain_mm"].to_numpy() > 0
    risk = TRAFFIC_BY_HOUR[hours["start"].dt.hour] * np.where(is_raining, effects.RAIN_FACTOR, 1)
    hour = rng.choice(len(hours), count, p=risk / risk.sum())
    crashes["at"] = hours["start"].to_numpy()[hour] + pd.to_timedelta(rng.integers(1, 60, count), unit="min")
    crashes["is_raining"] = is_raining[hour]
    crashes["crash_type"] = np.where(
        crashes["is_tight"],
        _choose(rng, {"Run off road": 0.55, "Head-on": 0.15, "Rear-end": 0.15, "Sideswipe": 0.15}, count),
        _choose(rng, {"Run off road": 0.2, "Head-on": 0.05, "Rear-end": 0.5, "Sideswipe": 0.25}, count),
    )
    crashes.loc[crashes["is_black_spot"] & (rng.random(count) < 0.7), "crash_type"] = "Turning"
    crashes = crashes.sort_values("at", kind="stable", ignore_index=True)
    year = crashes["at"].dt.year
    serial = crashes.groupby(year).cumcount() + 1
    return crashes.assign(year=year, crash_id=year.astype(str) + "-" + serial.astype(str).str.zfill(4))


def _places(cells: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    sides = pd.concat(
        [cells.assign(direction="increasing"), cells.assign(direction="decreasing", grade_pct=-cells["grade_pct"])],
        ignore_index=True,
    )
    sides["is_tight"] = sides["radius_m"] < effects.TIGHT_RADIUS_M
    risk = (
        sides["aadt"]
        * effects.TIGHT_CURVE_FACTOR ** sides["is_tight"]
        * effects.DOWNHILL_FACTOR ** (sides["grade_pct"] <= -effects.STEEP_GRADE_PCT)
        * effects.POOR_PAVEMENT_FACTOR ** (sides["pci"] < effects.POOR_PCI)
    )
    chosen = [rng.choice(len(sides), effects.CRASHES, p=risk / risk.sum())]
    for route, km, count in effects.BLACK_SPOTS:
        at_spot = (sides["route"] == route) & (sides["from_km"] <= km) & (km < sides["to_km"])
        chosen.append(rng.choice(np.flatnonzero(at_spot), count))
    places = sides.iloc[np.concatenate(chosen)].reset_index(drop=True)
    places["is_black_spot"] = places.index >= effects.CRASHES
    share = np.where(places["is_black_spot"], rng.uniform(0.44, 0.56, len(places)), rng.uniform(0, 0.99, len(places)))
    return places.assign(position_km=(places["from_km"] + share * CELL_KM).round(3), **point_in(places, share))


def simulate_parties(crashes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    others = (
        0.6
        + effects.EXTRA_PEOPLE_IN_RAIN * crashes["is_raining"]
        + effects.EXTRA_PEOPLE_ON_TIGHT_CURVE * crashes["is_tight"]
    )
    crash = crashes.loc[crashes.index.repeat(1 + rng.poisson(others))].reset_index(drop=True)
    count = len(crash)
    parties = crash[["crash_id", "year"]].assign(party_id=crash.groupby("crash_id").cumcount() + 1)
    vehicles = {"Car": 0.62, "Van": 0.15, "Lorry": 0.12, "Motorcycle": 0.08, "Bicycle": 0.015, "On foot": 0.015}
    parties["vehicle_type"] = _choose(rng, vehicles, count)
    has_cabin = parties["vehicle_type"].isin(["Car", "Van", "Lorry"])
    is_passenger = has_cabin & (parties["party_id"] > 1) & (rng.random(count) < 0.45)
    is_on_foot = parties["vehicle_type"] == "On foot"
    parties["role"] = np.select([is_on_foot, is_passenger], ["pedestrian", "passenger"], "driver")
    parties["age"] = (17 + rng.gamma(2.6, 9.5, count)).clip(max=92).astype(int)
    parties["sex"] = _choose(rng, {"M": 0.6, "F": 0.4}, count)
    parties["Restraint"] = np.where(has_cabin, _choose(rng, {"Worn": 0.87, "Not worn": 0.13}, count), "Not fitted")
    parties["Impact"] = _choose(rng, {"Front": 0.47, "Rear": 0.31, "Side": 0.22}, count)
    parties["Manoeuvre"] = _choose(rng, {"Going ahead": 0.6, "Overtaking": 0.15, "Braking": 0.25}, count)
    parties["Journey"] = _choose(rng, {"Commuting": 0.35, "Work": 0.2, "Leisure": 0.45}, count)
    parties["Licence"] = _choose(rng, {"Full": 0.85, "Learner": 0.1, "Unlicensed": 0.05}, count)
    parties["outcome"] = _outcomes(parties, crash, rng)
    treatment = _choose(rng, {"Hospital": 0.6, "At the scene": 0.4}, count)
    parties[effects.LEAKING_COLUMN] = np.where(parties["outcome"] > UNHURT, treatment, "")
    return parties


def _outcomes(parties: pd.DataFrame, crash: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    hurt_share = np.full(len(parties), effects.HURT_SHARE_OTHERWISE)
    for rule in reversed(effects.INJURY_RULES):
        applies = np.all([parties[column] == value for column, value in rule.conditions.items()], axis=0)
        hurt_share[applies] = rule.hurt_share
    death_odds = (
        0.02
        * effects.DEATH_FACTOR_IN_RAIN ** crash["is_raining"]
        * effects.DEATH_FACTOR_ON_TIGHT_CURVE ** crash["is_tight"]
    )
    hurt, fatal, serious = rng.random((3, len(parties)))
    return np.select(
        [hurt >= hurt_share, fatal < death_odds / (1 + death_odds), serious < 0.22], [UNHURT, FATAL, SERIOUS], SLIGHT
    )


def party_records(parties: pd.DataFrame) -> pd.DataFrame:
    return parties.assign(outcome=OUTCOMES[parties["outcome"]]).rename(columns={"crash_id": "Ref", "outcome": "Injury"})


def crash_records(crashes: pd.DataFrame, parties: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The crashes under the police's own headings and codes, and with their slips."""
    by_crash = crashes["crash_id"]
    outcome, vehicle = parties["outcome"], parties["vehicle_type"]

    def people(condition: pd.Series) -> pd.Series:
        return by_crash.map(condition.groupby(parties["crash_id"]).sum())

    vulnerable = ["On foot", "Bicycle", "Motorcycle"]
    at = crashes["at"].dt
    daylight_h = 12 - 4.3 * np.cos(2 * np.pi * (at.day_of_year + 10) / 365)
    hours_of_sun_left = daylight_h / 2 - (at.hour + at.minute / 60 - 12.5).abs()
    records = pd.DataFrame(
        {
            "Ref": by_crash,
            "Date": at.strftime("%d/%m/%Y"),
            "Time": at.strftime("%H:%M"),
            "Outcome": OUTCOMES[by_crash.map(outcome.groupby(parties["crash_id"]).max())],
            "Deaths": people(outcome == FATAL),
            "Injuries": people(outcome.isin([SLIGHT, SERIOUS])),
            "Road": crashes["route"],
            "Carriageway": crashes["direction"].map({"increasing": "A", "decreasing": "B"}),
            "Km": crashes["position_km"],
            "Lat": crashes["latitude"],
            "Lon": crashes["longitude"],
            "Collision": crashes["crash_type"],
            "Road user": np.select([people(vehicle == kind) > 0 for kind in vulnerable], vulnerable, "Motor vehicle"),
            "Light": np.select([hours_of_sun_left > 0, hours_of_sun_left > -0.7], ["day", "twilight"], "dark"),
            "Surface": np.where(crashes["is_raining"] | (rng.random(len(crashes)) < 0.05), "wet", "dry"),
            "Junction": np.where(crashes["is_black_spot"] | (rng.random(len(crashes)) < 0.06), "Y", "N"),
        }
    )
    return _with_slips(records, rng)


def _with_slips(records: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    no_point, zero_point, nowhere, bad_time, undated, _ = np.split(
        rng.permutation(len(records)), np.cumsum([120, 6, 8, 5, effects.BAD_ROWS])
    )
    records.loc[no_point, ["Lat", "Lon"]] = np.nan
    records.loc[zero_point, ["Lat", "Lon"]] = 0
    records.loc[nowhere, ["Lat", "Lon", "Km"]] = np.nan
    records.loc[bad_time, "Time"] = "25:70"
    drafts = records.loc[undated].assign(Ref=lambda rows: rows["Ref"] + "-draft", Date="")
    return pd.concat([records, drafts]).sort_values("Ref")
