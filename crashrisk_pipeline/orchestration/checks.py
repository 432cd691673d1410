"""The asset checks. Each is a query over its asset's tables that returns one sentence for each thing wrong."""

from dataclasses import dataclass

MIN_LOCATED_SHARE = 0.9


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    findings: str
    is_advice: bool = False  # about the data, and not a fault in the pipeline


CHECKS = {
    "data_quality": (
        Check(
            "rows_reconcile",
            "In every file, rows received = kept + rejected + filtered + superseded.",
            "select file || ' does not add up.' from files where received <> kept + rejected + filtered + superseded",
        ),
        Check(
            "few_rows_rejected",
            "No file has more than 5% of its rows rejected.",
            "select format('{}: {} of {} rows rejected.', file, rejected, received) from files "
            "where rejected > 0.05 * received",
            is_advice=True,
        ),
    ),
    "crashes": (
        Check(
            "keys_are_unique",
            "Every crash has an id that no other crash of its year has.",
            "select format('{} crashes of {} have the id {}.', count(*), year, coalesce(crash_id, 'null')) "
            "from crashes group by year, crash_id having count(*) > 1 or crash_id is null",
        ),
        Check(
            "most_are_located",
            f"At least {MIN_LOCATED_SHARE:.0%} of each year's crashes are located.",
            "select format('{}: {} of {} crashes are located.', year, count(located_by), count(*)) "
            f"from crashes group by year having count(located_by) < {MIN_LOCATED_SHARE} * count(*) order by year",
            is_advice=True,
        ),
    ),
    "coverage": (
        Check(
            "no_sudden_shift",
            "No year's count or severity mix breaks with the years before it.",
            "select note from year_shifts",
            is_advice=True,
        ),
    ),
}
