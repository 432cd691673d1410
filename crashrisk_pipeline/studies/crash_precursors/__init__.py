"""Which traffic states come before a crash."""

from crashrisk_pipeline.studies.crash_precursors.alarms import explain
from crashrisk_pipeline.studies.crash_precursors.dataset import build_dataset
from crashrisk_pipeline.studies.crash_precursors.models import design
from crashrisk_pipeline.studies.crash_precursors.page import TITLE, page
from crashrisk_pipeline.studies.crash_precursors.predict import predict
from crashrisk_pipeline.studies.crash_precursors.settings import PrecursorSettings
from crashrisk_pipeline.studies.model_study import ModelStudy

STUDY = ModelStudy(
    name="crash_precursors",
    title=TITLE,
    settings=PrecursorSettings,
    reads=("located_crashes", "coverage", "detectors", "readings", "incidents"),
    dataset=build_dataset,
    design=design,
    explain=explain,
    predict=predict,
    page=page,
    exports=("funnel", "alarms"),
)
