"""A small made-up project for the report and the exports, and a page that uses every block."""

import numpy as np
import pandas as pd
import shapely

from crashrisk_pipeline import reports as r


def gallery(db, text="Mill Lane"):
    """`text` goes wherever a user's words can."""
    rng = np.random.default_rng(0)
    km = np.arange(40.0)
    lon, lat = -1.6 + km / 200, 53.8 + np.sin(km / 6) / 50
    roads = pd.DataFrame({"name": [f"{text} {i}" for i in range(40)], "from_km": km, "to_km": km + 1})
    roads = roads.assign(
        crashes=rng.poisson(9, 40),
        radius_m=rng.uniform(200, 2000, 40),
        level=rng.choice(["low", "high", text], 40),
        longitude=lon,
        latitude=lat,
        geometry=[shapely.LineString([(x, y), (x + 0.005, y)]).wkb for x, y in zip(lon, lat, strict=True)],
    ).assign(low=lambda t: t.crashes - 2, high=lambda t: t.crashes + 3, is_top=lambda t: t.crashes > 9)
    words = {"title": text, "note": text, "labels": {"crashes": text}}
    levels = ["low", text, "high"]
    counts = pd.DataFrame({"threshold": [0.2, 0.5, 0.8], "tp": [9, 6, 1], "fp": [40, 9, 0], "fn": [1, 4, 9]})
    counts = counts.assign(tn=90 - counts.fp, recall_share=counts.tp / 10)
    cells = roads.groupby(["level", "is_top"], as_index=False).crashes.sum()
    leaves = [r.Node(text, "12 rows", share=0.8), r.Node("Dry", "30 rows", [r.Node("Dark"), r.Node("Day")], 0.1)]
    layers = [
        r.Paths(roads, "level", levels=levels, hover=["name"], title=text),
        r.Points(roads, ["crashes", "high"], hover=["name"], **words),
        r.heat_map(db),
        r.choropleth(db),
    ]
    charts = [
        r.Bars(
            roads.head(6), "name", "crashes", interval=("low", "high"), reference=(text, 8), highlight="is_top", **words
        ),
        r.Bars(cells, "is_top", "crashes", group="level", vertical=True, **words),
        r.Lines(roads, "from_km", "crashes", band=("low", "high"), marks={text: 12}, **words),
        r.Scatter(roads, "radius_m", "crashes", group="level", hover=["name"], **words),
        r.Histogram(roads, "crashes", group="level", **words),
        r.Boxes(roads, "level", "crashes", **words),
        r.Matrix(cells, "level", "is_top", "crashes", **words),
        r.Strip(roads, "level", by="is_top", levels=levels, hover=["name"], **words),
    ]
    others = [
        r.ThresholdSlider(counts, marks=[(text, 0.2)], positive=text, **words),
        r.Sentences([(f"IF road is {text} AND it is dark THEN injury", text)], title=text),
        r.Tree(r.Node("All", text, leaves), title=text, depth=1),
        r.Tabs({text: text, "Second": r.Bars(roads.head(3), "name", "crashes")}),
        r.Sheet(text, [r.Lines(roads, "from_km", ["low", "high"])], note=text),
    ]
    return r.Page(
        text,
        f"{text} is the riskiest road.",
        [
            r.KeyFigures([("40", text, text), ("12%", "of the length")]),
            r.Callout(text, "good", text),
            r.Table(
                roads[["name", "from_km", "radius_m", "crashes", "is_top"]],
                bars=["crashes"],
                highlight="is_top",
                **words,
            ),
        ],
        [
            r.Section(text, [r.Map(layers, title=text), r.SideBySide(charts)]),
            r.Section("Other blocks", others),
        ],
    )
