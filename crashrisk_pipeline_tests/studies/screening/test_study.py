import numpy as np
import pandas as pd
import pytest
import shapely

from crashrisk_pipeline.errors import MissingInputsError, UserError

YEARS = [2018, 2019, 2020, 2021]
LENGTH, BLACK_SPOT, JUNCTION, CROSSING = 1000, 123, 456, 789
AADT = np.random.default_rng(0).lognormal(8.5, 0.7, LENGTH).round()
ROADS = {"route": "A", "from_km": np.arange(LENGTH), "to_km": np.arange(LENGTH) + 1, "aadt": AADT, "lanes": 2}
DEGREES_A_KM = 1 / 111.195


def highway(seed=1, years=YEARS):
    """Crashes in proportion to traffic^0.8 and a lasting hazard, with three planted sites. One in ten is severe."""
    random = np.random.default_rng(seed)
    rate = (AADT / 5000) ** 0.8 * np.random.default_rng(7).gamma(1.5, 1 / 1.5, LENGTH)
    rate[[BLACK_SPOT, JUNCTION, CROSSING]] = 80, 40, 40
    year, km = np.nonzero(counts := random.poisson(rate, (len(years), LENGTH)))
    year, km = (np.repeat(values, counts[counts > 0]) for values in (year, km))

    def chance(usual, site, there):
        return random.random(len(km)) < np.where(km == site, there, usual)

    crashes = {"year": np.take(years, year), "route": "A", "position_km": km + 0.5}
    crashes["severity"] = random.choice(list("KABO"), len(km), p=[0.02, 0.08, 0.3, 0.6])
    crashes["surface"] = np.where(chance(0.2, BLACK_SPOT, 0.7), "wet", "dry")
    crashes["light"] = np.where(np.arange(len(km)) % 3 == 0, "dark", "day")
    crashes["at_junction"] = chance(0.05, JUNCTION, 1)
    crashes["mode"] = np.where(chance(0.02, CROSSING, 0.9), "pedestrian", "vehicle")
    return pd.DataFrame(crashes)


@pytest.fixture(scope="module")
def state(screen):
    uncounted = np.where(np.arange(LENGTH) == CROSSING, np.nan, AADT)
    return screen(highway(), {"section_km": 1}, roads=ROADS | {"aadt": uncounted})


def top(results, name="all"):
    ranked = results["ranked_sites"]
    return ranked[ranked.list == name].iloc[0]


def test_planted_sites_head_their_lists_and_one_without_a_traffic_count_stays(state):
    assert set(state["top_sites"].site_id[:3]) == {f"A:{km}" for km in (BLACK_SPOT, JUNCTION, CROSSING)}
    assert (top(state)["name"], top(state).rank_last_year) == ("A, km 123.0–124.0", 1)
    assert top(state, "junctions").position_km == JUNCTION + 0.5
    assert top(state, "pedestrians").from_km == CROSSING
    assert f"A:{JUNCTION}" not in state["ranked_sites"].query("list == 'segments' and rank <= 20").site_id.tolist()


def test_standard_measures_of_a_section(state):
    crashes = highway().query(f"position_km == {BLACK_SPOT + 0.5}")
    row = state["sections"].set_index("section_id").loc[f"A:{BLACK_SPOT}"]
    weights = {"K": 15_988_000 / 18_100, "A": 1_705_100 / 18_100, "B": 384_000 / 18_100, "O": 1}
    assert row.crashes_per_year == len(crashes) / 4
    assert row.crash_rate == pytest.approx(len(crashes) / (AADT[BLACK_SPOT] * 1461 / 1e6))
    assert row.epdo == pytest.approx(crashes.severity.map(weights).sum())
    assert row.exceeds_critical_rate
    assert row.spf_predicted < row.spf_expected < row.ksi_crashes / 4
    assert state["spfs"].aadt_exponent.item() == pytest.approx(0.8, abs=0.25)


def test_estimates_add_up_to_the_crashes_and_beat_the_standard_ones(state):
    sections = state["sections"]
    assert sections.crashes.sum() == len(highway())
    assert sections.expected.sum() * 4 == pytest.approx(sections.ksi_crashes.sum(), rel=0.03)
    deviance = state["backtest"].groupby("method").deviance.first()
    assert deviance.boosted_eb < 0.95 * deviance.spf_eb


def test_backtest_of_a_plain_count_by_arithmetic(state):
    crashes = highway()
    earlier = crashes.query("year <= 2019").position_km.value_counts()
    later = crashes.query("year > 2019 and severity in ('K', 'A')").position_km
    above, tied = (earlier.index[rows] for rows in (earlier > earlier.iloc[49], earlier == earlier.iloc[49]))
    caught = later.isin(above).mean() + later.isin(tied).mean() * (50 - len(above)) / len(tied)
    rows = state["backtest"].set_index(["method", "outcome", "length_share"])
    assert rows.captured_share["all_count", "ksi", 0.05] == pytest.approx(caught)
    assert {"ksi_count", "all_count", "injury_count", "spf_eb", "boosted_eb"} <= set(state["backtest"].method)
    assert state["verdict"].baseline.item() == rows.captured_share["spf_eb", "ksi", 0.05]


def test_backtest_sees_nothing_of_the_later_years_but_where_their_severe_crashes_were(screen):
    crashes = highway().drop(columns=["at_junction", "mode"])
    roads = pd.concat([pd.DataFrame(ROADS).assign(year=2019), pd.DataFrame(ROADS).assign(year=2020)])
    honest = screen(crashes, {"section_km": 1}, roads=roads)["backtest"]

    is_tested = (crashes.year > 2019) & crashes.severity.isin(["K", "A"])
    answers = np.bincount(crashes.position_km[is_tested].astype(int), minlength=LENGTH)
    hints = pd.concat([crashes[(crashes.year <= 2019) | is_tested], *[crashes[is_tested].assign(severity="B")] * 3])
    roads["aadt"] = np.r_[AADT, 1000 + 9000 * answers]
    roads["Crashes so far"] = np.r_[answers, answers].astype(float)
    tempted = screen(hints, {"section_km": 1}, outcomes=["Crashes so far"], roads=roads)["backtest"]
    pd.testing.assert_frame_equal(tempted, honest)


def test_sheet_names_the_planted_pattern_and_no_other(state):
    patterns = state["site_patterns"].query(f"site_id == 'A:{BLACK_SPOT}' and stands_out")
    assert patterns.kind.tolist() == ["wet"]
    assert len(state["top_site_crashes"].query("rank == 1")) == top(state).crashes
    assert "Wet road: " in state["page"]


def test_network_headline_matches_its_sections(state):
    sections, corridors = state["sections"], state["corridors"]
    inside = sections[sections.corridor.notna()]
    assert corridors.length_share.sum() == pytest.approx(len(inside) / LENGTH) == pytest.approx(0.05, abs=0.01)
    assert (
        f"holds {inside.ksi_crashes.sum() / sections.ksi_crashes.sum():.0%} of the fatal and serious" in state["page"]
    )


def test_routes_without_an_inventory_with_a_part_year_and_a_missing_one(screen):
    crashes = highway(years=[2018, 2019, 2021]).drop(columns=["at_junction", "mode"])
    days = np.random.default_rng(0).integers(0, 365, len(crashes))
    crashes["date"] = pd.to_datetime(crashes.year.astype(str), format="%Y") + pd.to_timedelta(days, "D")
    crashes = crashes[crashes.date.dt.quarter.eq(1) | (crashes.year > 2018)]
    crashes = crashes[~crashes.position_km.between(200, 400)]
    results = screen(crashes.assign(latitude=1 + crashes.position_km * DEGREES_A_KM, longitude=-50))
    assert results["screening_basis"].earlier[0].tolist() == [2018, 2019]
    assert top(results).from_km == BLACK_SPOT
    assert top(results).crashes_per_year == pytest.approx(top(results).crashes / 2.25, rel=0.01)
    assert not results["sections"].from_km.between(200, 399).any()
    assert shapely.from_wkb(bytes(results["corridors"].geometry.dropna().iloc[0])).bounds[0] == -50
    assert "Incomplete years (2018)" in results["page"]


def test_city_without_serious_injuries_is_ranked_by_injuries_and_has_street_corridors(screen):
    crashes = highway().replace({"severity": {"A": "I", "B": "I"}})
    street, block = np.divmod(crashes.position_km.astype(int), 40)
    crashes = crashes.drop(columns=["route", "position_km", "mode"]).assign(
        latitude=25 + street * 0.3 * DEGREES_A_KM,
        longitude=121 + block * 0.1 * DEGREES_A_KM,
        street=[f"{n} STREET" for n in street],
        district="<b>Centre",
    )
    results = screen(crashes)
    assert top(results).crashes == (highway().position_km == BLACK_SPOT + 0.5).sum()
    assert top(results, "junctions").crashes == (highway().position_km == JUNCTION + 0.5).sum()
    assert "3 St" in results["corridors"].name.tolist()
    assert set(results["backtest"].outcome) == {"injury", "ksi"}
    assert "does not tell serious injuries from slight" in results["page"]
    assert "&lt;b&gt;Centre" in results["page"]


def test_a_location_known_only_by_one_severe_crash_is_not_taken_for_a_black_spot(screen):
    crashes = highway(years=[2020]).drop(columns=["at_junction", "mode"])
    crashes = crashes.assign(latitude=1 + crashes.pop("position_km") * DEGREES_A_KM, longitude=3, route=None)
    scores = screen(crashes)["location_scores"]
    assert (
        scores.query("crashes == 1 and ksi_crashes == 1").expected.max() < scores.query("crashes >= 8").expected.min()
    )


POINT = {"latitude": 53.8, "longitude": -1.5}
ON_ROUTE = {"route": "A", "position_km": 0.2}
SHORT_ROAD = {"route": ["A"], "from_km": 0, "to_km": 0.3, "aadt": 100}


@pytest.mark.parametrize(
    ("place", "tables"),
    [
        (POINT, {}),
        (POINT | {"street": "High Street", "cross_street": "Mill Lane"}, {}),
        ({"street": "High Street", "cross_street": "Mill Lane"}, {}),
        (ON_ROUTE, {}),
        (ON_ROUTE, {"roads": SHORT_ROAD}),
    ],
)
@pytest.mark.parametrize("crashes", [[(2020, None)], [(2020, "O"), (2021, "A"), (2021, "K")]])
def test_tiny_data_gives_a_list_and_claims_nothing(screen, place, tables, crashes):
    results = screen([{"year": year, "severity": severity, **place} for year, severity in crashes], **tables)
    assert (top(results).crashes, len(results["top_sites"])) == (len(crashes), 1)
    assert 0 <= top(results).expected_low < top(results).expected < top(results).expected_high
    assert ("verdict" in results) == (len(crashes) > 1)
    assert "clearly" not in results["page"]


@pytest.mark.parametrize("tables", [{}, {"roads": SHORT_ROAD}])
@pytest.mark.parametrize("years", [(2020, 2021), (2021, 2020)])
def test_a_year_without_a_crash_on_the_chosen_routes_still_counts(screen, tables, years):
    crashes = [{"year": years[0], **ON_ROUTE}, {"year": years[1], **ON_ROUTE, "route": "B"}]
    results = screen(crashes, {"routes": ["A"]}, **tables)
    assert top(results).crashes_per_year == pytest.approx(0.5, abs=0.001)
    assert "backtest" not in results


def test_crashes_without_a_place_or_an_unknown_route_are_explained(screen):
    with pytest.raises(MissingInputsError, match="crashes with a place"):
        screen([{"year": 2020}])
    with pytest.raises(UserError, match=r"no route 'AA'\. Did you mean 'A'"):
        screen([{"year": 2020, **ON_ROUTE}], {"routes": ["AA"]})


@pytest.mark.parametrize(("far_aadt", "sections"), [(5000, 20), (10, 110)])
def test_busy_roads_without_any_crash_lie_beyond_the_crash_files_and_quiet_ones_do_not(screen, far_aadt, sections):
    """The crashes lie on the first 20 km of A. The inventory has 80 km more of it, and 10 km of B."""
    km = np.r_[np.arange(100), np.arange(10)]
    aadt = np.where(np.arange(110) < 20, 5000, far_aadt)
    roads = {"route": ["A"] * 100 + ["B"] * 10, "from_km": km, "to_km": km + 1, "aadt": aadt}
    crashes = {"year": [2020, 2021] * 100, "route": "A", "position_km": np.arange(200) / 10 + 0.05, "severity": "A"}
    made = screen(crashes, {"section_km": 1}, roads=roads)
    assert len(made["sections"]) == sections
    assert ("82% of the inventory" in made["page"]) == (sections == 20)


def test_a_random_list_of_locations_cannot_catch_crashes_at_new_ones(screen):
    places = [*range(100), *range(75, 175)]
    crashes = {"year": [2020] * 100 + [2021] * 100, "address": [f"{n + 1} High St" for n in places], "severity": "A"}
    backtest = screen(crashes)["backtest"]
    assert backtest.chance_share.tolist() == pytest.approx(backtest.length_share * 0.25)
