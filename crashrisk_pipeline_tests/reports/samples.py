"""A small made-up project for the report and the exports, and a page that uses every block."""

import numpy as np
import pandas as pd
import shapely

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.schema import TABLES


def fill(db, project, text="Mill Lane"):
    """Every table that the report and the exports see: 600 crashes in 2019, 2021 and early 2022, and four studies."""
    for name in ("crashes", "roads", "districts"):
        db.execute(f"create table {name} ({', '.join(f'{c.name} {c.type}' for c in TABLES[name].columns)})")
    db.execute("alter table crashes add location_id text; alter table crashes add located_by text")
    db.execute(
        """
        insert into crashes by name
        select i::text as crash_id, [2019, 2021, 2022][i % 3 + 1] as year,
            make_date(year, i % 7 + 1, i % 28 + 1) as date, make_time(i % 24, 0, 0) as time,
            if(i < 6, 'K', if(i < 60, 'A', 'C')) as severity, (i < 6)::int as killed,
            if(i >= 10, 53.8 + sin(i % 40 / 6) / 50, null) as latitude,
            if(i >= 10, -1.6 + i % 40 / 200, null) as longitude,
            $text as street, $text as crash_type, if(i >= 10, 'L' || i % 40, null) as location_id,
            if(i >= 10, 'coordinates', null) as located_by
        from range(600) numbers(i)
        """,
        {"text": text},
    )
    db.execute("create table words as select ? as text", [text])
    db.execute("""
        create table locations as select distinct location_id, street as name, latitude, longitude
            from crashes where location_id is not null order by 1;
        create table hotspots as select *, 15 as crashes, row_number() over (order by location_id) as rank, 1 as ksi,
            0 as killed, name as district from locations;
        create table unlocated as select year, crash_id, street as place from crashes where located_by is null;
        create table location_notes as select 'At 0, 0' as problem, 10 as crashes, text as example from words;
        create table years as select year, 200 as crashes, null::double as adjusted_serious,
            make_date(year, 1, 1) as first_date, max(date) as last_date,
            year = 2022 as is_partial, 2 as fatal, 18 as serious, 180 as other_injury, 0 as no_injury,
            0 as unknown_severity, null::text as note from crashes group by year order by year;
        create table files as select 'crashes' as "table", text as file, 610 as received, 600 as kept, 1 as rejected,
            4 as filtered, 5 as superseded from words;
        create table rejected_rows as select text as file, 1234 as line, text as reason, 'crashes' as "table"
            from words;
        create table data_notes as select 'crashes' as "table", text as file, 'time' as "column",
            'Not a time' as problem, 3 as rows, text as example from words;
        create table studies as select study, title, status, if(status = 'done', null, text) as reason
            from words, (values
            ('screening', 'Network screening', 'done'), ('segment_risk', 'Section risk', 'stale'),
            ('site_risk', 'Site risk', 'skipped'), ('injury_rules', 'Injury rules', 'failed')) _(study, title, status);
        create table verdicts as select 'segment_risk' as study, 'forest' as cell, 'auc' as metric, 0.52 as value,
            0.47 as low, 0.57 as high, 0.5 as baseline, false as beats_baseline;
        create table leaderboard as select study, cell, metric, value as mean from verdicts;
        create table changes (kind text, subject text, detail text, count int);
        create table manifest as select 'inputs' as section, text as name, 'abc123' as value from words;
        create table exported (study text, "table" text);
    """)
    for study in ("screening", "segment_risk"):
        page = gallery(db, text) if study == "screening" else r.Page("Section risk", "No better than a guess.")
        db.execute(f"create schema {study}")
        db.from_df(r.render_page(page, project)).create(f"{study}.page")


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
    ).assign(
        low=lambda t: (t.crashes - 2).where(t.index != 1), high=lambda t: t.crashes + 3, is_top=lambda t: t.crashes > 9
    )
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
