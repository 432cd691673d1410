import re

import pytest

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.orchestration.preview import preview


def test_check_accounts_for_rows_names_the_studies_and_writes_nothing(new_region, capsys, free_port):
    region = new_region()
    region.edit("raw/crashes_2020.csv", ",O\n", ",[red]Grave\nx,never,A,1,O\n")
    remote = f'[[sources]]\ntable = "weather"\nurl = "http://127.0.0.1:{free_port}/rain.csv"\n[studies.screening]'
    region.edit("crashrisk.toml", "[studies.screening]", remote)
    before = set(region.folder.rglob("*"))
    preview(load_project(region.folder))
    said = " ".join(capsys.readouterr().out.split())
    assert "raw/crashes_2020.csv 241 240 1 0 0" in said
    assert re.search(r"severity has no code: cleared 1 \[red\]Grave", said)
    assert "1 source(s) will be downloaded" in said
    assert "segment_risk: can run." in said
    assert "site_risk: will be skipped. It needs" in said
    assert set(region.folder.rglob("*")) == before


def test_check_stops_at_what_would_stop_a_run(make_project):
    project = make_project('[[sources]]\ntable = "crashes"\nfiles = "raw"', {"a.csv": "date\n01/02/2020\n"})
    with pytest.raises(UserError, match="day-first or month-first"):
        preview(project)
