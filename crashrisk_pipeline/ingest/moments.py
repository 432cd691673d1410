"""Dates and times as people spell them. Day-first against month-first is never guessed."""

from dataclasses import dataclass

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.numbers import narrow
from crashrisk_pipeline.store import Connection, literal

_OFFSET = r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$"
_DAY_FIRST, _MONTH_FIRST = "%d/%m/", "%m/%d/"

_YEAR_FIRST = ["%Y/%m/%d", "%Y/%m/%d %H:%M", "%Y-%m-%d", "%Y-%m-%dT%H:%M:%S"]
_COUNTED = {"excel": ("1899-12-30", 86_400), "unix": ("1970-01-01", 1), "unix_ms": ("1970-01-01", 0.001)}

MACROS = r"""
    create macro with_meridiem(clock, t) as case
        when not (t ilike '%m%' or contains(t, '午')) then clock
        when regexp_matches(t, '(?i)\d ?p\.?m|下午') and hour(clock) < 12 then clock + interval 12 hour
        when regexp_matches(t, '(?i)\d ?a\.?m|上午') and hour(clock) = 12 then clock - interval 12 hour
        else clock end;
    create macro clock_in(t) as
        with_meridiem(try_cast(regexp_extract(t, '(?:^|\D)(\d{1,2}:\d{1,2}(:\d\d)?)(?:\D|$)', 1) as time), t);
    create macro clock_of_digits(digits) as
        try_cast(digits[1:2] || ':' || digits[3:4] || ':' || digits[5:6] as time);
    -- The date alone, with one slash between its parts.
    create macro day_in(t) as trim(regexp_replace(regexp_replace(regexp_replace(lower(t),
        't?\d{1,2}:\d\d[\d:.]* ?([ap]\.?m\.?)? ?(z|utc|[+-][\d:]+)?'
            || '|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|[上下]午', '', 'g'),
        '(\d)(st|nd|rd|th)\b', '\1'), '[-./, 年月日]+', '/', 'g'), '/');
    create macro plausible(moment) as case when moment > '1900-01-01' and moment < '2101-01-01' then moment end;
    create macro day_in_order(day, two_digits, four_digits) as
        plausible(coalesce(try_strptime(day, two_digits), try_strptime(day, four_digits)));
    create macro unambiguous_day(day) as plausible(case
        when regexp_full_match(day, '\d{8}') then try_strptime(day, '%Y%m%d')
        when regexp_matches(day, '^\d{4}/') then try_strptime(day, ['%Y/%m/%d', '%Y/%b/%d'])
        else try_strptime(day, ['%d/%b/%y', '%d/%b/%Y', '%d/%B/%Y', '%b/%d/%Y', '%B/%d/%Y', '%d%b%Y']) end);
"""


def _in_order(day: str, order: str) -> str:
    return f"day_in_order({day}, '{order}%y', '{order}%Y')"


@dataclass(frozen=True)
class Spelling:
    """How one column writes its dates."""

    text: str
    date_format: str | None
    order: str | None = None
    has_clock: bool = False  # a column of nothing but midnights holds days
    has_offset: bool = False

    @property
    def moment(self) -> str:
        """SQL for the timestamp as written. The quick readings come first."""
        text, formats = self.text, [self.date_format] if self.date_format else []
        if self.date_format in _COUNTED:
            start, seconds = _COUNTED[self.date_format]
            return f"plausible(try(timestamp '{start}' + to_seconds(round(try_cast({text} as double) * {seconds}))))"
        if self.order:
            formats += [f"{self.order}%Y{clock}" for clock in ("", " %H:%M:%S", " %H:%M")]
        ways = [f"plausible(try_strptime({text}, [{', '.join(map(literal, formats))}])::timestamp)"] if formats else []
        ways.append(
            f"case when {text} like '____-__-__ __:__:__' or {text} like '____-__-__' "
            f"then plausible(try_cast({text} as timestamp)) end"
        )
        ways.append(f"plausible(try_strptime({text}, {_YEAR_FIRST}))")
        ways.append(f"case when strlen({text}) = 8 then plausible(try_strptime({text}, '%Y%m%d')) end")
        text = narrow(text)
        day = f"unambiguous_day(day_in({text}))"
        if self.order:
            day = f"coalesce({_in_order(f'day_in({text})', self.order)}, {day})"
        ways.append(f"{day}::date + coalesce(clock_in({text}), time '00:00')")
        return f"coalesce({', '.join(ways)})"

    def clock(self, moment: str) -> str:
        """SQL for the time of day within `moment`, which is null where only a day was written."""
        if not self.has_clock:
            return "null::time"
        return f"case when contains({self.text}, ':') or {moment}::time > '00:00' then {moment}::time end"

    def moved(self, moment: str, zone: str, to_zone: str, is_standard_time: bool) -> str:
        """SQL for `moment`, written in `zone` unless it carries its own offset, on the clocks of `to_zone`."""
        if zone == to_zone and not is_standard_time and not self.has_offset:
            return moment
        instant = f"timezone({literal(zone)}, {moment})"
        if is_standard_time:  # the offset of January or of July, whichever is winter
            days = [f"make_timestamp(year({moment}), {month}, 1, 0, 0, 0)" for month in (1, 7)]
            behind = ", ".join(f"epoch(timezone({literal(zone)}, {day})) - epoch({day})" for day in days)
            instant = f"({moment} + to_seconds(greatest({behind})))::timestamptz"
        if self.has_offset:
            with_seconds = rf"regexp_replace({self.text}, '([T ]\d\d:\d\d) ?([Z+-])', '\1:00\2')"
            own = f"case when regexp_matches({self.text}, '{_OFFSET}') then try_cast({with_seconds} as timestamptz) end"
            instant = f"coalesce({own}, {instant})"
        return f"timezone({literal(to_zone)}, {instant})"


def _order(db: Connection, values: str, where: str, date_format: str | None) -> str | None:
    """Which of day and month comes first, where the values or the format tell."""
    day_only, month_only, doubtful, may_be_year_first = db.sql(
        rf"""
        select list(t order by t) filter (month_first is null), list(t order by t) filter (day_first is null),
            min(t) filter (day_first <> month_first),
            bool_and(try_strptime(day, '%y/%m/%d') is not null)
                and count(distinct split_part(day, '/', 1)) * 2 < count(distinct split_part(day, '/', 3))
        from (select *, {_in_order("day", _DAY_FIRST)} as day_first, {_in_order("day", _MONTH_FIRST)} as month_first
              from (select day_in({narrow("t")}) as day, min(t) as t
                    from ({values}) where t not like '____-__-__%' group by day))
        where coalesce(day_first, month_first) is not null"""
    ).fetchall()[0]
    shown = {_DAY_FIRST: day_only or [], _MONTH_FIRST: month_only or []}
    if date_format:
        fields = "".join(letter for letter in date_format if letter in "dmyY")
        order, other = (_DAY_FIRST, _MONTH_FIRST) if fields.startswith("dm") else (_MONTH_FIRST, _DAY_FIRST)
        if not fields.startswith(("dm", "md")):
            return None
        if len(shown[other]) > len(shown[order]):
            raise UserError(f"{where}: '{shown[other][0]}' does not fit date_format = \"{date_format}\". Mend it.")
        return order
    mend = 'Give its source date_format = "%d/%m/%Y" or "%m/%d/%Y".'
    if may_be_year_first:
        example = doubtful or (day_only or month_only or ["its dates"])[0]
        raise UserError(
            f"{where}: '{example}' may start or end with the year. Give a date_format, such as \"%y/%m/%d\"."
        )
    if day_only and month_only:
        raise UserError(
            f"{where} has both day-first ('{day_only[0]}') and month-first ('{month_only[0]}') dates. {mend}"
        )
    if doubtful and not day_only and not month_only:
        raise UserError(f"{where}: '{doubtful}' is ambiguous: it may be day-first or month-first. {mend}")
    return _MONTH_FIRST if month_only else _DAY_FIRST


def spelling_of(db: Connection, text: str, values: str, where: str, date_format: str | None) -> Spelling:
    """`values` is a query for the distinct values, as `t`, of the column `text`."""
    order = _order(db, values, where, date_format)
    moment = Spelling("t", date_format, order).moment
    has_clock, has_offset, is_iso = db.sql(
        f"""select bool_or(({moment})::time > '00:00'), bool_or(regexp_matches(t, '{_OFFSET}')),
            bool_and(t like '____-__-__%') from ({values})"""
    ).fetchall()[0]
    return Spelling(text, date_format, None if is_iso else order, bool(has_clock), bool(has_offset))


def clock(db: Connection, text: str, values: str) -> str:
    """SQL for a column of times. Bare digits are an hour, HHMM or HHMMSS, by the largest in the column."""
    digits = rf"regexp_extract({text}, '(?i)^(\d{{1,6}})(\.0)? ?(h|hrs|utc|[ap]\.?m\.?)?$', 1)"
    width, largest = db.sql(
        f"select max(length({digits})), max(try_cast({digits} as int)) from (select t as {text} from ({values}))"
    ).fetchall()[0]
    width = 6 if (width or 0) > 4 else 4 if (width or 0) > 2 or (largest or 0) > 24 else 2
    is_plain = f"{text} like '%_:__' and strlen({text}) <= 8 and {text} not ilike '%m'"
    return rf"""coalesce(
        case when {is_plain} then try_cast({text} as time) end,
        case when not contains({text}, ':') then
            with_meridiem(clock_of_digits(rpad(lpad(nullif({digits}, ''), {width}, '0'), 6, '0')), {text}) end,
        clock_in(regexp_replace({narrow(text)}, '^(\d{{1,2}})[h.](\d\d)\b', '\1:\2')))"""
