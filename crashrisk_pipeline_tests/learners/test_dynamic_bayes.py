from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from crashrisk_pipeline.learners import DynamicBayesClassifier

INITIAL = np.array([0.7, 0.3])
TRANSITION = np.array([[0.85, 0.15], [0.25, 0.75]])
EMISSIONS = [np.array([[0.7, 0.1], [0.2, 0.3], [0.1, 0.6]]), np.array([[0.8, 0.25], [0.2, 0.75]])]


def chains(rows, slices, missing=0.0, seed=0):
    """Sequences drawn from the network above, and their last states."""
    rng = np.random.default_rng(seed)
    columns, chance = {}, np.full(rows, INITIAL[1])
    for time in range(slices):
        state = (rng.random(rows) < chance).astype(int)
        for variable, table in enumerate(EMISSIONS):
            level = (rng.random(rows) > table.cumsum(axis=0)[:, state]).sum(axis=0)
            columns[f"v{variable}_t{time}"] = np.where(rng.random(rows) < missing, np.nan, level)
        chance = TRANSITION[state, 1]
    return pd.DataFrame(columns), state


def joint_by_enumeration(model, row):
    """P(observations, last state), summed over every path of states."""
    joint = np.zeros(len(model.classes_))
    for path in product(range(len(joint)), repeat=model.n_slices):
        chance = model.initial_[path[0]] * np.prod(model.transition_[path[:-1], path[1:]])
        for state, values in zip(path, row.reshape(model.n_slices, -1), strict=True):
            for table, levels, value in zip(model.emissions_, model.levels_, values, strict=True):
                chance *= 1 if pd.isna(value) else table[levels.get_loc(value), state]
        joint[path[-1]] += chance
    return joint


@pytest.mark.parametrize(("slices", "classes"), [(2, 2), (5, 2), (3, 3)])
def test_inference_and_likelihood_equal_enumeration(slices, classes):
    x, y = chains(40, slices, missing=0.2)
    y = (y + (np.arange(40) % 5 == 0)) % classes
    model = DynamicBayesClassifier(n_slices=slices).fit(x, y)
    joint = np.array([joint_by_enumeration(model, row) for row in x.to_numpy()])
    np.testing.assert_allclose(model.predict_proba(x), joint / joint.sum(axis=1, keepdims=True))
    prior = np.log(model.initial_).sum() + np.log(model.transition_).sum()
    assert model.log_likelihoods_[-1] * 40 == pytest.approx(np.log(joint[range(40), y]).sum() + prior)


@pytest.mark.parametrize("alpha", [1e-9, 1])
@pytest.mark.parametrize("seed", range(3))
def test_no_round_lowers_the_likelihood(alpha, seed):
    model = DynamicBayesClassifier(n_slices=4, alpha=alpha, tol=0).fit(*chains(200, 4, missing=0.3, seed=seed))
    assert model.n_iter_ > 10
    assert np.diff(model.log_likelihoods_).min() > -1e-12


def test_recovers_the_simulated_parameters_despite_missing_readings():
    model = DynamicBayesClassifier(n_slices=4, tol=1e-7).fit(*chains(20_000, 4, missing=0.2))
    for found, true in zip(
        [model.initial_, model.transition_, *model.emissions_], [INITIAL, TRANSITION, *EMISSIONS], strict=True
    ):
        np.testing.assert_allclose(found, true, atol=0.02)


def test_a_lasting_nuisance_does_not_take_over_the_states():
    x, y = chains(3000, 5)
    rng = np.random.default_rng(1)
    rush_hour = rng.normal(size=len(y))
    for time in range(5):
        x.insert(3 * time, f"flow_t{time}", rush_hour + rng.normal(0, 0.1, len(y)))
    np.testing.assert_allclose(DynamicBayesClassifier(n_slices=5).fit(x, y).transition_, TRANSITION, atol=0.05)


def test_one_slice_is_naive_bayes():
    x, y = chains(300, 2)
    peer = CategoricalNB(alpha=1, class_prior=(np.bincount(y) + 1) / 302).fit(x, y)
    np.testing.assert_allclose(DynamicBayesClassifier().fit(x, y).predict_proba(x), peer.predict_proba(x))


def test_categories_act_as_their_codes_and_an_unseen_one_as_missing():
    x, y = chains(300, 3, missing=0.1)
    words = x.apply(lambda column: column.map({0: "low", 1: "middle", 2: "high"})).astype("category")
    model = DynamicBayesClassifier(n_slices=3).fit(words, np.array(["calm", "alarm"])[y])
    expected = DynamicBayesClassifier(n_slices=3).fit(x, y).predict_proba(x)[:, ::-1]
    np.testing.assert_allclose(model.predict_proba(words), expected)
    np.testing.assert_allclose(model.predict_proba(words.astype(object).fillna("unseen")), expected)


def test_slices_share_quantile_bins():
    x = pd.DataFrame({"before": np.arange(1, 51), "now": np.arange(51, 101)})
    model = DynamicBayesClassifier(n_slices=2, n_bins=4).fit(x, np.arange(50) % 2)
    assert list(model.levels_[0].right) == [25, 50, 75, np.inf]


def test_thousands_of_columns_and_an_empty_one_do_not_underflow():
    y = np.arange(40) % 2
    x = np.random.default_rng(0).normal(3 * y[:, None], size=(40, 3000))
    x[:, ::1500] = np.nan
    assert DynamicBayesClassifier(n_slices=2).fit(x, y).score(x, y) == 1


def test_columns_must_form_slices():
    x, y = chains(30, 2)
    with pytest.raises(ValueError, match="4 columns cannot be 3 slices"):
        DynamicBayesClassifier(n_slices=3).fit(x, y)
    with pytest.raises(ValueError, match="numeric in one slice"):
        DynamicBayesClassifier(n_slices=2).fit(x.astype({"v0_t0": "category"}), y)


@parametrize_with_checks([DynamicBayesClassifier()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
