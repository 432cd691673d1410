"""The input tables: one name, type and unit for each quantity. Units are metric and in the name; ids are text."""

from dataclasses import dataclass

SEVERITIES = ("K", "A", "B", "C", "I", "O")  # KABCO; I is an injury of unknown level
KSI = ("K", "A")
HURT = ("K", "A", "B", "C", "I")


@dataclass(frozen=True)
class Column:
    name: str
    label: str
    type: str = "VARCHAR"
    bounds: tuple[float, float] | None = None
    values: tuple[str, ...] = ()  # the words that the studies understand
    is_outcome: bool = False  # known only after the crash, so never a predictor


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: tuple[Column, ...]
    required: tuple[str, ...]
    key: tuple[str, ...]  # of two files' rows that agree on these, the later file's is kept

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def _number(name: str, label: str, low: float, high: float) -> Column:
    return Column(name, label, "DOUBLE", (low, high))


CRASH_ID = Column("crash_id", "Crash")  # unique within its year
YEAR = Column("year", "Year", "INTEGER", (1900, 2100))
DATE = Column("date", "Date", "DATE")
TIME = Column("time", "Local time", "TIME")
ROUTE = Column("route", "Route")
DIRECTION = Column("direction", "Direction of travel", values=("increasing", "decreasing"))
POSITION = _number("position_km", "Position", 0, 20_000)
POINT = (Column("latitude", "Latitude", "DOUBLE"), Column("longitude", "Longitude", "DOUBLE"))
GEOMETRY = Column("geometry", "Geometry", "BLOB")  # WKB, longitude and latitude
SEVERITY = Column("severity", "Severity", values=SEVERITIES, is_outcome=True)
MODE = Column("mode", "Road user", values=("pedestrian", "cyclist", "motorcycle", "vehicle"))
SPEED_LIMIT = _number("speed_limit_kmh", "Speed limit", 1, 200)
LANES = _number("lanes", "Lanes", 1, 30)
STRETCH = (ROUTE, _number("from_km", "From", 0, 20_000), _number("to_km", "To", 0, 20_000), YEAR, DIRECTION)
STRETCH_KEY = ("route", "direction", "year", "from_km")

_TABLES = (
    Table(
        "crashes",
        "One row a crash.",
        (
            CRASH_ID,
            YEAR,
            DATE,
            TIME,
            SEVERITY,
            Column("killed", "People killed", "INTEGER", (0, 1000), is_outcome=True),
            Column("injured", "People injured", "INTEGER", (0, 1000), is_outcome=True),
            *POINT,
            ROUTE,
            DIRECTION,
            POSITION,
            Column("street", "Street"),
            Column("cross_street", "Cross street"),
            Column("address", "Address"),
            Column("district", "District"),
            MODE,  # the most vulnerable road user involved, whoever was hurt
            Column("crash_type", "Crash type"),
            Column("light", "Light", values=("day", "twilight", "dark")),
            Column("surface", "Road surface", values=("dry", "wet", "snow or ice", "other")),
            Column("weather", "Weather, as reported"),
            Column("at_junction", "At a junction", "BOOLEAN"),
            SPEED_LIMIT,  # as the police reported it; road models use the inventory's
        ),
        required=("year",),
        key=("year", "crash_id"),
    ),
    Table(
        "parties",
        "One row a driver, passenger or pedestrian in a crash.",
        (
            CRASH_ID,
            YEAR,
            Column("party_id", "Party"),
            Column("vehicle_id", "Vehicle"),  # within the crash
            Column("role", "Role", values=("driver", "passenger", "pedestrian")),
            MODE,
            Column("vehicle_type", "Vehicle type"),
            _number("age", "Age", 0, 120),
            Column("sex", "Sex", values=("female", "male")),
            SEVERITY,
        ),
        required=("crash_id",),
        key=("year", "crash_id"),
    ),
    Table(
        "roads",
        "The road inventory: one row a stretch of route.",
        (
            *STRETCH,
            Column("name", "Road name"),
            Column("road_class", "Road class"),
            _number("aadt", "Traffic (vehicles a day)", 1, 1_000_000),
            LANES,
            _number("lane_width_m", "Lane width", 1, 30),
            _number("left_shoulder_m", "Left shoulder width", 0, 40),
            _number("right_shoulder_m", "Right shoulder width", 0, 40),
            _number("median_width_m", "Median width", 0, 1000),
            SPEED_LIMIT,
            GEOMETRY,
        ),
        required=("route", "from_km", "to_km"),
        key=STRETCH_KEY,
    ),
    Table(
        "curves",
        "Horizontal curves. Road that is not listed is straight.",
        (
            *STRETCH,
            _number("radius_m", "Curve radius", 1, 1e9),
            _number("superelevation_pct", "Superelevation", -20, 20),
        ),
        required=("route", "from_km"),
        key=STRETCH_KEY,
    ),
    Table(
        "grades",
        "Grades, positive uphill towards increasing kilometres. One without an end runs to the next.",
        (*STRETCH, _number("grade_pct", "Grade", -40, 40)),
        required=("route", "from_km", "grade_pct"),
        key=STRETCH_KEY,
    ),
    Table(
        "pavement",
        "Pavement condition, from 0 (worst) to 100.",
        (
            *STRETCH,
            _number("pci", "Surface condition", 0, 100),
            _number("rqi", "Ride quality", 0, 100),
            _number("rdi", "Rutting index", 0, 100),
            _number("sri", "Skid resistance", 0, 100),
        ),
        required=("route", "from_km", "to_km"),
        key=STRETCH_KEY,
    ),
    Table(
        "structures",
        "Tunnels, interchanges and service areas.",
        (*STRETCH, Column("kind", "Structure", values=("tunnel", "interchange", "service area"))),
        required=("route", "from_km", "kind"),
        key=(*STRETCH_KEY, "kind"),
    ),
    Table(
        "weather",
        "One row a station and day, or a station and hour. No reading is unknown, never dry.",
        (
            Column("station", "Station"),
            *POINT,
            DATE,  # the local day of a daily reading; null for an hourly one
            Column("end_utc", "End of the hour (UTC)", "TIMESTAMP"),  # null for a daily reading
            _number("rain_mm", "Precipitation", 0, 2000),
            _number("temperature_c", "Temperature", -90, 60),
            Column("sky", "Sky", values=("sunny", "cloudy", "overcast", "rainy")),
        ),
        required=(),
        key=("station", "latitude", "longitude", "date", "end_utc"),
    ),
    Table(
        "sites",
        "Inventoried sites, with a label or a crash count.",
        (
            Column("site_id", "Site"),
            Column("name", "Name"),
            *POINT,
            Column("high_risk", "High-risk", "BOOLEAN", is_outcome=True),
            Column("crashes", "Crashes", "INTEGER", (0, 1_000_000), is_outcome=True),
        ),
        required=(),
        key=("site_id",),
    ),
    Table(
        "detectors",
        "Traffic detectors on the main line.",
        (Column("detector_id", "Detector"), ROUTE, DIRECTION, POSITION, *POINT, LANES),
        required=("detector_id", "route", "position_km"),
        key=("detector_id",),
    ),
    Table(
        "readings",
        "One row a detector and five minutes.",
        (
            Column("detector_id", "Detector"),
            Column("start_time", "Start of the interval (local)", "TIMESTAMP"),
            _number("speed_kmh", "Speed", 0, 300),
            _number("flow", "Vehicles in the interval", 0, 10_000),
            _number("occupancy_pct", "Occupancy", 0, 100),
            _number("observed_pct", "Share measured, not imputed", 0, 100),
        ),
        required=("detector_id", "start_time"),
        key=("detector_id", "start_time"),
    ),
    Table(
        "incidents",
        "Whatever disturbed traffic: breakdowns, debris, closures and crashes.",
        (DATE, TIME, ROUTE, DIRECTION, POSITION, _number("duration_min", "Duration", 0, 100_000)),
        required=("date", "time", "route", "position_km"),
        key=("date", "time", "route", "direction", "position_km"),
    ),
    Table(
        "corrections",
        "The user's own positions for crashes. They win over every other.",
        (CRASH_ID, YEAR, *POINT, ROUTE, POSITION),
        required=("crash_id",),
        key=("year", "crash_id"),
    ),
    Table(
        "districts",
        "Boundaries for the choropleth.",
        (Column("district", "District"), GEOMETRY),
        required=("district", "geometry"),
        key=("district",),
    ),
)

TABLES = {table.name: table for table in _TABLES}
