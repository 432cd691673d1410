"""`[studies.screening]` in `crashrisk.toml`."""

from pydantic import Field

from crashrisk_pipeline.config import Settings
from crashrisk_pipeline.studies.study import StudySettings


class CrashCosts(Settings):
    """What one crash costs, by severity. Only the ratios matter: they are the EPDO weights."""

    K: float = Field(default=15_988_000, gt=0)
    A: float = Field(default=1_705_100, gt=0)
    B: float = Field(default=384_000, gt=0)
    C: float = Field(default=204_600, gt=0)
    I: float = Field(default=204_600, gt=0)  # noqa: E741
    O: float = Field(default=18_100, gt=0)  # noqa: E741


class ScreeningSettings(StudySettings):
    section_km: float | None = Field(default=None, ge=0.01, le=100)  # None: chosen to suit the data
    routes: tuple[str, ...] | None = Field(default=None, min_length=1)
    window_sections: int = Field(default=3, ge=1, le=100)
    corridor_km: float = Field(default=1.5, gt=0, le=100)
    network_share: float = Field(default=0.05, gt=0, lt=1)
    list_length: int = Field(default=200, ge=1)
    sheets: int = Field(default=20, ge=1, le=200)
    crash_costs: CrashCosts = CrashCosts()
