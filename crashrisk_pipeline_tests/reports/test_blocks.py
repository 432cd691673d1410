import json
import re

import numpy as np
import pandas as pd
import pytest
import shapely

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports.colours import classify

METRIC, US = (r.Units(Project(folder=".", display_units=units)) for units in ("metric", "us"))


def cells(block, units=METRIC):
    return re.findall(r"<t[hd](?: [^>]*)?>(?:<span>)?([^<]*)", block.html(units))


def figure(block, units=METRIC):
    return json.loads(re.search(r'application/json">(.*?)</script>', block.html(units))[1])


def test_us_units_follow_the_column_names():
    row = {"length_km": 16.09344, "radius_m": 30.48, "rain_mm": 12.7, "speed_limit_kmh": 96.56064, "crashes_per_km": 10}
    assert cells(r.Table(pd.DataFrame([row])), US) == [
        *("Length (mi)", "Curve radius (ft)", "Precipitation (in)", "Speed limit (mph)", "Crashes per mile"),
        *("10", "100", "0.500", "60", "16.1"),
    ]
    assert (US.text(16.09344, "km"), METRIC.text(16.09344, "km")) == ("10.0 mi", "16.1 km")


def test_a_chart_converts_its_values_and_its_marks():
    rows = pd.DataFrame({"radius_m": [30.48, 304.8], "risk": [1, 2]})
    drawn = figure(r.Lines(rows, "radius_m", "risk", marks={"Tight": 152.4}), US)
    assert drawn["data"][0]["x"] == [100, 1000]
    assert drawn["layout"]["shapes"][0]["x0"] == 500


def test_cells_are_written_by_their_kind():
    rows = pd.DataFrame(
        {
            "year": [2024, 2025],
            "route": ["005", None],
            "crashes": pd.array([12345, None], dtype="Int64"),
            "ksi_share": [0.125, np.nan],
            "is_wet": [True, False],
            "date": pd.to_datetime(["2024-03-01", None]),
        }
    )
    first, second = ["2024", "005", "12,345", "12.5%", "yes", "2024-03-01"], ["2025", "–", "–", "–", "no", "–"]
    assert cells(r.Table(rows))[6:] == first + second


def test_a_setting_between_backticks_is_code_and_a_tag_is_not():
    assert "Set <code>routes</code>, not `&lt;b&gt;`." in r.Callout("Set `routes`, not `<b>`.").html(METRIC)


def test_a_capped_table_says_so():
    table = r.Table(pd.DataFrame({"n": range(1000)}), limit=50)
    assert len(cells(table)) == 1 + 50
    assert "the first 50 of 1,000 rows" in table.html(METRIC)


def test_bars_with_one_name_are_not_added_together():
    drawn = figure(r.Bars(pd.DataFrame({"name": ["High St", "High St"], "n": [3, 4]}), "name", "n"))
    assert drawn["data"][0]["y"] == [0, 1]


def test_a_histogram_of_whole_numbers_has_a_bar_for_each():
    drawn = figure(r.Histogram(pd.DataFrame({"n": [0, 0, 1, 3, np.nan]}), "n"))["data"][0]
    assert (drawn["x"], drawn["y"]) == ([0, 1, 2, 3], [2, 1, 0, 1])


def test_every_value_lies_in_the_class_that_its_legend_names():
    values = pd.Series([*range(100), None], dtype="Int64")
    [codes], classes = classify(r.Table(values.to_frame("n")).shown(METRIC), ["n"])
    assert classes[codes[-1]][0] == "unknown"
    for code in set(codes[:-1]):
        members, name = values[codes == code], classes[code][0]
        low, high = members.min(), members.max()
        assert name in (f"under {high + 1}", f"{low} to {high}", f"{low} or more")


def test_a_strip_of_one_route_keeps_the_colours_of_all():
    rows = pd.DataFrame({"route": ["A", "A", "B"], "from_km": [0, 1, 4], "to_km": [1, 2, 6], "risk": [1, 2, 3]})
    drawn = figure(r.Strip(rows, "risk", route="B"))["data"]
    assert [(bars["name"], bars["base"], bars["x"]) for bars in drawn] == [
        ("1", [], []),
        ("2", [], []),
        ("3", [4], [2]),
    ]


def test_sections_with_nothing_to_draw_are_left_out():
    nowhere = pd.DataFrame({"latitude": [None], "longitude": [None], "geometry": [None]})
    maps = [r.Map([r.Points(nowhere), r.Paths(nowhere)]), r.SideBySide([None]), r.Tabs({"Empty": None})]
    page = r.Page("T", "H", sections=[r.Section("Empty", maps), None, r.Section("Kept", ["Words"])])
    assert r.render_page(page, Project(folder="."))["title"].tolist()[2:] == ["Kept"]


def test_a_crash_on_a_border_counts_in_one_district(db):
    db.execute("create table crashes as select 0.5 as latitude, unnest([0.5, 1, 1.5, 9, null]) as longitude")
    boxes = [("East", 1), ("West", 0), ("Quiet", 2), ("Quiet", 4)]
    db.execute("create table districts (district text, geometry blob)")
    db.executemany("insert into districts values (?, ?)", [(n, shapely.box(x, 0, x + 1, 1).wkb) for n, x in boxes])
    layer = r.choropleth(db)
    assert layer.data.set_index("district")["crashes"].to_dict() == {"East": 2, "Quiet": 0, "West": 1}
    assert layer.note.startswith("1 outside")


@pytest.mark.parametrize(("layer", "column"), [(r.heat_map, "weight"), (r.choropleth, "crashes")])
def test_maps_of_many_crashes_stay_small_and_lose_none(db, layer, column):
    db.execute("""
        create table crashes as select 53 + i % 400 / 400 as latitude, i // 400 / 300 as longitude
        from range(120000) _(i)
    """)
    drawn = layer(db)
    assert drawn.data[column].sum() == 120_000
    assert len(r.Map([drawn]).html(METRIC)) < 1_500_000


def test_a_map_of_a_whole_network_stays_small():
    starts = np.random.default_rng(0).uniform(0, 5, (50_000, 1, 2))
    lines = shapely.to_wkb(shapely.linestrings(starts + np.array([[0, 0], [0.001, 0.002], [0.003, 0.001]])))
    layer = r.Paths(pd.DataFrame({"geometry": lines, "risk": np.arange(50_000)}), "risk")
    assert len(r.Map([layer]).html(METRIC)) < 2_500_000
