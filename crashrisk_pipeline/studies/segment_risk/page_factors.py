"""The leading factors, from partial dependence, in words and in charts."""

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.store import Connection

CHANCE = {"l3_share": "Chance of L3"}


def _labels(db: Connection) -> dict[str, str]:
    return dict(db.sql("select feature, label from features").fetchall())


def _curves(db: Connection, two_way: bool) -> list[tuple[list[str], pd.DataFrame]]:
    """Each grid, most important first, with its features as its columns."""
    rows = db.table("dependence").df()
    numeric = set(db.sql("from predictors limit 0").df().select_dtypes("number"))
    curves = []
    for key, part in rows[rows["other"].notna() == two_way].groupby(["feature", "other"], dropna=False, sort=False):
        names = list(key[: 1 + two_way])
        grid = part[["value", "other_value"][: len(names)]].set_axis(names, axis=1)
        curves.append(
            (names, grid.astype(dict.fromkeys(numeric & set(names), float)).assign(l3_share=part["l3_share"]))
        )
    return curves


def sentence(db: Connection) -> str:
    labels = _labels(db)
    *others, last = [labels[name][:1].lower() + labels[name][1:] for (name,), _ in _curves(db, two_way=False)[:3]]
    return f"Risk goes most with {', '.join(others)}{' and ' if others else ''}{last}."


def table(db: Connection, shown: r.Units) -> r.Table:
    def at(curve: pd.DataFrame, name: str, row: object) -> str:
        value, chance = curve.loc[row, [name, "l3_share"]]
        if not isinstance(value, str):
            value = (
                f"{value:.0%}" if name.endswith("share") else shown.text(value, name, ",.0f" if value > 99 else ".3g")
            )
        return f"{chance:.0%} at {value}" if curve[name].dtype == float else f"{chance:.0%} when {value}"

    labels = _labels(db)
    rows = [
        (labels[name], at(curve, name, curve["l3_share"].idxmin()), at(curve, name, curve["l3_share"].idxmax()))
        for (name,), curve in _curves(db, two_way=False)
    ]
    return r.Table(
        pd.DataFrame(rows, columns=["factor", "lowest", "highest"]),
        title="Chance of the top risk level, by factor",
        note="Associations, with the other features held as they are.",
    )


def charts(db: Connection) -> list[r.Content]:
    labels = _labels(db) | CHANCE
    one_way = [
        r.Lines(curve, name, "l3_share", title=labels[name], labels=labels, height=260)
        if curve[name].dtype == float
        else r.Bars(curve, name, "l3_share", vertical=True, title=labels[name], labels=labels, height=260)
        for (name,), curve in _curves(db, two_way=False)[:4]
    ]
    two_way = {
        f"{labels[first]} and {labels[second]}": r.Matrix(grid, first, second, "l3_share", labels=labels)
        for (first, second), grid in _curves(db, two_way=True)
    }
    return [
        "Partial dependence: the model's chance of L3 when one feature, or a pair, is set to each value on every unit.",
        r.SideBySide(one_way),
        r.Tabs(two_way) if two_way else None,
    ]
