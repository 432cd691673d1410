import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from crashrisk_pipeline.learners import C45Classifier, Condition


def from_counts(columns, *lines):
    """A table from lines of values followed by the numbers of rows of class "no" and "yes"."""
    rows = [(*values, y) for *values, no, yes in lines for y in ["no"] * no + ["yes"] * yes]
    table = pd.DataFrame(rows, columns=[*columns, "y"])
    return table[columns], table["y"]


def test_prints_a_rule_for_each_leaf_with_a_branch_for_each_value():
    X, y = from_counts(
        ["vehicle", "speed"], ("bike", 30, 1, 39), ("bus", 60, 30, 0), ("car", 30, 20, 0), ("car", 60, 0, 9)
    )
    model = C45Classifier().fit(X, y)
    assert str(model).splitlines() == [
        "IF vehicle = bike THEN yes (40 rows, 98%)",
        "IF vehicle = bus THEN no (30 rows, 100%)",
        "IF vehicle = car AND speed <= 30 THEN no (20 rows, 100%)",
        "IF vehicle = car AND speed > 30 THEN yes (9 rows, 100%)",
    ]
    assert (model.tree_.condition, model.tree_.coverage) == (None, 99)
    car = model.tree_.children[2]
    assert (car.condition, car.prediction, len(car.children)) == (Condition("vehicle", "=", "car"), "no", 2)


def test_gain_ratio_prefers_two_branches_to_eight_that_gain_a_little_more():
    lines = [(f"v{i}", "low" if i < 4 else "high", "a", *((20, i % 2) if i < 4 else (i % 2, 20))) for i in range(8)]
    lines += [(many, few, "b", no, yes) for many, few, _, no, yes in lines]
    model = C45Classifier().fit(*from_counts(["many", "few", "noise"], *lines))
    assert {rule.conditions[0].feature for rule in model.rules_} == {"few"}


@pytest.mark.parametrize("seed", range(5))
def test_threshold_is_that_of_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=400), rng.uniform(0.5, 2, 400) if seed % 2 else np.ones(400)
    y = np.digitize(x + rng.normal(0, 0.5, 400), [-0.5, 0.8])

    def remaining(cut):
        sides = [np.bincount(y[side], weights[side]) for side in (x <= cut, x > cut)]
        return sum(counts.sum() * entropy(counts) for counts in sides)

    root = C45Classifier().fit(x[:, None], y, weights).tree_
    assert root.children[0].condition.value == min(np.sort(x)[:-1], key=remaining)


def test_missing_values_go_down_every_branch_in_proportion():
    X, y = from_counts(["light"], ("day", 30, 0), ("night", 0, 10), (None, 0, 4))
    model = C45Classifier().fit(X, y)
    assert [rule.coverage for rule in model.rules_] == [30 + 3, 10 + 1]
    rows = pd.DataFrame({"light": ["day", "night", None, "dusk"]})
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], [3 / 33, 1, 14 / 44, 14 / 44])
    assert list(model.apply(rows)) == [0, 1, -1, -1]


def test_a_tree_can_have_more_nodes_than_rows_when_values_are_missing():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 8, (60, 6))).astype(str).mask(rng.random((60, 6)) < 0.5)
    model = C45Classifier(min_leaf=0.01, confidence=0.5).fit(X, rng.integers(0, 2, 60), np.full(60, 1000))
    assert len(model.rules_) > 120
    assert sum(rule.coverage for rule in model.rules_) == pytest.approx(60_000)


def test_confidence_decides_whether_a_weak_split_stays():
    # Upper limits of the errors: at 0.25, 2 x 5.56 in two leaves and 11.96 in one; at 0.001, 2 x 8.32 and 16.0.
    X, y = from_counts(["x"], ("a", 6, 4), ("b", 4, 6))
    assert [len(C45Classifier(confidence=level).fit(X, y).rules_) for level in (0.25, 0.001)] == [2, 1]


def test_two_branches_must_reach_min_leaf():
    X, y = from_counts(["x"], ("a", 50, 0), ("b", 0, 4), ("c", 0, 4))
    assert [len(C45Classifier(min_leaf=size).fit(X, y).rules_) for size in (4, 5)] == [3, 1]


def test_the_largest_branch_is_raised_and_gains_a_leaf_for_a_new_value():
    # `kerb` has the best gain ratio, but once `vehicle` is known it adds nothing.
    lines = [("no", f"v{i}", *((9, 1) if i % 2 else (1, 9))) for i in range(8)]
    X, y = from_counts(["kerb", "vehicle"], *lines, ("yes", "v0", 0, 58), ("yes", "v8", 2, 0))
    X = X.assign(noise=np.arange(len(X)) % 2 == 0, more_noise=np.arange(len(X)) // 2 % 2 == 0)
    model = C45Classifier().fit(X, y)
    assert {rule.conditions for rule in model.rules_} == {(Condition("vehicle", "=", f"v{i}"),) for i in range(9)}
    assert model.rules_[0].coverage == 10 + 58


@pytest.mark.parametrize("setting", [{"confidence": 0.6}, {"confidence": 0}, {"min_leaf": 0}])
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        C45Classifier(**setting).fit([[0], [1]], [0, 1])
