"""`crashrisk.toml`: a project's settings, and the errors that a mistake in them gives."""

import difflib
import tomllib
import zoneinfo
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from crashrisk_pipeline.errors import UserError

CONFIG_NAME = "crashrisk.toml"


class Settings(BaseModel):
    """A table of `crashrisk.toml`. An unknown key is an error that suggests the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_key(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise ValueError(f"unknown setting '{key}'. {suggest(key, known)}")
        return given


S = TypeVar("S", bound=Settings)


def suggest(word: str, known: list[str]) -> str:
    nearest = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Known: {', '.join(known)}."


def validate(model: type[S], given: Mapping[str, Any], where: str = "") -> S:
    """Read one table of the settings; `where` is its name in the file."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in (where, *first["loc"]) if part != "")
        cause = first["msg"].removeprefix("Value error, ")
        raise UserError(": ".join(filter(None, (CONFIG_NAME, place, cause)))) from None


def check_timezone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        nearest = difflib.get_close_matches(name, zoneinfo.available_timezones(), n=1) or ["Europe/London"]
        raise ValueError(f"unknown time zone '{name}'. Use a name such as '{nearest[0]}'.") from None
    return name


class Locating(Settings):
    radius_m: float = Field(default=30, ge=1, le=1000)  # crashes this near a location's first crash belong to it
    section_km: float = Field(default=0.1, ge=0.001)  # the length of a location that is known by route and position
    snap_m: float = Field(default=50, gt=0)  # how far a crash may lie from a road and take its route and position


class Geocoder(Settings):
    """An outside service for what cannot be located offline. Its key is read from the environment, never from here."""

    provider: Literal["nominatim", "photon", "arcgis", "google", "mapbox"]
    url: str | None = Field(default=None, pattern=r"^https?://[^@?#\s]+$")  # the user's own server
    region: str = ""  # added to every query, such as "Leeds, UK"
    user_agent: str = "crashrisk"
    delay_s: float = Field(default=0, ge=0)  # between requests; a public service's own minimum always holds
    minutes: float = Field(default=30, gt=0)  # spent on lookups in one run; the next run goes on


class Weather(Settings):
    stations: int = Field(default=3, ge=1)
    within_km: float = Field(default=30, gt=0)


class Project(Settings):
    folder: Path
    name: str = "Road safety report"
    timezone: str = "UTC"
    display_units: Literal["metric", "us"] = "metric"
    years: tuple[int, ...] | None = None
    simulated: bool = False
    base_map: str | None = None
    nightly: str = "0 2 * * *"
    workers: int | None = Field(default=None, ge=1)
    dask_scheduler: str | None = None
    locating: Locating = Locating()
    geocoder: Geocoder | None = None
    weather: Weather = Weather()
    # Validated by their readers: `ingest` knows the source language, and each study its own settings.
    sources: tuple[dict[str, Any], ...] = ()
    studies: dict[str, dict[str, Any]] = {}

    _known_timezone = field_validator("timezone")(check_timezone)

    @property
    def output(self) -> Path:
        return self.folder / "output"

    @property
    def state(self) -> Path:
        return self.folder / ".crashrisk"


def load_project(folder: Path) -> Project:
    path = folder / CONFIG_NAME
    if not path.is_file():
        raise UserError(f"{path} does not exist. Put your files in {folder / 'raw'} and run: crashrisk init {folder}")
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not valid TOML in UTF-8: {error}") from None
    return validate(Project, {**given, "folder": folder.resolve()})
