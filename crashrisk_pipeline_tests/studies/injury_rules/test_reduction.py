from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard
from statsmodels.stats.outliers_influence import variance_inflation_factor

from crashrisk_pipeline.modelling.dataset import typed
from crashrisk_pipeline.studies.injury_rules.grid import design, limits
from crashrisk_pipeline.studies.injury_rules.reduction import Reducer, reduce
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings

LIMITS = limits(InjurySettings())


def normal(rows, names):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, len(names))), columns=list(names))


def outcome(log_odds):
    return (np.random.default_rng(1).logistic(size=len(log_odds)) < log_odds).to_numpy(dtype=int)


def test_vifs_agree_with_statsmodels():
    x = normal(300, "abcd").eval("d = a + b + d / 2")
    with_constant = x.assign(one=1).to_numpy()
    expected = [variance_inflation_factor(with_constant, column) for column in range(4)]
    assert list(Reducer(x, outcome(x["a"]), LIMITS).vifs(list(x))) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("at_once", "kept"), [(False, ["a", "c"]), (True, ["c"])])
def test_one_at_a_time_keeps_the_more_predictive_of_a_collinear_pair(at_once, kept):
    x = normal(3000, "bac").eval("b = a + 0.4 * b")
    reducer = Reducer(x, outcome(3 * x["a"]), replace(LIMITS, drops_at_once=at_once))
    assert reducer.drop_collinear(list(x))[0] == kept


def test_unrelated_nominal_attributes_have_no_collinearity():
    x = typed(normal(4000, "abcdefghijkl").gt(2).astype(str))
    assert Reducer(x, outcome(pd.Series(np.zeros(4000))), LIMITS).vifs(list(x)).max() < 1.1


def test_the_rankers_vote_for_a_third_and_three_votes_keep():
    x = normal(3000, "abcdefghi")
    kept, evidence = Reducer(x, outcome(x.eval("2 * a - 1.5 * b + c + d / 3")), LIMITS).vote(list(x))
    assert kept == ["a", "b", "c"]
    assert list(evidence["votes"].filter(regex="by_(?!cfs)").sum()) == [3, 3, 3]


def test_factor_analysis_recovers_two_blocks_and_drops_the_attribute_outside_them():
    """Within a block r = 1/2, so three attributes have the eigenvalue 2 and the loadings sqrt(2/3)."""
    h = hadamard(16)[:, 1:].T.astype(float)
    blocks = {f"{name}{i}": h[first] + h[first + i] for name, first in (("a", 0), ("b", 4)) for i in (1, 2, 3)}
    x, y = pd.DataFrame(blocks | {"stray": h[8] + 0.1 * h[0]}), (h[9] > 0).astype(int)
    reducer = Reducer(x, y, LIMITS)
    assert reducer.drop_incohesive(list(x))[0] == list(blocks)
    evidence = reducer.drop_incohesive(list(blocks))[1]
    loadings = evidence["loadings"].pivot(index="feature", columns="factor", values="loading")
    assert np.sort(loadings, axis=1) == pytest.approx(np.tile([0, (2 / 3) ** 0.5], (6, 1)), abs=1e-3)
    factors = evidence["factors"]
    assert list(factors["variance_share"]) == pytest.approx([1 / 3, 1 / 3], abs=1e-3)
    assert factors["kmo"][0] == pytest.approx((1 / 4) / (1 / 4 + 1 / 9))  # each partial correlation is 1/3
    assert factors["bartlett_chi2"][0] == pytest.approx(
        -(16 - 1 - 17 / 6) * np.log(1 / 4)
    )  # a block's determinant is 1/2


def test_rows_with_nothing_to_learn_from_leave_empty_selections():
    reduction = reduce(typed(pd.DataFrame({"a": ["x"] * 20})), np.arange(20) % 2, LIMITS)
    assert len(reduction.selections) == 6
    assert not any(reduction.selections.values())


def test_the_grid_is_seven_datasets_and_six_reductions_of_two():
    assert len({cell.key for cell in design(InjurySettings()).cells}) == (7 + 6 * 2) * 6
