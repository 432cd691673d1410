"""What this project's data lets us rank, by which crashes, and on which years."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from crashrisk_pipeline.config import Project, suggest
from crashrisk_pipeline.enrich.extent import COVERED_ROADS
from crashrisk_pipeline.enrich.linear import stretch_at_crashes
from crashrisk_pipeline.errors import MissingInputsError, UserError
from crashrisk_pipeline.schema import HURT, KSI
from crashrisk_pipeline.store import Connection, Tables, literal
from crashrisk_pipeline.studies.screening.settings import ScreeningSettings

OUTCOMES = {"ksi": f"severity in {KSI}", "injury": f"severity in {HURT}", "all": "true"}
# Without an inventory, positions are often whole kilometre posts, which shorter sections would split unevenly.
DEFAULT_SECTION_KM = {"inventory": 0.5, "routes": 1.0, "locations": 0.1}


@dataclass(frozen=True)
class Basis:
    layout: str  # sections of the `inventory`, sections of the `routes` that crashes name, or `locations`
    outcome: str  # a key of OUTCOMES
    section_km: float
    routes: list[str]  # empty for all
    years: list[int]
    earlier: list[int]  # the back-test ranks on these and is judged on the rest; empty with a single year

    @classmethod
    def read(cls, db: Connection) -> "Basis":
        return cls(*db.sql("from screening_basis").fetchall()[0])

    @property
    def roads(self) -> str:
        chosen = f"route in ({', '.join(map(literal, self.routes))})" if self.routes else "true"
        return f"(from {COVERED_ROADS} where {chosen})"

    @property
    def later(self) -> list[int]:
        return self.years[len(self.earlier) :]


def choose_basis(db: Connection, project: Project, settings: ScreeningSettings) -> Tables:
    _check_routes(db, settings)
    db.execute(
        """create or replace temp table chosen as
           select year, crash_id, date, severity, killed, mode, crash_type, light, surface, at_junction, route,
                  direction, position_km, latitude, longitude, street, cross_street, address, district, location_id
           from crashes where $1::varchar[] is null or list_contains($1::varchar[], route)""",
        [settings.routes],
    )
    on_routes, at_locations, serious, hurt = db.sql(f"""
        select count(position_km) filter (route is not null), count(location_id),
               count(*) filter (severity = 'A'), count(*) filter (severity in {HURT})
        from chosen""").fetchall()[0]
    if on_routes == at_locations == 0:
        raise MissingInputsError("It needs crashes with a place: coordinates, a route and position, or street names.")
    if len(stretch_at_crashes(db, "(select route, from_km, to_km, year, direction from roads)", "chosen")):
        layout = "inventory"
    else:
        layout = "routes" if 2 * on_routes >= at_locations else "locations"
    outcome = "ksi" if serious else "injury" if hurt else "all"
    covered = db.sql("""
        select year, days from years
        where year in (select year from crashes where location_id is not null or position_km is not null)
        order by year""").df()
    section_km = settings.section_km or DEFAULT_SECTION_KM[layout]
    basis = Basis(
        layout, outcome, section_km, list(settings.routes or ()), covered.year.tolist(), _earlier_half(covered)
    )
    lists = "routes::varchar[] as routes, earlier::int[] as earlier"  # an empty one has no type of its own
    return {
        "screening_basis": db.from_df(pd.DataFrame([asdict(basis)])).select(f"* replace ({lists})"),
        "screening_crashes": db.sql(
            f"select *, coalesce({OUTCOMES[outcome]}, false) as is_target from chosen order by year, crash_id"
        ),
    }


def _check_routes(db: Connection, settings: ScreeningSettings) -> None:
    listed = db.sql("select route from crashes union select route from roads order by 1").fetchall()
    known = [route for (route,) in listed if route is not None]
    for route in settings.routes or ():
        if route not in known:
            hint = suggest(route, known) if 0 < len(known) <= 20 else "Write it as the crash files do."
            raise UserError(f"crashrisk.toml: studies.screening.routes: the data has no route '{route}'. {hint}")


def _earlier_half(covered: pd.DataFrame) -> list[int]:
    """The first years, up to the cut that comes nearest to halving the covered days. A tie goes to the later cut."""
    if len(covered) < 2:
        return []
    share = (covered.days.cumsum() / covered.days.sum()).to_numpy(float)[:-1]
    return covered.year.tolist()[: int(np.argmin(np.abs(share - 0.501))) + 1]
