"""The report's page on inventoried sites."""

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.modelling.design import FINAL
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies import trust
from crashrisk_pipeline.studies.site_risk.reduction import STEPS
from crashrisk_pipeline.studies.site_risk.settings import SiteSettings
from crashrisk_pipeline.studies.site_risk.thresholds import CHEAPEST

TITLE = "High-risk sites"
RATES = ["precision", "recall", "f1", "accuracy"]
LABELS = {
    "probability": "Chance of high risk",
    "high_risk": "Known high-risk",
    "reasons": "What goes with it",
    "threshold": "Threshold to use",
    "tp": "Found",
    "fn": "Missed",
    "fp": "False alarms",
    "tn": "Cleared",
}
FORMATS = {
    "probability": ".0%",
    "threshold": ".1%",
    "precision": ".0%",
    "recall": ".0%",
    "accuracy": ".0%",
    "f1": ".2f",
}


def page(db: Connection, project: Project, settings: SiteSettings) -> r.Page:
    sites = db.table("ranked_sites").df().astype({"high_risk": "boolean"})
    chosen = db.table("chosen_thresholds").df()
    cheapest = chosen.set_index("rule").loc[CHEAPEST]
    labelled = sites["high_risk"].dropna()
    top = labelled.head(round(len(labelled) / 10))
    leading = db.sql("select label from importance where method = 'permutation' and value > 0 limit 3").df()["label"]
    finding = f"The model's top tenth of sites holds {top.sum() / labelled.sum():.0%} of the high-risk ones."
    finding += f" It leans most on: {', '.join(leading)}." if len(leading) else ""
    figures = [
        (f"{labelled.sum():,}", "high-risk sites", f"of {len(labelled):,} with a record"),
        (f"{cheapest.recall:.0%}", "of them found", "at the cheapest threshold"),
        (f"{cheapest.fp:,.0f}", "false alarms", f"beside {cheapest.tp:,.0f} found"),
    ]
    if len(unlabelled := sites[sites["high_risk"].isna()]):
        figures.append(
            (f"{unlabelled['is_flagged'].sum():,}", "new sites flagged", f"of {len(unlabelled):,} without one")
        )
    return r.Page(
        TITLE,
        trust.headline(db, finding, "tell high-risk sites from others"),
        [r.KeyFigures(figures), _site_table(sites.head(5), "Riskiest sites by their indicators"), trust.trust(db)],
        [
            r.Section("Where", [_definition(db, settings), *_where(sites)]),
            r.Section("How many to flag", _thresholds(db, chosen, settings)),
            r.Section("What goes with high risk", [trust.importance(db)]),
            trust.trust_section(db, _curves(db, labelled.mean()), _tuning(db)),
            r.Section("Which indicators are needed", _reduction(db)),
        ],
    )


def _definition(db: Connection, settings: SiteSettings) -> str:
    ((cut,),) = db.table("cut").fetchall()
    meaning = f"with {r.counted(cut, 'crash', 'crashes')} or more" if cut else "that its file labels so"
    default = (
        " That cut marks about the worst tenth; `min_crashes` sets another." if cut and not settings.min_crashes else ""
    )
    return (
        f"A high-risk site is one {meaning}.{default} Each site's chance comes from its indicators alone, by models "
        "that had not seen it, and is calibrated: of the sites given 30%, about three in ten are high-risk."
    )


def _site_table(sites: pd.DataFrame, title: str, note: str = "") -> r.Table | None:
    shown = sites[["rank", "site_id", "name", "probability", "high_risk", "crashes", "reasons"]].dropna(
        axis=1, how="all"
    )
    if sites.empty:
        return None
    return r.Table(shown, bars=["probability"], title=title, note=note, labels=LABELS, formats=FORMATS)


def _where(sites: pd.DataFrame) -> list[r.Content]:
    record = sites["high_risk"].map({True: "high-risk", False: "other"}).fillna("no record")
    hover = list(sites[["site_id", "name", "crashes"]].dropna(axis=1, how="all"))
    layers = [
        r.Points(sites, "probability", hover=hover, title="Predicted", labels=LABELS, formats=FORMATS),
        r.Points(sites.assign(record=record), "record", levels=["other", "high-risk"], hover=hover, title="Record"),
    ]
    lookalikes = "These resemble high-risk sites and are flagged at the cheapest threshold. They may have been lucky."
    tables = {
        "All sites": _site_table(sites, "Sites by their chance of being high-risk"),
        "Without a record": _site_table(sites[record == "no record"], "Sites without a label or a count"),
        "Riskier than their record": _site_table(
            sites[(record == "other") & sites["is_flagged"]],
            "Flagged sites that are not known as high-risk",
            lookalikes,
        ),
    }
    return [r.Map(layers, title="Sites"), r.Tabs(tables)]


def _thresholds(db: Connection, chosen: pd.DataFrame, settings: SiteSettings) -> list[r.Content]:
    swept, marks = db.table("thresholds").df(), dict(zip(chosen["rule"], chosen["threshold"], strict=True))
    fairness = (
        "As in the paper, each threshold is chosen on the very sites that judge it, which flatters."
        if settings.is_published
        else "Each split chose its thresholds on its training sites, and these are the results on the others. They "
        "are what to expect, and can be worse than the slider's, where a threshold is picked with hindsight."
    )
    return [
        f"A site is flagged when its chance reaches the threshold. A low one misses few high-risk sites and raises "
        f"many false alarms. A miss is taken to cost {settings.miss_cost:,g} and a false alarm "
        f"{settings.false_alarm_cost:,g}: set `miss_cost` and `false_alarm_cost` to your own.",
        r.ThresholdSlider(
            swept, start=marks[CHEAPEST], marks=list(marks.items()), title="Try a threshold", formats=FORMATS
        ),
        r.Table(chosen, title="Four ways to choose", note=fairness, labels=LABELS, formats=FORMATS),
        r.SideBySide(
            [
                r.Lines(
                    swept,
                    "threshold",
                    RATES,
                    title="At each threshold",
                    formats=dict.fromkeys([*RATES, "threshold"], ".0%"),
                ),
                r.Lines(
                    swept,
                    "threshold",
                    "cost",
                    marks={CHEAPEST: marks[CHEAPEST]},
                    title="Cost of misses and false alarms",
                    formats={"threshold": ".0%"},
                ),
            ]
        ),
    ]


def _curves(db: Connection, high_risk_share: float) -> r.SideBySide:
    curves = db.sql("""
        select * from curves join (
            select cell, split_part(label, ',', 1) as model,
                format('{} ({:.3f})', model, any_value(mean) filter (metric = 'auc')) as by_auc,
                format('{} ({:.3f})', model, any_value(mean) filter (metric = 'average_precision')) as by_precision
            from leaderboard where selection = (select selection from leaderboard join verdict using (cell) limit 1)
            group by cell, label) using (cell)
        order by model, "at" """).df()
    formats = dict.fromkeys(["at", "roc", "precision"], ".0%")
    roc = {"at": "Other sites flagged", "roc": "High-risk sites found", "by_auc": "Model"}
    precision = {
        "at": "High-risk sites found",
        "precision": "Flagged sites that are high-risk",
        "by_precision": "Model",
    }
    return r.SideBySide(
        [
            r.Lines(
                curves, "at", "roc", group="by_auc", diagonal=True, title="ROC curve (AUC)", labels=roc, formats=formats
            ),
            r.Lines(
                curves,
                "at",
                "precision",
                group="by_precision",
                reference=("Chance", high_risk_share),
                title="Precision and recall (average precision)",
                labels=precision,
                formats=formats,
            ),
        ]
    )


def _tuning(db: Connection) -> r.Sheet:
    tuning = db.table("tuning").df()
    best = tuning[tuning["is_chosen"]].iloc[0]
    return r.Sheet(
        "The grid search",
        [r.Matrix(tuning, "depth", "trees", "auc", title="AUC in the inner folds", formats={"auc": ".3f"})],
        f"The chosen model has {best.trees} trees of depth {best.depth}. Each split ran its own search.",
    )


def _reduction(db: Connection) -> list[r.Content]:
    fates = db.sql(f"""
        select own.label as indicator, auc, dropped_as, other.label as repeats, dropped_as is null as is_kept
        from reduction join features own using (feature) left join features other on other.feature = repeats
        where split = {FINAL} order by is_kept desc, auc desc, indicator""").df()
    left = len(fates) - fates["dropped_as"].value_counts().reindex(STEPS, fill_value=0).cumsum()
    steps = pd.DataFrame(
        {"step": ["At the start", *(f"Less {step}" for step in STEPS)], "indicators": [len(fates), *left]}
    )
    scores = db.sql("""
        select split_part(label, ',', 1) as model, selection || ' features' as features, mean as auc
        from leaderboard where metric = 'auc' order by all""").df()
    return [
        "Four steps drop indicators that hardly vary, copy another, are correlated with a more predictive one, or "
        "alone do no better than chance. Each split repeats them on its own training sites; this is on all sites.",
        r.SideBySide(
            [
                r.Bars(steps, "step", "indicators", title="Indicators left after each step"),
                r.Bars(scores, "model", "auc", group="features", title="What reduction costs", formats={"auc": ".3f"}),
            ]
        ),
        r.Table(
            fates, highlight="is_kept", title="Each indicator", labels={"auc": "AUC alone"}, formats={"auc": ".3f"}
        ),
    ]
