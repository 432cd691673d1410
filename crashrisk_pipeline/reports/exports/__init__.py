"""Writes `output/exports/`: a workbook for people, and CSV files and a GeoPackage for their tools."""

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports.exports.catalogue import catalogue
from crashrisk_pipeline.reports.exports.csv_files import write_csv
from crashrisk_pipeline.reports.exports.geopackage import write_geopackage
from crashrisk_pipeline.reports.exports.workbook import write_workbook
from crashrisk_pipeline.reports.folder import OutputFolder
from crashrisk_pipeline.store import Connection

_GEOPACKAGE = "crashrisk.gpkg"


def write_exports(db: Connection, project: Project) -> None:
    exports = catalogue(db)
    folder = OutputFolder(project.output / "exports")
    for export in exports:
        with folder.file(f"{export.name}.csv") as draft:
            write_csv(db, export, draft)
    with folder.file("crashrisk.xlsx") as draft:
        write_workbook(db, project, [export for export in exports if export.is_sheet], draft)
    with folder.file(_GEOPACKAGE) as draft:
        write_geopackage(db, [export for export in exports if export.is_layer], draft)
        # QGIS keeps a journal beside a file that it has open, and SQLite would replay that into the new file.
        for journal in folder.root.glob(f"{_GEOPACKAGE}-*"):
            journal.unlink()
    folder.finish()
