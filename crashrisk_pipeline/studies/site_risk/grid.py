"""Three tuned ensembles, on the reduced features and on all of them, ranked by AUC."""

from functools import partial

from crashrisk_pipeline.modelling import metrics
from crashrisk_pipeline.modelling.design import ALL, Cell, Design
from crashrisk_pipeline.studies.site_risk.ensembles import BOOSTING, LABELS, TunedEnsemble
from crashrisk_pipeline.studies.site_risk.reduction import REDUCED, reduce
from crashrisk_pipeline.studies.site_risk.settings import SiteSettings

MAX_ROWS = 20_000


def _cell(kind: str, selection: str, settings: SiteSettings) -> Cell:
    # The paper tunes on rows that SMOTE has already filled out, so a site's synthetic neighbours judge it.
    before_tuning, within_tuning = ("smote", "none") if settings.is_published else ("none", "smote")
    depths = settings.boosting_depths if kind == BOOSTING else settings.forest_depths
    return Cell(
        f"{kind}-{selection}",
        f"{LABELS[kind]}, {selection} features",
        TunedEnsemble(kind, settings.trees, depths, within_tuning),
        selection=selection,
        resampler=before_tuning,
        max_rows=MAX_ROWS,
    )


def design(settings: SiteSettings) -> Design:
    at_half = (metrics.ACCURACY, metrics.precision(), metrics.recall(), metrics.f1())
    return Design(
        cells=tuple(_cell(kind, s, settings) for s in (REDUCED, ALL) for kind in dict.fromkeys(settings.models)),
        metrics=(metrics.AUC, metrics.AVERAGE_PRECISION, *at_half),
        splits=settings.splits,
        test_share=settings.test_share,
        reduce=partial(reduce, **settings.model_dump(include={"constant_share", "max_correlation", "min_auc"})),
        published=settings.is_published,
        seed=settings.seed,
    )
