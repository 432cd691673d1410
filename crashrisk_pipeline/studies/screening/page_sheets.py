"""A sheet for each top site, for the field visit."""

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.reports import colours
from crashrisk_pipeline.studies.screening.wording import Results

_KINDS = {"dark": "darkness", "wet": "wet road"}
_FIRST_STANDS_OUT = (colours.SERIES[0], colours.PALE)
_TRENDS = {"rising": "Rising", "falling": "Falling", "unclear": "None clear", "unknown": "–"}


def read_patterns(results: Results) -> pd.DataFrame:
    """Each top site's kinds of crash, the most striking first, with a phrase for each."""
    patterns = results.db.sql("from site_patterns order by site_id, p_value, aspect, kind").df()
    phrases = patterns.kind.where(patterns.aspect == "type", patterns.kind.replace(_KINDS))
    patterns["phrase"] = phrases.str[:1].str.upper() + phrases.str[1:]
    return patterns.drop_duplicates(["site_id", "phrase"])  # "Pedestrian" may be both a type and a road user


def standing_out(patterns: pd.DataFrame, most: int = 2) -> pd.Series:
    return patterns[patterns.stands_out].groupby("site_id").phrase.agg(lambda phrases: ", ".join(phrases[:most]))


def sheets(results: Results, ranked: pd.DataFrame, patterns: pd.DataFrame) -> list[r.Sheet]:
    years, crashes = (results.db.table(name).df() for name in ("site_years", "top_site_crashes"))
    top = ranked.merge(results.db.table("site_trends").df())
    return [
        _sheet(results, site, *(rows[rows.site_id == site.site_id] for rows in (years, patterns, crashes)))
        for _, site in top.iterrows()
    ]


def _sheet(
    results: Results, site: pd.Series, years: pd.DataFrame, patterns: pd.DataFrame, crashes: pd.DataFrame
) -> r.Sheet:
    interval = f"95% interval {site.expected_low:.2f} to {site.expected_high:.2f}"
    figures = [
        (f"{site.expected:.2f}", f"{results.crashes} expected a year", interval),
        (f"{site.typical:.2f}", "typical of its peers", f"peer group: {site.peer_group}"),
        (_TRENDS[site.trend], "trend in all crashes", "against the whole network's"),
        ("–" if pd.isna(site.rank_last_year) else f"{site.rank_last_year:,.0f}", "rank last year"),
    ]
    findings = [
        f"{row.phrase}: {row.crashes:,} of {row.stated:,} crashes ({row.share:.0%}), "
        f"against {row.peer_share:.0%} at its peers."
        for row in patterns[patterns.stands_out].itertuples()
    ]
    shown = patterns[(patterns.aspect != "type") | patterns.stands_out | (patterns.share >= 0.1)]
    trend = r.Bars(
        years.assign(other=years.crashes - years.observed),
        "year",
        ["observed", "other"],
        stacked=True,
        vertical=True,
        hatch="is_partial",
        palette=_FIRST_STANDS_OUT,
        labels=results.labels | {"other": "Other crashes"},
        title="Crashes by year",
        note="Hatched years are incomplete." if years.is_partial.any() else "",
    )
    kinds = r.Bars(
        shown.sort_values("share", ascending=False, kind="stable"),
        "phrase",
        ["share", "peer_share"],
        labels={"phrase": "Kind", "share": "Here", "peer_share": "At its peers"},
        palette=_FIRST_STANDS_OUT,
        title="Kinds of crash",
    )
    listed = crashes.drop(columns=["rank", "site_id"]).dropna(axis=1, how="all")
    blocks = [
        r.KeyFigures(figures),
        r.Sentences(findings, "What stands out", numbered=False) if findings else "No kind of crash stands out here.",
        r.SideBySide([trend, kinds if len(shown) else None]),
        r.Table(listed, title="Its crashes", rows=6, limit=150, note="All are in the export top_site_crashes."),
    ]
    note = f"{r.counted(site.crashes, 'crash', 'crashes')}, {site.fatal_crashes:,} fatal"
    return r.Sheet(f"{site['rank']}. {site['name']}", blocks, note)
