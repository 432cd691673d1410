"""What to know before visiting a top site: its trend, the kinds of crash that stand out, and its crashes."""

import numpy as np
import pandas as pd
from scipy import stats

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.screening.basis import Basis
from crashrisk_pipeline.studies.screening.settings import ScreeningSettings

SIGNIFICANCE = 0.05
FEWEST_CRASHES = 3  # of a kind, to call it a pattern


def diagnose(db: Connection, project: Project, settings: ScreeningSettings) -> Tables:
    scored = "location_scores" if Basis.read(db).layout == "locations" else "sections"
    key = "location_id" if scored == "location_scores" else "section_id"
    db.execute(f"""
        create or replace temp table at_sites as
        select site_id, peer_group, s.rank, c.*
        from site_crashes join screening_crashes c using (year, crash_id) join {scored} s on s.{key} = site_id""")
    yearly = db.sql("""
        select site_id, y.year, is_partial, count(c.crash_id) as crashes, count(*) filter (is_target) as observed,
               any_value(everywhere) as network_crashes
        from top_sites t cross join (select year, count(*) as everywhere from at_sites group by all) n
        join years y on y.year = n.year
        left join (select site_id as site, year, crash_id, is_target from at_sites) c
            on c.site = t.site_id and c.year = y.year
        group by t.rank, site_id, y.year, is_partial order by t.rank, y.year""").df()
    trends = [(site, trend(rows)) for site, rows in yearly.groupby("site_id", sort=False)]
    return {
        "site_years": yearly,
        "site_trends": pd.DataFrame(trends, columns=["site_id", "trend"]),
        "site_patterns": _patterns(db),
        "top_site_crashes": db.sql("""
            select rank, site_id, year, crash_id, date, severity, mode, crash_type, light, surface
            from at_sites semi join top_sites using (site_id) order by rank, year desc, date desc, crash_id"""),
    }


def trend(yearly: pd.DataFrame) -> str:
    """Whether a site's crashes fall later or earlier than the network's, which allows for part years and lockdowns."""
    if len(yearly) < 2 or not yearly.crashes.any():
        return "unknown"
    usual = np.average(yearly.year, weights=yearly.network_crashes)
    variance = np.average((yearly.year - usual) ** 2, weights=yearly.network_crashes) / yearly.crashes.sum()
    z = (np.average(yearly.year, weights=yearly.crashes) - usual) / np.sqrt(variance)
    return "unclear" if 2 * stats.norm.sf(abs(z)) > SIGNIFICANCE else "rising" if z > 0 else "falling"


def _patterns(db: Connection) -> pd.DataFrame:
    """Each kind's share of a site's crashes beside its share at the site's peers, of the crashes that state it."""
    found = db.sql("""
        with facts as (
            select site_id, peer_group, rank, unnest(['type', 'light', 'surface', 'mode']) as aspect,
                   unnest([crash_type, light, surface, mode]) as kind
            from at_sites
        ), counts as (
            select *, sum(crashes) over (partition by site_id, aspect) as stated,
                   sum(crashes) over (partition by peer_group, aspect, kind) - crashes as peer_crashes,
                   sum(crashes) over (partition by peer_group, aspect) - stated as peer_stated
            from (select *, count(*) as crashes from facts where kind is not null group by all)
        )
        select site_id, aspect, kind, crashes, stated::bigint as stated, crashes / stated as share,
               peer_crashes / peer_stated as peer_share
        from counts semi join top_sites using (site_id)
        where peer_stated > 0 and (aspect = 'type' or kind in ('dark', 'wet', 'snow or ice', 'pedestrian', 'cyclist',
                                                               'motorcycle'))
        order by rank, aspect, kind""").df()
    found["p_value"] = stats.binom.sf(found.crashes - 1, found.stated, found.peer_share)
    # A site has a dozen kinds, so one would often stand out by chance: each is held to a share of the 5%.
    tests = found.groupby("site_id").kind.transform("size")
    found["stands_out"] = (found.p_value * tests < SIGNIFICANCE) & (found.crashes >= FEWEST_CRASHES)
    return found.round(8)
