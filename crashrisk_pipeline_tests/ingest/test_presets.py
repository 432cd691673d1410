"""Presets on invented rows in their publishers' layouts."""

import pytest

from crashrisk_pipeline.errors import UserError

STATS19 = {
    "a.csv": "accident_index,accident_severity,number_of_casualties,date,time,speed_limit,lsoa\n"
    "X,1,2,01/02/2020,08:00,30,L\n",
    "b.csv": "accident_index,vehicle_reference,casualty_reference,casualty_class,casualty_severity,casualty_type,"
    "age_of_casualty\nX,1,1,1,1,9,34\nX,1,2,2,3,9,-1\n",
    "c.csv": "accident_index,vehicle_reference,vehicle_type,vehicle_manoeuvre\nX,1,9,9\nX,2,1,18\n",
}


@pytest.fixture
def preset(make_project, load_project_table):
    def load(name, files, table="crashes", settings=""):
        toml = f'timezone = "America/Chicago"\n[[sources]]\npreset = "{name}"\npath = "raw"\n{settings}'
        return load_project_table(make_project(toml, files), table)

    return load


def test_an_unhurt_cyclist_makes_a_cycling_crash_and_no_cyclists_death(preset):
    assert preset("stats19", STATS19).rows("date::varchar, severity, killed, injured, mode, speed_limit_kmh") == [
        ("2020-02-01", "K", 1, 1, "cyclist", 48.28032)
    ]
    assert preset("stats19", STATS19, "parties").rows("mode, severity, age, manoeuvre") == [
        ("vehicle", "K", 34, "turning right"),
        ("vehicle", "C", None, "turning right"),
    ]


def test_a_preset_can_be_extended(preset):
    assert preset("stats19", STATS19, settings='attributes = ["lsoa"]').column("lsoa") == ["L"]
    assert preset("stats19", STATS19, "parties", "where = \"lsoa = 'M'\"").counts == (4, 0, 0, 4, 0)
    with pytest.raises(UserError, match="no column 'Ward'"):
        preset("stats19", STATS19, settings='columns = { district = "Ward" }')


def test_no_file_is_passed_over_in_silence(preset):
    assert preset("stats19", STATS19 | {"other.csv": "a,b\n1,2\n"}).notes[0][0] == "raw/other.csv"
    with pytest.raises(UserError, match=r"new\.csv has no column 'collision_severity'"):
        preset("stats19", {"new.csv": STATS19["a.csv"].replace("accident_severity", "severity")})


def test_taiwans_look_alike_crashes_keep_their_own_parties(preset):
    parties = [("2", 21), ("1", 20), ("1", 30), ("2", 31), ("3", 32)]
    text = "發生日期,發生時間,發生地點,事故類別名稱,死亡受傷人數,當事者順位,當事者事故發生時年齡\n"
    text += "".join(f"20240101,500,某市某區某路,A1,死亡1;受傷2,{order},{age}\n" for order, age in parties)
    files = {"a.csv": text + "事故類別：A1類,,,,,,\n"}
    assert preset("taiwan-npa", files).rows("time::varchar, killed, injured") == [("00:05:00", 1, 2)] * 2
    ages = preset("taiwan-npa", files, "parties").query(
        "select list(age order by age) from t group by crash_id order by 1"
    )
    assert ages == [([20, 21],), ([30, 31, 32],)]


def test_pems_clearinghouse_readings(preset):
    lanes = ",9,9,.1,50,1" * 8
    rows = [("1", "ML", 100), ("2", "ML", 0), ("3", "OR", 100)]
    text = "".join(
        f"01/02/2022 00:05:00,{id_},12,5,N,{kind},.5,40,{seen},58,.012,50{lanes}\n" for id_, kind, seen in rows
    )
    readings = preset("pems", {"d12_text_station_5min_2022_01_02.txt": text}, "readings")
    assert readings.rows("detector_id, start_time::varchar, flow, occupancy_pct, speed_kmh, observed_pct") == [
        ("1", "2022-01-02 00:05:00", 58, 1.2, 80.4672, 100),
        ("2", "2022-01-02 00:05:00", None, None, None, 0),
    ]


def test_open_meteos_one_offset_is_undone_in_every_season(preset):
    text = "latitude,longitude,utc_offset_seconds\n52.4,4.9,3600\n\ntime,precipitation (inch)\n2024-08-25T14:00,0.1\n"
    assert preset("open-meteo", {"a.csv": text}, "weather").rows("latitude, end_utc::varchar, round(rain_mm, 6)") == [
        (52.4, "2024-08-25 13:00:00", 2.54)
    ]


def test_lcd_counts_rain_once_and_in_standard_time(preset):
    rows = ["T12:52:00,FM-15,0.10s,", "T12:30:00,FM-16,0.05,", "T13:52:00,FM-15,T,", "T23:59:00,SOD  ,,0.10"]
    text = "STATION,AWND,DATE,REPORT_TYPE,HourlyPrecipitation,DailyPrecipitation\n"
    weather = preset("noaa-lcd", {"a.csv": text + "".join(f"007,,2020-07-01{row}\n" for row in rows)}, "weather")
    assert weather.rows("station, date::varchar, end_utc::time::varchar, rain_mm") == [
        ("007", None, "18:52:00", 2.54),
        ("007", None, "19:52:00", 0),
        ("007", "2020-07-01", None, 2.54),
    ]


def test_one_unit_of_a_preset_can_be_changed(preset):
    files = {"a.csv": "DATE,PRCP,TAVG\n2020-01-01,25,50\n"}
    weather = preset("noaa-daily", files, "weather", 'units = { rain_mm = "0.1mm" }')
    assert weather.rows("rain_mm, temperature_c") == [(2.5, 10)]
