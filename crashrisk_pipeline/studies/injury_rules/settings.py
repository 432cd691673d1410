"""`[studies.injury_rules]`"""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from crashrisk_pipeline.enrich.hotspots import CF_LEVELS
from crashrisk_pipeline.studies.model_study import ModelSettings

Learner = Literal["c45", "ripper", "random_forest", "extra_trees", "lmt", "xgboost"]


def _in_order(numbers: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(set(numbers)))


Cuts = Annotated[tuple[int, ...], AfterValidator(_in_order)]


class InjurySettings(ModelSettings):
    rows: Literal["parties", "crashes"] | None = None  # parties, where their outcomes are known
    outcome: Literal["injured", "serious", "killed"] | None = None  # the first that leaves two usable classes
    exclude: tuple[str, ...] = ()
    min_crashes: Annotated[tuple[Annotated[int, Field(ge=2)], ...], AfterValidator(_in_order)] = CF_LEVELS
    max_missing_share: float = Field(default=0.5, ge=0, le=1)
    rare_share: float = Field(default=0.002, ge=0, le=0.2)
    drop_incomplete: bool | None = None  # only under the published protocol, unless it is set
    age_bands: Cuts = Field(default=(18, 24, 40, 65), min_length=1)
    hour_bands: Annotated[tuple[Annotated[int, Field(ge=0, le=23)], ...], AfterValidator(_in_order)] = Field(
        default=(6, 12, 18), min_length=2
    )
    max_vif: float = Field(default=4, gt=1)
    top_share: float = Field(default=1 / 3, gt=0, le=1)  # of the attributes, for which each ranker votes
    min_votes: int = Field(default=3, ge=1, le=4)
    min_loading: float = Field(default=0.5, ge=0, le=1)
    learners: tuple[Learner, ...] = Field(default=get_args(Learner), min_length=1)
    rows_per_tree: int = Field(default=2000, ge=100)  # the most in the bootstrap sample of a random forest's tree
    test_share: float = Field(default=0.1, ge=0.05, le=0.5)
