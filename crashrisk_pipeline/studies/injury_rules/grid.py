"""Each learner on each CF dataset, and after each stage of reduction on the complete and the highest one."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from xgboost import XGBClassifier

from crashrisk_pipeline.learners import C45Classifier, LogisticModelTree, RipperClassifier
from crashrisk_pipeline.modelling import metrics
from crashrisk_pipeline.modelling.design import ALL, Cell, Design, Encoding
from crashrisk_pipeline.studies.injury_rules.dataset import HIGHEST, cf_name
from crashrisk_pipeline.studies.injury_rules.reduction import SELECTIONS, Limits, reduce
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings


class Forest(RandomForestClassifier):
    """`max_samples` is only a limit: each tree draws that many rows, or as many as there are."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.set_params(max_samples=min(self.max_samples, len(y)))
        return super().fit(X, y)


class Learner(NamedTuple):
    label: str
    model: BaseEstimator
    encoding: Encoding = "none"
    max_rows: int | None = None


LEARNERS = {
    "c45": Learner("C4.5", C45Classifier()),
    "ripper": Learner("RIPPER", RipperClassifier()),
    "random_forest": Learner("Random forest", Forest(100, random_state=0), "rates"),
    "extra_trees": Learner("Extra trees", ExtraTreesClassifier(10, random_state=0), "rates", max_rows=50_000),
    "lmt": Learner("LMT", LogisticModelTree()),
    "xgboost": Learner("XGBoost", XGBClassifier(n_estimators=60, learning_rate=0.2, max_depth=5, n_jobs=1), "rates"),
}
METRICS = (
    metrics.AUC,
    metrics.ACCURACY,
    metrics.Metric("sensitivity", "Sensitivity", metrics.recall().score),
    metrics.specificity(),
    metrics.f1(),
)


def limits(settings: InjurySettings) -> Limits:
    return Limits(settings.max_vif, settings.is_published, settings.top_share, settings.min_votes, settings.min_loading)


def _cell(subset: str, selection: str, name: str, settings: InjurySettings) -> Cell:
    learner, model = LEARNERS[name], LEARNERS[name].model
    return Cell(
        f"{subset}-{selection}-{name}",
        f"{learner.label} on all attributes" if selection == ALL else f"{learner.label} after {SELECTIONS[selection]}",
        clone(model).set_params(max_samples=settings.rows_per_tree) if isinstance(model, Forest) else model,
        subset=subset,
        selection=selection,
        encoding=learner.encoding,
        max_rows=learner.max_rows,
    )


def design(settings: InjurySettings) -> Design:
    unreduced = [(subset, ALL) for subset in (ALL, *map(cf_name, settings.min_crashes))]
    reduced = [(subset, selection) for subset in (ALL, HIGHEST) for selection in SELECTIONS]
    learners = dict.fromkeys(settings.learners)
    return Design(
        cells=tuple(_cell(*given, name, settings) for given in unreduced + reduced for name in learners),
        metrics=METRICS,
        splits=settings.splits,
        test_share=settings.test_share,
        reduce=partial(reduce, limits=limits(settings)),
        published=settings.is_published,
        seed=settings.seed,
    )
