"""`[studies.segment_risk]`"""

from typing import Self

from pydantic import Field, model_validator

from crashrisk_pipeline.config import suggest
from crashrisk_pipeline.modelling.resampling import RESAMPLERS
from crashrisk_pipeline.studies.model_study import ModelSettings
from crashrisk_pipeline.studies.segment_risk.classifiers import CLASSIFIERS

LEVELS = ("L1", "L2", "L3")


class SegmentSettings(ModelSettings):
    routes: tuple[str, ...] | None = None
    section_km: float = Field(default=1, ge=0.01)
    level_cuts: tuple[float, float] = (1, 3)  # the Pts from which a unit is L2, and L3
    reference_radius_m: float = Field(default=2500, gt=0)
    max_correlation: float = Field(default=0.75, gt=0, le=1)
    test_share: float = Field(default=0.2, ge=0.05, le=0.5)
    resamplers: tuple[str, ...] = Field(default=tuple(RESAMPLERS), min_length=1)
    classifiers: tuple[str, ...] = Field(default=tuple(c for c in CLASSIFIERS if c != "bagging"), min_length=1)

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        for chosen, known in ((self.resamplers, list(RESAMPLERS)), (self.classifiers, list(CLASSIFIERS))):
            for name in set(chosen) - set(known):
                raise ValueError(f"unknown method '{name}'. {suggest(name, known)}")
        if not 0 < self.level_cuts[0] < self.level_cuts[1]:
            raise ValueError("level_cuts must be two rising numbers above 0, such as [1, 3].")
        return self
