from datetime import date

import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline import enrich
from crashrisk_pipeline_tests.enrich.ground import column


def between(first, last, count):
    return [{"date": day.date()} for day in pd.date_range(first, last, periods=count)]


def mix(year, serious, total=100, district=None):
    return [{"year": year, "district": district, "severity": "A" if i < serious else "C"} for i in range(total)]


@pytest.mark.parametrize(
    ("crashes", "first", "last", "days"),
    [
        (between("2019-01-01", "2019-03-31", 900), "2019-01-01", "2019-03-31", 90),
        (between("2019-01-04", "2019-03-26", 30), "2019-01-01", "2019-03-31", 90),
        (between("2019-07-01", "2019-11-12", 900), "2019-07-01", "2019-11-12", 135),
        (between("2019-02-20", "2019-10-30", 9), "2019-01-01", "2019-12-31", 365),
        (between("2019-01-03", "2019-12-27", 5000), "2019-01-01", "2019-12-31", 365),
        ([{"date": date(2019, 5, 5)}], "2019-01-01", "2019-12-31", 365),
        ([{"year": 2020}] * 900, "2020-01-01", "2020-12-31", 366),
        (
            between("2019-01-01", "2019-05-31", 900) + between("2019-07-01", "2019-12-31", 900),
            "2019-01-01",
            "2019-12-31",
            335,
        ),
    ],
)
def test_the_days_that_a_year_covers(run, crashes, first, last, days):
    (year,) = run(enrich.year_coverage, crashes=crashes)["years"]
    assert (str(year["first_date"]), str(year["last_date"]), year["days"]) == (first, last, days)
    assert year["is_partial"] == (days < 365)


def test_the_severity_mix_adds_up(run):
    (year,) = run(enrich.year_coverage, crashes=[{"severity": level} for level in (*"KAABCIOOOO", None)])["years"]
    counts = [year[name] for name in ("fatal", "serious", "other_injury", "no_injury", "unknown_severity", "crashes")]
    assert counts == [1, 2, 3, 4, 1, 11]


def test_a_fall_is_flagged_and_a_part_year_is_no_fall(run):
    crashes = between("2020-01-01", "2020-12-31", 2000) + between("2021-01-01", "2021-12-31", 1000)
    years = run(enrich.year_coverage, crashes=crashes + between("2022-01-01", "2022-03-31", 150))["years"]
    assert column(years, "has_shift") == [False, True, False]
    assert "from 2,000 in 2020 to 1,000 in 2021" in years[1]["note"]


@pytest.mark.parametrize("forces", [["Avon"], ["Avon", "Kent"], ["Avon", "Kent", "Essex", "Fife"]])
def test_a_recording_change_in_one_force(run, forces):
    crashes = [
        crash
        for year in range(2014, 2018)
        for force in forces
        for crash in mix(year, 18 if force == "Avon" and year >= 2016 else 10, district=force)
    ]
    (shift,) = run(enrich.year_coverage, crashes=crashes)["year_shifts"]
    assert (shift["year"], shift["district"]) == (2016, "Avon" if len(forces) > 1 else None)
    assert "serious-injury crashes went from 10.0% in 2015 to 18.0% in 2016" in shift["note"]


def test_a_publisher_s_adjusted_severity_is_summed_where_it_is_given(run):
    slight = [{**crash, "adjusted_serious": 0.25} for crash in mix(2015, 0, total=32)]
    years = run(enrich.year_coverage, crashes=mix(2014, 10) + mix(2015, 10, total=10) + slight)["years"]
    assert column(years, "adjusted_serious") == [None, 10 + 32 * 0.25]


def test_a_district_s_missing_file_is_flagged(run):
    crashes = [crash for district in "ABCDEFGH" for year in (2020, 2021) for crash in mix(year, 10, district=district)]
    shifts = run(enrich.year_coverage, crashes=crashes[:-100])["year_shifts"]
    assert [(shift["district"], shift["measure"]) for shift in shifts] == [("H", "crashes")]


def test_chance_alone_raises_no_flag(run):
    random = np.random.default_rng(0)
    crashes = [
        crash
        for district in range(20)
        for year in range(2015, 2021)
        for total in [random.poisson(100)]
        for crash in mix(year, random.binomial(total, 0.1), total, str(district))
    ]
    assert run(enrich.year_coverage, crashes=crashes)["year_shifts"] == []


def test_no_crashes(run):
    assert run(enrich.year_coverage) == {"years": [], "year_shifts": [], "uncovered_roads": []}
