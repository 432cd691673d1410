"""Scores a planned road: one row a section and weather class, with the features of the table `predictors`."""

from pathlib import Path

import numpy as np
import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies.scoring import read_rows, scored
from crashrisk_pipeline.studies.segment_risk.settings import LEVELS, SegmentSettings


def predict(db: Connection, project: Project, settings: SegmentSettings, winner: Winner, file: Path) -> pd.DataFrame:
    rows = read_rows(project, file, winner.training, winner.experiment.dataset.labels, tables=("roads",))
    level = np.array(LEVELS)[winner.fitted.predict(rows.x).argmax(axis=1)]
    return scored(project, winner, rows.given.assign(predicted_level=level), rows.x)
