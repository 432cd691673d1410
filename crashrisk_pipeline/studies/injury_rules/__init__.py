"""Who gets hurt where crashes recur, as rules."""

from crashrisk_pipeline.studies.injury_rules.dataset import build_dataset
from crashrisk_pipeline.studies.injury_rules.explain import explain
from crashrisk_pipeline.studies.injury_rules.grid import design
from crashrisk_pipeline.studies.injury_rules.page import TITLE, page
from crashrisk_pipeline.studies.injury_rules.predict import predict
from crashrisk_pipeline.studies.injury_rules.rules import find_rules
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings
from crashrisk_pipeline.studies.model_study import ModelStudy
from crashrisk_pipeline.studies.study import Stage

STUDY = ModelStudy(
    name="injury_rules",
    title=TITLE,
    settings=InjurySettings,
    reads=("crashes", "parties_by_year", "hotspots", "districts", "data_quality"),
    dataset=build_dataset,
    design=design,
    explain=explain,
    stages=(Stage("rules", "IF-THEN rules and the tree, counted on held-out crashes.", find_rules),),
    predict=predict,
    page=page,
    exports=("rules", "key_attributes"),
)
