import pytest
import shapely

from crashrisk_pipeline_tests.enrich.ground import at, column, drawn, metres, notes

BEND = {
    "route": "R1",
    "from_km": 10,
    "to_km": 12,
    "name": "Main Street",
    "geometry": drawn((0, 0), (1000, 0), (1000, 1000)),
}


def side_road(*corners):
    return {"route": "R2", "from_km": 0, "to_km": 1, "name": "OAK AVENUE", "geometry": drawn(*corners)}


def test_route_and_position_give_coordinates(locate):
    crashes = locate([{"route": "R1", "position_km": km} for km in (10.5, 11.5, 12, 13)], roads=[BEND])["crashes"]
    for crash, expected in zip(crashes, [at(500), at(1000, 500), at(1000, 1000)], strict=False):
        assert metres(crash, expected) < 1
    assert crashes[3]["latitude"] is None
    assert column(crashes, "located_by") == ["route"] * 4


def test_each_year_has_its_own_line(locate):
    roads = [{**BEND, "year": 2020}, {**BEND, "year": 2024, "geometry": drawn((0, 0), (0, 2000))}]
    old, new = locate([{"route": "R1", "position_km": 10.5, "year": y} for y in (2020, 2024)], roads=roads)["crashes"]
    assert metres(old, at(500)) < 1
    assert metres(new, at(0, 500)) < 1


def test_coordinates_give_route_and_position(locate):
    crashes = [at(1020, 250), at(500, 80), at(300, 5, route="Local"), at(300, 5, route="R1", position_km=10.4)]
    located = locate(crashes, roads=[BEND])
    assert column(located["crashes"], "route") == ["R1", None, "Local", "R1"]
    assert column(located["crashes"], "position_km") == [pytest.approx(11.25, abs=0.001), None, None, 10.4]


def test_a_correction_moves_both_the_point_and_the_position(locate):
    corrections = [{"crash_id": "1", **at(800)}, {"crash_id": "2", "position_km": 10.3}]
    first, second = locate([at(100, route="R1", position_km=10.1)] * 2, roads=[BEND], corrections=corrections)[
        "crashes"
    ]
    assert first["position_km"] == pytest.approx(10.8, abs=0.001)
    assert metres(second, at(300)) < 1
    assert second["located_by"] == "correction"


def test_roads_without_crashes_to_place(locate):
    assert locate([], roads=[BEND])["crashes"] == []


@pytest.mark.parametrize("start", [-300, 1])
def test_named_roads_give_their_crossing_in_either_order(locate, start):
    crashes = [
        {"address": "Main St & Oak Ave"},
        {"street": "Oak Ave", "cross_street": "Main St"},
        {"street": "Main St"},
    ]
    *crossing, street_only = locate(crashes, roads=[BEND, side_road((100, start), (100, 300))])["crashes"]
    assert all(metres(crash, at(100)) < 1 for crash in crossing)
    assert column(crossing, "located_by") == ["road crossing"] * 2
    assert street_only["latitude"] is None


def test_two_crossings_are_ambiguous(locate):
    crescent = side_road((100, -50), (100, 200), (300, 200), (300, -50))
    located = locate([{"address": "Main St & Oak Ave"}, at(100, address="Main St & Oak Ave")], roads=[BEND, crescent])
    assert located["crashes"][0]["location_id"] is None
    assert "cross in more than one place" in located["unlocated"][0]["reason"]


def test_speed_limit_conflicts_are_counted_and_the_report_is_kept(locate):
    road = {"route": "R1", "from_km": 0, "to_km": 5, "speed_limit_kmh": 40}
    located = locate([{"route": "R1", "position_km": 1, "speed_limit_kmh": v} for v in (30, 40, None)], roads=[road])
    assert column(located["crashes"], "speed_limit_kmh") == [30, 40, None]
    assert notes(located) == {"The reported speed limit differs from the inventory's, which road models use": 1}


def test_shapes_that_say_nothing_of_the_crashes(locate):
    districts = [{"district": "West", "geometry": drawn((0, 0), (900, 0), (900, 900), shape=shapely.Polygon)}]
    roads = [BEND, side_road((5000, 0), (5000, 0))]
    crashes = locate([{"address": "Elm Rd & Main St"}, {"route": "R9"}], roads=roads, districts=districts)["crashes"]
    assert column(crashes, "located_by") == column(crashes, "district") == [None, None]
