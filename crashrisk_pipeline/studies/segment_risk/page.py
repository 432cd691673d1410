"""The report's page on road sections."""

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.modelling.resampling import RESAMPLERS
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies import trust
from crashrisk_pipeline.studies.segment_risk import page_factors as factors
from crashrisk_pipeline.studies.segment_risk.settings import LEVELS, SegmentSettings

TITLE = "Risky road sections"
MAX_STRIPS = 12
PLACE = ["route", "direction", "from_km", "to_km"]
LABELS = {
    "pts": "Times the average rate",
    "pts_low": "At least",
    "level": "Observed",
    "predicted_level": "Predicted",
    "predicted_l3_share": "Chance of L3",
    "direction": "Direction",
}


def page(db: Connection, project: Project, settings: SegmentSettings) -> r.Page:
    units, shown = db.table("units").df(), r.Units(project)
    # The stub at a route's end is often just a junction, so it counts as half a section.
    order = f"pts_low * least(1, 2 * (to_km - from_km) / {settings.section_km}) desc, section_id"
    sections = db.table("sections").order(order).df()
    worst = sections.iloc[0]
    finding = (
        f"The riskiest section is route {worst.route} from {shown.text(worst.from_km, 'km', '.2f')} to "
        f"{shown.text(worst.to_km, 'km', '.2f')}, with {worst.pts:.1f} times the network's crash rate. "
        + factors.sentence(db)
    )
    riskiest = _columns(sections, [*PLACE, "crashes", "pts", "pts_low"])
    return r.Page(
        TITLE,
        trust.headline(db, finding, "tell risky sections from safe ones"),
        [
            r.SideBySide(
                [
                    r.Table(
                        riskiest.drop(columns="pts_low").head(5), bars=["pts"], title="Riskiest sections", labels=LABELS
                    ),
                    factors.table(db, shown),
                ]
            ),
            trust.trust(db),
            _hit_rates(db),
            trust.uncovered(db),
        ],
        [
            r.Section("Where", [_definition(db, shown, settings), *_where(sections, riskiest, units)]),
            r.Section("What goes with risk", [trust.importance(db), *factors.charts(db)]),
            trust.trust_section(db, _ranking(db), r.SideBySide([_confusion(db), _probabilities(units)])),
            r.Section("What the models were given", _inputs(db, units, settings)),
        ],
    )


def _columns(rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return rows[names].dropna(axis=1, how="all")


def _hit_rates(db: Connection) -> str | None:
    means = dict(db.sql("select l.metric, mean from leaderboard l join verdict using (cell)").fetchall())
    found, right = means["recall_L3"], means["precision_L3"]
    if pd.isna(found) or pd.isna(right):
        return None
    return (
        f"From how they are built, it finds {found:.0%} of the sections at the top risk level (L3) in each weather, "
        f"and {right:.0%} of those that it names really are."
    )


def _definition(db: Connection, shown: r.Units, settings: SegmentSettings) -> str:
    accounts = db.table("accounts").df().iloc[0]
    low, high = settings.level_cuts
    left_out = accounts.on_network - accounts.in_units
    return (
        f"Routes are cut into sections of {shown.text(settings.section_km, 'km', '.2g')}. A section's Pts is its "
        f"crashes per length, day{' and vehicle' if accounts.has_traffic else ''}, over the same rate for the whole "
        f"network: below {low:g} it is level L1, from {low:g} L2, and from {high:g} L3. "
        f"{r.counted(accounts.on_network, 'crash lies', 'crashes lie')} on these sections"
        + (f", of which {left_out:,} lack a weather record or a traffic count and are left out." if left_out else ".")
        + ("" if accounts.has_traffic else " There are too few traffic counts to use, so busy roads look riskier.")
    )


def _where(sections: pd.DataFrame, riskiest: pd.DataFrame, units: pd.DataFrame) -> list[r.Content]:
    latent = units[units["is_built_riskier"]].sort_values("predicted_l3_share", ascending=False)
    worst_case = units.groupby("section_id")[["level", "predicted_level"]].max()
    along = sections.drop(columns="level").join(worst_case, on="section_id").sort_values(PLACE)
    by = "direction" if along["direction"].notna().any() else None
    strips = {
        f"Route {route}": r.Strip(
            along[along["route"] == route],
            ["level", "predicted_level"],
            by=by,
            levels=LEVELS,
            hover=["crashes"],
            title="Along the route",
            note="Each section at its highest level in any weather.",
            labels=LABELS,
        )
        for route in sections.groupby("route")["crashes"].sum().nlargest(MAX_STRIPS).index
    }
    hover = [*riskiest.columns]
    layers = [
        r.Paths(sections, "level", levels=LEVELS, hover=hover, title="Observed", labels=LABELS),
        r.Paths(along, "predicted_level", levels=LEVELS, hover=hover, title="Predicted, worst weather", labels=LABELS),
    ]
    return [
        r.Map(layers, title="Risk level"),
        r.Tabs(strips),
        r.Table(
            riskiest,
            bars=["pts"],
            title="Sections by their crash rate",
            note="Ranked by the lower end of the rate's 95% interval, so a few crashes on a quiet road do not lead.",
            labels=LABELS,
        ),
        r.Table(
            _columns(latent, [*PLACE, "weather", "crashes", "level", "predicted_level", "predicted_l3_share"]),
            bars=["predicted_l3_share"],
            title="Built riskier than their record",
            note="These resemble riskier sections, and may have been lucky so far. The model is chosen to find L2 and "
            "L3, so it names them more often than they occur; the chance beside it is calibrated.",
            labels=LABELS,
        ),
    ]


def _ranking(db: Connection) -> r.Matrix:
    board = db.sql("""
        select split_part(label, ' + ', 1) as resampler, split_part(label, ' + ', 2) as classifier, mean as score
        from leaderboard where metric = 'score'""").df()
    note = "Score is the mean of accuracy, recall of L2 and recall of L3. A blank cell could not be fitted."
    return r.Matrix(board, "resampler", "classifier", "score", title="Score of each pairing", note=note)


def _confusion(db: Connection) -> r.Matrix:
    counts = db.sql(f"""
        select level as observed, {list(LEVELS)}[list_position([p0, p1, p2], greatest(p0, p1, p2))] as predicted
        from winner_predictions join dataset using (row)""").df()
    shares = pd.crosstab(counts["observed"], counts["predicted"], normalize="index").stack().reset_index(name="share")
    return r.Matrix(shares, "observed", "predicted", "share", title="What each observed level was predicted to be")


def _probabilities(units: pd.DataFrame) -> r.Boxes:
    chances = dict(zip(["l1_share", "l2_share", "predicted_l3_share"], LEVELS, strict=True))
    long = units.rename(columns=chances).melt("level", list(LEVELS), var_name="of", value_name="share")
    return r.Boxes(
        long.sort_values(["level", "of"]),
        "level",
        "share",
        group="of",
        title="Calibrated chance of each level, by observed level",
        labels={"level": "Observed level", "share": "Chance"},
    )


def _inputs(db: Connection, units: pd.DataFrame, settings: SegmentSettings) -> list[r.Content]:
    counts = db.sql(
        """
        select split_part(cell, '-', 1) as resampler, label as level, round(avg(rows)) as units
        from class_counts join classes using (target) group by all""",
    ).df()
    names = {key: resampler.label for key, resampler in RESAMPLERS.items()}
    counts["resampler"] = pd.Categorical(counts["resampler"].map(names), list(names.values()))
    counts = counts.sort_values(["resampler", "level"])
    named = "join features a on a.feature = t.feature join features b on b.feature = t.{}"
    correlations = db.sql(f"""
        select a.label as feature, b.label as other, correlation from correlations t {named.format("other")}
        order by all""").df()
    pruned = db.sql(f"""
        select a.label as dropped, b.label as repeats, correlation from pruned_features t {named.format("repeats")}
        where split = -1 order by all""").df()
    cap = 2 * settings.level_cuts[1]
    by_level = ", ".join(f"{(units['level'] == level).sum():,} {level}" for level in LEVELS)
    return [
        f"A unit is one section, in one direction where crashes have one, in one class of weather. "
        f"There are {len(units):,}: {by_level}.",
        r.SideBySide(
            [
                r.Histogram(
                    units.assign(pts=units["pts"].clip(upper=cap)).sort_values("level"),
                    "pts",
                    group="level",
                    counted="Units",
                    title="Distribution of Pts",
                    note=f"The last bar holds all from {cap:g} up.",
                    labels={"pts": "Pts"},
                ),
                r.Bars(counts, "resampler", "units", group="level", stacked=True, title="Training units, resampled"),
            ]
        ),
        r.Matrix(
            correlations,
            "feature",
            "other",
            "correlation",
            diverging=True,
            title="Correlation between features",
            labels={"feature": " ", "other": " "},
        )
        if len(correlations)
        else None,
        r.Table(
            pruned, title="Features pruned", note="Each split prunes on its own training rows; this is on all rows."
        )
        if len(pruned)
        else None,
    ]
