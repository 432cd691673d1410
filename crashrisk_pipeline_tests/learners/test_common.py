"""What every classifier promises."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from crashrisk_pipeline.learners import AODEClassifier, C45Classifier, LogisticModelTree, RipperClassifier

READABLE = [C45Classifier, RipperClassifier, LogisticModelTree]
every_learner = pytest.mark.parametrize("learner", [*READABLE, AODEClassifier])
readable_learner = pytest.mark.parametrize("learner", READABLE)


def parties(n=1500, seed=0, missing=0.0):
    """Columns of every kind, and three classes that depend on them with 5% noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "vehicle": pd.Categorical(rng.choice(["car", "bike", "bus"], n)),
            "road": rng.choice(["urban", "rural", "motorway", "track"], n),
            "belted": pd.array(rng.random(n) < 0.6, "boolean"),
            "age": pd.array(rng.integers(18, 90, n), "Int64"),
            "speed": rng.uniform(0, 100, n),
        }
    )
    is_fast_bike = (X.vehicle == "bike") & (X.speed > 50)
    y = np.select([is_fast_bike, (~X.belted & (X.vehicle == "car")).to_numpy(bool)], ["killed", "hurt"], "unhurt")
    y = np.where(rng.random(n) < 0.05, rng.choice(["killed", "hurt", "unhurt"], n), y)
    return X.mask(rng.random(X.shape) < missing), y


@every_learner
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(learner):
    results = check_estimator(learner(), on_fail=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}


@every_learner
@pytest.mark.parametrize(("missing", "accuracy"), [(0, 0.94), (0.1, 0.86)])
def test_learns_from_columns_of_every_kind(learner, missing, accuracy):
    model = learner().fit(*parties(missing=missing))
    assert model.score(*parties(seed=1, missing=missing)) > accuracy


@every_learner
def test_spelling_order_and_type_of_categories_change_nothing(learner):
    X, y = parties(300, missing=0.1)
    respelled = X.assign(
        vehicle=X.vehicle.map({"car": "a", "bike": "z", "bus": "m"}).astype(object),
        road=pd.Categorical(X.road, ["track", "unused", "urban", "rural", "motorway"]),
        belted=X.belted.map({True: "no", False: "yes"}),
    )
    classes = {"hurt": 2, "killed": 1, "unhurt": 0}
    model, other = learner().fit(X, y), learner().fit(respelled, pd.Series(y).map(classes))
    np.testing.assert_allclose(model.predict_proba(X), other.predict_proba(respelled)[:, ::-1], atol=1e-12)
    assert [classes[name] for name in model.predict(X)] == list(other.predict(respelled))


@every_learner
def test_values_are_matched_by_name_at_prediction(learner):
    X, y = parties()
    model = learner().fit(X, y)
    reordered = X.assign(vehicle=X.vehicle.cat.set_categories(["tram", "car", "bus", "bike"]), age=X.age.astype(float))
    np.testing.assert_array_equal(model.predict_proba(reordered), model.predict_proba(X))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@every_learner
def test_a_weight_counts_as_that_many_rows(learner):
    X, y = parties(400, missing=0.1)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    repeats = np.repeat(np.arange(len(y)), weights)
    weighted, repeated = learner().fit(X, y, weights), learner().fit(X.iloc[repeats], y[repeats])
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X))


@every_learner
@pytest.mark.parametrize("weight", [1 / 1500, 0.7])
def test_shares_and_fractions_serve_as_weights(learner, weight):
    X, y = parties()
    assert learner().fit(X, y, np.full(len(y), weight)).score(*parties(seed=1)) > 0.85


@every_learner
def test_a_table_of_huge_counts_is_learned_without_spelling_them_out(learner):
    X, y = pd.DataFrame({"light": ["day", "day", "night", "night"]}), ["hurt", "unhurt"] * 2
    model = learner().fit(X, y, [1e10, 9e10, 3e10, 1e10])
    np.testing.assert_allclose(model.predict_proba(X)[[0, 2], 0], [0.1, 0.75], atol=0.02)


@every_learner
def test_unseen_and_wholly_missing_rows_get_probabilities(learner):
    X, y = parties()
    rows = pd.DataFrame([["tram", "canal", None, 500, -1e9], [None] * 5], columns=X.columns)
    probabilities = learner().fit(X, y).predict_proba(rows)
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@every_learner
def test_empty_constant_and_identifier_columns_do_no_harm(learner):
    def with_useless_columns(seed):
        X, y = parties(seed=seed)
        return X.assign(empty=np.nan, blank=None, one=1, same="x", key=[f"{seed}-{i}" for i in range(len(X))]), y

    assert learner().fit(*with_useless_columns(0)).score(*with_useless_columns(1)) > 0.93


@every_learner
@pytest.mark.parametrize(("X", "y"), [([[1.0]], ["b"]), ([["a"]] * 3, ["b", "a", "b"]), ([[np.nan]] * 3, list("abb"))])
def test_with_nothing_to_learn_the_commonest_class_is_predicted(learner, X, y):
    assert set(learner().fit(X, y).predict(X)) == {"b"}


@every_learner
def test_an_array_of_objects_is_read_like_its_frame(learner):
    X, y = parties(300)
    from_array = learner().fit(X.to_numpy(), y).predict_proba(X.to_numpy())
    np.testing.assert_array_equal(from_array, learner().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    ("column", "message"),
    [([1, np.inf], "'x' contains infinity"), (pd.to_datetime(["2024-01-01"] * 2), "'x' is of type datetime")],
)
def test_a_bad_column_is_named(column, message):
    with pytest.raises((ValueError, TypeError), match=message):
        C45Classifier().fit(pd.DataFrame({"x": column}), [0, 1])


def test_text_in_a_numeric_column_is_named():
    model = C45Classifier().fit(pd.DataFrame({"x": [1, 2]}), [0, 1])
    with pytest.raises(ValueError, match="'x' held numbers in training"):
        model.predict(pd.DataFrame({"x": ["fast"]}))


def test_an_unknown_class_is_refused():
    with pytest.raises(ValueError, match="class is unknown"):
        C45Classifier().fit([[1], [2]], pd.Series(["hurt", None]))


@readable_learner
@pytest.mark.parametrize("missing", [0, 0.1])
def test_rules_as_data_cover_the_rows_that_the_model_gives_them(learner, missing):
    model, (X, _) = learner().fit(*parties(missing=missing)), parties(seed=1, missing=missing)
    matches = np.array([rule.matches(X) for rule in model.rules_])
    np.testing.assert_array_equal(model.apply(X), np.where(matches.any(axis=0), matches.argmax(axis=0), -1))


@readable_learner
def test_coverage_and_precision_are_those_of_the_training_rows(learner):
    X, y = parties()
    model = learner().fit(X, y)
    deciding = model.apply(X)
    for place, rule in enumerate(model.rules_):
        assert rule.coverage == (deciding == place).sum()
        assert rule.precision == pytest.approx((y[deciding == place] == rule.prediction).mean())


@readable_learner
def test_printing_shows_the_rules_of_the_latest_fit(learner):
    model = learner()
    assert str(model) == f"{learner.__name__}()"
    assert "vehicle = bike" in str(model.fit(*parties()))
    assert "vehicle" not in str(model.fit([[0], [1]], ["a", "a"]))


def test_importing_compiles_nothing():
    script = """
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    import crashrisk_pipeline.learners
print(len(recorder.buffer))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "0\n"
