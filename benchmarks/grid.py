"""The grid of `segment_risk` beside a plain scikit-learn script: the same units, 72 cells, 10 splits, every core.

    python benchmarks/grid.py [PROJECT] [--units FILE.csv]

Without a project, it uses the demo. AODE has no library for the script to call, so both leave it out.
Each side is timed from its table of units to its scores, with the start of its workers.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn import combine, over_sampling, under_sampling
from imblearn.pipeline import Pipeline as Steps
from sklearn import calibration, ensemble, metrics, model_selection, neighbors, preprocessing, svm
from xgboost import XGBClassifier

from crashrisk_pipeline.config import Project, load_project
from crashrisk_pipeline.modelling.dataset import Dataset
from crashrisk_pipeline.modelling.experiment import Experiment
from crashrisk_pipeline.modelling.workers import stop_workers, workers_of
from crashrisk_pipeline.orchestration.pipeline import Pipeline
from crashrisk_pipeline.simulate import write_demo
from crashrisk_pipeline.studies.segment_risk import STUDY


def with_crashrisk(dataset: Dataset, project: Project) -> pd.Series:
    design = STUDY.design(STUDY.settings())
    cells = tuple(cell for cell in design.cells if not cell.key.endswith("aode"))
    with workers_of(project):
        results = dict(Experiment.prepare(dataset, replace(design, cells=cells)).run(cells))
    scores = pd.concat(tables["scores"] for tables in results.values() if "scores" in tables)
    return scores[scores["metric"] == "score"].groupby("cell")["value"].mean()


def as_numbers(dataset: Dataset) -> pd.DataFrame:
    x = pd.get_dummies(dataset.x, dtype=float)
    return x.fillna(x.median())


def with_plain_script(dataset: Dataset, _project: Project) -> pd.Series:
    """One pipeline a cell, cross-validated on every core and scored on both labels and probabilities."""
    x, seeded = as_numbers(dataset), {"random_state": 0}
    samplers = {
        "none": "passthrough",
        "centroids": under_sampling.ClusterCentroids(**seeded),
        "rus": under_sampling.RandomUnderSampler(**seeded),
        "enn": under_sampling.EditedNearestNeighbours(),
        "allknn": under_sampling.AllKNN(),
        "ros": over_sampling.RandomOverSampler(**seeded),
        "smote": over_sampling.SMOTE(**seeded),
        "borderline": over_sampling.BorderlineSMOTE(**seeded),
        "smotenc": over_sampling.SMOTENC(list(np.flatnonzero(x.nunique() <= 4)), **seeded),
        "adasyn": over_sampling.ADASYN(**seeded),
        "smoteenn": combine.SMOTEENN(**seeded),
        "smotetomek": combine.SMOTETomek(**seeded),
    }
    models = {
        "fine_knn": neighbors.KNeighborsClassifier(1),
        "weighted_knn": neighbors.KNeighborsClassifier(10, weights="distance"),
        "cubic_svm": calibration.CalibratedClassifierCV(svm.SVC(kernel="poly", coef0=1), ensemble=False),
        "gaussian_svm": calibration.CalibratedClassifierCV(svm.SVC(gamma=16 / x.shape[1]), ensemble=False),
        "xgboost": XGBClassifier(n_jobs=1),
        "random_forest": ensemble.RandomForestClassifier(**seeded),
    }
    score = metrics.make_scorer(
        lambda y, said: np.mean([np.mean(y == said), *metrics.recall_score(y, said, average=None)[1:]])
    )
    scores = {}
    for sampler in samplers:
        for model in models:
            steps = [("scale", preprocessing.MinMaxScaler()), ("sample", samplers[sampler]), ("fit", models[model])]
            scores[f"{sampler}-{model}"] = model_selection.cross_validate(
                Steps(steps),
                x.to_numpy(),
                dataset.y,
                groups=dataset.groups,
                cv=model_selection.GroupShuffleSplit(10, test_size=0.2, **seeded),
                scoring={"score": score, "auc": "roc_auc_ovr"},
                n_jobs=-1,
            )["test_score"].mean()
    return pd.Series(scores)


def compare(project: Project, units: Path | None) -> None:
    with Pipeline(project).reach("segment_risk/dataset") as db:
        dataset = Dataset.load(db)
    if units:
        as_numbers(dataset).assign(risk_level=dataset.y, group=dataset.groups).to_csv(units, index=False)
    seconds = []
    for way in (with_crashrisk, with_plain_script):
        start = time.perf_counter()
        scores = way(dataset, project)
        seconds.append(time.perf_counter() - start)
        stop_workers()
        best = f"best {scores.max():.3f} ({scores.idxmax()}), mean {scores.mean():.3f}"
        print(f"{way.__name__:18}{seconds[-1]:6.1f} s  {scores.count()} cells, Score: {best}", flush=True)
    print(f"{len(dataset.y):,} units: {seconds[1] / seconds[0]:.2f}x as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", nargs="?", type=Path)
    parser.add_argument("--units", type=Path, help="also write the units, for a script of your own")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as demo:
        if not options.project:
            write_demo(Path(demo))
        compare(load_project(options.project or Path(demo)), options.units)


if __name__ == "__main__":
    main()
