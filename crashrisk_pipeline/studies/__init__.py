"""The studies, in the order of the report."""

from importlib import import_module
from pathlib import Path

from crashrisk_pipeline.studies.study import Study

_NAMES = ("screening", "segment_risk", "injury_rules", "site_risk", "weather_severity", "crash_precursors")
_PACKAGES = [import_module(f"{__name__}.{n}") for n in _NAMES if (Path(__file__).parent / n / "__init__.py").exists()]
STUDIES: dict[str, Study] = {p.STUDY.name: p.STUDY for p in _PACKAGES if hasattr(p, "STUDY")}
