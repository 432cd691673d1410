"""Which inventoried sites are high-risk, from the indicators that an inspection records."""

from pathlib import Path

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies.model_study import ModelStudy
from crashrisk_pipeline.studies.scoring import score_file
from crashrisk_pipeline.studies.site_risk.dataset import dataset
from crashrisk_pipeline.studies.site_risk.explain import explain
from crashrisk_pipeline.studies.site_risk.grid import design
from crashrisk_pipeline.studies.site_risk.page import TITLE, page
from crashrisk_pipeline.studies.site_risk.settings import SiteSettings
from crashrisk_pipeline.studies.site_risk.thresholds import CHEAPEST


def _predict(db: Connection, project: Project, settings: SiteSettings, winner: Winner, file: Path) -> pd.DataFrame:
    sites = score_file(project, winner, file, tables=["sites"])
    threshold = dict(db.sql("select rule, threshold from chosen_thresholds").fetchall())[CHEAPEST]
    return sites.assign(is_flagged=sites["probability"] >= threshold)


STUDY = ModelStudy(
    name="site_risk",
    title=TITLE,
    settings=SiteSettings,
    reads=("sites",),
    dataset=dataset,
    design=design,
    explain=explain,
    predict=_predict,
    page=page,
    exports=("ranked_sites", "chosen_thresholds"),
)
