"""How rain and the road's geometry go with the severity of an injury crash."""

from crashrisk_pipeline.studies.model_study import ModelStudy
from crashrisk_pipeline.studies.weather_severity.dataset import dataset
from crashrisk_pipeline.studies.weather_severity.explain import explain
from crashrisk_pipeline.studies.weather_severity.grid import design
from crashrisk_pipeline.studies.weather_severity.page import TITLE, page
from crashrisk_pipeline.studies.weather_severity.predict import predict
from crashrisk_pipeline.studies.weather_severity.settings import WeatherSettings

STUDY = ModelStudy(
    name="weather_severity",
    title=TITLE,
    settings=WeatherSettings,
    reads=("located_crashes", "crashes", "parties_by_year", "roads", "curves", "grades", "data_quality"),
    dataset=dataset,
    design=design,
    explain=explain,
    predict=predict,
    page=page,
    exports=("levels",),
)
