import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.studies.injury_rules import cleaning
from crashrisk_pipeline.studies.injury_rules.records import choose_cut
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings


def rows(db, query):
    return db.sql(query).fetchall()


@pytest.mark.parametrize(
    ("parties", "crashes", "settings", "chosen"),
    [
        ({"O": 60, "C": 40}, {"C": 50, "A": 9}, {}, ("parties", "injured")),
        ({"C": 70, "A": 28, "K": 2}, {}, {}, ("parties", "serious")),
        ({None: 200}, {"O": 60, "I": 40}, {}, ("crashes", "injured")),
        ({}, {"O": 5, "C": 800, "A": 190, "K": 5}, {}, ("crashes", "serious")),
        ({}, {"I": 990, "K": 10}, {}, ("crashes", "killed")),
        ({}, {"O": 980, "C": 15, "K": 5}, {}, ("crashes", "injured")),
        ({"O": 60, "C": 40}, {"C": 50, "A": 9}, {"rows": "crashes"}, ("crashes", "serious")),
        ({"O": 60, "C": 30, "K": 10}, {}, {"outcome": "killed"}, ("parties", "killed")),
    ],
)
def test_the_default_cut_leaves_two_usable_classes(db, parties, crashes, settings, chosen):
    for name, counts in {"parties": parties, "crashes": crashes}.items():
        severities = [severity for severity, count in counts.items() for _ in range(count)]
        db.execute(f"create table {name} as select unnest(?::varchar[]) as severity", [severities])
    assert choose_cut(db, InjurySettings(**settings)) == chosen


def test_cf_datasets_count_crashes_and_unknown_outcomes_are_left_out(town, project_of, run_study):
    crashes, parties = town
    parties.loc[1100:, "severity"] = None
    parties["Ward"] = parties["Trip"].sample(frac=1, random_state=0).to_numpy()
    project = project_of(crashes, parties, "min_crashes = [2, 10, 11]", outcomes=["Ward"])
    db = run_study(project, "injury_rules", "folds")
    assert rows(db, "select subset, crashes, rows, is_split, is_highest from cf_sizes") == [
        ("all", 550, 1100, True, False),
        ("cf2", 60, 120, True, True),
        ("cf10", 60, 120, True, False),
        ("cf11", 0, 0, False, False),
    ]
    assert rows(db, "select sum(target) from dataset") == [((parties["severity"] == "C").sum(),)]
    assert rows(db, "select feature, kind from excluded_features") == [("Ward", "outcome")]
    folds_of_a_crash = "select count(distinct split) as n from folds join dataset using (row) group by subset, crash_id"
    assert rows(db, f"select max(n) from ({folds_of_a_crash})") == [(1,)]


def test_an_injury_of_unknown_level_is_on_neither_side_of_the_serious_cut(town, project_of, run_study):
    crashes = town[0].assign(severity=["A", "C", "I"] * 200)
    db = run_study(project_of(crashes), "injury_rules", "dataset")
    assert rows(db, "from accounts") == [("crashes", "serious", 600, 400)]


@pytest.mark.parametrize(("protocol", "kept", "unknown"), [("default", 1200, 120), ("published", 1080, 0)])
def test_only_the_paper_drops_incomplete_rows(town, project_of, run_study, protocol, kept, unknown):
    crashes, parties = town
    parties.loc[::10, "Trip"] = None
    parties["Sparse"] = parties["vehicle_type"][::3]
    db = run_study(project_of(crashes, parties, f'protocol = "{protocol}"'), "injury_rules", "dataset")
    assert rows(db, "select count(*), count(*) filter (Trip = '(unknown)') from predictors") == [(kept, unknown)]
    assert rows(db, "select feature, reason from excluded_features") == [("Sparse", "It is blank in 67% of the rows.")]


def test_a_misspelled_column_in_a_setting_is_an_error(town, project_of, run_study):
    with pytest.raises(UserError, match=r"exclude: there is no column 'Trips'\. Did you mean 'Trip'"):
        run_study(project_of(*town, 'exclude = ["Trips"]'), "injury_rules", "dataset")


def test_bands_include_their_start_and_the_night_wraps_round():
    recorded = pd.DataFrame({"age": [17.9, 18, 64, 65, np.nan], "hour": [5, 6, 17, 18, 0.0]})
    x = cleaning.banded(recorded, [], InjurySettings())
    assert list(x["age"][:4]) == ["under 18", "18 to 23", "40 to 64", "65 or over"]
    assert pd.isna(x["age"][4])
    night = "18:00 to 06:00"
    assert list(x["hour"]) == [night, "06:00 to 12:00", "12:00 to 18:00", night, night]


def test_rare_values_merge_unless_there_is_only_one():
    x = pd.DataFrame({"a": ["x"] * 96 + ["y", "y", "z", None], "b": ["x"] * 99 + ["y"]}, dtype="category")
    tidy = cleaning.tidied(x, cleaning.rare_values(x, 0.03))
    assert tidy["a"].value_counts().to_dict() == {"x": 96, cleaning.RARE: 3, cleaning.UNKNOWN: 1}
    assert tidy["b"].value_counts().to_dict() == {"x": 99, "y": 1}
