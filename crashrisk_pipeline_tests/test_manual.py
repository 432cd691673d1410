"""The manual's commands, settings, code and links work as they are printed."""

import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from typer.testing import CliRunner

from crashrisk_pipeline.cli import app
from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.ingest.presets import source_groups
from crashrisk_pipeline.orchestration.pipeline import Pipeline
from crashrisk_pipeline.studies import STUDIES

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs/own-data.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")], key=lambda page: (page != TUTORIAL, page))
FEW_FITS = """
[studies]
segment_risk = { splits = 2, resamplers = ["rus"], classifiers = ["weighted_knn"] }
injury_rules = { splits = 2, learners = ["c45"], min_crashes = [5] }
site_risk = { models = ["gradient_boosting"], boosting_depths = [1] }
weather_severity = { models = ["cart"], trees = 20 }
crash_precursors = { splits = 3 }
"""


def blocks(language):
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [block for page in PAGES for block in fence.findall(page.read_text(encoding="utf-8"))]


def commands(program):
    lines = [shlex.split(line, comments=True) for block in blocks("sh") for line in block.splitlines()]
    return [line[1:] for line in dict.fromkeys(map(tuple, lines)) if line[:1] == (program,)]


def test_the_commands_take_raw_files_to_every_study_and_to_predictions(demo_project, tmp_path, monkeypatch):
    demo, region = demo_project(FEW_FITS).folder, tmp_path / "my-region"
    raw = shutil.copytree(demo / "raw", region / "raw")
    monkeypatch.chdir(tmp_path)
    shutil.copy(raw / "inspections.csv", "new_sites.csv")
    pd.read_csv(io.StringIO(blocks("csv")[0])).to_excel("bypass.xlsx", index=False)
    pd.read_parquet(raw / "traffic/readings.parquet").sort_values("start_time").tail(2000).to_csv("latest.csv")
    for arguments in commands("crashrisk"):
        # The UI never returns. It has a test of its own.
        result = CliRunner().invoke(app, [*arguments, *["--help"] * (arguments[0] == "ui")], catch_exceptions=False)
        assert result.exit_code == 0, (arguments, result.output)
        if arguments[0] == "init":
            shutil.copy(demo / "crashrisk.toml", region)  # as its user would settle the TO DO lines
    with duckdb.connect(region / "output/crashrisk.duckdb", read_only=True) as db:
        assert {study for (study,) in db.sql("select study from verdicts").fetchall()} == STUDIES.keys()
    assert pd.read_csv("bypass_scored.csv")["option"].tolist() == ["tight bend", "realigned"]


@pytest.mark.parametrize("target", commands("make"), ids=" ".join)
def test_make_knows_each_target(target):
    assert subprocess.run(["make", "--dry-run", *target], cwd=ROOT, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("toml", blocks("toml"), ids=lambda toml: toml.splitlines()[0])
def test_settings_are_valid(make_project, monkeypatch, toml):
    monkeypatch.setenv("PORTAL_KEY", "key")
    project = make_project(toml)
    assert Pipeline(project).steps
    assert len(source_groups(project)) == toml.count("[[sources]]")


@pytest.mark.parametrize("folder", sorted(ROOT.glob("data/examples/*/")), ids=lambda folder: folder.name)
def test_examples_are_valid(folder):
    project = load_project(folder)
    assert Pipeline(project).steps
    assert all(source_groups(project))


def test_whole_programs_run_and_print_what_the_manual_says(capsys):
    for program in blocks("python"):
        if program.startswith("import"):
            exec(program, {})
    assert capsys.readouterr().out in blocks("text")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
