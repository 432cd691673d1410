"""`[studies.site_risk]`"""

from typing import Annotated, Literal

from pydantic import Field

from crashrisk_pipeline.studies.model_study import ModelSettings

Model = Literal["random_forest", "gradient_boosting", "extra_trees"]
Sizes = Annotated[tuple[Annotated[int, Field(ge=1, le=5000)], ...], Field(min_length=1)]


class SiteSettings(ModelSettings):
    splits: int = Field(default=4, ge=1, le=1000)  # the fewest of 70/30 that hold every site out
    test_share: float = Field(default=0.3, ge=0.05, le=0.5)
    min_crashes: int | None = Field(default=None, ge=1)  # a site with this many is high-risk
    constant_share: float = Field(default=0.99, gt=0.5, le=1)
    max_correlation: float = Field(default=0.8, gt=0, le=1)
    min_auc: float = Field(default=0.5, ge=0, lt=1)
    models: tuple[Model, ...] = Field(default=("random_forest", "gradient_boosting", "extra_trees"), min_length=1)
    trees: Sizes = (50, 100)
    forest_depths: Sizes = (4, 6, 9, 14)
    boosting_depths: Sizes = (1, 2, 4)
    high_recall: float = Field(default=0.9, gt=0, le=1)
    high_precision: float = Field(default=0.9, gt=0, le=1)
    miss_cost: float = Field(default=5, gt=0)
    false_alarm_cost: float = Field(default=1, gt=0)
