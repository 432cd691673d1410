"""What a study that compares models declares, beyond any study."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import pandas as pd
from pydantic import Field

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.modelling.design import Design
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.study import Study, StudySettings


class ModelSettings(StudySettings):
    protocol: Literal["default", "published"] = "default"
    splits: int = Field(default=10, ge=1, le=1000)
    seed: int = Field(default=0, ge=0)
    trusted: tuple[str, ...] = ()  # predictors known beforehand, whatever the leak check makes of them

    @property
    def is_published(self) -> bool:
        return self.protocol == "published"


M = TypeVar("M", bound=ModelSettings)


@dataclass(frozen=True, kw_only=True)
class ModelStudy(Study[M]):
    """Its assets are dataset, folds, reduced_features, grid, evaluation, importance, any `stages`, and page.

    `dataset` returns `modelling.dataset.dataset_tables(...)` and any tables of its own. `explain` returns `importance`
    and any tables of its own.
    """

    design: Callable[[M], Design]
    explain: Callable[[Connection, Winner, M], Tables]
    predict: Callable[[Connection, Project, M, Winner, Path], pd.DataFrame]
