"""Which road sections are risky, from how they are built."""

from crashrisk_pipeline.studies.model_study import ModelStudy
from crashrisk_pipeline.studies.segment_risk.explain import explain
from crashrisk_pipeline.studies.segment_risk.grid import design
from crashrisk_pipeline.studies.segment_risk.page import TITLE, page
from crashrisk_pipeline.studies.segment_risk.predict import predict
from crashrisk_pipeline.studies.segment_risk.settings import SegmentSettings
from crashrisk_pipeline.studies.segment_risk.units import build_units

STUDY = ModelStudy(
    name="segment_risk",
    title=TITLE,
    settings=SegmentSettings,
    reads=("crashes", "coverage", "roads", "curves", "grades", "pavement", "structures", "weather", "data_quality"),
    dataset=build_units,
    design=design,
    explain=explain,
    predict=predict,
    page=page,
    exports=("units",),
)
