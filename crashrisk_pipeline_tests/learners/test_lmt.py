import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from crashrisk_pipeline.learners import Condition, LogisticModelTree


def test_one_iteration_is_a_newton_step_from_even_odds():
    # At even odds the working response is 2 or -2, so its means are 2 (0.25 - 0.75) and 2 (0.5 - 0.5).
    X = pd.DataFrame({"light": ["day"] * 8 + ["night"] * 8})
    model = LogisticModelTree(iterations=1).fit(X, [1, 1, 0, 0, 0, 0, 0, 0] + [1, 0] * 4)
    np.testing.assert_allclose(model.predict_proba(X)[[0, 8], 1], expit([-1, 0]))


def test_a_lone_leaf_approaches_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(5, 1, (2000, 3))
    y = rng.random(2000) < expit((X - 5) @ [0.4, -0.3, 0])
    model = LogisticModelTree(iterations=50, min_leaf=2000).fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba(X), LogisticRegression(C=np.inf).fit(X, y).predict_proba(X), atol=0.01
    )


def crossing_slopes(n, rng):
    X = pd.DataFrame({"vehicle": rng.choice(["car", "bike"], n, p=[0.6, 0.4]), "speed": rng.uniform(0, 100, n)})
    chance = expit(np.where(X.vehicle == "car", (X.speed - 75) / 10, (75 - X.speed) / 10))
    return X, rng.random(n) < chance, chance


def test_splits_where_the_slope_changes_and_prunes_the_rest():
    X, y, chance = crossing_slopes(4000, np.random.default_rng(0))
    model = LogisticModelTree(iterations=10).fit(X, y)
    assert [child.condition for child in model.tree_.children if child.condition.or_missing] == [
        Condition("vehicle", "=", "car", or_missing=True)
    ]
    assert len(model.rules_) <= 6
    assert np.abs(model.predict_proba(X)[:, 1] - chance).mean() < 0.03


@pytest.mark.parametrize("n_classes", [2, 3])
def test_coefficients_reproduce_the_probabilities(n_classes):
    X, y, _ = crossing_slopes(1000, np.random.default_rng(0))
    y = y * (1 + (X.speed > 40) * (n_classes - 2))
    X.loc[::9, "vehicle"] = None
    model = LogisticModelTree().fit(X, y)
    scores, leaves = np.zeros((len(X), n_classes)), model.apply(X)
    for rule, label, term, coefficient in model.coefficients_.itertuples(index=False):
        value = term.matches(X) if isinstance(term, Condition) else X.get(term, 1)
        scores[:, label] += (leaves == rule) * coefficient * value
    np.testing.assert_allclose(softmax(scores, axis=1), model.predict_proba(X))
    assert "score(1) = " in str(model)


def test_missing_values_are_read_as_the_mean_or_the_commonest():
    X, y, _ = crossing_slopes(1000, np.random.default_rng(0))
    rows = pd.DataFrame({"vehicle": [None, "car"], "speed": [np.nan, X.speed.mean()]})
    np.testing.assert_allclose(*LogisticModelTree().fit(X, y).predict_proba(rows))
