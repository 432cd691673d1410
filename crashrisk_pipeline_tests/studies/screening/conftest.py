from pathlib import Path

import pandas as pd
import pytest

from crashrisk_pipeline import enrich
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports import render_page
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import connect
from crashrisk_pipeline.studies.screening import STUDY
from crashrisk_pipeline_tests.tables import put


@pytest.fixture(scope="session")
def screen():
    """Locate crashes and run the study on them. Returns its tables, and the page's text under "page"."""

    def run(crashes, settings=None, outcomes=(), **tables):
        project = Project(folder=Path(), studies={"screening": settings or {}})
        settings, made = STUDY.settings_in(project), {}
        crashes = pd.DataFrame(crashes).reset_index(drop=True)
        tables["crashes"] = {"crash_id": crashes.index.astype(str), **crashes}
        with connect() as shared:

            def keep(step, *arguments):
                db = shared.cursor()  # as in a run, no step sees another's temporary tables
                results = step(db, project, *arguments).items()
                rows = {
                    name: (db.from_df(t) if isinstance(t, pd.DataFrame) else t).to_arrow_table() for name, t in results
                }
                for name, table in rows.items():
                    shared.register("result", table)
                    shared.execute(f"create or replace table {name} as from result")
                    made[name] = shared.table(name).df()

            for name in TABLES:
                put(shared, name, **tables.get(name, {}))
            shared.execute(
                "create table roads_attributes as select unnest(?::text[]) as name, true as is_outcome", [outcomes]
            )
            keep(enrich.locate)
            keep(enrich.year_coverage)
            for step in (STUDY.dataset, *(stage.run for stage in STUDY.stages)):
                keep(step, settings)
            return made | {"page": " ".join(render_page(STUDY.page(shared, project, settings), project).html)}

    return run
