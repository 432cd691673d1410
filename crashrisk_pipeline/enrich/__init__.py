"""What is added to the crashes as read: their place, their location's record, their weather and their years' span."""

from crashrisk_pipeline.enrich.coverage import year_coverage
from crashrisk_pipeline.enrich.geocoding import lookups_pending
from crashrisk_pipeline.enrich.hotspots import find_hotspots
from crashrisk_pipeline.enrich.locating import locate
from crashrisk_pipeline.enrich.weather import add_weather

__all__ = ["add_weather", "find_hotspots", "locate", "lookups_pending", "year_coverage"]
