import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from crashrisk_pipeline.cli import app
from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.orchestration.predict import predict, predict_to_csv

TOML = """
workers = 1
[[sources]]
table = "sites"
files = "raw/sites.csv"
attributes = ["defect", "trees"]
[studies.site_risk]
models = ["gradient_boosting"]
boosting_depths = [1]
min_auc = 0
"""
NEW = "site,Defect,Trees\n=1+1,yes,3\nsound,no,3\nforest,no,500\nblank,,3\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory, run_study):
    """Six in ten sites with the defect are high-risk, and one in twenty of the others."""
    folder, random = tmp_path_factory.mktemp("sites"), np.random.default_rng(0)
    sites = pd.DataFrame({"defect": np.repeat([1, 0], [200, 800]), "trees": random.poisson(3, 1000)})
    sites["high_risk"] = np.r_[np.arange(200) < 120, np.arange(800) < 40]
    (folder / "raw").mkdir()
    sites.to_csv(folder / "raw/sites.csv", index=False)
    (folder / "crashrisk.toml").write_text(TOML)
    (folder / "new.csv").write_text(NEW)
    run_study(load_project(folder), "site_risk")
    with pytest.raises(AssertionError):
        run_study(load_project(folder), "weather_severity")
    return load_project(folder)


def test_the_command_prints_calibrated_chances_reasons_and_flags(project):
    result = CliRunner().invoke(app, ["predict", str(project.folder), "site_risk", str(project.folder / "new.csv")])
    rows = pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)
    assert rows["site"].tolist() == ["'=1+1", "sound", "forest", "blank"]
    assert rows["probability"][:2].tolist() == pytest.approx([0.6, 0.05], abs=0.06)
    assert rows["is_flagged"][:2].tolist() == [True, False]
    assert rows["reasons"][0].startswith("defect: 1")
    assert rows["outside_training"].tolist() == ["", "", "trees", "defect"]


def test_its_output_can_be_scored_again(project, tmp_path):
    predict_to_csv(project, "site_risk", project.folder / "new.csv", tmp_path / "once.csv")
    predict_to_csv(project, "site_risk", tmp_path / "once.csv", tmp_path / "twice.csv")
    assert (tmp_path / "once.csv").read_bytes() == (tmp_path / "twice.csv").read_bytes()


@pytest.mark.parametrize(("output", "error"), [("new.csv", "inputs"), ("raw/sites.csv", "inputs"), ("a.xlsx", "a.csv")])
def test_inputs_are_never_overwritten(project, output, error):
    with pytest.raises(UserError, match=error):
        predict_to_csv(project, "site_risk", project.folder / "new.csv", project.folder / output)


@pytest.mark.parametrize(
    ("study", "file", "error"),
    [
        ("site_rsk", "new.csv", "Did you mean 'site_risk'"),
        ("screening", "new.csv", "no model that scores"),
        ("segment_risk", "new.csv", "no result yet. Run: crashrisk run"),
        ("weather_severity", "new.csv", "was skipped.*It needs at least"),
        ("site_risk", "absent.csv", "is not a file"),
    ],
)
def test_a_study_without_a_model_says_why(project, study, file, error):
    with pytest.raises(UserError, match=error):
        predict(project, study, project.folder / file)


@pytest.mark.parametrize("change", [{"models": ["extra_trees"]}, {"boosting_depths": [9]}, {"protocol": "published"}])
def test_settings_that_describe_another_model_ask_for_a_run(project, change):
    changed = project.model_copy(update={"studies": {"site_risk": project.studies["site_risk"] | change}})
    with pytest.raises(UserError, match=r"no longer describes gradient_boosting.*crashrisk run"):
        predict(changed, "site_risk", project.folder / "new.csv")


def test_other_changes_of_settings_are_warned_of(project):
    warnings = []
    changed = project.model_copy(update={"studies": {"site_risk": project.studies["site_risk"] | {"miss_cost": 50}}})
    for each in (project, changed):
        predict(each, "site_risk", project.folder / "new.csv", warnings.append)
    assert len(warnings) == 1
    assert "follow those of its last run" in warnings[0]


def test_the_store_holds_no_pickle(project):
    assert {path.read_bytes()[:4] for path in (project.state / "store/objects").iterdir()} == {b"PAR1"}
