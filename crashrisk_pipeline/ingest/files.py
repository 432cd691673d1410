"""Which files each source reads."""

import fnmatch
import glob
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from crashrisk_pipeline.config import CONFIG_NAME, Project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.formats import companions, is_data, is_hidden
from crashrisk_pipeline.ingest.presets import source_groups
from crashrisk_pipeline.ingest.sheets import Sheet, sheets_of
from crashrisk_pipeline.ingest.source import Source
from crashrisk_pipeline.ingest.stamps import code_digest, read_index, stamp, write_index
from crashrisk_pipeline.store import digest


@dataclass(frozen=True)
class RawFile:
    path: Path
    name: str  # relative to the project, so that a moved project reads the same
    source: Source = field(compare=False)
    group: str  # files of one group are exports of the same thing


Misfits = dict[str, str | None]  # by file name: the column that keeps it from being a layout that it resembles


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


@lru_cache(maxsize=2**14)
def _lacking(_key: str, file: RawFile) -> list[str]:
    sheets = sheets_of(file.path, file.name, file.source, file.source.wanted)
    return min((unmatched(sheet, file.source) for sheet in sheets), key=len, default=list(file.source.match))


class Layouts:
    """Remembers what each file lacks of a source's `match`, so that a run with nothing changed opens none."""

    def __init__(self, project: Project) -> None:
        self._path = project.state / "parsed" / "layouts.json"
        self._stored = read_index(self._path)
        self._used: dict[str, list[str]] = {}

    def lacking(self, file: RawFile, settings: str) -> list[str]:
        key = digest(file.name, stamp(file.path), settings)
        self._used[key] = self._stored[key] if key in self._stored else _lacking(key, file)
        return self._used[key]

    def save(self) -> None:
        write_index(self._path, self._used)


def _sort_out(project: Project, group: list[Source], label: str, layouts: Layouts) -> tuple[list[RawFile], Misfits]:
    """Give each file to the first source of each table that it matches."""
    taken: dict[object, RawFile] = {}
    misfits: Misfits = {}
    for source in group:
        settings = digest(source.model_dump(), code_digest())
        for path in _candidates(project, source):
            file = RawFile(path, _name(project, path), source, source.preset or label)
            misfits.setdefault(file.name, None)
            if source.named and not any(fnmatch.fnmatch(path.name.lower(), each.lower()) for each in source.named):
                continue
            lacking = layouts.lacking(file, settings) if source.match else []
            if not lacking:
                taken.setdefault((path, source.table, source.fills), file)
            elif 3 * len(lacking) <= len(source.match):
                misfits[file.name] = misfits[file.name] or lacking[0]
    if group and not taken and not any(misfits.values()):
        patterns = " or ".join(pattern.partition("/**")[0] for pattern in group[0].files)
        layout = f" has the columns {', '.join(group[0].match)}" if misfits else " exists"
        raise UserError(f"{CONFIG_NAME}: {label}: no file at {patterns}{layout}. Check the path and the source.")
    return list(taken.values()), misfits


def find_files(project: Project, table: str, layouts: Layouts | None = None) -> tuple[list[RawFile], list[str]]:
    """A table's files, the one that wins last; and the names of those beside them that no source reads."""
    layouts = layouts or Layouts(project)
    groups = [_sort_out(project, group, f"sources[{n}]", layouts) for n, group in enumerate(source_groups(project), 1)]
    read = {file.name for taken, _ in groups for file in taken}
    files, unread = [], set()
    for taken, misfits in groups:
        files += [file for file in taken if file.source.table == table]
        for name in sorted(misfits.keys() - read):
            if misfits[name]:
                raise UserError(
                    f"{name} has no column '{misfits[name]}'. If it was renamed, give its new name under "
                    "[sources.aliases]; to leave the file out, list it in ignore."
                )
            if taken and taken[0].source.table == table:
                unread.add(name)
    return sorted(files, key=lambda file: (file.path.name, file.name)), sorted(unread)


def source_files(project: Project, table: str) -> list[Path]:
    """Every file that a table is made from."""
    files, _ = find_files(project, table)
    return list(dict.fromkeys(path for file in files for path in (file.path, *companions(file.path))))
