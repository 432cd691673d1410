import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crashrisk_pipeline.enrich.linear import Network, stretch_at_crashes
from crashrisk_pipeline.store import connect
from crashrisk_pipeline_tests.tables import put

MILE = 1.609344


def put_crashes(db, positions, year=2020, **columns):
    ids = [f"{i:03}" for i in range(len(positions))]
    put(db, "crashes", crash_id=ids, year=year, route="A", position_km=positions, **columns)


def placed(network):
    return {int(crash): section for _, crash, section in network.crashes().fetchall()}


def test_a_stretch_includes_its_end_only_at_a_gap_or_the_end_of_the_route(db):
    put(db, "roads", route="A", from_km=[0, 1, 2.5], to_km=[1, 2, 4], lanes=[2, 4, 6])
    put_crashes(db, [0, 1, 2, 2.2, 2.5, 4, 4.1])
    network = Network(db, 1, [2020])
    assert placed(network) == {0: "A:0", 1: "A:1", 2: "A:1", 4: "A:2", 5: "A:3"}
    assert network.sections().df().length_km.tolist() == [1, 1, 0.5, 1]
    assert stretch_at_crashes(db, "roads").df().lanes.tolist() == [2, 4, 4, 6, 6]


@given(st.lists(st.integers(0, 40_000), min_size=2, max_size=8, unique=True), st.sampled_from([6, 15]))
def test_miles_agree_with_whole_number_arithmetic(hundredths, digits):
    marks = sorted(mark // 5 * 5 + i * 5 for i, mark in enumerate(sorted(hundredths)))
    km = [round(mark / 100 * MILE, digits) for mark in marks]
    db = connect()
    put(db, "roads", route="A", from_km=km[:-1], to_km=km[1:])
    put_crashes(db, [mark * (MILE / 100) for mark in marks])
    network = Network(db, MILE / 10, [2020])
    assert list(placed(network).values()) == [f"A:{mark // 10}" for mark in [*marks[:-1], marks[-1] - 1]]
    assert network.sections().df().cell.tolist() == list(range(marks[0] // 10, (marks[-1] - 1) // 10 + 1))


def test_crashes_join_their_own_year_or_the_nearest(db):
    put(db, "roads", route="A", from_km=0, to_km=[1, 2], year=[2018, 2021], lanes=[2, 4])
    put_crashes(db, [1.5, 1.5, 1.5, 0.5, 0.5], year=[2018, 2019, 2020, 2017, 2023])
    found = stretch_at_crashes(db, "roads").select("year, lanes").fetchall()
    assert found == [(2017, 2), (2020, 4), (2023, 4)]


def test_features_come_from_the_latest_year_that_states_them_and_exposure_from_each(db):
    put(
        db,
        "roads",
        route="A",
        from_km=[0, 0, 0.25],
        to_km=[1, 0.25, 1],
        year=[2019, 2020, 2020],
        aadt=[1000, 2000, 4000],
        speed_limit_kmh=[80, None, None],
        **{'Surface "type"': ["gravel", "concrete", "asphalt"], "overlap_km": [1, 4, 8]},
    )
    db.execute("create table years as from (values (2019, 365), (2020, 100)) t(year, days)")
    network = Network(db, 1, [2019, 2020])
    row = network.road_features().df().iloc[0]
    assert (row.aadt, row.speed_limit_kmh, row['Surface "type"'], row.overlap_km) == (3500, 80, "asphalt", 7)
    assert network.exposure().df().vehicle_km.tolist() == [365_000, 350_000]


def test_a_year_without_a_count_borrows_the_nearest(db):
    put(db, "roads", route="A", from_km=0, to_km=1, year=[2017, 2019, 2020], aadt=[10, None, 30])
    db.execute("create table years as select unnest([2017, 2019, 2020]) as year, 1 as days")
    assert Network(db, 1, [2017, 2019, 2020]).exposure().df().aadt.tolist() == [10, 30, 30]


def test_carriageways_add_traffic_and_not_length(db):
    ways = ["increasing", "decreasing", None]
    put(db, "roads", route="A", from_km=[0, 1, 1], to_km=[1, 0, 2], direction=ways, aadt=[600, 400, 3000])
    put_crashes(db, [0.5, 1.5, 1.5], direction=["decreasing", "increasing", None])
    both, each = Network(db, 1, [2020]), Network(db, 1, [2020], by_direction=True)
    assert both.sections().df().length_km.tolist() == [1, 1]
    assert both.road_features().df().aadt.tolist() == [1000, 3000]
    assert each.road_features().df().aadt.tolist() == [400, 600, 1500, 1500]
    assert placed(both) == {0: "A:0", 1: "A:1", 2: "A:1"}
    assert placed(each) == {0: "A:0:decreasing", 1: "A:1:increasing"}


def test_overlapping_rows_count_nothing_twice(db):
    put(db, "roads", route="A", from_km=[0, 0, 0.2], to_km=[1, 1, 0.4], aadt=500)
    put_crashes(db, [0.3, 0.9])
    network = Network(db, 1, [2020])
    assert len(network.crashes()) == 2
    assert (network.sections().df().length_km.item(), network.road_features().df().aadt.item()) == (1, 500)


def test_a_grade_runs_to_the_next_and_a_curve_without_an_end_is_a_point(db):
    put(db, "roads", route="A", from_km=[0], to_km=2)
    put(db, "grades", route="A", from_km=[0, 1.25, 0], grade_pct=[3, -2, 9], year=[2020, 2020, 2015])
    put(db, "curves", route="A", from_km=[0.8, 1, 2], to_km=[1.1, None, None], radius_m=[100, 200, 300])
    put_crashes(db, [1.25, 1.9, 0.1])
    network = Network(db, 1, [2020])
    grades = network.overlay("grades").select("section_id, overlap_km, grade_pct").fetchall()
    assert grades == [("A:0", 1, 3), ("A:1", 0.25, 3), ("A:1", 0.75, -2)]
    curves = network.overlay("curves").select("section_id, overlap_km, radius_m").fetchall()
    assert curves == [("A:0", 0.2, 100), ("A:1", 0, 200), ("A:1", 0.1, 100), ("A:1", 0, 300)]
    assert stretch_at_crashes(db, "grades").df().grade_pct.tolist() == [-2, -2, 3]


def test_sections_take_their_part_of_the_geometry(db):
    lines = [shapely.LineString([(0, 0), (0.01, 0), (0.03, 0)]), shapely.LineString([(0.03, 0), (0.03, 0.01)])]
    put(db, "roads", route="A", from_km=[0, 3, 4], to_km=[3, 4, 6], geometry=[*shapely.to_wkb(lines), None])
    shapes = Network(db, 2, [2020]).shapes()
    assert shapes.section_id.tolist() == ["A:0", "A:1"]
    assert shapes.longitude.tolist() == pytest.approx([0.01, 0.03])
    bend = shapely.LineString([(0.02, 0), (0.03, 0), (0.03, 0.01)])
    assert shapely.from_wkb(shapes.geometry[1]).equals_exact(bend, 1e-9)


def test_attributes_may_share_a_name_with_our_columns(db):
    line = shapely.LineString([(0, 0), (0.02, 0)]).wkb
    put(db, "roads", route=["A"], from_km=0, to_km=2, geometry=line, section_id="x", start_km=7.0, end_km=9.0)
    network = Network(db, 1, [2020])
    assert network.overlay("roads").df().overlap_km.tolist() == [1, 1]
    assert network.shapes().longitude.tolist() == pytest.approx([0.005, 0.015])
    assert network.road_features().select("section_id, start_km").fetchall() == [("A:0", 7), ("A:1", 7)]


def test_no_roads_give_no_sections(db):
    put(db, "roads", route=["A"], from_km=1, to_km=1)
    put_crashes(db, [1])
    network = Network(db, 1, [2020])
    assert (len(network.sections()), len(network.crashes()), len(network.shapes())) == (0, 0, 0)
