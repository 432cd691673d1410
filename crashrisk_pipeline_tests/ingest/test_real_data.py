"""Each preset against its publisher's files, and the totals counted from them."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "data" / "examples"


@pytest.fixture
def real(real_data, make_project, load_project_table):
    """Load a table of an example project, or of one preset over `path`."""

    def load(name, table="crashes", path=None):
        toml = f'[[sources]]\npreset = "{name}"\npath = "raw/{path}"'
        toml = toml if path else (EXAMPLES / name / "crashrisk.toml").read_text(encoding="utf-8")
        return load_project_table(make_project(toml.replace('"raw/', f'"{real_data.as_posix()}/')), table)

    return load


def count_by(loaded, column):
    return dict(loaded.query(f"select {column}, count(*) from t group by all"))


def test_washington(real):
    crashes = real("washington")
    assert list(dict(sorted(count_by(crashes, "year").items())).values()) == [48967, 47732, 44252, 42450, 42460, 42700]
    assert count_by(crashes, "district")["King"] == 88_200
    assert count_by(real("washington", "roads"), "year")[2011] == 40_263
    assert count_by(real("washington", "grades"), "year")[2006] == 33_394
    curves = real("washington", "curves").query(
        "select count(*), round(count(to_km) / count(*), 2) from t group by year order by year"
    )
    assert (len(curves), curves[0], curves[-1]) == (6, (15_533, 0.77), (16_311, 0.89))
    assert real("washington", "weather").counts[1] == 25_551


def test_brazil(real):
    totals = "count(*), count_if(severity = 'K'), sum(killed), sum(people), sum(vehicles), count_if(state = 'SC')"
    assert real("brazil").query(f"select year, {totals} from t group by year order by year") == [
        (2019, 15588, 1022, 1198, 38251, 25828, 1946),
        (2020, 63576, 4525, 5293, 147744, 103881, 7221),
        (2021, 64539, 4664, 5396, 150925, 106734, 7890),
        (2023, 67766, 4858, 5627, 177215, 135384, 7799),
        (2024, 73156, 5222, 6160, 189998, 145274, 8381),
    ]
    assert count_by(real("brazil", "parties"), "severity") == {"O": 16361, "C": 14477, "A": 4248, "K": 1198, None: 1967}


def test_inmet(real):
    weather = real("santa-catarina", "weather")
    assert weather.counts == (373_824, 373_824, 0, 0, 0)
    rain = weather.query("select round(sum(rain_mm), 1) from t group by year(end_utc) order by year(end_utc)")
    assert [mm for (mm,) in rain] == [10771.6, 8427.4, 13707.0, 17136.6, 15245.6, 3517.0]


def test_stats19(real):
    crashes = real("west-yorkshire")
    assert count_by(crashes, "severity") == {"K": 35, "A": 1164, "C": 2861}
    assert crashes.query("select sum(killed), sum(injured), sum(vehicles), count(latitude) from t") == [
        (40, 5200, 7355, 4060)
    ]
    assert count_by(real("west-yorkshire", "parties"), "severity") == {"K": 40, "A": 1278, "C": 3922}
    older = "stats19-west-yorkshire-2024/older-layouts"
    assert count_by(real("stats19", path=older), "severity") == {"A": 7, "C": 93}
    assert real("stats19", "parties", older).query("select count(*), count(distinct crash_id) from t") == [(99, 84)]


def test_taichung(real):
    crashes = real("taichung")
    assert crashes.query("select count(distinct crash_id), sum(killed), sum(injured) from t") == [
        (145570, 124 + 150, 93559)
    ]
    assert count_by(crashes, "left(police_class, 2)") == {"A1": 124, "A2": 71052, "A3": 70807, "4,": 3587}
    assert count_by(real("taichung", "parties"), "severity") == {
        "K": 74 + 91,
        "I": 40064,
        "O": 33056,
        None: 322 + 71963,
    }


def test_taipei(real):
    totals = "count(distinct crash_id), count_if(severity = 'K'), count_if(severity = 'I'), count(time)"
    assert real("taipei").query(f"select {totals} from t group by year order by year") == [
        (40848, 83, 22835, 40848),
        (46323, 60, 25589, 46323),
        (42877, 70, 24087, 42877),
    ]


def test_taiwan(real):
    totals = "count(distinct crash_id), sum(killed), sum(injured), count_if(district like '桃園市%')"
    assert real("taiwan").query(
        f"select year, {totals} from t group by year, severity order by severity desc, year"
    ) == [
        (2016, 1555, 1604, 715, 118),
        (2017, 1434, 1517, 754, 122),
        (2018, 1457, 1493, 647, 132),
        (2019, 1814, 1849, 824, 157),
        (2020, 1806, 1851, 798, 172),
        (2021, 1806, 1860, 797, 171),
        (2022, 1809, 1846, 760, 166),
        (2023, 1753, 1799, 829, 164),
        (2024, 1674, 1715, 723, 168),
        (2025, 1526, 1561, 712, 147),
        (2023, 34276 + 7261, 0, 46146 + 9731, 4087 + 512),
        (2025, 36021, 0, 48152, 3907),
    ]
    parties = count_by(real("taiwan-npa", "parties", "taiwan-npa/A1_*"), "year")
    assert [parties[year] for year in range(2018, 2026)] == [3675, 4569, 4582, 4604, 4544, 4493, 4372, 3918]


def test_new_york(real):
    crashes = real("nyc")
    assert crashes.query("select count(*), count(cross_street), count(address) from t") == [(15753, 12730, 3005)]
    totals = "count(*), count_if(severity = 'K'), sum(killed), count_if(injured > 0), sum(injured)"
    assert crashes.query(f"select {totals} from t where year in (2014, 2020) group by year order by year") == [
        (1674, 5, 6, 338, 458),
        (1081, 4, 6, 302, 410),
    ]


def test_montreal(real):
    sites = real("montreal", "sites")
    assert sites.query("select count(distinct site_id), sum(crashes), count_if(crashes >= 7) from t") == [
        (1864, 4140, 169)
    ]
    assert [(rows, example) for *_, rows, example in sites.notes] == [(2, None), (1, "9151")]


def test_pems_web_exports(real):
    assert real("orange-county").counts == (372 + 121, 130 + 40, 0, 323, 0)
    assert real("orange-county", "detectors").counts[1] == 81 + 18
    readings = real("pems", "readings", "pems-orange-county-2022/tustin")
    whole = "flow is not null and speed_kmh is not null and occupancy_pct is not null"
    assert readings.query(f"select count(*), round(avg(({whole})::int), 3) from t") == [(108_864, 0.874)]
    weekly = real("pems", "readings", "pems-orange-county-2022/original-samples")
    assert count_by(weekly, "detector_id") == {"1202011": 7 * 288}


def test_pems_clearinghouse(real):
    assert real("pems", path="pems-format-samples").counts[:2] == (906, 304)
    assert real("pems", "incidents", "pems-format-samples").counts[:2] == (906, 906 - 5)  # five have no postmile
    assert real("pems", "detectors", "pems-format-samples").counts[0] == 2587


@pytest.mark.parametrize(
    ("preset", "path", "received", "first"),
    [
        ("noaa-daily", "weather-format-samples/sitka*", 365, "2021-01-01"),
        ("noaa-daily", "weather-seattle/seattle_climate*", 11_324, "1990-01-01"),
        ("noaa-lcd", "weather-format-samples/3876540*", 1998, "2020-01-01"),
        ("noaa-lcd", "weather-format-samples/LCD*", 1999, "2023-01-01"),
        ("open-meteo", "weather-format-samples/open*", 24, "2024-11-14"),
    ],
)
def test_weather_samples(real, preset, path, received, first):
    weather = real(preset, "weather", path)
    assert (weather.counts[0], weather.rejected, weather.notes) == (received, [], [])
    assert weather.query("select min(coalesce(date, end_utc::date))::varchar, count(rain_mm) > 0 from t") == [
        (first, True)
    ]


@pytest.mark.parametrize("path", ["3876540*", "LCD*"])
def test_lcd_hours_add_up_to_the_days(real, path):
    sums = "select sum(rain_mm) filter (date is null), sum(rain_mm) filter (end_utc is null) from t"
    sums += " where month(coalesce(date, end_utc - interval 6 hour)) = 1"  # the files stop within February
    [(hours, days)] = real("noaa-lcd", "weather", f"weather-format-samples/{path}").query(sums)
    assert hours == pytest.approx(days, rel=0.1)
