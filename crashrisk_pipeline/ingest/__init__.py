"""From the user's files to the schema's tables, with every row accounted for."""

from crashrisk_pipeline.ingest.cache import fingerprint
from crashrisk_pipeline.ingest.files import source_files
from crashrisk_pipeline.ingest.load import load_table
from crashrisk_pipeline.ingest.presets import preset_names, sources_of
from crashrisk_pipeline.ingest.source import Source

__all__ = ["Source", "fingerprint", "load_table", "preset_names", "source_files", "sources_of"]
