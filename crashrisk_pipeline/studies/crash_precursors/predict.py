"""`crashrisk predict`: each site's risk, from the latest detector readings."""

import tempfile
from datetime import timedelta
from pathlib import Path

import pandas as pd

from crashrisk_pipeline import ingest
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.presets import source_groups
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies import scoring
from crashrisk_pipeline.studies.crash_precursors import variables
from crashrisk_pipeline.studies.crash_precursors.alarms import at_real_rate, crash_rate
from crashrisk_pipeline.studies.crash_precursors.settings import PrecursorSettings


def predict(db: Connection, project: Project, settings: PrecursorSettings, winner: Winner, file: Path) -> pd.DataFrame:
    """One row a site, riskiest first. The file's last five minutes are slice 1, and a site with too few is blank."""
    _load_readings(db, project, file)
    variables.define_measured(db, settings, "latest_readings")
    db.execute(f"""
        create or replace temp table latest as
        select site_id as window_id, site_id, (select max(slot) from measured) as slot from detector_sites;
        create or replace temp table scorable as
        from latest semi join {variables.complete_windows("latest")} using (window_id)
    """)
    x = variables.window_features(db, "scorable")
    if x.empty:
        raise UserError(
            f"{file.name}: no site has enough measured readings in the file's last 25 minutes. "
            "Give five-minute readings, under the ids of the project's detectors."
        )
    _require_measures(x, winner, file)
    risk, real_rate = winner.risk(x), crash_rate(db)
    probability = at_real_rate(risk, winner.experiment.dataset.y.mean(), real_rate)
    scores = pd.DataFrame(
        {
            "probability": probability,
            "times_average": (probability / real_rate).round(2),
            "alarm": pd.array(risk >= _threshold(db, settings), dtype="boolean"),
            "reasons": scoring.reasons(project, winner, x),
            "outside_training": winner.outside_training(x),
        }
    )
    sites = db.sql(f"""
        select site_id, route, direction, from_km, to_km, {variables.SLOT_END} as readings_end
        from detector_sites join latest using (site_id) order by route, direction, from_km""").df()
    sites["risk_from"] = sites["readings_end"] + timedelta(minutes=settings.lead_min)
    sites = sites.join(scores, on="site_id").fillna({"reasons": "Too few readings"})
    return sites.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def _require_measures(x: pd.DataFrame, winner: Winner, file: Path) -> None:
    missing = [
        measure + unit
        for measure, unit in variables.MEASURES.items()
        if any(measure in name for name in winner.training) and x.filter(like=measure).isna().all(axis=None)
    ]
    if missing:
        raise UserError(f"{file.name} lacks readings that the model needs: {', '.join(missing)}. Add them as columns.")


def _threshold(db: Connection, settings: PrecursorSettings) -> float:
    nearest = "select threshold from alarms order by abs(target_recall - ?) limit 1"
    return db.execute(nearest, [settings.recall]).fetchall()[0][0]


def _load_readings(db: Connection, project: Project, file: Path) -> None:
    """Make `latest_readings`, reading the file as the project reads its own, or else by our column names."""
    layouts = [
        {key: value for key, value in given.items() if key != "path"}
        for given, sources in zip(project.sources, source_groups(project), strict=True)
        if any(source.table == "readings" for source in sources)
    ]
    errors = []
    for layout in [*layouts, {}]:
        source = layout | {"table": "readings", "files": str(file.resolve())}
        with tempfile.TemporaryDirectory() as cache:
            try:
                tables = ingest.load_table(
                    db, project.model_copy(update={"sources": (source,)}), "readings", Path(cache)
                )
            except UserError as error:
                errors.append(error)
                continue
            db.register("latest_readings", tables["readings"].to_arrow_table())
            return
    raise errors[0]
