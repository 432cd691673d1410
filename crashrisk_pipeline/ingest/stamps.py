"""Telling cheaply whether a file, or the code that read it, has changed."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from crashrisk_pipeline import schema
from crashrisk_pipeline.store import digest, file_digest, replacing


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file's content may have."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def code_digest() -> str:
    return digest([file_digest(path) for path in (Path(schema.__file__), *sorted(Path(__file__).parent.glob("*.py")))])


def read_index(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def write_index(path: Path, index: dict[str, Any]) -> None:
    if index != read_index(path):
        with replacing(path) as draft:
            draft.write_text(json.dumps(index), encoding="utf-8")
