"""The screening page: the list, the network, the proof, the sheets and the standard measures, in that order."""

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies.screening.backtest import OURS, STANDARD, VERDICT_SHARE
from crashrisk_pipeline.studies.screening.basis import Basis
from crashrisk_pipeline.studies.screening.page_backtest import QUESTION, Backtest
from crashrisk_pipeline.studies.screening.page_sheets import read_patterns, sheets, standing_out
from crashrisk_pipeline.studies.screening.ranking import MAIN
from crashrisk_pipeline.studies.screening.settings import ScreeningSettings
from crashrisk_pipeline.studies.screening.wording import Results, span
from crashrisk_pipeline.studies.trust import uncovered

LISTS = {
    MAIN: ("Everywhere", ""),
    "junctions": ("Junctions", "Junctions, by the crashes at them."),
    "segments": ("Between junctions", "Crashes known to be at a junction are left out."),
    "pedestrians": ("Pedestrians", "Crashes that involved a pedestrian, whoever was hurt."),
    "cyclists": ("Cyclists", "Crashes that involved a cyclist, whoever was hurt."),
    "elsewhere": ("Off the network", "Crashes that are on no section, such as those on ramps, by location."),
}
SHOWN = 50  # of each list; the workbook has more
MOST_DRAWN = 5000


def build_page(db: Connection, project: Project, settings: ScreeningSettings) -> r.Page:
    results = Results(db, Basis.read(db), r.Units(project))
    ranked, corridors, backtest = db.table("ranked_sites").df(), results.table("corridors"), Backtest.read(results)
    main, patterns = ranked[ranked.list == MAIN], read_patterns(results)
    proof = backtest.clause() if backtest else "that this data is too short to test"
    first = _list(results, main.head(10).assign(stands_out=main.site_id.map(standing_out(patterns))), brief=True)
    untested = r.Callout(
        "Not yet tested: that takes two years of data, one to rank on and one with crashes to judge by.",
        "caution",
        QUESTION,
    )
    return r.Page(
        "Network screening",
        f"{main.name.iloc[0]} heads a ranking {proof}. {_concentration(results, main, corridors)}",
        [
            _key_figures(results, main, corridors, backtest),
            first,
            backtest.callout() if backtest else untested,
            uncovered(db),
        ],
        [
            r.Section("On the map", [_map(results, main, corridors)]),
            r.Section("The ranked lists", [_lists(results, ranked)]),
            None if corridors is None else r.Section("High Injury Network", _network(results, corridors)),
            r.Section("Back-test", backtest.blocks()) if backtest else None,
            r.Section("Site sheets", sheets(results, main, patterns)),
            r.Section("The standard measures", _standard(results)),
            r.Section("What the ranking rests on", _grounds(results)),
        ],
    )


def _scored(results: Results) -> str:
    return "location_scores" if results.basis.layout == "locations" else "sections"


def _concentration(results: Results, main: pd.DataFrame, corridors: pd.DataFrame | None) -> str:
    if corridors is not None:
        is_traced = results.basis.layout == "locations"  # so crashes on no named street are not counted
        roads, whose = ("the named streets' length", "their") if is_traced else ("the road length", "the")
        return (
            f"The worst {corridors.length_share.sum():.1%} of {roads} holds {corridors.observed_share.sum():.0%} "
            f"of {whose} {results.crashes} of {span(results.basis.years)}."
        )
    everywhere = results.db.sql("select greatest(sum(observed), 1) from location_scores").fetchall()[0][0]
    top = main.head(10)
    return (
        f"The top {r.counted(len(top), 'location')} had {top.observed.sum() / everywhere:.1%} of the "
        f"{results.crashes} of {span(results.basis.years)}."
    )


def _key_figures(
    results: Results, main: pd.DataFrame, corridors: pd.DataFrame | None, backtest: Backtest | None
) -> r.KeyFigures:
    sites, observed = results.db.sql(f"select count(*), sum(observed) from {_scored(results)}").fetchall()[0]
    kind = "location" if results.basis.layout == "locations" else "section"
    top = main.head(10)
    figures = [
        (f"{observed:,}", results.crashes, f"{span(results.basis.years)}, at {r.counted(sites, kind)}"),
        (
            f"{top.expected.sum():,.{0 if top.expected.sum() >= 10 else 1}f}",
            "expected each year",
            f"at the top {r.counted(len(top), kind)}, if untreated",
        ),
    ]
    if corridors is not None:
        length = results.units.text(
            corridors.length_km.sum(), "km", ",.0f" if corridors.length_km.sum() > 20 else ".1f"
        )
        figures.append((length, "High Injury Network", f"in {r.counted(len(corridors), 'corridor')}"))
    if backtest:
        caught = backtest.at().captured_share
        label = f"of later ones caught by the top {VERDICT_SHARE:.0%}"
        figures.append((f"{caught[OURS]:.0%}", label, f"standard method: {caught[STANDARD]:.0%}"))
    return r.KeyFigures(figures)


def _list(results: Results, rows: pd.DataFrame, note: str = "", brief: bool = False) -> r.Table:
    digits = 1 if rows.expected.max() >= 10 else 2
    rows = rows.assign(
        interval=[f"{a:.{digits}f}–{b:.{digits}f}" for a, b in rows[["expected_low", "expected_high"]].values]
    )
    detail = ["rank_last_year", "stands_out"] if brief else ["excess", "aadt", "rank_last_year"]
    counts = dict.fromkeys(["crashes", "observed"] if results.basis.outcome != "all" else ["crashes"])
    shown = rows[["rank", "name", "district", *counts, "expected", "interval", *detail]].dropna(axis=1, how="all")
    note = (
        f"{note} “Expected a year” is the long-run number of {results.crashes}, with the luck of these years taken out."
        + ("" if brief else " “Above its peers” is how many more that is than at a typical site of its kind.")
    )
    return r.Table(
        shown,
        title="The places to look at first" if brief else "",
        note=note.strip(),
        labels=results.labels,
        formats={"expected": f".{digits}f", "excess": f"+.{digits}f", "aadt": ",.0f", "rank_last_year": ",.0f"},
        bars=["expected"],
    )


def _lists(results: Results, ranked: pd.DataFrame) -> r.Tabs:
    lists = {name: rows.head(SHOWN) for name, rows in ranked.groupby("list")}
    return r.Tabs({title: _list(results, lists[name], note) for name, (title, note) in LISTS.items() if name in lists})


def _map(results: Results, main: pd.DataFrame, corridors: pd.DataFrame | None) -> r.Map:
    labels = results.labels
    layers: list[r.Points | r.Paths] = [
        r.Points(main.head(SHOWN), "expected", hover=["rank", "name", "crashes"], labels=labels, title="Top sites")
    ]
    if corridors is not None:
        rows = corridors.assign(expected_per_km=corridors.expected / corridors.length_km)
        layers.append(r.Paths(rows, "expected_per_km", hover=["name"], labels=labels, title="High Injury Network"))
    if results.basis.layout == "inventory":
        rows = results.db.sql(f"""select name, rank, score as expected_per_km, geometry from sections
                                  where geometry is not null order by rank limit {MOST_DRAWN}""").df()
        layers.append(r.Paths(rows, "expected_per_km", hover=["rank", "name"], labels=labels, title="Sections"))
    return r.Map(layers)


def _network(results: Results, corridors: pd.DataFrame) -> list[r.Content]:
    text = (
        f"{_concentration(results, corridors, corridors)} That is {results.units.text(corridors.length_km.sum(), 'km')}"
        f" in {r.counted(len(corridors), 'continuous corridor')}. Those crashes helped to choose them, so expect a "
        "smaller share in future years."
    )
    if (tested := results.table("backtest_corridors")) is not None:
        text += (
            f" Drawn up from {span(results.basis.earlier)} alone, a network of {tested.length_share.item():.1%} of "
            f"the length held {tested.captured_share.item():.0%} of those of {span(results.basis.later)}."
        )
    rows = corridors.assign(expected_per_km=corridors.expected / corridors.length_km)
    columns = ["rank", "name", "district", "length_km", "crashes", "observed", "expected", "expected_per_km"]
    labels = results.labels | {"name": "Corridor"}
    return [text, r.Table(rows[columns].dropna(axis=1, how="all"), labels=labels, bars=["expected"])]


def _standard(results: Results) -> list[r.Content]:
    rate = "crashes_per_million_vehicles" if results.basis.layout == "locations" else "crashes_per_million_vehicle_km"
    window = "" if results.basis.layout == "locations" else ", window_per_km"
    measures = results.db.sql(f"""
        select spf_rank, name, rank, spf_predicted, spf_expected, spf_excess, crashes_per_year, crash_rate as {rate},
               if(crash_rate is not null, exceeds_critical_rate, null) as above_critical_rate, epdo {window}
        from {_scored(results)} order by spf_rank limit {SHOWN}""").df()
    labels = results.labels | {
        "spf_rank": "Rank",
        "rank": "Our rank",
        "spf_predicted": "SPF",
        "spf_expected": "EB expected",
        "spf_excess": "EB excess",
        "crashes_per_year": "Frequency",
        "window_per_km": "Worst window, per km",
        "residual": "Cumulative residual",
        "crashes": "Crashes fitted",
    }
    cures = {
        group: r.Lines(rows.assign(low=-rows.limit), "aadt", "residual", band=("low", "limit"), labels=labels)
        for group, rows in results.db.table("cure").df().groupby("peer_group")
        if len(rows) > 2
    }
    return [
        "The Highway Safety Manual's way: a safety performance function (SPF) predicts the yearly "
        f"{results.crashes} of each kind of site, and Empirical Bayes (EB) weighs that against the site's record. "
        "Frequency, rate and EPDO count crashes of every severity.",
        r.Table(measures.dropna(axis=1, how="all"), title="The standard method's list", labels=labels, rows=10),
        r.Table(
            results.db.table("spfs").df().dropna(axis=1, how="all"),
            title="Safety performance functions",
            labels=labels,
            note="Crashes a year, per kilometre of a section, are exp(intercept) × AADT to the exponent. "
            "The variance of a count is its mean + dispersion × mean².",
        ),
        "CURE plots add up each function's errors in order of traffic. Where the line leaves the band, the function "
        "is biased at that traffic."
        if cures
        else None,
        r.Tabs(cures) if cures else None,
    ]


def _grounds(results: Results) -> list[r.Content]:
    basis = results.basis
    everything, placed, lost = results.db.sql("""
        select count(*), count(site_id), count(*) filter (is_target and site_id is null)
        from screening_crashes left join site_crashes using (year, crash_id)""").fetchall()[0]
    length = results.units.text(basis.section_km, "km", ".3g")
    layouts = {
        "inventory": f"The road inventory is cut into sections of {length}, which are ranked by their crashes for "
        "their length. Roads without a traffic count stay in the list.",
        "routes": f"There is no road inventory, so each route is traced from crash to crash and cut into sections of "
        f"{length}. Without traffic counts, a busy road and a dangerous one look alike.",
        "locations": "There is no road inventory, so the places where crashes happened are ranked, and a place that "
        "has had none cannot be. Without traffic counts, a busy place and a dangerous one look alike. Any corridors "
        "follow streets traced through their crashes, so their lengths are approximate.",
    }
    outcomes = {
        "ksi": "Fatal and serious crashes are too rare to rank by, so each site's estimate also learns from its "
        "lesser crashes, its neighbours and the road itself.",
        "injury": "The data does not tell serious injuries from slight ones, so places are ranked by all crashes in "
        "which someone was killed or hurt.",
        "all": "The data records no injuries, so places are ranked by all crashes.",
    }
    partial = [year for (year,) in results.db.sql("select year from years where is_partial order by 1").fetchall()]
    notes = [
        outcomes[basis.outcome],
        layouts[basis.layout],
        f"{placed:,} of {everything:,} crashes are at a ranked site. The rest, among them {lost:,} {results.crashes}, "
        "have no place or are off the network."
        if placed < everything
        else f"All {placed:,} crashes are at a site.",
        f"Incomplete years ({span(partial)}) count only for the days that they cover." if partial else None,
        "“Rank last year” is the one that the same method gives without the latest year." if basis.earlier else None,
        "The list says where crashes are to be expected, not what causes them or what a treatment would save.",
    ]
    return [r.Sentences(list(filter(None, notes)), numbered=False)]
