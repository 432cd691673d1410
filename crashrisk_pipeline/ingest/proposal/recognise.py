"""What each file under `raw/` is: its encoding, and the publisher whose layout it has."""

import fnmatch
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import charset_normalizer

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.files import unmatched
from crashrisk_pipeline.ingest.formats import explaining, grids_of
from crashrisk_pipeline.ingest.presets import preset_entries
from crashrisk_pipeline.ingest.sheets import sheets_of
from crashrisk_pipeline.ingest.source import Reading, Source

_SAMPLE_CHARACTERS = 2_000_000
_UNICODE = ("utf-8", "utf-16")
# What spreadsheets save. Among all code pages, a few accented letters fit dozens equally well.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "cp1251", "cp950", "gb18030", "cp932", "cp949"]


def encoding_of(path: Path) -> str | None:
    """None for a file that is plain ASCII, or is not text."""
    as_bytes = Reading(encoding="latin-1")
    with explaining(path.name, as_bytes):
        texts = [grid.text for grid in grids_of(path, as_bytes) if grid.text]
        if not texts:
            return None
        with texts[0]() as text:
            sample = text.buffer.read(_SAMPLE_CHARACTERS)  # type: ignore[attr-defined]
    if len(sample) == _SAMPLE_CHARACTERS:
        sample = sample.rpartition(b"\n")[0]  # so that no character is cut in two
    best = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1).best()
    return best.encoding.replace("_", "-") if best and best.encoding != "ascii" else None


@cache
def _layouts(preset: str) -> list[Source]:
    return [Source.model_validate(entry | {"files": "*"}) for entry in preset_entries(preset)]


def _fits(path: Path, encoding: str | None, presets: list[str]) -> Iterator[tuple[int, str, str | None]]:
    layouts = [(preset, layout) for preset in presets for layout in _layouts(preset)]
    wanted = {name for _, layout in layouts for name in layout.wanted}
    sheets = cache(partial(sheets_of, path, path.name, wanted=wanted))
    for preset, layout in layouts:
        # A publisher's own encoding is surer than a guess, unless the file has been saved again as Unicode.
        is_overruled = encoding in _UNICODE or "encoding" not in layout.model_fields_set
        own = encoding if is_overruled and encoding != layout.encoding else None
        if any(fnmatch.fnmatch(path.name.lower(), name) for name in layout.named):
            yield 0, preset, own
        with suppress(UserError):
            reading = Reading(encoding=own or layout.encoding, preamble=layout.preamble)
            if layout.match and any(not unmatched(sheet, layout) for sheet in sheets(reading)):
                yield len(layout.match), preset, own


def preset_of(path: Path, encoding: str | None, presets: list[str]) -> tuple[str, str | None] | None:
    """The preset that matches by the most columns, and the encoding that it must be told."""
    best = max(_fits(path, encoding, presets), key=lambda fit: fit[0], default=None)
    return best[1:] if best else None
