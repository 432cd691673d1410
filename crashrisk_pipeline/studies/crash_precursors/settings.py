"""`[studies.crash_precursors]` in `crashrisk.toml`."""

from pydantic import Field

from crashrisk_pipeline.studies.model_study import ModelSettings


class PrecursorSettings(ModelSettings):
    lead_min: int = Field(default=5, ge=5, le=60)  # no reading ends later than this before the reported time
    max_span_km: float = Field(default=5, gt=0)  # from the first to the last of a site's four detectors
    min_observed_pct: float = Field(default=50, gt=0, le=100)  # below this a reading counts as imputed
    repeat_min: int = Field(default=15, ge=0, le=30)  # calls this close in time and place are about one crash
    repeat_km: float = Field(default=0.8, ge=0)
    nearby_km: float = Field(default=3, ge=0)  # how far an incident disturbs traffic,
    clear_min: int = Field(default=60, ge=30, le=1440)  # and for how long after it ends
    controls: int = Field(default=4, ge=1, le=20)
    control_days: int = Field(default=28, ge=1, le=182)  # before or after the crash
    variables: int = Field(default=3, ge=1, le=30)
    bins: int = Field(default=5, ge=2, le=50)
    test_share: float = Field(default=0.36, gt=0, le=0.5)
    recall: float = Field(default=0.7, gt=0, lt=1)  # the share of crashes that an alarm should precede
