"""The study's rows, its cleaned attributes, and the crash-frequency (CF) datasets as subsets of the rows."""

import numpy as np
import pandas as pd

from crashrisk_pipeline.config import Project, suggest
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.modelling.dataset import dataset_tables, is_splittable
from crashrisk_pipeline.modelling.design import ALL
from crashrisk_pipeline.modelling.leaks import leak_in
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.injury_rules import cleaning
from crashrisk_pipeline.studies.injury_rules.records import CUTS, Records, read_records
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings

HIGHEST = "highest"  # a second name for the CF dataset on which the reduction and the rules are repeated
MIN_CRASHES = 30  # in a CF dataset that is split
MIN_CRASHES_IN_HIGHEST = 200


def cf_name(min_crashes: int) -> str:
    return f"cf{min_crashes}"


def cf_label(min_crashes: int) -> str:
    return f"CF ≥ {min_crashes}"


def build_dataset(db: Connection, project: Project, settings: InjurySettings) -> Tables:
    records = read_records(db, settings)
    rows, recorded = records.rows, records.recorded.dropna(axis=1, how="all")
    codes = [name for name in records.attributes if name in recorded and cleaning.looks_like_codes(recorded[name])]
    x = cleaning.banded(recorded, codes, settings)
    left_out = _unusable(x, records, settings)
    x = x.drop(columns=list(left_out), errors="ignore")
    if settings.is_published if settings.drop_incomplete is None else settings.drop_incomplete:
        x = x.dropna()
        rows = rows.loc[x.index]
    rare = cleaning.rare_values(x, settings.rare_share)
    x = cleaning.tidied(x, rare)
    all_rare = x.columns[(x == cleaning.RARE).all()]
    left_out |= dict.fromkeys(all_rare, ("rare", "All its values are rare, as those of an id or of free text are."))
    left_out |= cleaning.duplicates(x, records.labels)
    x = x.drop(columns=list(left_out), errors="ignore")

    sizes, subsets = _cf_datasets(rows, settings)
    tables = dataset_tables(
        rows,
        x,
        labels=records.labels,
        classes=CUTS[records.outcome].classes[records.table],
        subsets=subsets,
        trusted=list(x),  # the leak check has seen them, while their blanks were still blank
        left_out=left_out,
    )
    kept, numbers = tables["predictors"].columns, recorded.select_dtypes("number").columns
    received = db.sql(f"select count(*) from {records.table}").fetchall()[0][0]
    accounts = {"unit": records.table, "outcome": records.outcome, "received": received, "known": len(records.rows)}
    return tables | {
        "cf_sizes": sizes,
        "accounts": pd.DataFrame([accounts]),
        "merged_values": rare[rare["feature"].isin(kept)],
        "inputs": pd.DataFrame({"feature": kept, "is_number": kept.isin(numbers), "is_code": kept.isin(codes)}),
    }


def _unusable(x: pd.DataFrame, records: Records, settings: InjurySettings) -> dict[str, tuple[str, str]]:
    """The columns to leave out, each with a kind and a reason."""
    excluded, trusted = (_named(records.labels, setting, settings) for setting in ("exclude", "trusted"))
    found = dict.fromkeys(records.outcomes, ("outcome", "Its source marks it as known only after the crash."))
    for name in x:
        missing = x[name].isna().mean()
        if name in excluded:
            found[name] = ("excluded", "The `exclude` setting names it.")
        elif name not in trusted and (leak := leak_in(x[name], records.rows["target"].to_numpy())):
            found[name] = ("leak", leak)
        elif missing > settings.max_missing_share:
            found[name] = ("blank", f"It is blank in {missing:.0%} of the rows.")
    return found


def _named(labels: dict[str, str], setting: str, settings: InjurySettings) -> set[str]:
    """The columns that a setting lists, by name or by the label that the report shows."""
    name_of = {label: name for name, label in labels.items()} | {name: name for name in labels}
    for word in getattr(settings, setting):
        if word not in name_of:
            hint = suggest(word, list(name_of))
            raise UserError(f"crashrisk.toml: studies.injury_rules.{setting}: there is no column '{word}'. {hint}")
    return {name_of[word] for word in getattr(settings, setting)}


def _cf_datasets(rows: pd.DataFrame, settings: InjurySettings) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The size of every dataset, and the rows of those CF datasets that can be split."""
    sizes, masks = [], {}
    for level in (0, *settings.min_crashes):
        mask = (rows["location_crashes"] >= level).to_numpy()
        part = rows[mask]
        groups, crashes = pd.factorize(part["group_id"])
        can_split = not level or (
            len(crashes) >= MIN_CRASHES and is_splittable(part["target"].to_numpy(), groups, False)
        )
        positives = int(part["target"].sum())
        sizes.append(
            {
                "subset": cf_name(level) if level else ALL,
                "label": cf_label(level) if level else "Complete",
                "locations": part["location_id"].nunique() if level else np.nan,
                "crashes": len(crashes),
                "rows": len(part),
                "positives": positives,
                "negatives": len(part) - positives,
                "is_split": can_split,
            }
        )
        if level and can_split:
            masks[cf_name(level)] = mask
    table = pd.DataFrame(sizes)
    # The highest that is large enough to say something, or else the largest.
    usable = table[table["subset"].isin(list(masks))]
    large = usable[usable["crashes"] >= MIN_CRASHES_IN_HIGHEST]
    highest = [*usable["subset"][:1], *large["subset"]][-1:]
    if highest:
        masks[HIGHEST] = masks[highest[0]]
    ratio = table["positives"] / table["negatives"].where(table["negatives"] > 0)
    return table.assign(class_ratio=ratio, is_highest=table["subset"].isin(highest)), masks
