"""Rows of several files that describe the same thing."""

from itertools import combinations
from typing import Any

from crashrisk_pipeline.ingest.ledger import Ledger
from crashrisk_pipeline.ingest.parse import FILTERED
from crashrisk_pipeline.schema import MODE, SEVERITY, Column
from crashrisk_pipeline.store import identifier, literal

# Files of these tables often hold different quantities of one key, so a blank does not replace a value.
_MERGED = ("readings", "weather", "detectors")


def _rank(column: Column, value: str) -> str:
    """The schema lists severities from the worst, and road users from the most vulnerable."""
    words = ", ".join(map(literal, column.values))
    return f"coalesce(list_position([{words}], {value}), case when {value} is null then 99 else 98 end)"


def combined(ledger: Ledger, name: str) -> str:
    """SQL for a column's one value over several rows of a file: the worst, the sum, or else the first."""
    for column in (SEVERITY, MODE):
        if name == column.name:
            return f"arg_min({name}, ({_rank(column, name)}::bigint << 40) + _line)"
    if name in ("killed", "injured"):
        summed = ledger.parts_where(lambda source: name in source.add_up)
        return f"(case when list_contains({summed}::int[], _part) then sum({name}) else max({name}) end)::integer"
    return f"arg_min({name}, _line)"


def _overlapping_parts(ledger: Ledger, key: tuple[str, ...]) -> list[int]:
    """The files that may share a key. Those of different years or days cannot, and stay out of the costly steps."""
    ranges = ", ".join(f"(min({name}), max({name}), count({name}) < count(*))" for name in key)
    spans = ledger.db.sql(f"select _part, {ranges} from ({ledger.rows}) group by _part").fetchall()

    def meet(one: tuple[Any, ...], other: tuple[Any, ...]) -> bool:
        if one[2] and other[2]:
            return True
        return None not in (one[0], other[0]) and one[0] <= other[1] and other[0] <= one[1]

    pairs = [(one[0], other[0]) for one, other in combinations(spans, 2) if all(map(meet, one[1:], other[1:]))]
    return sorted({part for pair in pairs for part in pair})


def supersede(ledger: Ledger) -> None:
    """Where files share a key, keep the rows of the last. Rows of one file never replace each other."""
    key, table = ledger.table.key, ledger.table.name
    parts = _overlapping_parts(ledger, key) if len(ledger.parts) > 1 else []
    if not parts:
        return
    same = ", ".join(key)
    shared, alone = (f"from ({ledger.rows}) where _part {verb} ({str(parts)[1:-1]})" for verb in ("in", "not in"))
    if table == "parties":  # drivers and pedestrians may come from different sources
        same += f", [{', '.join(literal(file.group) for file, _ in ledger.parts)}][_part + 1]"
    if not ledger.may_repeat(same, shared):
        return
    if table in _MERGED:
        latest = [name if name in key else f"arg_max({name}, _at) as {name}" for name in ledger.columns]
        last = f"""select (max(_at) >> 40)::integer as _part, max(_at) & ((1::bigint << 40) - 1) as _line,
                {", ".join(latest)}
            from (select *, (_part::bigint << 40) + _line as _at from ({shared})) group by {same}"""
    else:
        last = f"from ({shared}) qualify _part = max(_part) over (partition by {same})"
    ledger.replace(f"({alone}) union all by name ({last})")


def part_repeated_hours(ledger: Ledger, project_zone: str) -> None:
    """When the clocks go back, two rows in local time get the later hour's stamp. The first is the hour before."""
    zones = [literal(file.source.timezone or project_zone) for file, _ in ledger.parts]
    local = f"timezone([{', '.join(zones)}][_part + 1], ({{}})::timestamptz)"
    same = "_part, station, latitude, longitude, end_utc"
    if ledger.may_repeat(same, f"from ({ledger.rows}) where end_utc is not null"):
        ledger.replace(
            f"""select * replace (case when _line < max(_line) over (partition by {same})
                and {local.format("end_utc")} = {local.format("end_utc - interval 1 hour")}
                then end_utc - interval 1 hour else end_utc end as end_utc) from ({ledger.rows})"""
        )


def _filled(name: str) -> str:
    if name == MODE.name:
        return f"case when {_rank(MODE, 'given.mode')} < {_rank(MODE, 'main.mode')} then given.mode else main.mode end"
    return f"coalesce(main.{name}, given.{name})"


def fill(ledger: Ledger) -> None:
    """Fill blanks from the sources that have `fills`. Their rows count as superseded, or filtered if nothing agrees."""
    for source in {id(file.source): file.source for file, _ in ledger.parts if file.source.fills}.values():
        key, parts = ", ".join(source.fills), ledger.parts_where(source.__eq__)
        offered = {name for part in parts for name in ledger.parts[part][1].columns}
        offered |= {identifier(each.name) for part in parts for each in ledger.parts[part][1].attributes}
        names = [name for name in ledger.columns if name in offered - set(source.fills)]
        given = ledger.kept_in(parts)
        agree = " and ".join(f"main.{name} = given.{name}" for name in source.fills)
        idle = f"({given}) given anti join ({ledger.rows}) main on {agree}"
        ledger.drop(f"select *, '{FILTERED}' as _verdict from {idle}")
        if names:
            ledger.replace(
                f"""select main.* replace ({", ".join(f"{_filled(name)} as {name}" for name in names)})
                from ({ledger.rows}) main left join (
                    select {key}, {", ".join(f"{combined(ledger, name)} as {name}" for name in names)}
                    from ({given}) group by _part, {key} qualify _part = max(_part) over (partition by {key})
                ) given on {agree}"""
            )
