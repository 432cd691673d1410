"""From the grid's predictions to the leaderboard, the verdict and the winner's held-out predictions."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

from crashrisk_pipeline.errors import MissingInputsError
from crashrisk_pipeline.modelling.calibration import Calibrator
from crashrisk_pipeline.modelling.design import ALL, Cell, Design
from crashrisk_pipeline.modelling.experiment import Experiment, Frames, as_columns, predicted_in
from crashrisk_pipeline.modelling.fitting import OK
from crashrisk_pipeline.modelling.selection_bias import corrected_estimate
from crashrisk_pipeline.store import Connection


def evaluate(db: Connection, experiment: Experiment, as_published: Design) -> Frames:
    """`db` holds the grid's tables. `as_published` is the same design under the paper's own protocol."""
    dataset, design = experiment.dataset, experiment.design
    status = db.table("cell_status").df().set_index("cell")
    rivals = [cell.key for cell in design.cells if cell.subset == ALL and status.loc[cell.key, "status"] == OK]
    if not rivals:
        raise MissingInputsError(f"No model could be fitted. {status.loc[design.cells[0].key, 'note']}")
    board = _leaderboard(db.table("scores").df(), status, design)
    ranked = board[(board["metric"] == design.metric.name) & board["cell"].isin(rivals)].sort_values("rank")
    winner = design.cell(ranked["cell"].iloc[0])

    one_cell = "select * exclude (cell) from predictions where cell = ? order by split, row"
    predictions = {key: db.execute(one_cell, [key]).df() for key in rivals}
    groups = np.arange(len(dataset.y)) if design.published else dataset.groups
    estimate = corrected_estimate(design.metric, dataset.y, groups, [*predictions.values()], len(dataset.classes))
    if np.isnan(estimate.value):
        raise MissingInputsError(f"It needs more rows of each outcome to measure {design.metric.label}.")
    leaky = experiment if design.published else Experiment.prepare(dataset, replace(as_published, cells=(winner,)))
    verdict = {
        "cell": winner.key,
        "metric": design.metric.name,
        **asdict(estimate),
        "cell_label": winner.label,
        "metric_label": design.metric.label,
        "cells": len(rivals),
        "uncorrected": ranked["mean"].iloc[0],
        "linear": _mean_score(experiment, _linear_cell(bool(dataset.classes))),
        "published": _mean_score(leaky, winner),
        "protocol": "published" if design.published else "default",
    }
    held_out = _whole_round(experiment, winner, predictions[winner.key])
    return {
        "leaderboard": board,
        "verdict": pd.DataFrame([verdict]),
        "winner_predictions": held_out,
        "out_of_fold": _calibrated_by_row(held_out, dataset.y),
    }


def _leaderboard(scores: pd.DataFrame, status: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Every cell and metric. Cells are ranked within their subset, by mean and then by SD."""
    cells = pd.DataFrame(
        [(c.key, c.label, c.subset, c.selection) for c in design.cells],
        columns=["cell", "label", "subset", "selection"],
    ).join(status, on="cell")
    metrics = pd.DataFrame([(m.name, m.label) for m in design.metrics], columns=["metric", "metric_label"])
    summary = scores.groupby(["cell", "metric"])["value"].agg(mean="mean", sd="std")
    board = cells.merge(metrics, how="cross").join(summary, on=["cell", "metric"])
    deciding = board[board["metric"] == design.metric.name].dropna(subset="mean")
    deciding = deciding.sort_values(["mean", "sd"], ascending=[design.metric.sign < 0, True], kind="stable")
    ranks = deciding.set_index("cell").groupby("subset").cumcount() + 1
    return board.assign(rank=board["cell"].map(ranks).astype("Int64"))


def _linear_cell(has_classes: bool) -> Cell:
    # Balanced weights give the linear model the help that resampling gives its rivals.
    model = LogisticRegression(class_weight="balanced", max_iter=300) if has_classes else Ridge()
    return Cell("linear", "Plain linear model", model)


def _mean_score(experiment: Experiment, cell: Cell) -> float:
    scores = dict(experiment.run([cell]))[cell.key].get("scores")
    return np.nan if scores is None else scores["value"][scores["metric"] == experiment.design.metric.name].mean()


def _whole_round(experiment: Experiment, cell: Cell, predictions: pd.DataFrame) -> pd.DataFrame:
    """With few splits some rows were never held out, so the winner finishes the round."""
    if rest := experiment.splits_of(ALL)[experiment.design.splits :]:
        predictions = pd.concat([predictions, dict(experiment.run([cell], rest))[cell.key].get("predictions")])
    return predictions.drop(columns="cell", errors="ignore")


def _calibrated_by_row(predictions: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    raw, rows = predicted_in(predictions), predictions["row"].to_numpy()
    calibrated = pd.DataFrame({"row": rows, **as_columns(Calibrator(raw, y[rows])(raw))})
    return calibrated.groupby("row", as_index=False).mean().round(9)
