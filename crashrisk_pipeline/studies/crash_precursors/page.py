"""The report's page on the traffic that comes before a crash."""

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies import trust
from crashrisk_pipeline.studies.crash_precursors.settings import PrecursorSettings
from crashrisk_pipeline.studies.crash_precursors.states import SPEEDS, STATES
from crashrisk_pipeline.studies.crash_precursors.variables import FEATURES, SLOTS_A_DAY, VARIABLES

TITLE = "Traffic before crashes"
USEFUL_AUC = 0.6  # an interval that reaches this has not ruled out a model worth having
ABOUT_METRICS = (
    "All but AUC count a window as a crash where the model's probability passes one half, among the crashes and their "
    "controls. Precision there says nothing about a control room, where crashes are far rarer."
)
LABELS = {
    **VARIABLES,
    "minutes": "Minutes before the crash",
    "recall": "Crashes preceded by an alarm",
    "target_recall": "Aimed at",
    "false_alarms_per_site_day": "False alarms a site a day",
    "false_alarms_per_crash": "False alarms for each crash caught",
}


def page(db: Connection, project: Project, settings: PrecursorSettings) -> r.Page:
    funnel, alarms = db.table("funnel").df(), db.table("alarms").df()
    alarm = alarms.loc[(alarms["target_recall"] - settings.recall).abs().idxmin()]
    studied, total = funnel["remaining"].iloc[-1], funnel["remaining"].iloc[0] + funnel["lost"].iloc[0]
    chosen = list(db.sql("select variable from variable_ranking where split = -1 and is_chosen").df()["variable"])
    guessed = alarm.recall * SLOTS_A_DAY
    figures = r.KeyFigures(
        [
            (f"{studied:,}", "crashes studied", f"of {total:,}"),
            (f"{alarm.recall:.0%}", "preceded by an alarm", f"at least {settings.lead_min} minutes ahead"),
            (
                f"{alarm.false_alarms_per_site_day:,.0f}",
                "false alarms a site a day",
                f"guessing would give {guessed:.0f}",
            ),
        ]
    )
    return r.Page(
        TITLE,
        _headline(db, studied, chosen[0], alarm),
        [figures, _late_times(db), trust.trust(db)],
        [
            r.Section("What comes before a crash", [_profiles(db, chosen, settings), _ranking(db), _leaned_on(db)]),
            r.Section("Does the history of traffic help?", _history(db)),
            r.Section("In a control room", _control_room(db, alarms)),
            r.Section("Traffic states", _states(db)),
            trust.trust_section(db, ABOUT_METRICS),
            r.Section("Which crashes could be studied", _sample(db, funnel, settings)),
        ],
    )


def _headline(db: Connection, studied: int, variable: str, alarm: pd.Series) -> str:
    verdict = trust.verdict_of(db)
    finding = (
        f"{_leading_sign(db, variable)} in the minutes before a crash. An alarm that precedes {alarm.recall:.0%} of "
        f"crashes would also sound falsely {alarm.false_alarms_per_site_day:,.0f} times a day at each site."
    )
    headline = trust.headline(db, finding, "tell the traffic before a crash from ordinary traffic")
    if not verdict.beats_baseline and verdict.high >= USEFUL_AUC:
        return f"{headline} With {studied:,} crashes, there are too few to tell whether a pattern exists."
    return headline


def _late_times(db: Connection) -> r.Callout | None:
    giveaways = db.table("giveaways").df()["feature"]
    if giveaways.empty:
        return None
    return r.Callout(
        f"Some readings all but give the crash away ({'; '.join(giveaways.map(FEATURES).head(3))}). If crashes are "
        "logged late, these show the jam behind a crash and not a warning of it. Raise `lead_min` and compare.",
        "caution",
        "Check the crash times",
    )


def _leading_sign(db: Connection, variable: str) -> str:
    means = db.execute("select kind, mean from profiles where variable = ? and slice = 1", [variable]).fetchall()
    return f"{VARIABLES[variable]} tends to be {'higher' if dict(means)['Crash'] > dict(means)['Control'] else 'lower'}"


def _profiles(db: Connection, chosen: list[str], settings: PrecursorSettings) -> r.Tabs:
    rows = db.sql(f"""
        select *, -({settings.lead_min} + 5 * (slice - 1)) as minutes from profiles order by kind desc, minutes""").df()
    note = "Means, with 95% intervals. A control is the same place and time of day, on a day without a crash."
    tabs = {}
    for name in chosen:
        # A column's name says which unit to show it in.
        named = {"mean": name, "low": f"low_{name}", "high": f"high_{name}"}
        own, band = rows[rows["variable"] == name].rename(columns=named), (named["low"], named["high"])
        tabs[VARIABLES[name]] = r.Lines(own, "minutes", name, group="kind", band=band, note=note, labels=LABELS)
    return r.Tabs(tabs)


def _ranking(db: Connection) -> r.Bars:
    ranking = db.sql("from variable_ranking where split = -1").df()
    return r.Bars(
        ranking.assign(variable=ranking["variable"].map(VARIABLES)).head(12),
        "variable",
        "importance",
        highlight="is_chosen",
        title="The forest's leading variables in slice 1",
        note="Traffic passes detectors U2 and U1, then the place of the crash, then D1 and D2. This ranking is on all "
        "the rows; each split makes its own.",
        labels={"importance": "Rise in out-of-bag error when shuffled"},
    )


def _leaned_on(db: Connection) -> r.Sheet:
    return r.Sheet("What the chosen model leans on, slice by slice", [trust.importance(db)])


def _history(db: Connection) -> list[r.Content]:
    scores = db.sql("""
        select if(cell like 'xgboost%', 'XGBoost', 'Bayesian network') as model, split_part(cell, '_', 2) as slices,
            mean as auc
        from leaderboard where metric = 'auc' and mean is not null order by model, length(slices), slices""").df()
    networks = scores[scores["model"] != "XGBoost"].set_index("slices")["auc"]
    dynamic = networks.drop("1", errors="ignore")
    comparison = None
    if "1" in networks and len(dynamic):
        comparison = (
            f"The static network, which sees slice 1 alone, has AUC {networks['1']:.3f}. The {len(dynamic)} dynamic "
            f"networks, which follow the state of traffic through several slices, have {dynamic.min():.3f} to "
            f"{dynamic.max():.3f}."
        )
    chart = r.Bars(
        scores,
        "slices",
        "auc",
        group="model",
        vertical=True,
        reference=("Chance", 0.5),
        title="AUC by the slices used",
        note="A slice is five minutes, and slice 1 is the latest. These are not corrected for picking the best.",
        formats={"auc": ".3f"},
    )
    return [comparison, chart]


def _control_room(db: Connection, alarms: pd.DataFrame) -> list[r.Content]:
    exposure = db.table("exposure").df().iloc[0]
    shown = ["target_recall", "recall", "false_alarms_per_site_day", "false_alarms_per_crash"]
    formats = dict(zip(shown, [".0%", ".0%", ",.1f", ",.0f"], strict=True))
    return [
        f"A site is the road between two neighbouring detectors, in one direction. The {exposure.sites:,} sites had "
        f"{exposure.crashes:,} crashes: one for every {exposure.site_days / exposure.crashes:,.0f} days at a site. "
        "Each five-minute interval over the threshold counts as an alarm. False alarms are measured on the controls, "
        "which fall at the hours when crashes do, so expect fewer at night.",
        r.SideBySide(
            [
                r.Lines(alarms, "recall", "false_alarms_per_site_day", labels=LABELS, formats=formats),
                r.Table(alarms[shown], labels=LABELS, formats=formats),
            ]
        ),
    ]


def _states(db: Connection) -> list[r.Content]:
    states = db.table("traffic_states").df()
    if states.empty:
        return []
    changes = db.sql("""
        select kind, (slice + 1) || ' to ' || slice as slices, changed_share
        from state_changes order by kind desc, slice desc""").df()
    latest = states[states["slice"] == 1]
    shares = pd.crosstab(latest["state"], latest["kind"], normalize="columns").reindex(STATES, fill_value=0)
    return [
        "Speeds up- and downstream are clustered into three states, named from the slowest to the fastest. On a road "
        "that never jams, 'congested' is only the slowest of them.",
        r.SideBySide(
            [
                r.Scatter(
                    latest.sort_values("state"), *SPEEDS, group="state", title="States in slice 1", labels=LABELS
                ),
                r.Bars(
                    changes,
                    "slices",
                    "changed_share",
                    group="kind",
                    vertical=True,
                    title="How often the state changes between slices",
                    labels={"changed_share": "Changed"},
                ),
            ]
        ),
        r.Table(shares.add_suffix("_share").reset_index(), title="Share of windows in each state in slice 1"),
    ]


def _sample(db: Connection, funnel: pd.DataFrame, settings: PrecursorSettings) -> list[r.Content]:
    controls = db.sql("select count(*) from dataset where target = 0").fetchall()[0][0]
    return [
        f"Each crash has up to {r.counted(settings.controls, 'control', 'controls')}, {controls:,} in all: the same "
        f"place and time of day, within {r.counted(settings.control_days, 'day', 'days')}, weekday for weekday and "
        "weekend for weekend, with no incident nearby.",
        r.Table(
            funnel[["reason", "lost", "remaining"]],
            bars=["remaining"],
            title="Crashes lost at each step",
            note="The table crash_precursors.lost_crashes in the database names each one.",
        ),
    ]
