"""Which files each source reads."""

import fnmatch
import glob
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from crashrisk_pipeline.config import CONFIG_NAME, Project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.formats import companions, is_data, is_hidden
from crashrisk_pipeline.ingest.presets import source_groups
from crashrisk_pipeline.ingest.sheets import Sheet, sheets_of
from crashrisk_pipeline.ingest.source import Source


@dataclass(frozen=True)
class RawFile:
    path: Path
    name: str  # relative to the project, so that a moved project reads the same
    source: Source
    group: str  # files of one group are exports of the same thing


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file's content may have."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _name(project: Project, path: Path) -> str:
    return (path.relative_to(project.folder) if path.is_relative_to(project.folder) else path).as_posix()


def _any_case(pattern: str) -> str:
    """`*.csv` finds `A.CSV` on every system, as it does on Windows."""
    stem, dot, suffix = pattern.rpartition(".")
    return stem + dot + "".join(f"[{c.lower()}{c.upper()}]" for c in suffix) if dot and suffix.isalpha() else pattern


def _candidates(project: Project, source: Source) -> list[Path]:
    found: set[Path] = set()
    for pattern in source.files:
        if (project.folder / pattern).is_file():
            found.add(project.folder / pattern)
            continue
        if (project.folder / pattern).is_dir():
            pattern = f"{glob.escape(pattern)}/**/*"
        names = glob.glob(_any_case(pattern), root_dir=project.folder, recursive=True)  # noqa: PTH207 (follows links)
        paths = [project.folder / name for name in names]
        found.update(path for path in paths if path.is_file() and (is_data(path) or not pattern.endswith("*")))
    return sorted(
        path
        for path in found
        if not is_hidden(path) and not any(fnmatch.fnmatch(path.as_posix(), f"*/{name}") for name in source.ignore)
    )


def unmatched(sheet: Sheet, source: Source) -> list[str]:
    """The columns of the source's `match` that a sheet lacks."""
    return [name for name in source.match if not sheet.has(name, source.aliases)]


@lru_cache(maxsize=4096)
def _lacking(path: Path, name: str, _stamp: tuple[int, ...], settings: str) -> list[str]:
    source = Source.model_validate_json(settings)
    lacking = [unmatched(sheet, source) for sheet in sheets_of(path, name, source, source.wanted)]
    return min(lacking, key=len, default=list(source.match))


def _sort_out(project: Project, group: list[Source], label: str) -> tuple[list[RawFile], list[str]]:
    """Give each file to the sources that it matches. Also returns the names of the files that match none."""
    taken: list[RawFile] = []
    near_misses: dict[str, list[str]] = {}
    seen: set[str] = set()
    for source in group:
        settings = source.model_dump_json(exclude_unset=True)
        for path in _candidates(project, source):
            name = _name(project, path)
            seen.add(name)
            if source.named and not any(fnmatch.fnmatch(path.name.lower(), each.lower()) for each in source.named):
                continue
            lacking = _lacking(path, name, stamp(path), settings) if source.match else []
            if not lacking:
                use = (path, source.table, source.fills)
                if not any((file.path, file.source.table, file.source.fills) == use for file in taken):
                    taken.append(RawFile(path, name, source, source.preset or label))
            elif len(lacking) < len(source.match) / 2:
                near_misses.setdefault(name, lacking)
    unread = sorted(seen - {file.name for file in taken})
    for name in unread:
        if name in near_misses:
            raise UserError(
                f"{name} has no column '{near_misses[name][0]}'. If it was renamed, give its new name under "
                f"[sources.aliases]; to leave the file out, list it in ignore."
            )
    if not taken:
        patterns = " or ".join(pattern.partition("/**")[0] for pattern in group[0].files)
        layout = f" has the columns {', '.join(group[0].match)}" if unread else " exists"
        raise UserError(f"{CONFIG_NAME}: {label}: no file at {patterns}{layout}. Check the path and the source.")
    return taken, unread


def find_files(project: Project, table: str) -> tuple[list[RawFile], list[str]]:
    """A table's files, the one that wins last; and the files beside them that nothing recognised."""
    files, unread = [], []
    for number, group in enumerate(source_groups(project), 1):
        if any(source.table == table for source in group):
            taken, left = _sort_out(project, group, f"sources[{number}]")
            files += [file for file in taken if file.source.table == table]
            unread += left if taken[0].source.table == table else []
    return sorted(files, key=lambda file: (file.path.name, file.name)), unread


def source_files(project: Project, table: str) -> list[Path]:
    """Every file that a table is made from."""
    files, _ = find_files(project, table)
    return list(dict.fromkeys(path for file in files for path in (file.path, *companions(file.path))))
