"""`crashrisk init`: a first `crashrisk.toml` for the files under `raw/`."""

import fnmatch
import glob
import os
import re
from collections import defaultdict
from itertools import islice
from pathlib import Path

import pyarrow as pa

from crashrisk_pipeline.config import CONFIG_NAME, suggest
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest import moments
from crashrisk_pipeline.ingest.formats import explaining, is_data, is_hidden
from crashrisk_pipeline.ingest.presets import preset_names, project_settings
from crashrisk_pipeline.ingest.proposal.guess import Sample, filled, guesses
from crashrisk_pipeline.ingest.proposal.recognise import encoding_of, preset_of
from crashrisk_pipeline.ingest.proposal.writing import TO_DO, comment, setting, source_lines
from crashrisk_pipeline.ingest.sheets import Sheet, fold, sheets_of
from crashrisk_pipeline.ingest.source import Reading
from crashrisk_pipeline.store import connect

_SAMPLE_CELLS = 2_000_000  # of each layout; `check` reads every row


def _patterns(names: list[str], everything: list[str]) -> str | list[str]:
    """Patterns for these files that next year's will fit too, and that fit no other file."""

    def fits_no_other(pattern: str) -> bool:
        return set(fnmatch.filter(everything, pattern)) <= set(names)

    patterns = []
    for name in names:
        general = re.sub(r"\d+(?![^.]*$)", "*", glob.escape(name))
        patterns.append(general if general != glob.escape(name) and fits_no_other(general) else name)
    patterns = list(dict.fromkeys(patterns))
    return patterns[0] if len(patterns) == 1 else patterns


def _preset_lines(preset: str, encoding: str | None, names: list[str], everything: list[str]) -> list[str]:
    folder = Path(os.path.commonpath([Path(name).parent for name in names or ["raw/*"]])).as_posix()
    is_alone = all(name in names for name in everything if name.startswith(f"{folder}/"))
    path = folder if is_alone else _patterns(names, everything)
    lines = ["[[sources]]", setting("preset", preset), setting("path", path)]
    return lines + ([setting("encoding", encoding)] if encoding else [])


def _sample(sheets: list[Sheet], reading: Reading) -> Sample:
    sample: Sample = {name: [] for name in sheets[0].header if name}
    for sheet in sheets:
        positions = {name: sheet.positions(name, {})[0] for name in sample}
        with explaining(sheet.name, reading):
            for _, cells in islice(sheet.rows(), _SAMPLE_CELLS // len(sheet.header) // len(sheets) + 1):
                if len(cells) >= len(sheet.header) and sum(map(bool, cells)) > 1:
                    for name, position in positions.items():
                        sample[name].append(cells[position].strip())
    return sample


def _date_lines(column: str, values: list[str]) -> list[str]:
    with connect() as db:
        db.execute(moments.MACROS)
        db.register("dates", pa.table({"t": pa.array(set(filled(values)), pa.string())}))
        try:
            moments.spelling_of(db, "t", "from dates", f"the column '{column}'", None)
        except UserError as ambiguous:
            return [*comment(str(ambiguous), TO_DO), '# date_format = "%d/%m/%Y"']
    return []


def _guessed_entries(sheets: dict[str, Sheet], encoding: str | None, everything: list[str]) -> list[list[str]]:
    """The sources for files of one layout, or a comment where none can be guessed."""
    sample = _sample(list(sheets.values()), Reading(encoding=encoding or "utf-8"))
    reading = [setting("files", _patterns(list(sheets), everything))]
    if encoding:
        reading.append(f"{setting('encoding', encoding)} # a guess: see that `check` shows the accents properly")
    entries = []
    for guess in guesses(sample):
        dates = guess.columns.get("date") or guess.columns.get("start_time")
        entries.append(source_lines(guess, sample, reading + (_date_lines(dates, sample[dates]) if dates else [])))
    columns = ", ".join(list(sample)[:40])
    return entries or [comment(f"{', '.join(sheets)} is not read: no table fits its columns ({columns}).", TO_DO)]


def _entries(folder: Path, presets: list[str]) -> tuple[list[list[str]], list[str]]:
    """The lines of each proposed source, and the presets among them."""
    found = glob.glob("raw/**/*", root_dir=folder, recursive=True)  # noqa: PTH207 (follows links)
    paths = {Path(name).as_posix(): folder / name for name in sorted(found)}
    paths = {name: path for name, path in paths.items() if path.is_file() and is_data(path) and not is_hidden(path)}
    known: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    layouts: dict[tuple[frozenset[str], str | None], dict[str, Sheet]] = defaultdict(dict)
    unreadable = []
    for name, path in paths.items():
        try:
            encoding = encoding_of(path)
            if fit := preset_of(path, encoding, presets):
                known[fit].append(name)
                continue
            encoding = None if encoding == "utf-8" else encoding
            for sheet in sheets_of(path, name, Reading(encoding=encoding or "utf-8")):
                if any(sheet.header):
                    layouts[frozenset(map(fold, sheet.header)), encoding].setdefault(name, sheet)
        except UserError as error:
            unreadable.append(comment(str(error), TO_DO))
    entries = [_preset_lines(*fit, names, list(paths)) for fit, names in known.items()]
    for (_, encoding), sheets in layouts.items():
        entries += _guessed_entries(sheets, encoding, list(paths))
    return entries + unreadable, [preset for preset, _ in known]


def propose(folder: Path, preset: str | None = None) -> str:
    """Write the project's `crashrisk.toml`, and return its text."""
    path = folder / CONFIG_NAME
    if path.exists():
        raise UserError(f"{path} exists already, and is left as it is. Move it away to get a new proposal.")
    if preset and preset not in preset_names():
        raise UserError(f"--preset {preset}: no such preset. {suggest(preset, preset_names())}")
    (folder / "raw").mkdir(parents=True, exist_ok=True)
    entries, presets = _entries(folder, sorted(preset_names(), key=lambda name: name != preset))
    if preset and preset not in presets:
        entries, presets = [_preset_lines(preset, None, [], [])], [preset]
    if not entries:
        raise UserError(f"{folder / 'raw'} holds no data files. Put your CSV files, workbooks or GIS layers there.")
    settings = {key: value for name in reversed(presets) for key, value in project_settings(name).items()}
    head = [setting("name", folder.resolve().name), *(setting(*each) for each in settings.items())]
    if "timezone" not in settings:
        head += [f"{TO_DO}give the time zone of the crashes' clock times.", '# timezone = "Europe/London"']
    if "display_units" not in settings:
        head.append('# display_units = "us" # miles and inches in reports')
    text = "\n\n".join("\n".join(lines) for lines in [head, *entries]) + "\n"
    path.write_text(text, encoding="utf-8")
    return text
