"""The map of all crashes."""

from crashrisk_pipeline.reports.crash_maps import choropleth, heat_map
from crashrisk_pipeline.reports.maps import Map, Points
from crashrisk_pipeline.reports.page import Page
from crashrisk_pipeline.reports.pages.overview import count, severe
from crashrisk_pipeline.store import Connection


def map_page(db: Connection) -> Page | None:
    mapped, crashes = count(db, "crashes where latitude is not null"), count(db, "crashes")
    if not mapped:
        return None
    hotspots = db.sql("from hotspots where latitude is not null order by rank, location_id limit 300").df()
    layers = [
        heat_map(db),
        heat_map(db, "(from crashes where severity in ('K', 'A'))", severe(db).capitalize()),
        choropleth(db),
        Points(hotspots, "crashes", title="Top locations", hover=["rank", "name"], labels={"name": "Location"}),
    ]
    headline = f"All {crashes:,} crashes are on the map."
    if mapped < crashes:
        headline = f"{mapped:,} of the {crashes:,} crashes are on the map. The rest have no coordinates."
    note = "Drag to move. Click the map, then scroll to zoom. The heat map's colours follow the part that is in view."
    return Page("Map", headline, [Map(layers, note=note, height=640)])
