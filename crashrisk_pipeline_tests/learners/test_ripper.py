import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline.learners import Condition, RipperClassifier
from crashrisk_pipeline.learners.folds import make_seed, training_weights
from crashrisk_pipeline.learners.table import build_table


def random_table(n, rng):
    columns = {name: rng.choice(list("abcd"), n) for name in ("vehicle", "impact", "light", "road")}
    return pd.DataFrame(columns).assign(age=rng.integers(20, 80, n))


@pytest.mark.parametrize("seed", range(3))
def test_planted_rules_are_recovered_through_noise(seed):
    rng = np.random.default_rng(seed)
    X = random_table(6000, rng)
    hurt = ((X.vehicle == "a") & (X.impact == "b")) | ((X.age > 59) & (X.light == "c"))
    *rules, default = RipperClassifier().fit(X, hurt ^ (rng.random(len(X)) < 0.05)).rules_
    assert {frozenset(rule.conditions) for rule in rules} == {
        frozenset([Condition("vehicle", "=", "a"), Condition("impact", "=", "b")]),
        frozenset([Condition("age", ">", 59), Condition("light", "=", "c")]),
    }
    assert (default.conditions, default.prediction) == ((), False)


def test_noise_gives_no_rules():
    rng = np.random.default_rng(0)
    assert len(RipperClassifier().fit(random_table(3000, rng), rng.random(3000) < 0.3).rules_) == 1


def test_classes_are_described_from_the_rarest_up():
    X = pd.DataFrame({"speed": np.repeat([30, 60, 90], [50, 30, 10])})
    model = RipperClassifier().fit(X, X.speed.map({30: "unhurt", 60: "hurt", 90: "killed"}))
    assert str(model).splitlines() == [
        "IF speed > 60 THEN killed (10 rows, 100%)",
        "IF speed > 30 THEN hurt (30 rows, 100%)",
        "OTHERWISE unhurt (50 rows, 100%)",
    ]
    assert list(model.predict(pd.DataFrame({"speed": [200, 45, 0, np.nan]}))) == ["killed", "hurt", "unhurt", "unhurt"]


def test_the_seed_alone_decides_the_rules():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    y = X.sum(axis=1) + rng.normal(size=600) > 0
    first, again, other = (str(RipperClassifier(random_state=seed).fit(X, y)) for seed in (1, 1, 2))
    assert first == again != other


def test_folds_are_stratified_and_share_out_the_copies_of_a_folded_row():
    table, _, _ = build_table(np.arange(1000)[:, None] % 7, np.arange(1000) < 200)
    held_out = table.weights - np.array(list(training_weights(table, 5, make_seed(0))))
    assert len(table.weights) == 14
    np.testing.assert_allclose(held_out.sum(axis=0), table.weights)
    np.testing.assert_allclose([np.bincount(table.labels, fold) for fold in held_out], [[40, 160]] * 5)
    assert np.ptp(held_out, axis=0).max() > 2  # at random, not evenly, or no fold could contradict the others
