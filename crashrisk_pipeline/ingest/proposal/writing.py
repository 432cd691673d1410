"""Proposed sources as commented TOML. A line that starts with TO DO needs the user."""

import textwrap
from collections import Counter
from typing import Any

import tomlkit

from crashrisk_pipeline.ingest.proposal.guess import Guess, Sample
from crashrisk_pipeline.ingest.sheets import fold
from crashrisk_pipeline.ingest.source import inputs_of
from crashrisk_pipeline.ingest.units import metric_unit, us_unit
from crashrisk_pipeline.schema import TABLES

TO_DO = "# TO DO: "
_VALUES_SHOWN = 30


def setting(key: str, value: Any) -> str:
    return tomlkit.dumps({key: value}).strip()


def comment(text: str, first: str = "# ") -> list[str]:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.wrap(printable, 118, initial_indent=first, subsequent_indent="#   ", break_on_hyphens=False)


def _listed(values: Counter[str]) -> str:
    shown = [f'"{value[:40]}" ({count:,})' for value, count in values.most_common(_VALUES_SHOWN)]
    return ", ".join(shown) + (f" and {len(values) - len(shown):,} more" if len(values) > len(shown) else "")


def _attribute_lines(guess: Guess, sample: Sample) -> list[str]:
    others = [name for name in sample if name not in guess.columns.values() and name != "geometry"]
    if others and guess.table == "sites":
        return [
            "# Every other column is a predictor, unless it is listed in outcomes as known only from the crashes.",
            setting("attributes", ["*"]),
        ]
    if not others:
        return []
    return [
        "# These columns go no further. List those to keep and model, and leave out personal details.",
        f"# {setting('attributes', others)}",
    ]


def _unit_lines(guess: Guess) -> list[str]:
    unsure = [ours for ours in guess.columns if us_unit(ours) and ours not in guess.units]
    stated = {ours: unit for ours, unit in guess.units.items() if unit != metric_unit(ours)}
    lines = []
    for ours in unsure:
        theirs, own = guess.columns[ours], metric_unit(ours)
        lines += comment(f"'{theirs}' is read in {own}. If it is not, give its unit under [sources.units].", TO_DO)
    if unsure or stated:
        lines += ["[sources.units]", *(setting(*each) for each in stated.items())]
        lines += [f"# {setting(ours, us_unit(ours))}" for ours in unsure]
    return lines


def _code_lines(guess: Guess) -> list[str]:
    lines = []
    for ours in [name for name in guess.columns if name in guess.codes or name in guess.uncoded]:
        codes = guess.codes.get(ours, {})
        lines += [f"[sources.codes.{ours}]", *(setting(word, theirs) for word, theirs in codes.items())]
        if ours in guess.uncoded:
            words = inputs_of(TABLES[guess.table])[ours].values or ("true", "false")
            values = _listed(guess.uncoded[ours])
            lines += comment(f"'{guess.columns[ours]}' needs codes ({', '.join(words)}) for: {values}.", TO_DO)
            lines += [f"# {setting(word, [])}" for word in words if word not in codes]
    return lines


def source_lines(guess: Guess, sample: Sample, reading: list[str]) -> list[str]:
    """`reading` holds the lines that say which files to read, and how."""
    lines = ["[[sources]]", setting("table", guess.table), *reading, *_attribute_lines(guess, sample)]
    columns = [
        f"# {setting(ours, theirs)}" if ours in ("x", "y") else setting(ours, theirs)
        for ours, theirs in guess.columns.items()
        if fold(ours) != fold(theirs)
    ]
    if "x" in guess.columns:
        lines += comment("the coordinates are not degrees. Give their crs, and take the # off it, x and y.", TO_DO)
        lines.append('# crs = "EPSG:27700"')
    if columns:
        lines += ["[sources.columns] # ours = theirs; a column that already has our name needs no line", *columns]
    return lines + _unit_lines(guess) + _code_lines(guess)
