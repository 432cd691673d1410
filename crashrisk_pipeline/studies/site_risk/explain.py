"""The chosen model at work: its curves, its thresholds, what it leans on, and the ranked sites."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from crashrisk_pipeline.modelling import explanation
from crashrisk_pipeline.modelling.calibration import Calibrator
from crashrisk_pipeline.modelling.dataset import typed
from crashrisk_pipeline.modelling.design import FINAL
from crashrisk_pipeline.modelling.fitting import Fitted
from crashrisk_pipeline.modelling.metrics import AUC
from crashrisk_pipeline.modelling.resampling import sample_rows
from crashrisk_pipeline.modelling.splits import splits_in_round
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.site_risk import thresholds
from crashrisk_pipeline.studies.site_risk.dataset import IDENTITY
from crashrisk_pipeline.studies.site_risk.settings import SiteSettings

SITES_WITH_REASONS = 300
CURVE_POINTS = np.linspace(0, 1, 101)


def explain(db: Connection, winner: Winner, settings: SiteSettings) -> Tables:
    experiment, data = winner.experiment, winner.experiment.dataset
    one_round = experiment.fit(winner.cell, range(splits_in_round(settings.test_share)))
    probability = db.sql("select p1 from out_of_fold order by row").df()["p1"].to_numpy()
    swept = thresholds.sweep(data.y, probability, settings)
    chosen = thresholds.choose(swept, settings)
    if settings.is_published:
        flags = pd.DataFrame({rule: probability >= at for rule, at in chosen.items()})
    else:
        flags = _flags_without_peeking(winner, one_round, settings)
    outcomes = [
        {"rule": r, "threshold": at, **thresholds.confusion(data.y, flags[r].to_numpy())} for r, at in chosen.items()
    ]
    by_method = {
        "impurity": explanation.impurity_importance(winner.fitted),
        "permutation": _permutation_importance(winner, one_round),
    }
    tuning = [(*size, score, size == winner.fitted.model.size_) for size, score in winner.fitted.model.scores_.items()]
    return {
        "importance": explanation.importance_table(by_method, data.labels),
        "ranked_sites": _ranked_sites(db, winner, one_round, chosen[thresholds.CHEAPEST]),
        "thresholds": swept,
        "chosen_thresholds": thresholds.with_rates(pd.DataFrame(outcomes), settings),
        "curves": _curves(db, data.y),
        "tuning": pd.DataFrame(tuning, columns=["trees", "depth", "auc", "is_chosen"]).round(9),
    }


def _flags_without_peeking(winner: Winner, one_round: list[Fitted], settings: SiteSettings) -> pd.DataFrame:
    """Each rule's decision on each site, by a model, a calibration and a threshold that never saw the site."""
    experiment, flags = winner.experiment, []
    for split, fitted in enumerate(one_round):
        y = experiment.dataset.y[experiment.training_rows(split)]
        y = y[sample_rows(y, winner.cell.max_rows or len(y))]  # the rows that the model was given
        inner = np.column_stack([1 - fitted.model.held_out_, fitted.model.held_out_])
        calibrate = Calibrator(inner, y)
        chosen = thresholds.choose(thresholds.sweep(y, calibrate(inner)[:, 1], settings), settings)
        test = experiment.dataset.x.iloc[experiment.test_rows(split)]
        probability = calibrate(fitted.predict(test))[:, 1]
        flags.append(pd.DataFrame({rule: probability >= at for rule, at in chosen.items()}, index=test.index))
    return pd.concat(flags).groupby(level=0).first()  # the last split of a round overlaps the first


def _permutation_importance(winner: Winner, one_round: list[Fitted]) -> pd.Series:
    data, losses = winner.experiment.dataset, []
    for split, fitted in enumerate(one_round):
        test = explanation.sample(data.x.iloc[winner.experiment.test_rows(split)], explanation.MAX_SHUFFLED_ROWS)
        losses.append(explanation.shuffling_losses(fitted, test, data.y[test.index], AUC))
    return pd.concat(losses, axis=1).fillna(0).mean(axis=1)


def _ranked_sites(db: Connection, winner: Winner, one_round: list[Fitted], threshold: float) -> pd.DataFrame:
    """A labelled site is scored and explained by models that had not seen it, and any other by the model of all."""
    sites = db.sql(f"""
        select {", ".join(IDENTITY)}, target = 1 as high_risk, p1 as probability, split
        from dataset join out_of_fold using (row)
        join (select row, min(split) as split from folds group by row) using (row)
        order by row""").df()
    x, unlabelled = winner.experiment.dataset.x, db.table("unlabelled").df()
    if len(unlabelled):
        new = typed(unlabelled[x.columns])
        unlabelled = unlabelled[IDENTITY].assign(probability=winner.risk(new).round(9), split=FINAL)
        sites, x = pd.concat([sites, unlabelled], ignore_index=True), pd.concat([x, new], ignore_index=True)
    sites = sites.sort_values(["probability", "site_id"], ascending=[False, True])
    models = dict(enumerate(one_round)) | {FINAL: winner.fitted}
    reasons = pd.concat(
        replace(winner, fitted=models[split]).reasons(x.loc[rows.index])
        for split, rows in sites.head(SITES_WITH_REASONS).groupby("split")
    )
    sites = sites.drop(columns="split").astype({"name": "str", "crashes": "Int64", "high_risk": "boolean"})
    sites.insert(0, "rank", np.arange(1, len(sites) + 1))
    return sites.assign(is_flagged=sites["probability"] >= threshold, reasons=reasons)


def _curves(db: Connection, y: np.ndarray) -> pd.DataFrame:
    """For each cell, the mean over the splits of recall at each false-alarm rate, and of precision at each recall."""
    parts = []
    for (cell, _), rows in db.table("predictions").df().groupby(["cell", "split"]):
        false_alarms, found, _ = roc_curve(y[rows["row"]], rows["p1"])
        precision, recall, _ = precision_recall_curve(y[rows["row"]], rows["p1"])
        reaching = np.searchsorted(recall[::-1], CURVE_POINTS).clip(min=1)
        curves = {"roc": np.interp(CURVE_POINTS, false_alarms, found), "precision": precision[::-1][reaching]}
        parts.append(pd.DataFrame({"cell": cell, "at": CURVE_POINTS, **curves}))
    return pd.concat(parts).groupby(["cell", "at"], as_index=False).mean().round(6)
