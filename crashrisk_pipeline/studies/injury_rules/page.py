"""The report's page on who gets hurt."""

from dataclasses import dataclass

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.modelling.design import ALL
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies import trust
from crashrisk_pipeline.studies.injury_rules import page_stages
from crashrisk_pipeline.studies.injury_rules.dataset import HIGHEST, MIN_CRASHES
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings

TITLE = "Who gets hurt"
SUMMARY_RULES, LISTED_RULES = 3, 12


@dataclass(frozen=True)
class Words:
    unit: str  # parties or crashes
    positive: str
    negative: str


def page(db: Connection, project: Project, settings: InjurySettings) -> r.Page:
    accounts, sizes, rules = db.table("accounts").df().iloc[0], db.table("cf_sizes").df(), db.table("rules").df()
    negative, positive = db.sql("select label from classes order by target").df()["label"]
    words, complete = Words(accounts.unit, positive, negative), sizes.iloc[0]
    names = {ALL: complete.label} | dict(zip([HIGHEST], sizes["label"][sizes["is_highest"]], strict=False))
    leading = _leading(rules, words) if trust.verdict_of(db).beats_baseline else rules.head(0)
    nodes = db.table("tree").df()
    rule_views = {name: _rules(rules[rules["subset"] == subset], words) for subset, name in names.items()}
    tree_views = {name: _tree(nodes[nodes["subset"] == subset], words) for subset, name in names.items()}
    return r.Page(
        TITLE,
        trust.headline(db, _finding(db, leading, words), f"tell which {words.unit} are {words.positive}"),
        [_figures(accounts, complete, words), _sentences(leading.head(SUMMARY_RULES), words), trust.trust(db)],
        [
            r.Section("Rules", [_how_to_read(words), r.Tabs(rule_views)]),
            r.Section("The tree", [r.Tabs(tree_views)]),
            r.Section("Where", _where(db, words)),
            r.Section("Key attributes", [*page_stages.reduction(db, names, settings), trust.importance(db)]),
            trust.trust_section(db, *page_stages.scores(db, names, sizes)),
            r.Section("What the models were given", _inputs(db, accounts, sizes, words)),
        ],
    )


def _figures(accounts: pd.Series, complete: pd.Series, words: Words) -> r.KeyFigures:
    crashes = f"in {complete.crashes:,} crashes" if complete.crashes < complete.rows else ""
    figures = [
        (f"{complete.rows:,}", words.unit.capitalize(), crashes),
        (f"{complete.positives / complete.rows:.1%}", words.positive.capitalize(), ""),
    ]
    if unknown := accounts.received - accounts.known:
        figures.append((f"{unknown:,}", "Left out, as their outcome is unknown", "The shares may not hold for them"))
    return r.KeyFigures(figures)


def _leading(rules: pd.DataFrame, words: Words) -> pd.DataFrame:
    """The rules for the positive class that held-out rows bear out, of the learner with the strongest one."""
    held = rules[(rules["subset"] == ALL) & rules["is_confirmed"] & (rules["outcome"] == words.positive)]
    return held[held["learner"].isin(held.nlargest(1, "training_strength")["learner"])]


def _share(share: float) -> str:
    return f"{share:.0%}" if 0.1 <= share <= 0.99 or share in (0, 1) else f"{share:.1%}"


def _finding(db: Connection, leading: pd.DataFrame, words: Words) -> str:
    first = db.execute("select label from key_attributes where subset = ? and rank = 1", [ALL]).fetchall()
    attribute = "".join(f" The most telling attribute is {label}." for (label,) in first)
    if leading.empty:
        return f"No single rule marks the {words.unit} that are {words.positive}.{attribute}"
    rule = leading.iloc[0]
    return (
        f"Where {rule.premise.replace(' AND ', ' and ')}, {_share(rule.precision)} of {words.unit} are "
        f"{words.positive}, against {_share(rule.average_share)} of all.{attribute}"
    )


def _how_to_read(words: Words) -> str:
    return (
        "The rules were learned from about 70% of the crashes, and every figure here is counted on the others. "
        f"Coverage is the share of {words.unit} that meet a rule, and precision the share of those with its outcome. A "
        "rule is confirmed where its precision's whole 95% interval lies above the average. Rules describe crashes "
        "that happened: they say neither how often one happens nor what causes the harm."
    )


def _sentences(rules: pd.DataFrame, words: Words, title: str = "") -> r.Sentences | None:
    items = [
        (
            rule.rule,
            f"Precision {_share(rule.precision)}, against an average of {_share(rule.average_share)}. Covers "
            f"{_share(rule.coverage_share)} of held-out {words.unit} ({rule.held_out_rows:,})."
            + ("" if rule.is_confirmed else " Not confirmed."),
        )
        for rule in rules[rules["held_out_rows"] > 0].itertuples()
    ]
    return r.Sentences(items, title) if items else None


def _rules(rules: pd.DataFrame, words: Words) -> list[r.Content]:
    if rules.empty:
        return ["Neither RIPPER nor C4.5 found a rule in these rows."]
    shares = ["precision", "precision_low", "precision_high"]
    return [
        _sentences(rules[rules["learner"] == "RIPPER"].head(LISTED_RULES), words, "RIPPER's leading rules"),
        r.Table(
            rules[["learner", "rule", "held_out_rows", "coverage_share", *shares, "is_confirmed"]],
            rows=6,
            title="RIPPER's rules and the tree's larger leaves",
            labels={
                "held_out_rows": "Held out",
                "coverage_share": "Coverage",
                "precision_low": "Low",
                "precision_high": "High",
                "is_confirmed": "Confirmed",
            },
            formats=dict.fromkeys(shares, ".1%"),
        ),
    ]


def _tree(nodes: pd.DataFrame, words: Words) -> r.Content:
    def branch(node: pd.Series) -> r.Node:
        children = [branch(child) for _, child in nodes[nodes["parent"] == node.node].iterrows()]
        if not node.held_out_rows:
            return r.Node(node.condition, "none held out", children)
        note = f"{_share(node.positive_share)} of {node.held_out_rows:,}"
        return r.Node(node.condition or f"All {words.unit}", note, children, node.positive_share)

    if len(nodes) < 2:
        return "C4.5 found no split worth keeping in these rows."
    note = (
        f"Each box gives the share {words.positive} among the held-out {words.unit} that reach it. The tree is C4.5's, "
        "on the attributes left after stage 2. Very small branches are not drawn."
    )
    return r.Tree(branch(nodes.iloc[0]), note=note, depth=2)


def _where(db: Connection, words: Words) -> list[r.Content]:
    top = db.sql("""
        select rank, name, district, crashes, ksi, count(target) as rows, avg(target) as positive_share,
            latitude, longitude
        from hotspots left join dataset using (location_id) where rank <= 10 group by all order by rank""").df()
    hurt = "(from crashes semi join (from dataset where target = 1) using (year, crash_id))"
    labels = {
        "name": "Location",
        "ksi": "Fatal or serious",
        "rows": f"{words.unit.capitalize()} studied",
        "positive_share": words.positive.capitalize(),
    }
    counted = f"{words.unit.capitalize()} {words.positive}"
    table = top.drop(columns=["latitude", "longitude"]).dropna(axis=1, how="all")
    return [
        r.Table(table, bars=["crashes"], title="The ten locations with the most crashes", labels=labels)
        if len(top)
        else "No location has two crashes.",
        r.Map(
            [r.heat_map(db, hurt), r.choropleth(db, hurt, counted)],
            title=counted,
            overlay=r.Points(top, hover=["rank", "name", "crashes"], labels=labels) if len(top) else None,
        ),
    ]


def _inputs(db: Connection, accounts: pd.Series, sizes: pd.DataFrame, words: Words) -> list[r.Content]:
    unknown, incomplete = accounts.received - accounts.known, accounts.known - sizes["rows"][0]
    small = ", ".join(sizes["label"][~sizes["is_split"]])
    common = db.table("common_values").df()
    merged = db.sql("""
        select label as attribute, count(*) as merged_values, sum(rows) as rows
        from merged_values join features using (feature) group by all order by all""").df()
    classes = {"positives": words.positive.capitalize(), "negatives": words.negative.capitalize()}
    return [
        f"The rows are {words.unit}: {words.positive} against {words.negative}. Of {accounts.received:,}, "
        f"{unknown:,} are left out as their outcome is unknown"
        + (f", and {incomplete:,} as they are incomplete." if incomplete else "."),
        r.Table(
            sizes.drop(columns=["subset", "is_split", "is_highest"]),
            title="The crash-frequency datasets",
            note="CF ≥ 5 holds the rows at locations with at least five crashes. It counts crashes, not their parties.",
            labels={"label": "Dataset", **classes},
            formats={"class_ratio": ".2f"},
        ),
        r.Callout(
            f"{small}: no model is fitted on fewer than {MIN_CRASHES} crashes, or without both outcomes.",
            title="Too small to split",
        )
        if small
        else None,
        r.Table(
            common,
            bars=["share"],
            title="Values that hold over half of the rows",
            labels={"positive_share": f"{classes['positives']}, of these", "other_share": "Of the other rows"},
        )
        if len(common)
        else None,
        r.Table(merged, title="Rare values, merged into one") if len(merged) else None,
    ]
