import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from crashrisk_pipeline.errors import MissingInputsError
from crashrisk_pipeline.modelling.resampling import resample
from crashrisk_pipeline.studies.site_risk import thresholds
from crashrisk_pipeline.studies.site_risk.dataset import dataset, default_cut
from crashrisk_pipeline.studies.site_risk.ensembles import TunedEnsemble, at_depths, ensemble
from crashrisk_pipeline.studies.site_risk.reduction import lone_auc, reduce
from crashrisk_pipeline.studies.site_risk.settings import SiteSettings


def test_the_papers_high_recall_arithmetic():
    y = np.repeat([1, 1, 0, 0], [93, 9, 165, 1348])
    probability = np.repeat([0.2, 0.19, 0.5, 0.1], [93, 9, 165, 1348])
    row = thresholds.sweep(y, probability, SiteSettings()).set_index("threshold").loc[0.2]
    assert row[["tp", "fn", "fp", "tn"]].tolist() == [93, 9, 165, 1348]
    assert (round(row["recall"], 2), round(row["precision"], 2), row["cost"]) == (0.91, 0.36, 9 * 5 + 165)


@pytest.mark.parametrize(("miss_cost", "lowest_flagged"), [(1, 0.6), (4, 0.3), (20, 0.1)])
def test_the_cheapest_threshold_flags_a_site_whose_expected_miss_costs_more_than_an_alarm(miss_cost, lowest_flagged):
    chances = np.array([0.02, 0.1, 0.3, 0.6, 0.95])
    y = np.concatenate([np.arange(100) < 100 * chance for chance in chances]).astype(int)
    settings = SiteSettings(miss_cost=miss_cost)
    chosen = thresholds.choose(thresholds.sweep(y, chances.repeat(100), settings), settings)
    lowest = {rule: chances[chances >= at].min() for rule, at in chosen.items()}
    assert lowest == {"High recall": 0.3, "Best F1": 0.6, "High precision": 0.95, "Cheapest": lowest_flagged}


@pytest.mark.parametrize(
    ("counts", "cut"),
    [({0: 800, 1: 100, 2: 60, 5: 40}, 2), ({0: 70, 1: 30}, 1), ({0: 30, 1: 10, 2: 8, 9: 2}, 2), ({0: 50}, 1)],
)
def test_the_default_cut_marks_the_worst_tenth_or_enough_sites_to_learn_from(counts, cut):
    assert default_cut(pd.Series(np.repeat(list(counts), list(counts.values())))) == cut


def put_sites(db, **columns):
    defaults = {"site_id": [f"s{n}" for n in range(100)], "lit": np.arange(100) % 3, "cost": np.arange(100) % 7}
    blanks = dict.fromkeys(["name", "latitude", "longitude", "high_risk", "crashes"])
    db.register("sites", pd.DataFrame(blanks | defaults | columns))
    db.register("sites_attributes", pd.DataFrame({"name": ["lit", "cost"], "label": "-", "is_outcome": [False, True]}))


def test_a_label_wins_over_counts_until_a_cut_is_set(db):
    put_sites(db, high_risk=[True] * 20 + [False] * 75 + [None] * 5, crashes=np.arange(100))
    labelled, counted = (dataset(db, None, SiteSettings(min_crashes=cut)) for cut in (None, 70))
    assert (labelled["dataset"]["target"].sum(), len(labelled["unlabelled"])) == (20, 5)
    assert (counted["dataset"]["target"].sum(), len(counted["unlabelled"])) == (30, 0)
    assert list(labelled["predictors"]) == ["lit"]


def test_rows_that_shared_an_id_stay_together(db):
    put_sites(db, site_id=["7", "7-2", *(f"A-{n}" for n in range(98))], crashes=np.arange(100))
    assert dataset(db, None, SiteSettings())["dataset"]["group_id"].tolist()[:4] == ["7", "7", "A-0", "A-1"]


@pytest.mark.parametrize(
    ("columns", "need"), [({}, "`high_risk` label"), ({"high_risk": np.arange(100) < 4}, "4 and 96")]
)
def test_sites_without_enough_labels_say_what_is_needed(db, columns, need):
    put_sites(db, **columns)
    with pytest.raises(MissingInputsError, match=need):
        dataset(db, None, SiteSettings())


def test_each_step_drops_its_own_kind():
    random = np.random.default_rng(0)
    signal = random.normal(size=600)
    y = (signal + random.normal(size=600) > 1).astype(int)
    x = pd.DataFrame(
        {
            "blurred": signal + random.normal(scale=0.6, size=600),
            "signal": signal,
            "copy": signal,
            "rare": (np.arange(600) < 6).astype(float),
            "noise": random.normal(size=600),
            "kind": pd.Categorical(np.where(random.random(600) < 0.2 + 0.6 * y, "a", "b")),
        }
    )
    found = reduce(x, y, constant_share=0.99, max_correlation=0.8, min_auc=0.6)
    assert found.selections == {"reduced": ["signal", "kind"]}
    fates = found.evidence["reduction"].set_index("feature")["dropped_as"].dropna().to_dict()
    assert fates == {"rare": "quasi-constant", "copy": "duplicate", "blurred": "correlated", "noise": "unpredictive"}


def test_a_lone_forest_finds_an_effect_without_a_direction():
    values = np.random.default_rng(0).uniform(-1, 1, 600)
    assert lone_auc(pd.Series(values), (abs(values) > 0.7).astype(int)) > 0.98


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 4))
    return x, (x[:, 0] * x[:, 1] > 0.6).astype(int)


def test_the_top_of_a_deep_tree_predicts_as_a_shallow_tree_does(rows):
    x, y = rows
    cut = at_depths(DecisionTreeClassifier(random_state=0).fit(x, y), x, (1, 2, 50))
    grown = [DecisionTreeClassifier(max_depth=depth, random_state=0).fit(x, y) for depth in (1, 2, 50)]
    np.testing.assert_allclose(cut.T, [tree.predict_proba(x)[:, 1] for tree in grown])


@pytest.mark.parametrize("kind", ["random_forest", "gradient_boosting", "extra_trees"])
def test_the_search_finds_that_an_interaction_needs_depth(rows, kind):
    x, y = rows
    tuned = TunedEnsemble(kind, (5, 20), (1, 6), resampler="none").fit(x, y)
    assert tuned.size_[1] == 6
    np.testing.assert_allclose(tuned.predict_proba(x), ensemble(kind, *tuned.size_).fit(x, y).predict_proba(x))


def test_smote_before_the_search_finds_skill_in_noise_and_smote_inside_it_does_not(rows):
    x, y = rows[0], np.random.default_rng(1).permutation(rows[1])
    inside = TunedEnsemble("extra_trees", (20,), (14,)).fit(x, y)
    before = TunedEnsemble("extra_trees", (20,), (14,), "none").fit(*resample("smote", x, y)[:2])
    assert inside.scores_[20, 14] < 0.6 < 0.8 < before.scores_[20, 14]
