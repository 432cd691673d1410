import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline.learners import AODEClassifier


def by_the_formula(X, y, row, min_frequency):
    """Webb, Boughton and Wang's estimate with Laplace's correction, one count at a time."""
    known = [name for name in X if row[name] in set(X[name].dropna())]
    parents = [name for name in known if (X[name] == row[name]).sum() >= min_frequency]

    def children(rows, parent):
        others = [name for name in known if name != parent]
        return np.prod([((rows[n] == row[n]).sum() + 1) / (rows[n].count() + X[n].nunique()) for n in others])

    def joint(rows, parent):
        rows = rows[rows[parent] == row[parent]]
        return (len(rows) + 1) / (X[parent].count() + 3 * X[parent].nunique()) * children(rows, parent)

    classes = [X[y == label] for label in range(3)]
    scores = [sum(joint(rows, p) for p in parents) or (len(rows) + 1) * children(rows, None) for rows in classes]
    return np.divide(scores, sum(scores))


@pytest.mark.parametrize("min_frequency", [1, 25, 1000])
def test_matches_the_published_formula(min_frequency):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(["a", "b", "c", None], (80, 4), p=[0.45, 0.3, 0.15, 0.1]), columns=list("pqrs"))
    y = rng.integers(0, 3, 80)
    rows = X[:8].assign(s=["unseen", "a"] * 4)
    expected = [by_the_formula(X, y, row, min_frequency) for _, row in rows.iterrows()]
    np.testing.assert_allclose(AODEClassifier(min_frequency=min_frequency).fit(X, y).predict_proba(rows), expected)


def test_learns_exclusive_or_which_naive_bayes_cannot():
    X = np.random.default_rng(0).random((200, 2)) < 0.5
    assert AODEClassifier().fit(X, X[:, 0] ^ X[:, 1]).score(X, X[:, 0] ^ X[:, 1]) == 1


def test_numbers_beyond_those_seen_fall_in_the_end_bins():
    x = np.arange(90.0)[:, None]
    assert list(AODEClassifier().fit(x, x[:, 0] // 30).predict([[-5], [29], [30], [1e6]])) == [0, 0, 1, 2]


def test_many_columns_do_not_underflow():
    rng = np.random.default_rng(0)
    X, y = rng.choice(list("abcd"), (20, 600)), np.arange(20) % 2
    assert AODEClassifier().fit(X, y).score(X, y) == 1
