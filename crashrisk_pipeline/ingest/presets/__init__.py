"""Known publishers. A preset is a TOML file in this folder, of the same `[[sources]]` entries that users write."""

import glob
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from crashrisk_pipeline.config import CONFIG_NAME, Project, suggest, validate
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.downloads.remote import Remote, as_local, remote_of
from crashrisk_pipeline.ingest.source import Reading, Source, as_list
from crashrisk_pipeline.ingest.units import us_unit
from crashrisk_pipeline.schema import TABLES

_FOLDER = Path(__file__).parent
# The user's other settings name columns, so they go to the preset's first table alone.
_FOR_EVERY_TABLE = {*Reading.model_fields, "preset", "ignore", "date_format", "decimal", "timezone", "standard_time"}


def preset_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


@cache
def _preset(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def preset_entries(name: str) -> list[dict[str, Any]]:
    """A preset's entries, each over the file's `[defaults]`. Their `files` are relative to the user's folder."""
    preset = _preset(name)
    return [_overlay(preset.get("defaults", {}), entry) for entry in preset["sources"]]


def project_settings(name: str) -> dict[str, str]:
    """What `init` proposes for a project of this publisher's files, such as its time zone."""
    return _preset(name).get("project", {})


def _overlay(base: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Tables and lists are extended, filters both hold, and anything else is replaced."""
    merged = dict(base)
    for key, value in given.items():
        old = base.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            value = old | value
        elif isinstance(old, list) and key != "header":
            value = old + as_list(value)
        elif old and key == "where":
            value = f"({old}) and ({value})"
        merged[key] = value
    return merged


def _expand(given: dict[str, Any], folder: Path, where: str) -> list[dict[str, Any]]:
    given = dict(given)
    name, table = str(given["preset"]), given.pop("table", None)
    paths = given.pop("path", None) or given.pop("files", "raw")
    if name not in preset_names():
        raise UserError(f"{CONFIG_NAME}: {where}: unknown preset '{name}'. {suggest(name, preset_names())}")
    entries = [entry for entry in preset_entries(name) if table in (None, entry["table"])]
    if not entries:
        raise UserError(f"{CONFIG_NAME}: {where}: the preset {name} has no table '{table}'.")
    expanded = []
    for entry in entries:
        is_main = entry["table"] == entries[0]["table"] and "fills" not in entry
        own = {key: value for key, value in given.items() if is_main or key in _FOR_EVERY_TABLE}
        if entry.get("units") == "us" and isinstance(own.get("units"), dict):
            us_units = {column: unit for column in TABLES[entry["table"]].names if (unit := us_unit(column))}
            own["units"] = us_units | own["units"]
        files = [
            f"{glob.escape(path)}/{entry.get('files', '**/*')}" if (folder / path).is_dir() else path
            for path in map(str, as_list(paths))
        ]
        # Publishers add and drop columns, so a preset insists only on those it matches by.
        optional = [column for column in entry.get("columns", {}) if column not in as_list(own.get("columns", []))]
        expanded.append(_overlay(entry | {"files": files, "optional": optional + entry.get("attributes", [])}, own))
    return expanded


def _remote(given: dict[str, Any], where: str) -> Remote | None:
    preset = _preset(given["preset"]) if given.get("preset") in preset_names() else {}
    return remote_of(given, preset.get("url", []), where)


def remotes_of(project: Project) -> list[Remote]:
    return [remote for n, given in enumerate(project.sources, 1) if (remote := _remote(given, f"sources[{n}]"))]


def sources_on_disk(project: Project) -> list[dict[str, Any]]:
    """The project's `[[sources]]`, without those that have yet to be downloaded."""
    remotes = [_remote(given, f"sources[{n}]") for n, given in enumerate(project.sources, 1)]
    return [
        given
        for given, remote in zip(project.sources, remotes, strict=True)
        if not remote or any(any((project.folder / folder).glob("[!.]*")) for folder in remote.folders)
    ]


def source_groups(project: Project) -> list[list[Source]]:
    """For each `[[sources]]` of the project: itself, or its preset's entries."""
    groups: list[list[Source]] = []
    for number, given in enumerate(project.sources, 1):
        where = f"sources[{number}]"
        if remote := _remote(given, where):
            # Weather around the crashes is fetched after they are read, so at first there is none.
            if remote.around_crashes and not any((project.folder / remote.folders[0]).glob("[!.]*.csv")):
                groups.append([])
                continue
            given = as_local(given, remote)
        entries = _expand(given, project.folder, where) if "preset" in given else [given]
        groups.append([validate(Source, entry, where) for entry in entries])
    return groups


def sources_of(project: Project) -> list[Source]:
    """The project's sources, validated, with presets expanded."""
    return [source for group in source_groups(project) for source in group]
