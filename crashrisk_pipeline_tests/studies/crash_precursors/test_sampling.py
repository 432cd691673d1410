"""A road with a detector every kilometre, whose readings say where and when they were taken."""

from datetime import datetime, timedelta

import pandas as pd
import pytest

from crashrisk_pipeline.errors import MissingInputsError
from crashrisk_pipeline.studies.crash_precursors import sampling
from crashrisk_pipeline.studies.crash_precursors.dataset import build_dataset
from crashrisk_pipeline.studies.crash_precursors.settings import PrecursorSettings
from crashrisk_pipeline.studies.crash_precursors.variables import VARIABLES, window_features
from crashrisk_pipeline_tests.tables import put

NOON = datetime(2022, 10, 19, 12)  # a Wednesday; the clocks go back on the 30th


@pytest.fixture
def road(db):
    for name in ("crashes", "incidents", "detectors", "readings"):
        put(db, name)
    db.execute("""
        create table years as select date '2022-01-01' as first_date, date '2022-12-31' as last_date;
        insert into detectors by name
        select direction[1] || km as detector_id, 'A' as route, direction, km as position_km
        from range(10) as kms(km), unnest(['increasing', 'decreasing']) as sides(direction);
        insert into readings by name
        select detector_id, start_time, 100 - position_km as speed_kmh, day(start_time) as occupancy_pct,
            100 * hour(start_time) + minute(start_time) as flow
        from detectors, range(timestamp '2022-10-10', timestamp '2022-11-01', interval 5 minute) as times(start_time)
    """)
    return db


def add(db, table, minutes=0, **values):
    at = NOON + timedelta(minutes=minutes)
    row = {"date": at.date(), "time": at.time(), "route": "A", "direction": "increasing", "position_km": 4.5}
    row |= ({"year": 2022, "crash_id": "it"} if table == "crashes" else {}) | values
    db.execute(f"insert into {table} ({', '.join(row)}) values ({', '.join('?' * len(row))})", list(row.values()))


def matched(db, **settings):
    sampling.match(db, PrecursorSettings(**settings), "Europe/London")
    samples = db.sql("from samples order by window_id").df()
    return samples.join(window_features(db, "samples"), on="window_id")


def fates(db):
    return dict(db.sql("select crash_id, lost_at from crash_fates").fetchall())


def control_days(samples):
    return sorted(samples.query("crash_id == 'it' and target == 0")["local_time"].dt.day)


@pytest.mark.parametrize(
    ("direction", "km", "passed"),
    [("increasing", 4.5, [3, 4, 5, 6]), ("decreasing", 4.5, [6, 5, 4, 3]), ("decreasing", 4, [5, 4, 3, 2])],
)
def test_upstream_follows_the_direction_of_travel(road, direction, km, passed):
    add(road, "crashes", direction=direction, position_km=km)
    case = matched(road).iloc[0]
    u2, u1, d1, d2 = (100 - km for km in passed)
    assert [case[f"slice1_speed_{place}_kmh"] for place in ("u2", "u1", "d1", "d2")] == [u2, u1, d1, d2]
    assert case["slice1_speed_u2_minus_d1_kmh"] == u2 - d1
    assert case["slice1_speed_downstream_kmh"] == (d1 + d2) / 2
    assert len(VARIABLES) == 30


@pytest.mark.parametrize(
    ("minutes", "lead", "starts"),
    [
        (0, 5, [1150, 1145, 1140, 1135, 1130]),
        (4.9, 5, [1150, 1145, 1140, 1135, 1130]),
        (5, 5, [1155, 1150, 1145, 1140, 1135]),
        (5, 12, [1145, 1140, 1135, 1130, 1125]),
        (-705, 5, [5, 0, 2355, 2350, 2345]),
    ],
)
def test_slices_end_a_lead_before_the_crash_and_at_the_same_time_for_controls(road, minutes, lead, starts):
    add(road, "crashes", minutes)
    flows = matched(road, lead_min=lead)[[f"slice{k}_flow_u1" for k in range(1, 6)]]
    assert flows.to_numpy().tolist() == [starts] * 5


def test_readings_off_the_grid_keep_the_lead(road):
    road.execute("update readings set start_time = start_time + interval 2 minute")
    add(road, "crashes")
    assert matched(road).iloc[0]["slice1_flow_u1"] == 1145  # 11:47 to 11:52; the next ends at 11:57


def test_readings_of_a_quarter_hour_are_not_mistaken_for_five_minutes(road):
    road.execute("delete from readings where minute(start_time) % 15 <> 0")
    add(road, "crashes")
    assert matched(road).empty


def test_the_first_call_sets_the_time(road):
    add(road, "incidents", -10, position_km=4.7)
    add(road, "crashes")
    assert matched(road).iloc[0]["slice1_flow_u1"] == 1140


def test_each_lost_crash_has_its_reason(road):
    day = 24 * 60
    road.execute("update readings set observed_pct = 0 where day(start_time) = 12")
    add(road, "incidents", day - 100, duration_min=90, position_km=6)
    add(road, "crashes")
    add(road, "crashes", 20, crash_id="opposite", direction="decreasing")
    add(road, "crashes", crash_id="place", route="B")
    add(road, "crashes", crash_id="time", time=None)
    add(road, "crashes", 11 * day - 630, crash_id="time: 01:30 comes twice")
    add(road, "crashes", 300, crash_id="direction", direction=None)
    add(road, "crashes", 6, crash_id="repeat", position_km=4.9)
    add(road, "crashes", 400, crash_id="site", position_km=0.5)
    add(road, "crashes", 30 * day, crash_id="period")
    add(road, "crashes", 40, crash_id="secondary", position_km=3)
    add(road, "crashes", day, crash_id="secondary: to the incident")
    add(road, "crashes", -6 * day - 715, crash_id="readings")
    add(road, "crashes", 3 * day, crash_id="controls")
    add(road, "incidents", 4 * day)
    matched(road, control_days=2)
    for crash_id, step in fates(road).items():
        assert step == (None if crash_id in ("it", "opposite") else crash_id.partition(":")[0]), crash_id
    assert sampling.funnel(road)["remaining"].tolist() == [12, 10, 9, 8, 7, 6, 4, 3, 2]
    # Seven sites each way, on the 21 days with measured readings.
    assert sampling.exposure(road).iloc[0].tolist() == [14, 14 * 21, 6]


def test_controls_are_undisturbed_measured_days_of_the_same_kind(road):
    day = 24 * 60
    add(road, "crashes")
    add(road, "crashes", day + 30, crash_id="soon after, on the 20th", direction=None)
    add(road, "incidents", 2 * day - 120, duration_min=100)
    add(road, "incidents", 5 * day, position_km=8)  # too far away
    add(road, "incidents", 6 * day, direction="decreasing")
    road.execute("update readings set observed_pct = 20 where day(start_time) = 26 and detector_id in ('i3', 'i4')")
    road.execute("update years set first_date = '2022-10-12'")
    assert control_days(matched(road, controls=20)) == [12, 13, 14, 17, 18, 24, 25, 27, 28, 31]


def test_a_weekend_crash_has_four_weekend_controls(road):
    add(road, "crashes", 3 * 24 * 60)
    days = control_days(matched(road))
    assert len(days) == 4
    assert set(days) <= {15, 16, 23, 29, 30}


def test_imputed_readings_are_missing_and_a_dead_detector_is_passed_over(road):
    road.execute(
        "update readings set observed_pct = 0 where detector_id = 'i5' or (detector_id = 'i3' and flow = 1150)"
    )
    add(road, "crashes")
    case = matched(road).iloc[0]
    assert pd.isna(case["slice1_speed_u2_kmh"])
    assert (case["slice2_speed_u2_kmh"], case["slice1_speed_upstream_kmh"], case["slice1_speed_d1_kmh"]) == (97, 96, 94)


def test_distant_detectors_make_no_site(road):
    add(road, "crashes")
    matched(road, max_span_km=2.9)
    assert fates(road) == {"it": "site"}


def test_too_few_crashes_skip_the_study_with_the_reasons(road, make_project):
    add(road, "crashes")
    add(road, "crashes", 200, crash_id="other", direction=None)
    with pytest.raises(MissingInputsError, match=r"at least 10 crashes.* No direction of travel: 1\."):
        build_dataset(road, make_project(), PrecursorSettings())


def test_no_readings_skip_the_study(road, make_project):
    road.execute("delete from readings")
    with pytest.raises(MissingInputsError, match="five-minute readings"):
        build_dataset(road, make_project(), PrecursorSettings())


@pytest.mark.parametrize(("lead", "is_named"), [(5, True), (10, False)])
def test_a_jam_before_the_reported_time_is_named(road, make_project, lead, is_named):
    for n in range(30):
        minutes = (n % 3) * 24 * 60 + (n // 3) * 120 - 600
        add(road, "crashes", minutes, crash_id=str(n))
        jam = NOON + timedelta(minutes=minutes - 10)
        road.execute("update readings set speed_kmh = 9 where detector_id = 'i4' and start_time = ?", [jam])
    tables = build_dataset(road, make_project(), PrecursorSettings(lead_min=lead))
    assert ("slice1_speed_u1_kmh" in set(tables["giveaways"]["feature"])) == is_named
