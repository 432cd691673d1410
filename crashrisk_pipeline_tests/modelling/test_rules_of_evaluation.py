from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from xgboost import XGBClassifier

from crashrisk_pipeline.modelling import explanation, metrics
from crashrisk_pipeline.modelling.calibration import Calibrator
from crashrisk_pipeline.modelling.dataset import Dataset, typed
from crashrisk_pipeline.modelling.design import ALL, Cell, Design, Reduction
from crashrisk_pipeline.modelling.experiment import Experiment
from crashrisk_pipeline.modelling.fitting import fit_cell, try_cells
from crashrisk_pipeline.modelling.reduction import prune_correlated, relevance
from crashrisk_pipeline.modelling.selection_bias import corrected_estimate
from crashrisk_pipeline.modelling.splits import make_folds

LINEAR = Cell("linear", "Linear", LogisticRegression())


def dataset(x, y, groups=None):
    rows = np.arange(len(y))
    return Dataset(
        typed(pd.DataFrame(x)), np.asarray(y), rows if groups is None else groups, ["no", "yes"], {ALL: rows}, {}
    )


def design(*cells, **settings):
    return Design(**{"cells": cells, "metrics": (metrics.AUC,), "splits": 5, "test_share": 0.2} | settings)


def mean_auc(data, plan):
    ((_, tables),) = Experiment.prepare(data, plan).run(plan.cells)
    return tables["scores"]["value"].mean()


@pytest.mark.parametrize("share", [0.1, 0.2, 0.25, 0.3, 0.36])
def test_splits_keep_groups_whole_are_stratified_and_test_every_row(share):
    groups = np.arange(2000) // 4
    y = (groups % 10 == 0).astype(int)
    folds = make_folds(dataset({"x": groups}, y, groups), design(LINEAR, splits=1, test_share=share))
    assert set(folds["row"]) == set(range(2000))
    for _, test in folds.groupby("split")["row"]:
        assert set(np.bincount(groups[test])) == {0, 4}
        assert len(test) == pytest.approx(2000 * share, abs=8)
        assert y[test].sum() == pytest.approx(200 * share, abs=4)


def test_a_model_that_memorises_groups_scores_only_under_the_published_protocol():
    random, groups = np.random.default_rng(0), np.arange(1200) // 4
    data = dataset({"x": random.random(300)[groups]}, random.integers(0, 2, 300)[groups], groups)
    plan = design(Cell("knn", "KNN", KNeighborsClassifier(1)))
    assert mean_auc(data, plan) == pytest.approx(0.5, abs=0.1)
    assert mean_auc(data, replace(plan, published=True)) > 0.95


def best_five(x, y):
    return Reduction({"best": list(relevance(x, y).nlargest(5).index)})


def test_selecting_among_noise_scores_only_under_the_published_protocol():
    random = np.random.default_rng(0)
    data = dataset(pd.DataFrame(random.random((60, 400))).add_prefix("x"), np.arange(60) % 2)
    plan = design(replace(LINEAR, selection="best"), reduce=best_five)
    assert mean_auc(data, plan) < 0.65
    assert mean_auc(data, replace(plan, published=True)) > 0.8


def guesses(y, random, skill=0.0):
    p = random.normal(skill * y)
    return pd.DataFrame({"split": np.arange(len(y)) // 50, "row": range(len(y)), "p0": -p, "p1": p})


def test_the_best_of_many_guessers_is_corrected_back_to_chance():
    y, verdicts, best = np.arange(200) % 2, [], []
    for seed in range(6):
        random = np.random.default_rng(seed)
        cells = [guesses(y, random) for _ in range(30)]
        best.append(max(metrics.AUC(y, cell[["p0", "p1"]].to_numpy()) for cell in cells))
        verdicts.append(corrected_estimate(metrics.AUC, y, np.arange(200), cells, 2))
    assert np.mean(best) > 0.56
    assert np.mean([verdict.value for verdict in verdicts]) == pytest.approx(0.5, abs=0.03)
    assert [(verdict.baseline, verdict.beats_baseline) for verdict in verdicts] == [(0.5, False)] * 6


def test_real_skill_beats_the_baseline_and_its_interval_holds_the_truth():
    y, random = np.arange(1000) % 2, np.random.default_rng(0)
    verdict = corrected_estimate(metrics.AUC, y, np.arange(1000), [guesses(y, random, 1), guesses(y, random)], 2)
    assert verdict.beats_baseline
    assert verdict.low < 0.7602 < verdict.high  # the normal distribution at 1 / sqrt(2)


def test_calibration_undoes_balancing():
    random = np.random.default_rng(0)
    odds = np.exp(random.normal(-2.5, 1, 20_000))
    truth, inflated = odds / (1 + odds), 8 * odds / (1 + 8 * odds)
    raw = np.column_stack([1 - inflated, inflated])
    calibrated = Calibrator(raw, (random.random(20_000) < truth).astype(int))(raw)
    assert np.abs(calibrated[:, 1] - truth).mean() < 0.01


@pytest.mark.parametrize(
    ("resampler", "common", "rare", "status", "note"),
    [
        ("smote", range(50), [3.5, 20.5, 40.5], "ok", "used 2 neighbours"),
        ("smote", range(50), [3.5], "not applicable", "needs two training rows"),
        ("adasyn", range(20), range(100, 106), "not applicable", "no rare row has a neighbour"),
        ("adasyn", range(0, 42, 2), range(1, 41, 2), "not applicable", "nothing to resample"),
        ("smotenc", range(50), range(10), "not applicable", "needs both"),
    ],
)
def test_a_resampler_without_room_says_why(resampler, common, rare, status, note):
    x, y = pd.DataFrame({"x": [*common, *rare]}, dtype=float), np.repeat([0, 1], [len(common), len(rare)])
    (outcome,) = try_cells([replace(LINEAR, resampler=resampler)], x, y, x, 2)
    assert outcome.status == status
    assert note in outcome.notes[0]


def test_a_cell_that_cannot_be_fitted_stops_no_other():
    data = dataset({"x": np.arange(40)}, np.arange(40) % 2)
    plan = design(Cell("greedy", "Greedy", KNeighborsClassifier(500)), LINEAR)
    results = dict(Experiment.prepare(data, plan).run(plan.cells))
    assert [results[key]["cell_status"]["status"].item() for key in ("greedy", "linear")] == ["failed", "ok"]


def test_pruning_keeps_the_more_predictive_of_a_correlated_pair():
    random = np.random.default_rng(0)
    cause = random.normal(size=500)
    x = pd.DataFrame({"echo": -cause + random.normal(0, 0.5, 500), "cause": cause, "noise": random.normal(size=500)})
    dropped = prune_correlated(x, relevance(x, cause > 0), 0.75)
    assert dropped[["feature", "repeats"]].to_numpy().tolist() == [["echo", "cause"]]


@pytest.fixture(scope="module")
def planted():
    random = np.random.default_rng(0)
    x = typed(pd.DataFrame({"a": random.random(300), "b": random.random(300), "c": random.choice(list("pqr"), 300)}))
    return x, ((x["a"] > 0.5) ^ (random.random(300) < 0.1)).to_numpy(dtype=int)


@pytest.mark.parametrize(
    "model", [RandomForestClassifier(10, random_state=0), XGBClassifier(n_estimators=10, n_jobs=1)]
)
def test_shap_values_add_up_to_the_models_output(planted, model):
    x, y = planted
    fitted = fit_cell(Cell("trees", "Trees", model), x, y, 2)
    pushes, base = explanation.shap_values(fitted, x.head(5))
    p = fitted.predict(x.head(5))[:, 1]
    assert pushes.shape == (5, 3)
    expected = np.log(p / (1 - p)) if isinstance(model, XGBClassifier) else p
    assert (base + pushes.sum(axis=1)).to_numpy() == pytest.approx(expected, abs=1e-4)


def test_permutation_importance_finds_the_planted_feature(planted):
    experiment = Experiment.prepare(dataset(*planted), design(LINEAR))
    losses = explanation.permutation_importance(experiment, LINEAR, metrics.AUC)
    assert losses["a"] > 0.3
    assert losses.drop("a").abs().max() < 0.05


def test_partial_dependence_of_a_sum_is_its_term_plus_the_mean_of_the_rest():
    x = pd.DataFrame({"a": [0.0, 1, 2], "b": [10.0, 20, 30]})
    curve = explanation.partial_dependence(lambda rows: (2 * rows["a"] + rows["b"]).to_numpy(), x, ["a"], 3)
    assert curve.to_numpy().tolist() == [[0, 20], [1, 22], [2, 24]]


@pytest.mark.parametrize("encoding", ["scaled", "rates"])
def test_predictions_do_not_depend_on_how_values_are_spelled(planted, encoding):
    x, y = planted
    cell = Cell("forest", "Forest", RandomForestClassifier(5, random_state=0), encoding=encoding)
    respelled = typed(x.assign(c=x["c"].map({"p": "z", "q": "a", "r": "m"})))
    assert (fit_cell(cell, x, y, 2).predict(x) == fit_cell(cell, respelled, y, 2).predict(respelled)).all()
