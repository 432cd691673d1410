"""Numbers, whether their decimal mark is a point or a comma."""

import unicodedata

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.mapping import DEGREES, Mapping
from crashrisk_pipeline.store import Connection, literal

MOSTLY = 0.9  # the share of its values that makes an attribute a number


_MINUS_THEN_GROUPING = "\u2212 \u00a0\u202f'"
_WIDE = "".join(map(chr, range(0xFF01, 0xFF5F)))


def narrow(text: str) -> str:
    """SQL for text with ASCII in place of the full-width letters and digits of East Asian keyboards."""
    translated = f"translate({text}, {literal(_WIDE)}, {literal(unicodedata.normalize('NFKC', _WIDE))})"
    return f"case when strlen({text}) = length({text}) then {text} else {translated} end"


def _grouped(mark: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+"


def _shows(text: str, mark: str, other: str) -> str:
    """Whether a value can be read only with `mark` as its decimal mark."""
    with_decimals = rf"[-+]?[\d{other} ]*\{mark}\d+"
    return f"""(regexp_full_match({text}, '{with_decimals}') and not regexp_full_match({text}, '{_grouped(mark)}')
                or regexp_full_match({text}, '{_grouped(other)}\\{other}\\d{{3}}'))"""


def decimal_marks(db: Connection, mapping: Mapping, numbers: list[int]) -> dict[int, str]:
    """For a sheet with commas in its numbers: each column's mark, by its own values or else by its neighbours'."""
    facts = ", ".join(
        f"""(bool_or({_shows(f"t{n}", ".", ",")}), bool_or({_shows(f"t{n}", ",", ".")}),
            min(t{n}) filter (regexp_full_match(t{n}, '[-+]?[1-9]\\d{{0,2}}[.,]\\d{{3}}')),
            avg(regexp_full_match(t{n}, '[-+\\d.,eE ]+')::int))"""
        for n in numbers
    )
    rows = dict(zip(numbers, db.sql(f"select {facts} from texts").fetchall()[0], strict=True))
    rows = {n: row for n, row in rows.items() if not mapping.columns[n].is_attribute or (row[3] or 0) >= MOSTLY}
    shown = {n: {mark for mark, is_shown in zip(".,", row, strict=False) if is_shown} for n, row in rows.items()}
    marks = {}
    for n, (_, _, doubtful, _) in rows.items():
        mapped, candidates = mapping.columns[n], shown[n] or set().union(*shown.values())
        if len(candidates) == 1:
            marks[n] = candidates.pop()
        elif doubtful and (candidates or "," in doubtful) and mapped.column.name not in DEGREES:
            raise UserError(
                f"{mapping.sheet.name}: '{doubtful}' in '{mapped.theirs}' may have decimals or thousands. "
                'Give its source decimal = "," or decimal = ".".'
            )
    return marks


def degrees(text: str) -> str:
    """SQL for a coordinate, which may also be written as 24°09'32"N."""
    pattern = literal(r"""^(-?)(\d+) ?[°º] ?(?:([\d.]+) ?['′] ?(?:([\d.]+) ?(?:["″]|'')?)?)? ?([NSEW]?)$""")
    sign, whole, minutes, seconds, side = (f"regexp_extract({text}, {pattern}, {group})" for group in range(1, 6))
    fraction = f"coalesce(try_cast({minutes} as double), 0) / 60 + coalesce(try_cast({seconds} as double), 0) / 3600"
    size = f"round(try_cast({whole} as double) + {fraction}, 8)"
    return f"coalesce({number(text, None)}, {size} * if({sign} = '-' or {side} in ('S', 'W'), -1, 1))"


def number(text: str, mark: str | None) -> str:
    """SQL for a finite double. Without a `mark`, either is decimal."""
    tidy = f"rtrim(translate({narrow(text)}, {literal(_MINUS_THEN_GROUPING)}, '-'), '%')"
    tidy = rf"regexp_replace({tidy}, '^\((.+)\)$|^(.+)-$', '-\1\2')"  # accountants' negatives
    if mark:
        other = "," if mark == "." else "."
        is_grouped = f"regexp_full_match({tidy}, '{_grouped(other)}(\\{mark}\\d*)?')"
        tidy = f"case when {is_grouped} then replace({tidy}, '{other}', '') else {tidy} end"
    has_words = rf"regexp_matches({text}, '[^\PLeE]')"  # such text is common, and tidying it is slow
    careful = f"case when not {has_words} then try_cast(replace({tidy}, ',', '.') as double) end"
    if mark == ",":
        quick = f"case when not contains({text}, '.') then try_cast(replace({text}, ',', '.') as double) end"
        return f"coalesce({quick}, {careful})"
    return f"coalesce(try_cast({text} as double), {careful})"
