import numpy as np
import pytest

from crashrisk_pipeline import enrich
from crashrisk_pipeline.enrich.earth import group_points
from crashrisk_pipeline_tests.enrich.ground import at, column, drawn, metres

MAIN_AND_OAK = {"street": "Main St", "cross_street": "Oak Ave"}


def groups(located):
    """Each crash's location, numbered in order of appearance."""
    ids = column(located["crashes"], "location_id")
    known = list(dict.fromkeys(filter(None, ids)))
    return [known.index(name) if name else None for name in ids]


def test_a_junction_is_one_location_without_any_coordinates(locate):
    located = locate([MAIN_AND_OAK, {"address": "OAK AVENUE and MAIN STREET "}, {"street": "Main St"}])
    assert column(located["crashes"], "location_id") == ["main st & oak ave"] * 2 + [None]
    (location,) = located["locations"]
    assert (location["name"], location["kind"], location["at_junction"]) == ("Main St & Oak Ave", "junction", True)


def test_a_junction_gathers_its_scatter_its_aliases_and_the_points_beside_it(locate):
    crashes = [at(10), *(at(east, **MAIN_AND_OAK) for east in (-70, 0, 60)), at(5, address="Elm Rd & Main St"), at(45)]
    located = locate(crashes)
    assert groups(located) == [0, 0, 0, 0, 0, 1]
    assert located["crashes"][0]["location_id"] == "main st & oak ave"


def test_a_junction_on_a_border_is_one_and_a_name_in_two_towns_is_two(locate):
    crashes = [at(0, district="A"), at(20, district="B"), at(9000, district="C"), {"district": "C"}, {"district": "D"}]
    located = locate([{**crash, **MAIN_AND_OAK} for crash in crashes])
    assert groups(located) == [0, 0, 1, 1, 2]
    assert column(located["crashes"], "located_by")[3:] == ["same place", None]


@pytest.mark.parametrize("place", [MAIN_AND_OAK, {"address": "12 Main St"}, {"address": "信義區松山路220號"}])
def test_a_crash_borrows_from_others_at_its_place(locate, place):
    crashes = [at(4000, **place), *(at(east, **place) for east in (-20, -5, 0, 5, 20)), place]
    borrower = locate(crashes)["crashes"][-1]
    assert borrower["located_by"] == "same place"
    assert metres(borrower, at(0)) < 6


@pytest.mark.parametrize("apart", [150, 3000])
def test_nothing_is_borrowed_from_two_separate_crossings(locate, apart):
    located = locate([MAIN_AND_OAK, *(at(east, **MAIN_AND_OAK) for east in (0, 0, apart))])
    assert "more than one place" in located["unlocated"][0]["reason"]
    assert located["crashes"][0]["location_id"] is None


def test_nothing_is_borrowed_from_a_street(locate):
    assert locate([{"street": "Main St"}, at(0, street="Main St")])["crashes"][0]["latitude"] is None


def test_points_do_not_chain_along_a_street(locate):
    street = [at(20 * i, date=f"2024-01-{i + 1:02}") for i in range(10)]
    assert groups(locate(street)) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert groups(locate(street, {"locating": {"radius_m": 90}})) == [0] * 5 + [1] * 5


def test_positions_group_into_sections_centred_on_round_numbers(locate):
    crashes = [{"route": route, "position_km": km} for route, km in [("A", 4.96), ("A", 5.04), ("A", 5.05), ("B", 5)]]
    located = locate(crashes)
    assert column(located["crashes"], "location_id") == ["A km 5.0", "A km 5.0", "A km 5.1", "B km 5.0"]
    assert located["unlocated"] == []
    assert locate(crashes, {"display_units": "us"})["locations"][0]["name"] == "A mile 3.11"


def test_a_point_joins_the_section_where_others_were_reported(locate):
    road = {"route": "A", "from_km": 0, "to_km": 1, "geometry": drawn((0, 0), (1000, 0))}
    assert groups(locate([{"route": "A", "position_km": 0.5}, at(540), at(745), at(755)], roads=[road])) == [0, 0, 1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_ids_stay_when_later_years_arrive_and_whatever_the_row_order(locate, seed):
    random = np.random.default_rng(seed)
    texts = [None, None, None, "A St & B St", "A St & C St", "B St & C St", "1 A St", "2 A St"]
    crashes = [
        at(*random.uniform(0, 500, 2), crash_id=f"c{i}", date=f"{2021 + i // 100}-03-{random.integers(10, 28)}")
        | {"address": texts[random.integers(len(texts))], "district": "NS"[random.integers(2)]}
        for i in range(300)
    ]

    def ids(rows):
        return {crash["crash_id"]: crash["location_id"] for crash in locate(rows)["crashes"]}

    assert ids(crashes[:200]).items() <= ids(crashes[::-1]).items()


@pytest.mark.parametrize("width", [40, 300, 5000])
def test_grouping_agrees_with_the_plain_loop(width):
    points = (
        np.random.default_rng(width).uniform(0, width, (1500, 2)).round() * 1.0001 + np.arange(1500)[:, None] * 1e-7
    )
    leaders, expected = [], []
    for row, point in enumerate(points):
        distances = np.linalg.norm(points[leaders] - point, axis=1)
        if not (distances <= 30).any():
            leaders.append(row)
        expected.append(row if leaders[-1] == row else leaders[distances.argmin()])
    assert group_points(points, 30).tolist() == expected


def test_hot_spots_and_cf_datasets(run):
    def hotspots(db, project):
        for name, table in enrich.locate(db, project).items():
            table.create(f"new_{name}")
        db.execute("drop table crashes; drop table locations")
        db.execute("create view crashes as from new_crashes; create view locations as from new_locations")
        return enrich.find_hotspots(db, project)

    crashes = [at(1000 * size, severity="C") for size in (1, 2, 3, 5, 10) for _ in range(size)]
    crashes += [at(0, severity="K", killed=2), at(0, severity="K"), at(0, severity="A"), {}, {}]
    found = run(hotspots, crashes=crashes)
    ranked = [(spot["rank"], spot["crashes"], spot["ksi"], spot["killed"]) for spot in found["hotspots"]]
    assert ranked == [(1, 10, 0, 0), (2, 5, 0, 0), (3, 3, 3, 3), (4, 3, 0, 0), (5, 2, 0, 0)]
    assert metres(found["hotspots"][0], at(10_000)) < 1
    sizes = [tuple(row.values()) for row in found["cf_datasets"]]
    assert sizes == [(2, 5, 23), (3, 4, 21), (4, 2, 15), (5, 2, 15), (8, 1, 10), (10, 1, 10)]
    assert sum(row["location_crashes"] >= 4 for row in found["cf_crashes"]) == 15
