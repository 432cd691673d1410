"""What goes with risky sections, and what the chosen model makes of each unit."""

from itertools import combinations

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling import explanation
from crashrisk_pipeline.modelling.experiment import predicted_in
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.segment_risk.grid import SCORE, cell, continuous
from crashrisk_pipeline.studies.segment_risk.settings import LEVELS, SegmentSettings

SHAP_ROWS = 120
FACTORS, PAIRED_FACTORS = 5, 3


def explain(db: Connection, winner: Winner, settings: SegmentSettings) -> Tables:
    experiment, x = winner.experiment, winner.experiment.dataset.x
    # Gini and exact SHAP need trees, so they come from the best forest, whichever model won.
    best = db.execute(
        "select cell from leaderboard where cell like '%-random_forest' and rank > 0 order by rank"
    ).fetchall()
    (forest,) = experiment.fit(experiment.design.cell(best[0][0]) if best else cell("none", "random_forest"))
    pushes, _ = explanation.shap_values(forest, explanation.sample(x, SHAP_ROWS))
    by_method = {
        "gini": explanation.impurity_importance(forest),
        "permutation": explanation.permutation_importance(experiment, winner.cell, SCORE),
        "shap": pushes.abs().mean(),
    }
    leading = list(by_method["shap"].nlargest(FACTORS).index)
    pairs = list(combinations(leading[:PAIRED_FACTORS], 2))
    correlations = continuous(x).corr().rename_axis("feature").reset_index()
    return {
        "importance": explanation.importance_table(by_method, experiment.dataset.labels),
        "units": _scored_units(db),
        "dependence": pd.concat(_dependence(winner, names) for names in [*zip(leading), *pairs]),
        "correlations": correlations.melt("feature", var_name="other", value_name="correlation").round(6),
    }


def _dependence(winner: Winner, features: tuple[str, ...]) -> pd.DataFrame:
    """The calibrated chance of L3 over a grid of one feature or two. Values are text, as some are categories."""
    x = winner.experiment.dataset.x
    grid = explanation.partial_dependence(winner.risk, x, features, points=12 if len(features) == 1 else 6)
    first, second = (*features, None)[:2]
    places = {"feature": first, "value": grid["at0"], "other": second, "other_value": grid.get("at1")}
    return pd.DataFrame(places).astype("str").assign(l3_share=grid["mean"])


def _scored_units(db: Connection) -> pd.DataFrame:
    """Each unit as judged by models that had not seen its section."""
    units = db.sql("""
        select d.* exclude (row, group_id, target, exposure, pts_low), s.geometry
        from dataset d join sections s using (section_id) order by row""").df()
    decided = predicted_in(db.table("winner_predictions").df().groupby("row").mean()).argmax(axis=1)
    calibrated = predicted_in(db.table("out_of_fold").df())
    units = units.assign(
        predicted_l3_share=calibrated[:, 2], l2_share=calibrated[:, 1], l1_share=calibrated[:, 0]
    ).assign(predicted_level=np.array(LEVELS)[decided])
    return units.assign(is_built_riskier=units["predicted_level"] > units["level"])
