import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from crashrisk_pipeline.modelling import metrics


@given(st.integers(0, 1000))
def test_weighted_scores_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    y, weights = np.arange(60) % 2, random.integers(1, 4, (2, 60)).astype(float)
    p = random.integers(0, 7, 60) / 7  # with ties
    predicted = np.column_stack([1 - p, p])
    pairs = [
        (metrics.AUC, peer.roc_auc_score, p),
        (metrics.AVERAGE_PRECISION, peer.average_precision_score, p),
        (metrics.ACCURACY, peer.accuracy_score, p > 0.5),
        (metrics.precision(), peer.precision_score, p > 0.5),
        (metrics.recall(), peer.recall_score, p > 0.5),
        (metrics.f1(), peer.f1_score, p > 0.5),
        (metrics.RMSE, peer.root_mean_squared_error, 1 - p),
    ]
    for ours, theirs, given_to_peer in pairs:
        expected = [theirs(y, given_to_peer, sample_weight=row) for row in weights]
        assert ours.score(y, predicted, weights) == pytest.approx(expected)


def test_specificity_of_one_level_among_three():
    y, called = np.array([0, 0, 1, 1, 2]), np.array([0, 2, 1, 0, 2])
    assert metrics.specificity(2, "L3")(y, np.eye(3)[called]) == 3 / 4


def test_auc_is_undefined_without_both_classes():
    assert np.isnan(metrics.AUC(np.zeros(4, dtype=int), np.full((4, 2), 0.5)))
