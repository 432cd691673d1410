import datetime as dt

import pytest

from crashrisk_pipeline.errors import UserError


def lines(header, *rows):
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2020-03-24", None),
        ("2020/3/24", None),
        ("20200324", None),
        ("24/03/2020", None),
        ("24/03/20", None),
        ("24.3.2020", None),
        ("3/24/2020", None),
        ("24-Mar-20", None),
        ("Tuesday, 24th March 2020", None),
        ("March 24, 2020", None),
        ("2020年3月24日", None),
        ("２０２０/３/２４", None),
        ("2020-03-24 00:00:00", None),
        ("2020-03-24T14:05:00.250", "14:05:00"),
        ("2020/3/24-8:37", "08:37:00"),
        ("03/24/2020 02:05:09 PM", "14:05:09"),
        ("3/24/20 12:05 am", "00:05:00"),
    ],
)
def test_date_spellings(read, text, time):
    assert read(f'date,severity\n"{text}",K\n').rows("date, time::varchar, year") == [
        (dt.date(2020, 3, 24), time, 2020)
    ]


@pytest.mark.parametrize(
    ("dates", "settings", "message"),
    [
        (["01/02/2020", "03/04/2020"], "", "'01/02/2020' is ambiguous.*date_format"),
        (["13/02/2020", "02/14/2020"], "", "both day-first"),
        (["01/02/2020", "02/14/2020"], 'date_format = "%d/%m/%Y"', "'02/14/2020' does not fit"),
        (["20/01/05", "20/01/06", "20/02/07"], "", "may start or end with the year"),
    ],
)
def test_the_order_of_a_date_is_never_guessed(read, dates, settings, message):
    with pytest.raises(UserError, match=message):
        read(lines("date", *dates), settings)


def test_dates_that_are_counts(read):
    with pytest.raises(UserError, match='date_format = "excel"'):
        read("date\n36526.5\n")
    for name, count in {"excel": 36526.5, "unix": 946_728_000, "unix_ms": 946_728_000_000}.items():
        assert read(f"date\n{count}\n", f'date_format = "{name}"').column("(date + time)::varchar") == [
            "2000-01-01 12:00:00"
        ]


def test_one_late_date_settles_the_order(read):
    crashes = read(lines("date", *["01/02/2020"] * 30_000, "01/13/2020"))
    assert set(crashes.column("date")) == {dt.date(2020, 1, 2), dt.date(2020, 1, 13)}


def test_a_date_format_survives_a_spreadsheet(read):
    crashes = read(lines("date", "01/02/2020", "1/2/20", "2020-02-01", "31/02/2020"), 'date_format = "%d/%m/%Y"')
    assert crashes.column("date") == [dt.date(2020, 2, 1)] * 3
    assert crashes.rejected == [("raw/a.csv", 5, "date '31/02/2020' is not a date")]


@pytest.mark.parametrize(
    ("written", "times"),
    [
        (["7:44", "7:44:10 PM", "12:00 AM", "14h30", "25:70"], ["07:44:00", "19:44:10", "00:00:00", "14:30:00", None]),
        (["5", "130", "2359"], ["00:05:00", "01:30:00", "23:59:00"]),
        (["500", "95600"], ["00:05:00", "09:56:00"]),
        (["5", "23"], ["05:00:00", "23:00:00"]),
        (["1899-12-30 08:15:00"], ["08:15:00"]),
    ],
)
def test_time_spellings(read, written, times):
    assert read(lines("date,time", *(f"2020-01-01,{time}" for time in written))).column("time::varchar") == times


def test_the_end_of_a_day_stays_in_its_year(read):
    assert read("date,time\n2020-12-31,24:00\n").rows("year, date::varchar, time::varchar") == [
        (2020, "2020-12-31", "23:59:59")
    ]


def test_times_move_to_the_projects_zone(read):
    text = lines("date", "2020-07-01 12:00", "2020-01-01 02:00", "2020-07-01T12:00+02:00", "2020-07-01")
    crashes = read(text, 'timezone = "UTC"', project='timezone = "America/New_York"')
    assert crashes.rows("year, date::varchar, time::varchar") == [
        (2020, "2020-07-01", "08:00:00"),
        (2019, "2019-12-31", "21:00:00"),
        (2020, "2020-07-01", "06:00:00"),
        (2020, "2020-07-01", None),
    ]


@pytest.mark.parametrize(
    ("settings", "hours"),
    [("", [14, 13]), ("standard_time = true", [14, 14]), ('timezone = "UTC"', [15, 15])],
)
def test_hourly_weather_is_stamped_in_utc(read, settings, hours):
    text = "date,time,rain_mm\n2024-02-25,15:00,0\n2024-08-25,15:00,\n"
    weather = read(text, settings, "weather", 'timezone = "Europe/Amsterdam"')
    assert weather.rows("date, hour(end_utc), rain_mm") == [(None, hours[0], 0), (None, hours[1], None)]


def test_the_hour_that_the_clocks_repeat_is_two_hours(read):
    text = lines("date,rain_mm", *(f"2023-10-29 0{hour}:00,{rain}" for rain, hour in enumerate([0, 1, 1, 2])))
    weather = read(text, table="weather", project='timezone = "Europe/London"')
    assert weather.rows("hour(end_utc), rain_mm") == [(23, 0), (0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    ("written", "settings", "numbers"),
    [
        (["1,5", "1,234", "1.234,5", ",6"], "", [1.5, 1.234, 1234.5, 0.6]),
        (["1.5", "1,234", "1 234.5"], "", [1.5, 1234, 1234.5]),
        (["1.234", "2"], "", [1.234, 2]),
        (["１２．５"], "", [12.5]),
        (["1,234", "1.234"], 'decimal = ","', [1.234, 1234]),
        (["1,234"], 'decimal = "."', [1234]),
        (["0.18000000000000005", "0.18"], 'units = "us"', [0.289682] * 2),
        (["1500"], 'units = { position_km = "m" }', [1.5]),
        (["NA", "inf", "-3", "abc"], "", [None] * 4),
    ],
)
def test_number_spellings(read, written, settings, numbers):
    crashes = read(lines("year;position_km", *(f"2020;{text}" for text in written)), settings)
    assert crashes.column("position_km") == numbers


def test_thousands_against_decimals_is_never_guessed(read):
    with pytest.raises(UserError, match=r"'1,234'.*decimal ="):
        read("year;position_km\n2020;1,234\n")


def test_a_bad_optional_value_is_cleared_and_counted(read):
    crashes = read("year,killed,injured\n2020,1.6,2.0\n2020,-1,0\n2020,,\n")
    assert crashes.rows("killed, injured, severity") == [(None, 2, "I"), (None, 0, "O"), (None, None, None)]
    assert crashes.notes == [("raw/a.csv", "killed", "is not a whole number from 0 to 1000: cleared", 2, "-1")]


def test_codes(read):
    text = "year,severity,light,at_junction\n2020, FATAL ,DAY,Yes\n2020,2.0,1,J\n2020,odd,murky,maybe\n2020,c,,0\n"
    settings = (
        'codes = { severity = { K = ["Fatal"], A = ["02"] }, light = { dark = 1 }, at_junction = { true = "j" } }'
    )
    crashes = read(text, settings)
    assert crashes.rows("severity, light, at_junction") == [
        ("K", "day", True),
        ("A", "dark", True),
        (None, "murky", None),
        ("C", None, False),
    ]
    assert [(column, rows, example) for _, column, _, rows, example in crashes.notes] == [
        ("severity", 1, "odd"),
        ("light", 1, "murky"),
        ("at_junction", 1, "maybe"),
    ]


def test_a_missing_code_leaves_numbers_numeric_and_longitudes_alone(read):
    crashes = read("year,age,longitude\n2020,34,-1\n2020,-1,-1\n2020,7,-1\n", 'missing = [-1]\nattributes = ["age"]')
    assert crashes.rows("age, longitude") == [(34, -1), (None, -1), (7, -1)]


def test_ids_and_codes_that_look_like_numbers_stay_text(read):
    text = "year,crash_id,route,zone,kind\n2020,00456,005,01,1\n2020,2020010E12345,5,2,2\n"
    crashes = read(text, 'attributes = ["zone", "kind"]\ncategories = ["kind"]')
    assert crashes.rows("crash_id, route, zone, kind") == [
        ("00456", "005", "01", "1"),
        ("2020010E12345", "5", "2", "2"),
    ]


def test_ids_rounded_by_a_spreadsheet_merge_no_crashes(read):
    crashes = read(lines("crash_id,date", *["2.02413E+12,2024-01-01"] * 3))
    assert len(set(crashes.column("crash_id"))) == 3
    assert crashes.notes[0][2:4] == ("was rounded by a spreadsheet: cleared", 3)


def test_an_attribute_has_one_type_over_all_files(read):
    files = {"a.csv": "year,W,n\n2020,1,1\n", "b.csv": lines("year,w,n", *["2021,wide,2"] * 20, "2021,wide,?")}
    crashes = read(files, 'attributes = ["w", "n"]')
    assert crashes.rows("w, n") == [("1", 1), *[("wide", 2)] * 20, ("wide", None)]
    assert crashes.notes == [("raw/b.csv", "n", "is not a number: cleared", 1, "?")]


def test_projected_coordinates(read):
    """The central meridian of UTM zone 31 is 3 degrees east, and has the easting 500,000."""
    crashes = read(
        "year,E,N\n2020,500000,0.001\n2020,0,0\n2020,,\n", 'crs = "EPSG:32631"\ncolumns = { x = "E", y = "N" }'
    )
    assert crashes.rows("longitude, latitude") == [(3, pytest.approx(0, abs=1e-7)), (None, None), (None, None)]


def test_coordinates_in_minutes_or_with_commas(read):
    crashes = read("year;latitude;longitude\n2020;24°09'36;120°30'W\n2020;53,702;-201,5\n")
    assert crashes.rows("latitude, longitude") == [(24.16, -120.5), (53.702, -201.5)]


def test_a_cell_may_repeat_its_unit_but_not_name_another(read):
    text = 'route,from_km,radius_m\nA,0.5 km,"1,200.5 m"\nA,2km,"2,400 m"\nA,3,900 ft\nA,4,2 km\n'
    assert read(text, table="curves").rows("from_km, radius_m") == [(0.5, 1200.5), (2, 2400), (3, None), (4, None)]
    limits = read("year,speed_limit_kmh\n2020,50 mph\n2021,50 km/h\n", 'units = "us"')
    assert limits.column("speed_limit_kmh") == [80.4672, None]


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("roads", "route,from_km,to_km\nA,1,2\nTotal,1,2\n"),
        ("crashes", "crash_id,year,killed\n7,2020,1\nGrand total:,2020,1\n"),
        ("sites", "site_id,latitude,longitude,crashes\n,deg,deg,-\n7,50,4,1\n"),
    ],
)
def test_a_row_of_totals_or_of_units_is_no_data(read, table, text):
    assert read(text, table=table).counts[:3] == (2, 1, 1)
