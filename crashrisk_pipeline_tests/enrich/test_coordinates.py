import pytest
import shapely

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline_tests.enrich.ground import at, column, drawn, metres, notes, town


def point(latitude, longitude, **more):
    return {"latitude": latitude, "longitude": longitude, **more}


def spread(latitude, longitude, count, step=0.01, **more):
    return [point(latitude + step * i, longitude + step * (i * 7 % count), **more) for i in range(count)]


def test_zero_means_unknown(locate):
    located = locate([point(0, 0, district="Queens")] * 5)
    assert column(located["crashes"], "latitude") == [None] * 5
    assert len(located["unlocated"]) == 5
    assert located["locations"] == []


def test_bad_coordinates_are_cleared_with_a_reason_and_the_crash_is_kept(locate):
    bad = [
        (point(40.7584, -201.2371), "Impossible coordinates (40.7584, -201.2371)"),
        (point(-1, -1), "Placeholder"),
        (point(40.7, None), "Only one"),
        (point(40.7, 0), "Far from all"),
        (point(44.7, -73.9), "Far from all"),
    ]
    located = locate([row for row, _ in bad] + town())
    assert column(located["crashes"], "located_by") == [None] * 5 + ["coordinates"] * 20
    assert column(located["crashes"], "longitude")[:5] == [None] * 5
    for row, (_, reason) in zip(located["unlocated"], bad, strict=True):
        assert row["reason"].startswith(reason)


def test_a_batch_that_lost_its_sign_is_no_island(locate):
    batch = [{**row, "longitude": -row["longitude"]} for row in town(10)]
    assert len(locate(batch + town())["unlocated"]) == 10


@pytest.mark.parametrize("home", [(25.04, 121.5), (53.8, -1.5), (-27.6, -48.6)])
def test_swaps_are_put_right(locate, home):
    good = spread(*home, 20)
    located = locate([point(row["longitude"], row["latitude"]) for row in good[:6]] + good)
    assert column(located["crashes"], "located_by") == ["swapped coordinates"] * 6 + ["coordinates"] * 20
    assert metres(located["crashes"][0], good[0]) < 0.1


def test_real_remote_crashes_stay(locate):
    nation = [*spread(22.5, 120.3, 50, 0.02), *spread(24.5, 121, 50), point(24.43, 118.32), point(26.16, 119.95)]
    assert locate(nation)["unlocated"] == []
    city_and_island = spread(53.8, -1.5, 400, 0.0002, district="City") + spread(60.1, -1.2, 3, district="Isle")
    assert locate(city_and_island)["unlocated"] == []
    assert locate([point(51.48, 0), *spread(51.47, -0.02, 5)])["unlocated"] == []
    assert locate(spread(-16.8, 179.9, 9) + spread(-16.8, -179.99, 2))["unlocated"] == []


def test_a_point_in_the_country_but_far_from_its_district(locate):
    britain = [row for i in range(7) for row in spread(52 + i, -2 - i / 3, 10, district=f"District {i}")]
    hounslow = spread(51.45, -0.4, 10, 0.003, district="Hounslow")
    located = locate([point(55.8, -6.0, district="Hounslow"), *hounslow, *britain])
    assert notes(located) == {"Far outside its stated district": 1}
    assert column(located["unlocated"], "crash_id") == ["1"]
    # Several together may be a second town of that name.
    located = locate([*spread(55.8, -6.0, 3, district="Hounslow"), *hounslow, *britain])
    assert notes(located) == {"Outside its stated district; coordinates kept": 3}
    assert located["unlocated"] == []


def test_boundaries_check_and_fill_the_district(locate):
    def square(name, west):
        corners = (west, 0), (west + 9000, 0), (west + 9000, 9000), (west, 9000)
        return {"district": name, "geometry": drawn(*corners, shape=shapely.Polygon)}

    crashes = [at(100, 100), at(9100, 100, district=" WEST"), at(11_000, 100, district="West")]
    crashes += [at(17_000, 100, district="West"), at(17_000, 100, district="07"), at(-500, 100)]
    located = locate(crashes, districts=[square("West", 0), square("East", 9000)])
    assert column(located["crashes"], "district") == ["West", "West", "West", "West", "East", None]
    assert notes(located) == {"Far outside its stated district": 1, "Outside its stated district; coordinates kept": 1}


def test_a_police_station_s_coordinates_make_no_hot_spot(locate):
    stand_ins = [at(0, street=f"{i} St", cross_street=f"{i} Ave") for i in range(1, 6)]
    legs = ("A St", "B St", "C St", "D St", "E St")
    five_ways = [at(900, street=a, cross_street=b) for a in legs for b in legs if a < b]
    located = locate(stand_ins + five_ways)
    assert len(located["unlocated"]) == 5
    assert len({crash["location_id"] for crash in located["crashes"]}) == 5 + 1


def test_unlocated_crashes_are_kept_and_listed_deaths_first(locate):
    crashes = [{"severity": "O"}, at(0, severity="K"), {"severity": "A"}, {"severity": "K"}, {"killed": 2}]
    located = locate(crashes)
    assert column(located["crashes"], "crash_id") == ["1", "2", "3", "4", "5"]
    assert column(located["unlocated"], "crash_id") == ["5", "4", "3", "1"]


def test_corrections_win(locate):
    far = point(44.7, -73.9)
    corrections = [{"crash_id": "1", **at(500)}, {"crash_id": "2", **far}, {"crash_id": "lost", **at(0)}]
    located = locate([at(0), {}, *town()], corrections=corrections)
    first, second = located["crashes"][:2]
    assert (first["located_by"], second["located_by"]) == ("correction", "correction")
    assert metres(first, at(500)) < 0.1
    assert metres(second, far) < 0.1
    assert notes(located) == {"A correction names no crash of the years analysed": 1}


def test_a_correction_needs_its_year_where_ids_repeat(locate):
    crashes = [{"crash_id": "7", "year": year} for year in (2023, 2024)]
    with pytest.raises(UserError, match=r"'7'.*add a year"):
        locate(crashes, corrections=[{"crash_id": "7", **at(0)}])
    located = locate(crashes, corrections=[{"crash_id": "7", "year": 2024, **at(0)}])
    assert column(located["crashes"], "located_by") == [None, "correction"]


@pytest.mark.parametrize("given", [{"latitude": 40.7}, {"route": "A1"}, point(121.5, 25)])
def test_a_faulty_correction_is_refused(locate, given):
    with pytest.raises(UserError, match="correction of crash '1'"):
        locate([{}], corrections=[{"crash_id": "1", **given}])


def test_no_crashes(locate):
    assert locate([]) == {"crashes": [], "locations": [], "unlocated": [], "location_notes": []}


def test_a_stand_in_that_wanders_a_few_metres(locate):
    assert len(locate([at(i, street=f"{i} St", cross_street=f"{i} Ave") for i in range(1, 9)])["unlocated"]) == 8
