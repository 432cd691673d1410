"""Which rows are one crash, and which crash a party was in."""

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.combine import combined
from crashrisk_pipeline.ingest.ledger import Ledger
from crashrisk_pipeline.ingest.parse import FILTERED
from crashrisk_pipeline.store import literal

_PLACE = "round(latitude, 5), round(longitude, 5), route, round(position_km, 3), street, cross_street, address"


def _numbered(name: str, number: str) -> str:
    return f"case when {number} > 1 then {name} || '-' || {number} else {name} end"


def _is_among(parts: list[int]) -> str:
    return f"list_contains({parts}::int[], _part)"


def _generate_ids(ledger: Ledger) -> None:
    """From date, time, place and order of occurrence, so that two exports give a crash the same id."""
    names = ", ".join(literal(parsed.name) for _, parsed in ledger.parts)
    # A crash with neither date nor place is like no crash of another file.
    likeness = f"""concat_ws('|', time, {_PLACE}, district,
        case when date is null and concat({_PLACE}) = '' then [{names}][_part + 1] end)"""
    ledger.replace(
        f"""select * exclude (_stem) replace (coalesce(crash_id,
            {_numbered("_stem", "row_number() over (partition by _part, _stem order by _line)")}) as crash_id)
        from (select *, case when crash_id is null then
                coalesce(strftime(date, '%Y%m%d'), year::varchar) || '-' || left(md5({likeness}), 12) end as _stem
              from ({ledger.rows}))"""
    )


def _one_row_a_crash(ledger: Ledger) -> None:
    """Rows of a file that share an id are one crash's parties, unless their dates or times differ."""
    distinct = _is_among(ledger.parts_where(lambda source: source.number_repeats))
    ledger.replace(
        f"""select *, dense_rank() over (partition by _part, year, crash_id order by _first) as _number
        from (select *, case when {distinct} then _line
                             else min(_line) over (partition by _part, year, crash_id, date, time) end as _first
              from ({ledger.rows}))"""
    )
    repeats = f"select _part, crash_id as example from ({ledger.rows}) where not {distinct} and"
    ledger.note("crash_id", "repeats with another date or time: kept and numbered", f"{repeats} _number > 1")
    ledger.note("crash_id", "repeats with the same date and time: one crash", f"{repeats} _line > _first")
    values = ", ".join(f"{combined(ledger, name)} as {name}" for name in ledger.columns[2:])
    ledger.replace(
        f"""select _part, _first as _line, {_numbered("crash_id", "_number")} as crash_id, year, {values}
        from ({ledger.rows}) group by _part, _first, _number, crash_id, year"""
    )


def _refuse_restarting_ids(ledger: Ledger) -> None:
    """Files that each number their crashes from 1 would replace one another."""
    clash = ledger.db.sql(
        f"""select earlier._part, later._part, min(crash_id) filter (earlier.date <> later.date)
        from ({ledger.rows}) earlier join ({ledger.rows}) later using (year, crash_id)
        where earlier._part < later._part group by all
        having count(*) filter (earlier.date <> later.date) > greatest(2, 0.5 * count(*)) order by all"""
    ).fetchall()
    if clash:
        earlier, later = (ledger.parts[part][1].name for part in clash[0][:2])
        raise UserError(
            f"{earlier} and {later} give the same ids, such as '{clash[0][2]}', to crashes of different dates. "
            'Make the id unique within a year, as in crash_id = ["Month", "Serial"] or ["_file", "Serial"].'
        )


def identify_crashes(ledger: Ledger) -> None:
    if ledger.has(f"from ({ledger.rows}) where crash_id is null"):
        _generate_ids(ledger)
    if ledger.may_repeat("year, crash_id"):
        if ledger.may_repeat("_part, year, crash_id"):
            _one_row_a_crash(ledger)
        _refuse_restarting_ids(ledger)


def _number_party_repeats(ledger: Ledger, parts: list[int]) -> None:
    """An id has as many crashes as first parties. A party that only some of them have goes with the row above it."""
    same_id = "partition by _part, year, crash_id"
    number = f"""(case when _times = _crashes then _occurrence
                  else least(_crashes, max(_occurrence) over ({same_id} order by _line)) end)"""
    ledger.replace(
        f"""select * exclude (_occurrence, _times, _crashes) replace (
            case when {_is_among(parts)} then {_numbered("crash_id", number)} else crash_id end as crash_id)
        from (select *, arg_min(_times, lpad(party_id, 20, '0')) over ({same_id}) as _crashes
              from (select *, row_number() over ({same_id}, party_id order by _line) as _occurrence,
                        count(*) over ({same_id}, party_id) as _times from ({ledger.rows})))"""
    )


def identify_parties(ledger: Ledger, are_crashes_filtered: bool) -> None:
    """Give each party its crash's year. One whose crash is not in the view `crashes` goes no further."""
    if parts := ledger.parts_where(lambda source: source.number_repeats):
        _number_party_repeats(ledger, parts)
    absent = FILTERED if are_crashes_filtered else "its crash is not among the crashes"
    ledger.replace(
        f"""select party.* replace (coalesce(party.year, years[1]) as year), case
            when years is null or not list_contains(years, party.year) then '{absent}'
            when party.year is null and len(years) > 1 then 'its crash id is used in several years: map year or date'
            end as _verdict
        from ({ledger.rows}) party
        left join (select crash_id, list(year) as years from crashes group by all) using (crash_id)"""
    )
    ledger.drop(f"from ({ledger.rows}) where _verdict is not null")
    number = "row_number() over (partition by _part, year, crash_id order by _line)::varchar"
    ledger.replace(
        f"""select * exclude (_verdict) replace (coalesce(party_id, {number}) as party_id)
        from ({ledger.rows}) where _verdict is null"""
    )


def identify_sites(ledger: Ledger) -> None:
    number = "row_number() over (partition by _part, site_id order by _line)"
    repeats = f"select _part, site_id as example from ({ledger.rows}) where site_id is not null qualify {number} > 1"
    ledger.note("site_id", "repeats: kept and numbered", repeats)
    generated = "'site-' || row_number() over (order by _part, _line)"
    ledger.replace(
        f"select * replace (coalesce({_numbered('site_id', number)}, {generated}) as site_id) from ({ledger.rows})"
    )
