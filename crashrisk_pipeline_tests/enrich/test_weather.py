from datetime import date, datetime, timedelta

import pandas as pd
import pytest

from crashrisk_pipeline import enrich
from crashrisk_pipeline.enrich.weather import daily_weather, nearest_station
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline_tests.enrich.ground import at, column

NOON = {"date": "2024-06-01", "time": "12:00:00"}


@pytest.fixture
def rain(run):
    def at_crashes(crashes, readings, **settings):
        rows = run(enrich.add_weather, {"timezone": "UTC", **settings}, crashes=crashes, weather=readings)["crashes"]
        return [(row["rain_hour_mm"], row["rain_day_mm"]) for row in rows]

    return at_crashes


def hours(day, count=72, minute=0, rain_mm=None):
    """Hourly readings from the start of the day before, each with its own UTC hour as its rain unless that is given."""
    ends = [datetime.fromisoformat(day) + timedelta(hours=i - 24, minutes=minute) for i in range(count)]
    return [{"end_utc": end, "rain_mm": end.hour if rain_mm is None else rain_mm} for end in ends]


def gauge(km, rain_mm, **more):
    return at(1000 * km, station=f"{km} km", date="2024-06-01", rain_mm=rain_mm, **more)


@pytest.mark.parametrize(
    ("timezone", "day", "time", "stamp"),
    [
        ("Europe/Amsterdam", "2024-08-25", "14:30:00", 13),
        ("Europe/Amsterdam", "2024-02-25", "14:30:00", 14),
        ("Europe/Amsterdam", "2024-03-31", "01:30:00", 1),
        ("Europe/Amsterdam", "2024-03-31", "03:30:00", 2),
        ("Europe/Amsterdam", "2024-10-27", "02:30:00", 2),  # the hour that comes twice is read as the second
        ("America/Sao_Paulo", "2024-06-01", "22:10:00", 2),
        ("Asia/Kolkata", "2024-06-01", "12:20:00", 7),
        ("UTC", "2024-06-01", "12:00:00", 12),
    ],
)
def test_a_crash_takes_the_hour_that_holds_it(rain, timezone, day, time, stamp):
    assert rain([{"date": day, "time": time}], hours(day), timezone=timezone)[0][0] == stamp


def test_hourly_weather_is_never_matched_in_an_assumed_time_zone(run):
    with pytest.raises(UserError, match="timezone ="):
        run(enrich.add_weather, crashes=[NOON], weather=hours("2024-06-01"))


def test_hours_need_not_end_on_the_hour(rain):
    crashes = [{"date": "2024-06-01", "time": time} for time in ("12:50:00", "12:55:00")]
    assert rain(crashes, hours("2024-06-01", minute=53)) == [(12, 276), (13, 276)]


@pytest.mark.parametrize(("day", "length"), [("2024-03-31", 23), ("2024-06-01", 24), ("2024-10-27", 25)])
def test_a_day_is_the_sum_of_its_local_hours(rain, day, length):
    assert rain([{"date": day}], hours(day, rain_mm=1), timezone="Europe/Amsterdam") == [(None, length)]


def test_no_reading_is_unknown_and_never_dry(rain):
    assert rain([NOON], []) == [(None, None)]
    blank_noon = [{**hour, "rain_mm": None if hour["end_utc"].hour == 12 else 0} for hour in hours("2024-06-01")]
    assert rain([NOON, {**NOON, "time": "12:01:00"}, {}], blank_noon) == [(None, None), (0, None), (None, None)]


def test_a_daily_reading_wins_over_the_hours_and_is_never_an_hour_s(rain):
    assert rain([NOON], [{"date": "2024-06-01", "rain_mm": 7}]) == [(None, 7)]
    assert rain([NOON], [{"date": "2024-06-01", "rain_mm": 7}, *hours("2024-06-01")]) == [(12, 7)]


def test_the_three_nearest_stations_with_a_reading_are_weighted_by_inverse_distance(rain):
    weather = [gauge(1, None), gauge(5, 0), gauge(10, 7), gauge(20, 14), gauge(25, 100)]
    assert rain([at(0, **NOON)], weather)[0][1] == pytest.approx((7 / 10 + 14 / 20) / (1 / 5 + 1 / 10 + 1 / 20), 1e-4)
    assert rain([at(0, **NOON)], weather, weather={"stations": 1})[0][1] == 0
    assert rain([at(10_000, **NOON)], weather)[0][1] == pytest.approx(7, abs=1e-4)


def test_stations_serve_within_thirty_kilometres(rain):
    assert rain([at(2000, **NOON), at(0, **NOON), NOON], [gauge(31, 4)]) == [(None, 4), (None, None), (None, None)]


def test_a_lone_station_serves_all_where_no_distance_can_be_measured(rain):
    assert rain([at(0, **NOON), NOON], [{"date": "2024-06-01", "rain_mm": 4}]) == [(None, 4)] * 2
    assert rain([NOON], [gauge(31, 4)]) == [(None, 4)]


def test_several_stations_need_coordinates(rain):
    with pytest.raises(UserError, match="'Airport' has no coordinates"):
        rain([NOON], [gauge(1, 0), {"station": "Airport", "date": "2024-06-01", "rain_mm": 1}])


def test_daily_weather_and_the_nearest_station(run):
    def look(db, project):
        points = pd.DataFrame([at(90_000), at(0), {}])
        return {"days": daily_weather(db, project), "nearest": nearest_station(db, points).to_frame()}

    found = run(look, weather=[gauge(5, None, sky="cloudy"), gauge(20, 3), gauge(-40, None)])
    days = [(row["station"], row["date"], row["rain_mm"], row["sky"]) for row in found["days"]]
    assert days == [("20 km", date(2024, 6, 1), 3, None), ("5 km", date(2024, 6, 1), None, "cloudy")]
    assert column(found["nearest"], "station") == ["20 km", "5 km", None]
