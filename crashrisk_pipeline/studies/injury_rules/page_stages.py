"""The page's tables of the three stages, and of the scores on each dataset and after each stage."""

import numpy as np
import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.modelling.design import ALL, FINAL
from crashrisk_pipeline.store import Connection, has_table
from crashrisk_pipeline.studies.injury_rules.dataset import HIGHEST
from crashrisk_pipeline.studies.injury_rules.grid import LEARNERS
from crashrisk_pipeline.studies.injury_rules.reduction import KEY_ATTRIBUTES, SELECTIONS
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings

STEPS = {ALL: "All attributes"} | SELECTIONS
MIN_KMO = 0.5  # Kaiser's "unacceptable"
VOTERS = {"by_cfs": "CFS", "by_pearson": "Pearson", "by_information_gain": "Information gain"}
VOTERS |= {"by_gain_ratio": "Gain ratio"}


def reduction(db: Connection, names: dict[str, str], settings: InjurySettings) -> list[r.Content]:
    """`names` has the datasets that were reduced, with their labels."""
    return [
        "Three stages narrow the attributes down. Each training fold repeats them on its own rows; these tables are of "
        "all the rows, with the stages in the paper's order.",
        r.Tabs(
            {
                name: [
                    _key_attributes(db, subset),
                    _vifs(_evidence(db, "vifs", subset, "vif"), settings),
                    _votes(_evidence(db, "votes", subset, "vif_com3"), settings),
                    _factors(db, subset, settings),
                ]
                for subset, name in names.items()
            }
        ),
    ]


def _evidence(db: Connection, table: str, subset: str, selection: str) -> pd.DataFrame:
    """Empty where an earlier stage left nothing. The labels of any features are in `attribute`."""
    if not has_table(db, table):
        return pd.DataFrame()
    query = f"from {table} where subset = ? and selection = ? and split = {FINAL}"
    rows = db.execute(query, [subset, selection]).df()
    labels = dict(db.sql("select feature, label from features").fetchall())
    return rows.assign(attribute=rows["feature"].map(labels)) if "feature" in rows else rows


def _key_attributes(db: Connection, subset: str) -> r.Content:
    kept = db.execute("select * exclude (subset, feature) from key_attributes where subset = ?", [subset]).df()
    if kept.empty:
        return "No attribute passes all three stages."
    return r.Table(
        kept.dropna(axis=1, how="all"),
        bars=["information_gain"],
        title="What all three stages keep",
        labels={
            "label": "Attribute",
            "information_gain": "Information gain (bits)",
            "fold_share": "Folds that keep it",
        },
        formats={"fold_share": ".0%"},
    )


def _vifs(vifs: pd.DataFrame, settings: InjurySettings) -> r.Content:
    if vifs.empty:
        return None
    vifs = vifs.sort_values("vif", ascending=False, kind="stable")
    cause = np.where(np.isinf(vifs["last_vif"]), "dropped: perfectly collinear with others", "dropped")
    table = vifs[["attribute", "vif", "last_vif"]].assign(result=np.where(vifs["is_kept"], "kept", cause))
    note = (
        "An attribute's variance inflation factor (VIF) is high where the others predict it. From "
        f"{settings.max_vif:g} it is dropped. The second figure is its VIF when it was dropped, or else at the end."
    )
    dropped = ", ".join(vifs["attribute"][~vifs["is_kept"]]) or "none"
    formats = dict.fromkeys(["vif", "last_vif"], ",.2f")
    blocks = [r.Table(table, note=note, labels={"vif": "VIF at first", "last_vif": "VIF at last"}, formats=formats)]
    return r.Sheet("Stage 1: collinearity", blocks, f"Dropped: {dropped}")


def _votes(votes: pd.DataFrame, settings: InjurySettings) -> r.Content:
    if votes.empty:
        return None
    votes = votes.sort_values(["votes", "information_gain"], ascending=False, kind="stable")
    ticks = votes[list(VOTERS)].map(lambda voted: "✓" if voted else "")
    note = (
        f"CFS votes for the subset that it finds, and each of the others for its top {settings.top_share:.0%} of the "
        f"attributes. Those with at least {settings.min_votes} votes are kept."
    )
    table = votes[["attribute"]].join(ticks).join(votes[["votes", "is_kept"]])
    blocks = [r.Table(table, highlight="is_kept", note=note, labels=VOTERS)]
    return r.Sheet("Stage 2: the selectors' votes (COM_3)", blocks, f"Kept {votes['is_kept'].sum()} of {len(votes)}")


def _factors(db: Connection, subset: str, settings: InjurySettings) -> r.Content:
    loadings, factors = (_evidence(db, table, subset, KEY_ATTRIBUTES) for table in ("loadings", "factors"))
    if loadings.empty:
        return None
    by_size = loadings.sort_values("loading", key=abs, ascending=False, kind="stable")
    strong = by_size[by_size["loading"].abs() >= settings.min_loading]
    leading = pd.concat([by_size.drop_duplicates("factor"), strong]).drop_duplicates().groupby("factor").head(2)
    names = leading.groupby("factor")["attribute"].agg(" / ".join)
    names = names.index.astype(str) + ". " + names
    test = factors.iloc[0]
    adequacy = (
        f"KMO is {test.kmo:.2f}, and Bartlett's test gives χ² = {test.bartlett_chi2:,.0f} with "
        + ("p < 0.001." if test.bartlett_p < 0.001 else f"p = {test.bartlett_p:.3f}.")
        + (" The attributes share too little for these factors to mean much." if test.kmo < MIN_KMO else "")
    )
    blocks = [
        r.Matrix(
            loadings.assign(factor=loadings["factor"].astype(str)),
            "attribute",
            "factor",
            "loading",
            diverging=True,
            note="Principal components with an eigenvalue of 1 or more, after a varimax rotation. An attribute with "
            f"no loading of {settings.min_loading:g} or more, of either sign, is dropped.",
            formats={"loading": ".2f"},
        ),
        r.Table(
            factors[["variance_share"]].assign(factor=factors["factor"].map(names)).iloc[:, ::-1],
            labels={"variance_share": "Variance explained"},
        ),
        None if pd.isna(test.kmo) else adequacy,
    ]
    dropped = ", ".join(loadings["attribute"][~loadings["feature"].isin(strong["feature"])].unique()) or "none"
    explained = f"{r.counted(len(factors), 'factor')}, {factors['variance_share'].sum():.0%} of the variance"
    return r.Sheet("Stage 3: factor analysis", blocks, f"{explained}. Dropped: {dropped}")


def scores(db: Connection, names: dict[str, str], sizes: pd.DataFrame) -> list[r.Content]:
    """Each learner's scores by dataset, and after each stage in both orders."""
    board = db.table("leaderboard").df()
    board["learner"] = [LEARNERS[key.rpartition("-")[2]].label for key in board["cell"]]
    unreduced = board[board["selection"] == ALL]
    by_dataset = unreduced.assign(row=unreduced["subset"].map(sizes.set_index("subset")["label"]))
    same_rows = dict.fromkeys(sizes["subset"][sizes["is_highest"]], HIGHEST)
    staged = board.assign(subset=board["subset"].replace(same_rows))
    staged = pd.concat(staged[staged["subset"] == subset] for subset in names)
    by_stage = staged.assign(row=staged["subset"].map(names) + ": " + staged["selection"].map(STEPS))
    note = "XGBoost, which cannot be read as rules, shows what readability costs. A dash could not be fitted."
    return [
        _by_metric(by_dataset, "Each learner on each dataset, with all attributes", note),
        _by_metric(
            by_stage,
            "Each learner after each stage, in both orders",
            "Means over the splits. A row counts as predicted hurt from a probability of one half, "
            "which a rare outcome seldom reaches: judge that by AUC.",
        ),
    ]


def _by_metric(board: pd.DataFrame, title: str, note: str) -> r.Tabs:
    tabs = {}
    for label, rows in board.groupby("metric_label", sort=False):
        learners = list(rows["learner"].unique())
        means = rows.pivot(index="row", columns="learner", values="mean").loc[rows["row"].unique(), learners]
        formats = dict.fromkeys(learners, ".3f")
        tabs[str(label)] = r.Table(
            means.reset_index(), title=title, note=note, rows=len(means), labels={"row": "Dataset"}, formats=formats
        )
    return r.Tabs(tabs)
