"""A cheap look at the raw files, so that the sensor can tell when they differ from those of the last refresh."""

from crashrisk_pipeline import ingest
from crashrisk_pipeline.config import CONFIG_NAME, Project
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import digest, replacing


def raw_listing(project: Project) -> str:
    """A hash of every input's name, size and time of change."""
    paths = {project.folder / CONFIG_NAME, *(path for table in TABLES for path in ingest.source_files(project, table))}
    return digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(paths)])


def note_listing(project: Project) -> None:
    with replacing(project.state / "listing") as draft:
        draft.write_text(raw_listing(project), encoding="utf-8")


def noted_listing(project: Project) -> str | None:
    path = project.state / "listing"
    return path.read_text(encoding="utf-8") if path.exists() else None
