"""The studies, in the order of the report."""

from crashrisk_pipeline.studies import (
    crash_precursors,
    injury_rules,
    screening,
    segment_risk,
    site_risk,
    weather_severity,
)
from crashrisk_pipeline.studies.study import Study

_PACKAGES = (screening, segment_risk, injury_rules, site_risk, weather_severity, crash_precursors)
STUDIES: dict[str, Study] = {package.STUDY.name: package.STUDY for package in _PACKAGES}
