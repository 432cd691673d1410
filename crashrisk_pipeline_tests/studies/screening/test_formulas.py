import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crashrisk_pipeline.studies.screening import backtest, standard
from crashrisk_pipeline.studies.screening.bayes import Estimate, fit_dispersion, log_likelihood
from crashrisk_pipeline.studies.screening.diagnosis import trend
from crashrisk_pipeline.studies.screening.neighbours import REACH_SECTIONS, smoothers
from crashrisk_pipeline.studies.screening.settings import ScreeningSettings
from crashrisk_pipeline.studies.screening.sites import Sites
from crashrisk_pipeline.studies.screening.windows import find_corridors, worst_window


def sections(cells, route="A"):
    cells = np.array(cells)
    return pd.DataFrame({"route": route, "cell": cells, "from_km": cells, "to_km": cells + 1, "length_km": 1.0})


@pytest.mark.parametrize(("counts", "per", "answer"), [([12], 1.8, (4.71, 1.19)), ([12, 7, 8], 3, (7.97, 1.44))])
def test_hauers_published_estimates(counts, per, answer):
    """Hauer, Harwood, Council and Griffith, Transportation Research Record 1784: 1.8 km with 4,000 vehicles a day."""
    predicted = 0.0224 * 4000**0.564 * 1.8 * len(counts)
    estimate = Estimate(np.array(predicted), np.array(sum(counts)), 1 / (2.05 * 1.8))
    assert (estimate.expected / per, estimate.sd / per) == pytest.approx(answer, abs=0.005)


def test_intervals_hold_the_true_mean_95_times_in_100():
    random = np.random.default_rng(0)
    predicted = random.uniform(0.1, 5, 20_000)
    true = predicted * random.gamma(2, 0.5, len(predicted))
    observed = random.poisson(true)
    estimate = Estimate(predicted, observed, fit_dispersion(observed, predicted))
    assert estimate.dispersion == pytest.approx(0.5, abs=0.03)
    assert ((estimate.quantile(0.025) < true) & (true < estimate.quantile(0.975))).mean() == pytest.approx(
        0.95, abs=0.01
    )


def test_negative_binomial_fit_on_published_washington_roads(real_data):
    """flexCountReg's model of these roads has a dispersion for each speed limit; ours has one."""
    from statsmodels.discrete.discrete_model import NegativeBinomial

    roads = pd.read_csv(next((real_data / "washington-roads-spf").glob("*.csv")))
    crashes, fast = roads.Total_crashes.to_numpy(), roads.speed50.to_numpy() == 1
    design = np.column_stack([np.ones(len(roads)), roads.lnaadt, roads.lnlength, fast, roads.AADT > 10_000])
    published = np.array([-7.401, 0.912, 0.843, -0.470, 0.770])
    means = np.exp(design @ published)
    dispersions = [fit_dispersion(crashes[rows], means[rows]) for rows in (~fast, fast)]
    assert np.log(dispersions) == pytest.approx([-1.619, -1.619 + 1.306], abs=0.01)
    assert log_likelihood(crashes, means, np.take(dispersions, fast)) == pytest.approx(-1064.876, abs=0.01)

    coefficients, dispersion = standard.fit_negative_binomial(crashes, design, np.ones(len(roads)))
    joint = NegativeBinomial(crashes, design).fit(method="newton", disp=0)
    assert [*coefficients, dispersion] == pytest.approx(joint.params, abs=1e-3)
    assert (np.abs(coefficients - published) < joint.bse[:-1] / 2).all()


def test_critical_rate():
    assert standard.critical_rate(np.array(1), np.array(10)) == pytest.approx(1.570, abs=5e-4)


def test_cure_limits():
    table = sections(range(3)).assign(aadt=[300, 100, 200])
    spf = Estimate(np.array([2.0, 1, 3]), np.array([3.0, 3, 1]), 1)
    cure = standard.cure(Sites(table, pd.DataFrame()), pd.Series(["Roads"] * 3), spf)
    assert cure.residual.tolist() == [2, 0, 1]
    assert cure.limit.tolist() == pytest.approx([2 * np.sqrt(4 * 5 / 9), 2 * np.sqrt(8 / 9), 0])


def test_neighbours_are_other_sections_of_the_same_route():
    table = pd.concat([sections([0, 1, 5]), sections([6], route="B")], ignore_index=True)
    summed = smoothers(Sites(table, pd.DataFrame()))[0](np.array([[10.0], [0], [0], [7]]))
    assert summed.ravel() == pytest.approx([0, *(10 * np.exp(-np.array([1, 5]) / REACH_SECTIONS[0])), 0])


def test_a_section_gets_its_worst_window_and_none_crosses_a_gap():
    windows = worst_window(sections([0, 1, 2, 3, 4, 6, 7]), np.array([0, 0, 3, 6, 0, 20, 0]), 3)
    assert windows.window_per_km.tolist() == [1, 3, 3, 3, 3, 10, 10]
    assert windows.iloc[[0, 1, 6], 1:].to_numpy().tolist() == [[0, 3], [1, 4], [6, 8]]


def test_corridors_are_continuous_and_ranked():
    yearly = np.linspace(0.01, 0.02, 100)
    yearly[[10, 11, 12, 14, 15, 16]], yearly[50:53] = 5, 20
    yearly[13] = -100  # no window over it is chosen, so only closing the gap can take it in
    yearly[[49, 53]] = -100
    corridor = find_corridors(sections(range(100)), yearly, ScreeningSettings(corridor_km=3, network_share=0.09))
    assert corridor.dropna().to_dict() == dict.fromkeys(range(10, 17), 2) | dict.fromkeys(range(50, 53), 1)


def test_catch_is_by_length_and_ties_share_the_cut():
    values, size, crashes = np.array([9, 5, 5, 0]), np.array([0.5, 1, 8, 90.5]), np.array([2.0, 9, 0, 9, 5])
    judged = backtest.judge({backtest.OURS: values}, size, crashes)
    assert judged.captured_share.tolist() == pytest.approx([2.5 / 25, 6.5 / 25, (11 + 9 * 0.5 / 90.5) / 25])
    assert backtest.captured(values, size, crashes[:-1], np.array([0.01, 0.05, 1])) == pytest.approx([2.5, 6.5, 20])


def test_intervals_are_binomial_and_a_handful_of_crashes_proves_nothing():
    rankings = {backtest.OURS: -np.arange(100), backtest.STANDARD: np.arange(100)}
    crashes = np.zeros(101)
    crashes[0] = 3
    assert (backtest.judge(rankings, np.ones(100), crashes).our_lead_low <= 0).all()
    crashes[[0, 50]] = 300, 700
    judged = backtest.judge(rankings, np.ones(100), crashes)
    exact = stats.binomtest(300, 1000).proportion_ci()
    assert (judged.low[0], judged.high[0]) == pytest.approx(exact, abs=0.003)
    assert (judged.our_lead_low[3:] > 0.25).all()


@given(st.lists(st.integers(1, 50), min_size=2, max_size=6))
def test_a_site_that_follows_the_network_has_no_trend(network):
    yearly = pd.DataFrame(
        {"year": range(len(network)), "crashes": np.multiply(network, 20), "network_crashes": network}
    )
    assert trend(yearly) == "unclear"
    assert trend(yearly.assign(crashes=[0] * (len(network) - 1) + [500])) == "rising"
