"""The three stages that reduce the attributes: VIF, the vote of four selectors (COM_3), and factor analysis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crashrisk_pipeline.learners import cfs, gain_ratio, information_gain
from crashrisk_pipeline.modelling.design import Reduction
from crashrisk_pipeline.modelling.encoding import Encoder

VIF, COM3, FA = "vif", "com3", "fa"
STAGES = {VIF: "VIF", COM3: "COM_3", FA: "FA"}
ORDERS = ((VIF, COM3, FA), (COM3, VIF, FA))  # the paper proposes the first
# A selection is named after the stages that it has been through.
SELECTIONS = {
    "_".join(order[:n]): " + ".join(STAGES[stage] for stage in order[:n]) for order in ORDERS for n in (1, 2, 3)
}
KEY_ATTRIBUTES = "_".join(ORDERS[0])
RANKERS = ("pearson", "information_gain", "gain_ratio")
RIDGE = 1e-10  # makes the VIF of a perfectly collinear column huge, where it would be undefined
PERFECT_VIF = 1e7

Stage = tuple[list[str], dict[str, pd.DataFrame]]  # the attributes that are left, and the evidence


@dataclass(frozen=True)
class Limits:
    max_vif: float
    drops_at_once: bool
    top_share: float
    min_votes: int
    min_loading: float


def reduce(x: pd.DataFrame, y: np.ndarray, limits: Limits) -> Reduction:
    """Both orders of the stages. Each row of evidence names the selection that its stage made."""
    reducer, selections, evidence = Reducer(x, y, limits), {}, dict[str, list[pd.DataFrame]]()
    stages = {VIF: reducer.drop_collinear, COM3: reducer.vote, FA: reducer.drop_incohesive}
    for order in ORDERS:
        names = reducer.varying
        for n, stage in enumerate(order, 1):
            selection = "_".join(order[:n])
            names, tables = stages[stage](names) if names else ([], {})
            selections[selection] = names
            for name, table in tables.items():
                evidence.setdefault(name, []).append(table.round(6).assign(selection=selection))
    return Reduction(selections, {name: pd.concat(parts, ignore_index=True) for name, parts in evidence.items()})


class Reducer:
    """The stages on one set of training rows. Where they need a number, a nominal value is its outcome rate."""

    def __init__(self, x: pd.DataFrame, y: np.ndarray, limits: Limits) -> None:
        self.x, self.y, self.limits = x, y, limits
        encoder = Encoder(as_rates=True)
        numbers = pd.DataFrame(encoder.fit_transform(x, y), columns=encoder.sources)[x.columns]
        self.varying = list(x.columns[(x.nunique() > 1) & (numbers.std() > 0)]) if y.std() else []
        self.numbers = (numbers[self.varying] - numbers[self.varying].mean()) / numbers[self.varying].std(ddof=0)
        self.correlation = self.numbers.T @ self.numbers / len(x)

    @cached_property
    def merit(self) -> pd.DataFrame:
        """Each attribute's score by each ranker."""
        x = self.x[self.varying]
        pearson = self.numbers.T @ ((self.y - self.y.mean()) / self.y.std()) / len(x)
        # Cross-fitted rates that correlate negatively are noise: one fold's rates mislead about the others'.
        pearson = pearson.abs().where(x.dtypes != "category", pearson.clip(lower=0))
        scores = pearson, information_gain(x, self.y), gain_ratio(x, self.y)
        return pd.DataFrame(dict(zip(RANKERS, scores, strict=True))).round(9)

    def vifs(self, names: list[str]) -> pd.Series:
        inverse = np.linalg.inv(self.correlation.loc[names, names] + RIDGE * np.eye(len(names)))
        return pd.Series(np.where(inverse.diagonal() > PERFECT_VIF, np.inf, inverse.diagonal().round(6)), names)

    def drop_collinear(self, names: list[str]) -> Stage:
        """While any VIF reaches the limit, drop the least predictive such attribute: the others stand in for it."""
        at_first = vifs = self.vifs(names)
        kept, dropped = names, dict[str, float]()
        while not (high := vifs[vifs >= self.limits.max_vif]).empty:
            weakest = self.merit["pearson"][high.index[::-1]].idxmin()
            dropped |= high.to_dict() if self.limits.drops_at_once else {weakest: high[weakest]}
            kept = [name for name in kept if name not in dropped]
            vifs = self.vifs(kept)
        table = pd.DataFrame({"vif": at_first, "last_vif": pd.Series(vifs.to_dict() | dropped)}, index=names)
        return kept, {"vifs": _by_feature(table.assign(is_kept=table.index.isin(kept)))}

    def vote(self, names: list[str]) -> Stage:
        """CFS votes for its subset, and each ranker for its top share of the attributes."""
        merit = self.merit.loc[names]
        top = max(1, round(self.limits.top_share * len(names)))
        votes = ((merit.rank(ascending=False, method="first") <= top) & (merit > 0)).add_prefix("by_")
        votes.insert(0, "by_cfs", merit.index.isin(cfs(self.x[names], self.y)))
        table = merit.join(votes).assign(votes=votes.sum(axis=1))
        table["is_kept"] = table["votes"] >= self.limits.min_votes
        return list(table.index[table["is_kept"]]), {"votes": _by_feature(table)}

    def drop_incohesive(self, names: list[str]) -> Stage:
        """Drop the attributes that load on no factor."""
        loadings = _rotated_components(self.correlation.loc[names, names])
        is_strong = loadings.abs() >= self.limits.min_loading
        long = _by_feature(loadings).melt("feature", var_name="factor", value_name="loading").astype({"factor": int})
        shares = (loadings**2).mean().rename_axis("factor").reset_index(name="variance_share")
        evidence = {"loadings": long, "factors": shares.assign(**_adequacy(self.numbers[names]))}
        return list(loadings.index[is_strong.any(axis=1)]), evidence


def _by_feature(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename_axis("feature").reset_index()


def _rotated_components(correlation: pd.DataFrame) -> pd.DataFrame:
    """Varimax loadings of the principal components with an eigenvalue of 1 or more, numbered from the largest."""
    from factor_analyzer import Rotator

    values, vectors = np.linalg.eigh(correlation)
    loadings = (vectors * np.sqrt(values.clip(0)))[:, values.round(9) >= 1]
    if loadings.shape[1] > 1:
        loads = loadings.any(axis=1)  # the rotation scales each attribute's loadings to a length of 1
        loadings[loads] = Rotator(method="varimax").fit_transform(loadings[loads])
    loadings = loadings[:, np.argsort(-(loadings**2).sum(axis=0), kind="stable")]
    leading = np.take_along_axis(loadings, np.abs(loadings).argmax(axis=0)[None], axis=0)
    return pd.DataFrame(loadings * np.sign(leading), correlation.index, range(1, loadings.shape[1] + 1))


def _adequacy(numbers: pd.DataFrame) -> dict[str, float]:
    """Whether the attributes correlate enough to have factors at all."""
    from factor_analyzer import calculate_bartlett_sphericity, calculate_kmo

    if len(numbers.columns) < 2:
        return dict.fromkeys(("kmo", "bartlett_chi2", "bartlett_p"), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        chi2, p = calculate_bartlett_sphericity(numbers.to_numpy())
        return {"kmo": calculate_kmo(numbers.to_numpy())[1], "bartlett_chi2": chi2, "bartlett_p": p}
