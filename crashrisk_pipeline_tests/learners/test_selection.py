import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from crashrisk_pipeline.learners import cfs, gain_ratio, information_gain
from crashrisk_pipeline.learners.discretise import discretise
from crashrisk_pipeline.learners.table import build_table


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(list("abc"), 3000) for name in ("noise", "vehicle", "impact")})
    X = X.assign(copy=X.vehicle.str.upper(), speed=rng.uniform(0, 100, 3000), wind=rng.random(3000), same="x")
    return X, (X.vehicle == "a").astype(int) + (X.impact == "b") + (X.speed > 65) >= 2


def test_gain_and_ratio_agree_with_scikit_learn(table):
    X, y = table
    gain = mutual_info_score(X.vehicle, y) / np.log(2)
    assert information_gain(X, y)["vehicle"] == pytest.approx(gain)
    assert gain_ratio(X, y)["vehicle"] == pytest.approx(gain / entropy(X.vehicle.value_counts(), base=2))


def test_a_number_is_cut_only_where_that_pays(table):
    X, y = table
    gains = information_gain(X, y)
    assert gains["speed"] == pytest.approx(mutual_info_score(X.speed > 65, y) / np.log(2), abs=0.002)
    assert list(gains[["wind", "same"]]) == list(gain_ratio(X, y)[["wind", "same"]]) == [0, 0]


def test_cfs_keeps_each_cause_once(table):
    assert cfs(*table) == ["vehicle", "impact", "speed"]


def test_cfs_keeps_nothing_when_nothing_tells(table):
    X, y = table
    assert cfs(X[["same", "wind"]], y) == []


@pytest.mark.parametrize("kind", [float, str])
def test_a_column_keeps_at_most_256_values(kind):
    X, y = np.arange(1000).astype(kind)[:, None], np.arange(1000) % 2
    table, _, _ = build_table(X, y, np.full(1000, 1e6))
    assert list(discretise(table).starts) == [0, 1 + 256]


def test_being_missing_tells_nothing():
    X = pd.DataFrame({"x": ["a", "b", "a", "b", None, None]})
    assert information_gain(X, [0, 0, 1, 1, 1, 1])["x"] == 0


def test_weights_count_as_rows():
    gain = information_gain([["a"], ["b"], ["b"]], [0, 1, 0], sample_weight=[3, 1, 0])["x0"]
    assert gain == pytest.approx(entropy([3, 1], base=2))
