"""Brings a project's downloads up to date. Each function returns, by file, why a download failed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.downloads.http import DownloadError, fetch_file
from crashrisk_pipeline.ingest.downloads.open_meteo import fetch_weather
from crashrisk_pipeline.ingest.downloads.remote import file_name, with_keys
from crashrisk_pipeline.ingest.downloads.socrata import fetch_dataset
from crashrisk_pipeline.ingest.presets import remotes_of
from crashrisk_pipeline.store import Connection


def fetch_files(project: Project) -> dict[str, str]:
    """A failure keeps the earlier copy. With none to keep, the run stops, as the data would be incomplete."""
    failures = {}
    for remote in remotes_of(project):
        fetchers: dict[str, Callable[[Path], None]]
        if remote.around_crashes:
            continue
        if remote.socrata:
            fetchers = {remote.socrata: partial(fetch_dataset, remote.socrata, remote.socrata_where)}
        else:
            fetchers = {url: partial(fetch_file, with_keys(url)) for url in remote.urls}
        for (url, fetch), folder in zip(fetchers.items(), remote.folders, strict=True):
            target = project.folder / folder / file_name(url)
            try:
                fetch(target)
            except DownloadError as error:
                if not target.exists():
                    raise UserError(f"{target.name} could not be downloaded: {error}.") from None
                failures[target.name] = f"It could not be downloaded: {error}. The last good copy was used."
    return failures


def fetch_around_crashes(db: Connection, project: Project) -> dict[str, str]:
    """`db` has the located crashes."""
    for remote in remotes_of(project):
        if remote.around_crashes:
            try:
                fetch_weather(db, remote.urls[0], remote.around_crashes, project.folder / remote.folders[0])
            except DownloadError as error:
                return {"open-meteo": f"Some weather could not be downloaded: {error}. The next run carries on."}
    return {}
