import shutil
from pathlib import Path

import pytest

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.simulate import effects

QUICK = '[studies.site_risk]\nmodels = ["gradient_boosting"]\n'


@pytest.fixture(scope="module")
def demo(demo_project, run_study):
    return run_study(demo_project(QUICK), "site_risk")


def original(name):
    return (effects.SITE_DUPLICATES | effects.SITE_CORRELATED).get(name, name)


def test_the_reduction_drops_what_was_planted_to_be_dropped(demo):
    fates = demo.sql("from reduction where split = -1").df()

    def dropped(step):
        return {original(name) for name in fates["feature"][fates["dropped_as"] == step]}

    assert dropped("quasi-constant") == set(effects.SITE_QUASI_CONSTANT)
    assert dropped("duplicate") == set(effects.SITE_DUPLICATES.values())
    assert dropped("correlated") == set(effects.SITE_CORRELATED.values())
    assert {original(name) for name in fates["feature"][fates["dropped_as"].isna()]} >= set(effects.SITE_LOG_ODDS)


def test_the_model_beats_chance_and_leans_on_the_planted_defects(demo):
    assert demo.sql("select beats_baseline from verdict").fetchall() == [(True,)]
    leading = demo.sql("select feature from importance where method = 'permutation' limit 3").fetchall()
    assert {original(name) for (name,) in leading} <= set(effects.SITE_LOG_ODDS)


def test_every_site_is_ranked_with_a_calibrated_chance(demo):
    sites = demo.table("ranked_sites").df()
    assert (len(sites), sites["high_risk"].isna().sum()) == (1200, 100)
    assert sites["probability"].is_monotonic_decreasing
    labelled = sites.dropna(subset="high_risk")
    for part in (labelled, labelled.head(150)):
        assert part["probability"].mean() == pytest.approx(part["high_risk"].mean(), rel=0.2)
    assert "short sight distance: 1" in sites["reasons"].iloc[0]


def test_each_rule_judges_every_labelled_site_once(demo):
    assert demo.sql("select distinct tp + fn, fp + tn from chosen_thresholds").fetchall() == [(107, 993)]


def test_the_published_protocol_picks_its_thresholds_with_hindsight(demo, demo_project, run_study):
    published = run_study(demo_project(QUICK + 'protocol = "published"\nsplits = 1'), "site_risk")
    regret = "select cost - (select min(cost) from thresholds) from chosen_thresholds where rule = 'Cheapest'"
    assert published.sql(regret).fetchall()[0][0] == 0 < demo.sql(regret).fetchall()[0][0]
    assert published.sql("select distinct split from selections").fetchall() == [(-1,)]


def test_montreal_agrees_with_a_five_fold_reference(real_data, run_study, tmp_path):
    shutil.copy(Path(__file__).parents[3] / "data/examples/montreal/crashrisk.toml", tmp_path)
    shutil.copytree(real_data / "montreal-intersections", tmp_path / "raw/montreal-intersections")
    db = run_study(load_project(tmp_path), "site_risk", until="evaluation")
    assert db.sql("select count(), sum(target) from dataset").fetchall() == [(1864, 169)]
    ((low, high),) = db.sql("select low, high from verdict").fetchall()
    assert low < 0.885 < high
