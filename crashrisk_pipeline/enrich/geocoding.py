"""The last resort: an outside geocoder, asked only when the user names one, and never twice for one place."""

import logging
import os
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from crashrisk_pipeline.config import Geocoder, Project
from crashrisk_pipeline.enrich.earth import in_space
from crashrisk_pipeline.enrich.places import SAME_PLACE_M, among, move, note
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.store import Connection

KEY_VARIABLE = "CRASHRISK_GEOCODER_KEY"
FAILURES_IN_A_ROW = 3  # an outage: the rest waits for the next run
RETRY_WAIT_S = 2.0
_PENDING = "geocoder-pending"  # a file that is there while lookups remain

FOUND = "found"
NOT_FOUND = "The geocoder does not know the place"
INEXACT = "The geocoder found only a street or an area"
AMBIGUOUS = "The geocoder found more than one such place"


@dataclass(frozen=True)
class Provider:
    host: str
    delay_s: float  # between requests to `host`
    # Whether a raw result is of the kind asked for. The middle of a street is never accepted.
    is_address: Callable[[dict[str, Any]], bool]
    is_junction: Callable[[dict[str, Any]], bool] | None = None  # None where junctions cannot be searched
    needs_key: bool = False
    options: dict[str, Any] = field(default_factory=dict)


PROVIDERS = {
    # Its usage policy allows scripts that run on a schedule four requests a minute. Ranks 28 to 30 are buildings.
    "nominatim": Provider(
        "nominatim.openstreetmap.org",
        15,
        lambda raw: int(raw.get("place_rank", 30)) >= 28 and raw.get("class") not in ("highway", "boundary"),
    ),
    "photon": Provider("photon.komoot.io", 1, lambda raw: "housenumber" in raw["properties"]),
    "arcgis": Provider(
        "geocode.arcgis.com",
        1,
        lambda raw: raw["attributes"]["Addr_type"] in ("PointAddress", "StreetAddress", "Subaddress", "DistanceMarker"),
        lambda raw: raw["attributes"]["Addr_type"] == "StreetInt",
        options={"out_fields": "Addr_type"},
    ),
    "google": Provider(
        "maps.googleapis.com",
        0.1,
        lambda raw: raw["geometry"]["location_type"] in ("ROOFTOP", "RANGE_INTERPOLATED"),
        lambda raw: "intersection" in raw["types"],
        needs_key=True,
    ),
    "mapbox": Provider(
        "api.mapbox.com",
        0.2,
        lambda raw: raw["properties"].get("accuracy") in ("rooftop", "parcel", "point", "interpolated"),
        lambda raw: raw["properties"].get("accuracy") == "intersection",
        needs_key=True,
    ),
}


def lookups_pending(project: Project) -> bool:
    """Whether an outage or the time limit left lookups undone, so that locating must run again on the same inputs."""
    return project.geocoder is not None and (project.state / _PENDING).exists()


def geocode(db: Connection, project: Project, settings: Geocoder) -> None:
    """Look up the junctions and addresses that still have no coordinates, those with deaths first."""
    provider = PROVIDERS[settings.provider]
    wanting = "latitude is null and key is not null and not is_ambiguous"
    if provider.is_junction is None:
        junctions = f"{wanting} and kind = 'junction'"
        note(db, f"The {settings.provider} geocoder cannot search for junctions", junctions, "name", is_reason=True)
        wanting += " and kind = 'address'"
    crashes = db.execute(
        f"""
        select point, kind, concat_ws(', ', key, coalesce(area, district), nullif($region, '')) as place,
            concat_ws(', ', min(name) over (partition by place), if(area is null, district, null), nullif($region, ''))
                as query
        from places where {wanting} order by coalesce(killed > 0 or severity = 'K', false) desc, year desc, point
        """,
        {"region": settings.region},
    ).df()

    project.state.mkdir(parents=True, exist_ok=True)
    (project.state / _PENDING).touch()
    with closing(Cache(project, settings)) as cache:
        known = cache.read()
        tasks = crashes.drop_duplicates("place").merge(known, how="left", on="place").fillna({"failures": 0})
        # Whatever failed before goes last, so that a query that the service chokes on cannot block the others.
        tasks = tasks[tasks["answer"].isna()].sort_values("failures", kind="stable")
        why_undone = _work_through(tasks, cache, settings) if len(tasks) else None
        crashes = crashes.merge(cache.read(), how="left", on="place")
    if why_undone is None:
        (project.state / _PENDING).unlink()

    move(db, crashes[crashes["answer"] == FOUND], "geocoder")
    answers = crashes["answer"].fillna(f"Not looked up yet ({why_undone}); the next run goes on")
    for answer, group in crashes[answers != FOUND].groupby(answers):
        note(db, answer, among(db, group), "name", is_reason=True)


class Cache:
    """Every answer that a service gave, kept for good and written as it arrives. A failure is not an answer."""

    def __init__(self, project: Project, settings: Geocoder) -> None:
        self.service = f"{settings.provider} {settings.url or ''}".strip()
        self.file = sqlite3.connect(project.state / "geocoder.sqlite", isolation_level=None)
        self.file.execute("""
            create table if not exists lookups (
                service text, place text, answer text, latitude real, longitude real, failures integer default 0,
                primary key (service, place))
        """)

    def read(self) -> pd.DataFrame:
        types = {"place": "str", "answer": "str", "latitude": float, "longitude": float, "failures": float}
        query = f"select {', '.join(types)} from lookups where service = ?"
        return pd.read_sql(query, self.file, params=[self.service], dtype=types)

    def answered(self, place: str, answer: str, latitude: float | None, longitude: float | None) -> None:
        self.file.execute(
            "replace into lookups values (?, ?, ?, ?, ?, 0)", (self.service, place, answer, latitude, longitude)
        )

    def failed(self, place: str) -> None:
        self.file.execute(
            "insert into lookups (service, place, failures) values (?, ?, 1) "
            "on conflict (service, place) do update set failures = failures + 1",
            (self.service, place),
        )

    def close(self) -> None:
        self.file.close()


def _work_through(tasks: pd.DataFrame, cache: Cache, settings: Geocoder) -> str | None:
    """Ask for each place in turn. Returns why some were left, or None."""
    from geopy.exc import GeocoderAuthenticationFailure, GeocoderInsufficientPrivileges, GeopyError

    provider, client = PROVIDERS[settings.provider], _client(settings)
    is_public = settings.url is None or urlsplit(settings.url).hostname == provider.host
    delay_s = max(settings.delay_s, provider.delay_s if is_public else 0)
    deadline = time.monotonic() + settings.minutes * 60
    queue, failures, wait_s = deque(tasks.itertuples()), 0, 0.0
    while queue:
        if time.monotonic() + wait_s > deadline:
            return "the time for lookups ran out"
        time.sleep(wait_s)
        task = queue.popleft()
        try:
            with _no_logging():
                results = client.geocode(task.query, exactly_one=False, **provider.options) or []
            answer = _judge(results, provider.is_junction if task.kind == "junction" else provider.is_address)
        # An error's text can hold the address of the request, and so the key. Only its kind is ever shown.
        except (GeocoderAuthenticationFailure, GeocoderInsufficientPrivileges):
            return f"the geocoder refused us: check {KEY_VARIABLE} and geocoder.user_agent"
        except (GeopyError, AttributeError, LookupError, TypeError, ValueError) as error:  # or a reply in another shape
            cache.failed(task.place)
            queue.append(task)
            failures += 1
            if failures == FAILURES_IN_A_ROW:
                return f"the geocoder failed with {type(error).__name__}"
            wait_s = max(delay_s, getattr(error, "retry_after", None) or RETRY_WAIT_S)
        else:
            cache.answered(task.place, *answer)
            failures, wait_s = 0, delay_s
    return None


def _client(settings: Geocoder) -> Any:
    from geopy.adapters import RequestsAdapter
    from geopy.geocoders import get_geocoder_for_service

    # The adapter's own retries would slip past the rate limit, and sleep for as long as a server asks.
    adapter = partial(RequestsAdapter, max_retries=0)
    options: dict[str, Any] = {"user_agent": settings.user_agent, "timeout": 20, "adapter_factory": adapter}
    if settings.url:
        options["scheme"], options["domain"] = settings.url.split("://", 1)
    if PROVIDERS[settings.provider].needs_key:
        options["api_key"] = os.environ.get(KEY_VARIABLE)
        if not options["api_key"]:
            raise UserError(
                f"The {settings.provider} geocoder needs a key. Set the environment variable {KEY_VARIABLE}."
            )
    return get_geocoder_for_service(settings.provider)(**options)


@contextmanager
def _no_logging() -> Iterator[None]:
    """geopy and urllib3 log the address of each request, key included."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)


def _judge(results: list[Any], is_exact: Any) -> tuple[str, float | None, float | None]:
    exact = [result for result in results if is_exact(result.raw)]
    if not exact:
        return INEXACT if results else NOT_FOUND, None, None
    scores = [result.raw.get("score", result.raw.get("relevance")) for result in exact]
    best = [
        (result.latitude, result.longitude) for result, score in zip(exact, scores, strict=True) if score == scores[0]
    ]
    xyz = in_space(pd.DataFrame(best, columns=["latitude", "longitude"]))
    if np.linalg.norm(xyz - xyz[0], axis=1).max() > SAME_PLACE_M:
        return AMBIGUOUS, None, None
    return FOUND, *best[0]
