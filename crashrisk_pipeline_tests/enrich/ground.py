"""Places for tests, in metres east and north of a point in New York."""

import shapely
from pyproj import Geod

WGS84 = Geod(ellps="WGS84")


def at(east, north=0, **more):
    longitude, latitude, _ = WGS84.fwd(-73.9, 40.7, 0, north)
    longitude, latitude, _ = WGS84.fwd(longitude, latitude, 90, east)
    return {"latitude": latitude, "longitude": longitude, **more}


def metres(a, b):
    return WGS84.inv(a["longitude"], a["latitude"], b["longitude"], b["latitude"])[2]


def drawn(*corners, shape=shapely.LineString):
    return shape([(at(*corner)["longitude"], at(*corner)["latitude"]) for corner in corners]).wkb


def town(count=20, **more):
    return [at(200 * (i % 5) + i, 200 * (i // 5) + i, **more) for i in range(count)]


def column(rows, name):
    return [row[name] for row in rows]


def notes(located):
    return {note["problem"]: note["crashes"] for note in located["location_notes"]}
