"""The inventoried sites, and which of them count as high-risk."""

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import MissingInputsError
from crashrisk_pipeline.modelling.dataset import dataset_tables
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.site_risk.settings import SiteSettings

CLASSES = ("other", "high-risk")
IDENTITY = ["site_id", "name", "latitude", "longitude", "crashes"]
TOP_SHARE = 0.1
MIN_SITES_IN_CLASS = 10  # the tuning splits a split, and SMOTE needs neighbours in what is left


def default_cut(crashes: pd.Series) -> int:
    """The lowest count that at most a tenth of the sites reach, or else the highest that enough of them do."""
    counts = crashes[crashes > 0].value_counts().sort_index(ascending=False).cumsum()
    usable = counts[counts >= MIN_SITES_IN_CLASS]
    top = usable[usable <= TOP_SHARE * crashes.count()]
    return int(top.index[-1] if len(top) else usable.index[0] if len(usable) else 1)


def _labels(sites: pd.DataFrame, min_crashes: int | None) -> tuple[pd.Series, int | None]:
    """Whether each site is high-risk, where that is known; and the cut, if its crashes decide."""
    crashes = sites["crashes"].astype("Int64")
    if min_crashes is None and sites["high_risk"].notna().any():
        return sites["high_risk"].astype("boolean"), None
    if crashes.isna().all():
        other = "to which min_crashes applies" if min_crashes else "or a `high_risk` label"
        raise MissingInputsError(f"It needs each site's number of `crashes`, {other}.")
    cut = min_crashes or default_cut(crashes)
    return crashes >= cut, cut


def _groups(ids: pd.Series) -> pd.Series:
    """Rows that shared an id, and were numbered when read, may be one site in several years."""
    first = ids.str.replace(r"-\d+$", "", regex=True)
    return first.where(first.isin(ids), ids)


def dataset(db: Connection, project: Project, settings: SiteSettings) -> Tables:
    sites = db.table("sites").df()
    labels = dict(db.sql("select name, replace(label, '_', ' ') from sites_attributes where not is_outcome").fetchall())
    if sites.empty:
        raise MissingInputsError("It needs a `sites` table: indicators for each site, and a label or a crash count.")
    if not labels:
        raise MissingInputsError("It needs the sites' indicators: list them under `attributes` in their source.")
    is_high_risk, cut = _labels(sites, settings.min_crashes)
    high, other = int(is_high_risk.sum()), int((~is_high_risk).sum())
    if min(high, other) < MIN_SITES_IN_CLASS:
        raise MissingInputsError(
            f"It needs at least {MIN_SITES_IN_CLASS} high-risk sites and as many others, and there are {high:,} and "
            f"{other:,}" + (f" with min_crashes = {cut}." if cut else ".")
        )
    known, unknown = sites[is_high_risk.notna()], sites[is_high_risk.isna()]
    rows = known[IDENTITY].assign(group_id=_groups(known["site_id"]), target=is_high_risk.dropna().astype(int))
    tables = dataset_tables(rows, known[list(labels)], labels=labels, classes=CLASSES, trusted=settings.trusted)
    return tables | {
        "unlabelled": unknown[[*IDENTITY, *tables["predictors"]]],
        "cut": pd.DataFrame({"min_crashes": pd.array([cut], dtype="Int64")}),
    }
