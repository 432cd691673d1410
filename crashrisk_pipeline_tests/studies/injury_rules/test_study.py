from itertools import product

import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.learners import Condition, Rule
from crashrisk_pipeline.modelling import experiment
from crashrisk_pipeline.orchestration.predict import predict
from crashrisk_pipeline.simulate import effects
from crashrisk_pipeline.studies.injury_rules.rules import shortened

QUICK = 'splits = 2\ntest_share = 0.5\nmin_crashes = [11]\nlearners = ["c45", "ripper"]\n'


def page_text(db):
    return " ".join(db.table("page").df()["html"])


@pytest.fixture(scope="module")
def demo(demo_project, run_study):
    project = demo_project('[studies.injury_rules]\nsplits = 2\nmin_crashes = [10]\nlearners = ["ripper"]')
    return project, run_study(project, "injury_rules")


def test_the_planted_rules_are_recovered_in_the_publishers_labels(demo):
    rules = demo[1].sql("from rules where learner = 'RIPPER' and subset = 'all' and is_confirmed").df()
    found = {frozenset(rule.premise.split(" AND ")): rule for rule in rules.itertuples()}
    labels = {"vehicle_type": "Vehicle type"}
    assert len(found) == len(effects.INJURY_RULES)
    for planted in effects.INJURY_RULES:
        rule = found[frozenset(f"{labels.get(name, name)} is {value}" for name, value in planted.conditions.items())]
        assert rule.rule.endswith("THEN injured or killed")
        assert rule.precision == pytest.approx(planted.hurt_share, abs=0.05)


def test_a_rule_is_counted_on_held_out_crashes(demo):
    counted = demo[1].sql("""
        select count(*), avg(target) from dataset positional join predictors
        where vehicle_type = 'Motorcycle' and row in (select row from folds where subset = 'all' and split < 3)""")
    stated = demo[1].sql("""
        select held_out_rows, precision from rules where subset = 'all' and premise = 'Vehicle type is Motorcycle'""")
    assert stated.fetchall()[0] == pytest.approx(counted.fetchall()[0], abs=1e-6)


def test_the_planted_leak_is_stopped_and_the_planted_attributes_lead(demo):
    db = demo[1]
    assert db.sql("select feature from excluded_features where kind = 'leak'").fetchall() == [(effects.LEAKING_COLUMN,)]
    leading = db.sql("select feature from key_attributes where subset = 'all' and rank <= 3").df()["feature"]
    assert set(leading) == {name for rule in effects.INJURY_RULES for name in rule.conditions}
    assert db.sql("select beats_baseline from verdict").fetchall() == [(True,)]


def test_predict_scores_a_file_of_parties_and_names_what_it_must_have(demo, tmp_path):
    file = tmp_path / "new.csv"
    file.write_text("vehicle_type,Restraint,Impact\nMotorcycle,Not fitted,Front\nVan,Worn,Front\nTram,Worn,Rear\n")
    scored = predict(demo[0], "injury_rules", file)
    assert list(scored["probability"][:2]) == pytest.approx([0.92, effects.HURT_SHARE_OTHERWISE], abs=0.04)
    assert scored["reasons"][0].startswith("Vehicle type: Motorcycle")
    assert list(scored["outside_training"]) == ["", "", "vehicle_type"]
    file.write_text("vehicle_type,Impact\nVan,Front\n")
    with pytest.raises(UserError, match="lacks columns that the model needs: Restraint"):
        predict(demo[0], "injury_rules", file)


def test_new_rows_are_cleaned_as_the_training_rows_were(town, project_of, run_study, tmp_path):
    crashes, parties = town
    parties["Lane"] = np.arange(1200) % 7
    at_night = (crashes["time"] >= "18").to_numpy().repeat(2) | (crashes["time"] < "06").to_numpy().repeat(2)
    risky = (at_night & (parties["age"] >= 40)) | (parties["Lane"] == 3)
    parties["severity"] = np.where(np.random.default_rng(1).random(1200) < np.where(risky, 0.95, 0.05), "C", "O")
    project = project_of(crashes, parties, QUICK)
    run_study(project, "injury_rules")
    file = tmp_path / "new.csv"
    file.write_text("time,age,Lane\n23:10,70,1\n09:00,70,1\n23:10,39,1\n09:00,20,03\n")
    assert list(predict(project, "injury_rules", file)["probability"].round()) == [1, 0, 0, 1]
    file.write_text("hour,age,Lane\n18:00 to 06:00,65 or over,1\n06:00 to 12:00,65 or over,1\n")
    assert list(predict(project, "injury_rules", file)["probability"].round()) == [1, 0]
    file.write_text("time,age,Lane\n23:10,old,1\n")
    with pytest.raises(UserError, match="'old' in 'age' is not a number"):
        predict(project, "injury_rules", file)


def test_awkward_attributes_and_a_small_cf_set_are_named_and_stop_nothing(town, project_of, run_study):
    crashes, parties = town
    load, tare = np.random.default_rng(1).normal(size=(2, 1200))
    parties = parties.assign(Force="north", Voyage=parties["Trip"].str.upper(), Load=load, Tare=tare, Gross=load + tare)
    crashes["target"] = crashes["crash_id"] % 3  # a name that the study's own tables use
    parties["Plate"] = [f"P{number}" for number in range(1200)]
    db = run_study(project_of(crashes, parties, "splits = 1\nmin_crashes = [11]"), "injury_rules")
    excluded = dict(db.sql("select feature, kind from excluded_features").fetchall())
    assert excluded == {"Force": "constant", "Voyage": "duplicate", "Plate": "rare"}
    for words in ("It has one value", "It repeats Trip.", "perfectly collinear", "Too small to split", "CF ≥ 11: no"):
        assert words in page_text(db)
    statuses = db.sql("select distinct subset, status from leaderboard order by all").fetchall()
    assert statuses == [("all", "ok"), ("cf11", "not applicable"), ("highest", "not applicable")]


def test_shuffled_labels_do_not_beat_the_baseline(town, project_of, run_study):
    crashes, parties = town
    parties["severity"] = np.random.default_rng(1).permutation(parties["severity"])
    db = run_study(project_of(crashes, parties, QUICK.replace('"ripper"', '"extra_trees"')), "injury_rules")
    assert db.sql("select beats_baseline from verdict").fetchall() == [(False,)]
    assert page_text(db).startswith("The model does not beat the baseline")


def test_no_result_depends_on_how_codes_are_spelled_or_ordered(town, project_of, run_study):
    crashes, parties = town
    parties["Kind"] = parties.pop("vehicle_type")
    coded = parties.assign(
        Kind=parties["Kind"].map({"bike": 2, "car": 3, "van": 1}), Trip=parties["Trip"].str[::-1] + "<b>"
    )
    results = []
    for table in (parties, coded):
        db = run_study(project_of(crashes, table, QUICK.replace('"ripper"', '"extra_trees", "lmt"')), "injury_rules")
        queries = ("from leaderboard", "from vifs", "from importance", "select * exclude (rule, premise) from rules")
        results.append([db.sql(query).df() for query in queries])
    for plain, respelled in zip(*results, strict=True):
        pd.testing.assert_frame_equal(plain, respelled)


def test_a_rare_outcome_gets_rules_in_the_units_of_the_report(project_of, run_study):
    random = np.random.default_rng(0)
    limit = random.choice([30, 40, 50, 70], 6000)
    is_fatal = random.random(6000) < np.where(limit == 70, 0.1, 0.005)
    crashes = pd.DataFrame(
        {"year": 2024, "speed_limit_kmh": limit * 1.609344, "severity": np.where(is_fatal, "K", "I")}
    )
    db = run_study(project_of(crashes, settings=QUICK, top='display_units = "us"'), "injury_rules")
    rule = db.sql("from rules where learner = 'C4.5' and outcome = 'fatal'").df().iloc[0]
    assert rule.rule == "IF Speed limit is over 50 mph THEN more often fatal"
    assert rule.precision_low < 0.1 < rule.precision_high


def test_stages_that_drop_nothing_are_not_fitted_again(town, project_of, run_study, monkeypatch):
    fitted, try_cells = [], experiment.try_cells

    def watched(cells, x, *rest):
        if len(cells) > 1:  # the grid's, and not those that the winner is compared with
            fitted.append((tuple(x.columns), tuple(x.index)))
        return try_cells(cells, x, *rest)

    monkeypatch.setattr(experiment, "try_cells", watched)
    db = run_study(project_of(*town, QUICK), "injury_rules", "evaluation")
    assert db.sql("select count(*) from cell_status where status = 'ok'").fetchall() == [(7 * 2,)]
    assert 0 < len(fitted) == len(set(fitted)) < 7 * 2


@pytest.mark.parametrize(
    ("preset", "folder", "outcome", "positives", "negatives"),
    [
        ("stats19", "stats19-west-yorkshire-2024", "serious", 40 + 1278, 3922),
        ("taichung", "taichung-2024", "injured", 74 + 40_064 + 91, 33_056),
    ],
)
def test_real_classes_match_the_publishers_totals(
    real_data, make_project, run_study, preset, folder, outcome, positives, negatives
):
    toml = f"[[sources]]\npreset = '{preset}'\npath = '{real_data / folder}'\nignore = ['older-layouts/*']"
    db = run_study(make_project(toml), "injury_rules", "dataset")
    assert db.sql("select outcome from accounts").fetchall() == [(outcome,)]
    assert db.sql("select positives, negatives from cf_sizes limit 1").fetchall() == [(positives, negatives)]


def test_a_rule_loses_the_conditions_that_add_nothing():
    x = pd.DataFrame(product([0, 1], repeat=3), columns=["rider", "dark", "monday"])
    rider, dark, monday = (Condition(name, "=", 1) for name in x)
    rule = Rule((rider, monday, dark), 1, coverage=1, precision=1)
    assert shortened(rule, x, (x["rider"] & x["dark"]).to_numpy()).conditions == (rider, dark)
