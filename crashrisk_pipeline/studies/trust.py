"""What every model study's page says about how far its model can be trusted."""

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.store import Connection

METHODS = {"permutation": "Permutation", "gini": "Gini", "impurity": "Impurity", "shap": "SHAP"}


def verdict_of(db: Connection) -> pd.Series:
    return db.table("verdict").df().iloc[0]


def headline(db: Connection, finding: str, task: str) -> str:
    """The finding, unless the model is no better than a constant. `task` completes "The model cannot ..."."""
    verdict = verdict_of(db)
    if not verdict.beats_baseline:
        return f"The model does not beat the baseline: on this data it cannot {task} better than a constant guess."
    return f"{finding} (By the paper's own protocol, which flatters.)" if verdict.protocol == "published" else finding


def uncovered(db: Connection) -> r.Callout | None:
    ((share,),) = db.sql("select sum(length_share) from uncovered_roads").fetchall()
    if not share:
        return None
    text = (
        f"{share:.0%} of the inventory's length is left out: it has no crash where its traffic should have given "
        "many, so the crash files cannot cover it. The table uncovered_roads lists those stretches."
    )
    return r.Callout(text, "caution")


def trust(db: Connection) -> r.Callout:
    """The verdict in plain words, for the first screen."""
    v = verdict_of(db)
    picked = f"the best of {v.cells} tried, " if v.cells > 1 else ""
    text = (
        f"On rows that it had not seen, the chosen model ({v.cell_label}; {picked}corrected for having been picked) "
        f"has {v.metric_label} {v.value:.3f}, with a 95% interval of {v.low:.3f} to {v.high:.3f}. "
        f"The best constant guess has {v.baseline:.3f}"
        + ("." if pd.isna(v.linear) else f", and a plain linear model {v.linear:.3f}.")
    )
    if v.protocol == "published":
        warning = " This follows the paper's own protocol, which lets test rows inform the model: expect less in use."
        return r.Callout(text + warning, "caution", "Published protocol")
    if not v.beats_baseline:
        advice = " The difference could be chance, so do not act on its predictions or its factors."
        return r.Callout(text + advice, "caution", "No better than a constant guess")
    return r.Callout(text, "good", "Better than a constant guess")


def score_comparison(db: Connection) -> r.Bars:
    v = verdict_of(db)
    rows = [
        ("Chosen model, corrected", v.value, v.low, v.high, True),
        ("Chosen model, uncorrected", v.uncorrected, None, None, False),
        ("Chosen model, paper's protocol", v.published, None, None, False),
        ("Plain linear model", v.linear, None, None, False),
        ("Best constant guess", v.baseline, None, None, False),
    ]
    scores = pd.DataFrame(rows, columns=["model", "score", "low", "high", "is_verdict"]).dropna(subset="score")
    return r.Bars(
        scores,
        "model",
        "score",
        interval=("low", "high"),
        highlight="is_verdict",
        title="The score, and what it is measured against",
        note="The best of many scores is too good, by luck, and the first bar takes that luck out. The paper's "
        "protocol lets related rows sit on both sides of a split and selects features on all of them.",
        labels={"score": v.metric_label},
        formats={"score": ".3f"},
    )


def leaderboard(db: Connection, subset: str = "all") -> r.Table:
    """Every cell of a subset, with its mean on each metric over the splits."""
    board, v = db.execute("from leaderboard where subset = ?", [subset]).df(), verdict_of(db)
    cells = board[board["metric"] == v.metric].sort_values("rank").set_index("cell")
    labels = dict(zip(board["metric"], board["metric_label"], strict=True))
    means = board.pivot(index="cell", columns="metric", values="mean")[list(labels)]
    table = cells[["rank", "label"]].join(means).assign(is_chosen=cells.index == v.cell)
    table.insert(3, "sd", cells["sd"])
    notes = (cells["status"].where(cells["status"] != "ok").str.capitalize() + ". ").fillna("") + cells["note"]
    return r.Table(
        table.assign(note=notes) if notes.any() else table,
        highlight="is_chosen",
        title="Every model",
        note=f"Means over the splits, ranked by {v.metric_label} and then by its SD.",
        labels={"label": "Model", **labels},
        formats=dict.fromkeys([*labels, "sd"], ".3f"),
    )


def importance(db: Connection, top: int = 12) -> r.Tabs:
    tabs = {}
    for method, rows in db.table("importance").df().groupby("method"):
        tabs[METHODS.get(str(method), str(method).capitalize())] = r.Bars(
            rows.head(top),
            "label",
            "value",
            note="Importance is what the model leans on. It is association, and does not say what a change would do.",
            labels={"label": "Feature", "value": "Importance"},
        )
    return r.Tabs(tabs)


def excluded_features(db: Connection) -> r.Table | None:
    excluded = db.sql("select label as feature, reason from excluded_features order by kind desc").df()
    if excluded.empty:
        return None
    return r.Table(
        excluded,
        title="Columns left out",
        note="If a column that gives the outcome away really is known before the crash, list it in the study's "
        "`trusted` setting.",
    )


def trust_section(db: Connection, *more: r.Content) -> r.Section:
    return r.Section("How far to trust it", [score_comparison(db), *more, leaderboard(db), excluded_features(db)])
