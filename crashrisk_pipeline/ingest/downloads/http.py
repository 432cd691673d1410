"""Requests with time-outs and bounded retries. A file is replaced only by a whole and plausible answer."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from crashrisk_pipeline.store import replacing

TIMEOUTS_S = (10, 120)  # to connect, and between two reads
RETRY = Retry(
    total=3,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    retry_after_max=120,
    raise_on_status=False,
)
CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}

logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)  # it logs a retried address, key and all


class DownloadError(Exception):
    """Its message never holds the address."""


@contextmanager
def get(url: str, params: Mapping[str, Any], headers: Mapping[str, str]) -> Iterator[requests.Response]:
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        try:
            headers = {"User-Agent": "crashrisk", **headers}
            with session.get(url, params=params, headers=headers, timeout=TIMEOUTS_S, stream=True) as response:
                if response.status_code not in (200, 304):
                    raise DownloadError(f"the server answered {response.status_code}")
                if response.headers.get("Content-Type", "").startswith("text/html"):
                    raise DownloadError("the server sent a web page and not data")
                yield response
        except requests.exceptions.ChunkedEncodingError:
            raise DownloadError("it was cut short") from None
        except requests.RequestException as error:
            raise DownloadError(f"the server could not be reached ({type(error).__name__})") from None


def _receipt_path(target: Path) -> Path:
    return target.with_name(f".{target.name}.json")


def receipt_of(target: Path) -> dict[str, str]:
    """What was noted when the file was fetched."""
    path = _receipt_path(target)
    return json.loads(path.read_bytes()) if target.exists() and path.exists() else {}


def keep_receipt(target: Path, receipt: Mapping[str, str]) -> None:
    with replacing(_receipt_path(target)) as draft:
        draft.write_text(json.dumps(receipt), encoding="utf-8")


def save(response: requests.Response, target: Path) -> None:
    with replacing(target) as draft:
        with draft.open("wb") as file:
            file.writelines(response.iter_content(2**20))
        if not draft.stat().st_size:
            raise DownloadError("the server sent an empty file")


def fetch_file(url: str, target: Path) -> None:
    """Fetch it, unless the server says that it has not changed."""
    with get(url, {}, receipt_of(target)) as response:
        if response.status_code == 200:
            save(response, target)
            keep_receipt(
                target, {ask: response.headers[got] for got, ask in CONDITIONS.items() if got in response.headers}
            )
