"""`[studies.weather_severity]`"""

from typing import Literal

from pydantic import Field

from crashrisk_pipeline.studies.model_study import ModelSettings

Model = Literal["random_forest", "perceptron", "cart"]


class WeatherSettings(ModelSettings):
    splits: int = Field(default=4, ge=1, le=1000)  # with 75/25, each crash is held out once
    test_share: float = Field(default=0.25, ge=0.05, le=0.5)
    death_weight: float = Field(default=1.2, gt=0)
    injury_weight: float = Field(default=0.3, gt=0)
    critical_level: float = Field(default=1.2, gt=0)
    extra_features: tuple[str, ...] = ()  # further columns of the crashes
    models: tuple[Model, ...] = Field(default=("random_forest", "perceptron", "cart"), min_length=1)
    trees: int = Field(default=200, ge=1, le=5000)
    oob_runs: int | None = Field(default=None, ge=1, le=100)
    section_km: float = Field(default=0.5, ge=0.05)
