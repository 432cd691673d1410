"""The settings of a source that is downloaded, and the folders that its files go to."""

import os
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import Field, field_validator

from crashrisk_pipeline.config import CONFIG_NAME, Settings, validate
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.formats import is_data
from crashrisk_pipeline.ingest.source import Words
from crashrisk_pipeline.store import digest

FOLDER = PurePosixPath(".crashrisk/downloads")


class Remote(Settings):
    preset: str | None = None
    url: Words = ()  # may hold {period}, and $NAME for a variable of the environment
    periods: Words = ()
    socrata: str | None = None
    socrata_where: str | None = None
    around_crashes: int = Field(default=0, ge=0)  # Open-Meteo, at this many points

    @field_validator("url", "socrata")
    @classmethod
    def _is_web_address(cls, given: Any) -> Any:
        for address in [given] if isinstance(given, str) else given:
            if urlsplit(address).scheme not in ("http", "https"):
                raise ValueError("an address must start with https:// or http://.")
        return given

    @property
    def urls(self) -> list[str]:
        return list(dict.fromkeys(url.replace("{period}", p) for url in self.url for p in self.periods or [""]))

    @property
    def folders(self) -> list[PurePosixPath]:
        """One for each address, so that adding another fetches nothing again."""
        if self.around_crashes:
            return [FOLDER / "open-meteo"]
        keys = [(self.socrata, self.socrata_where)] if self.socrata else self.urls
        return [FOLDER / digest(key)[:12] for key in keys]


def file_name(url: str) -> str:
    """The address's last word. It names the file in messages too, since the rest may hold a key."""
    name = Path(Path(unquote(urlsplit(url).path).replace("\\", "/")).name.lstrip(".") or "download")
    return name.name if is_data(name) else f"{name.name}.csv"


def with_keys(url: str) -> str:
    return os.path.expandvars(url)


def remote_of(given: dict[str, Any], preset_urls: list[str], where: str) -> Remote | None:
    """The download that a `[[sources]]` entry asks for, if any."""
    settings = {key: value for key, value in given.items() if key in Remote.model_fields}
    if not settings.keys() - {"preset"}:
        return None
    remote = validate(Remote, settings if "socrata" in settings else {"url": preset_urls} | settings, where)
    if remote.around_crashes and remote.preset != "open-meteo":
        raise UserError(f'{CONFIG_NAME}: {where}: around_crashes needs preset = "open-meteo".')
    if not remote.folders:
        raise UserError(f"{CONFIG_NAME}: {where}: give the url to download from.")
    return remote


def as_local(given: dict[str, Any], remote: Remote) -> dict[str, Any]:
    """The same entry, reading the downloaded files as well as any of its own."""
    local = {key: value for key, value in given.items() if key == "preset" or key not in Remote.model_fields}
    key = "path" if "path" in local else "files"
    own = local.get(key, [])
    return local | {key: [*([own] if isinstance(own, str) else own), *map(str, remote.folders)]}
