"""Parses are kept by file, so that a changed file is the only one read again."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.ingest.files import Layouts, RawFile, find_files
from crashrisk_pipeline.ingest.formats import companions
from crashrisk_pipeline.ingest.parse import Parsed, parse_file
from crashrisk_pipeline.ingest.stamps import code_digest, read_index, stamp, write_index
from crashrisk_pipeline.store import digest, file_digest, replacing

_PARSES = TypeAdapter(list[Parsed])


def _keys(project: Project, folder: Path, files: list[RawFile]) -> list[str]:
    """What each file's parse depends on. A file is hashed again only when its size or times have changed."""
    index = folder / "contents.json"
    known = read_index(index)
    contents, keys = {}, []
    for file in files:
        paths = [file.path, *companions(file.path)]
        state = digest(file.name, [stamp(path) for path in paths])
        contents[state] = known.get(state) or [file_digest(path) for path in paths]
        settings = file.source.model_dump(exclude={"files", "ignore"})
        keys.append(digest(contents[state], file.name, settings, project.timezone, code_digest()))
    write_index(index, contents)
    return keys


def fingerprint(project: Project, table: str) -> str:
    """Changes when, and only when, the table would."""
    layouts = Layouts(project)
    files, unread = find_files(project, table, layouts)
    layouts.save()
    return digest(_keys(project, project.state / "parsed" / table, files), unread)


def _stored(index: Path) -> list[Parsed] | None:
    try:
        parses = _PARSES.validate_json(index.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return parses if all((index.parent / parsed.parquet).is_file() for parsed in parses) else None


def _parse_once(project: Project, folder: Path, file: RawFile, key: str) -> list[tuple[RawFile, Parsed]]:
    index = folder / f"{key}.json"
    parses = _stored(index)
    if parses is None:
        parses = parse_file(file, project.timezone, folder / key)
        with replacing(index) as draft:
            draft.write_bytes(_PARSES.dump_json(parses))
    return [(file, parsed) for parsed in parses]


def cached_parses(project: Project, folder: Path, files: list[RawFile]) -> list[tuple[RawFile, Parsed]]:
    """Parse the files that have changed, and forget those that are gone."""
    keys = _keys(project, folder, files)
    with ThreadPoolExecutor(2) as pool:  # one file is unpacked and planned while another is read
        found = [part for parts in pool.map(partial(_parse_once, project, folder), files, keys) for part in parts]
    live = {*keys, "contents"}
    for path in folder.glob("*"):
        if path.name.partition(".")[0] not in live:
            _remove(path)
    return found


def _remove(path: Path) -> None:
    if path.is_dir():  # the scratch folder of a killed run
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
