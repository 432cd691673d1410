"""Empirical Bayes: a site's own record, weighed against what is predicted for sites like it."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

# The floor keeps a small sample from "proving" that the prediction is exact and a site's own record worthless.
DISPERSION_BOUNDS = (0.05, 50)


@dataclass(frozen=True)
class Estimate:
    """The gamma posterior of each site's long-run number of crashes in the period."""

    predicted: np.ndarray
    observed: np.ndarray
    dispersion: np.ndarray | float  # k, where the variance of a count is mean + k * mean²

    @property
    def weight(self) -> np.ndarray:
        return 1 / (1 + self.dispersion * self.predicted)

    @property
    def expected(self) -> np.ndarray:
        return self.weight * self.predicted + (1 - self.weight) * self.observed

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt((1 - self.weight) * self.expected)

    def quantile(self, q: float) -> np.ndarray:
        return special.gammaincinv(1 / self.dispersion + self.observed, q) * (1 - self.weight)


def log_likelihood(observed: np.ndarray, predicted: np.ndarray, dispersion: np.ndarray | float) -> float:
    """Of negative binomial counts."""
    shape, odds = 1 / dispersion, dispersion * predicted
    ways = -special.betaln(shape, observed + 1) - np.log(shape + observed)
    return float(np.sum(ways + special.xlogy(observed, odds) - (shape + observed) * np.log1p(odds)))


def fit_dispersion(observed: np.ndarray, predicted: np.ndarray, log_sd: float = np.inf) -> float:
    """By maximum likelihood. A finite `log_sd` is that of a prior around 1, for counts too sparse to tell."""
    found = optimize.minimize_scalar(
        lambda log_k: (log_k / log_sd) ** 2 / 2 - log_likelihood(observed, predicted, np.exp(log_k)),
        bounds=np.log(DISPERSION_BOUNDS),
        method="bounded",
    )
    return float(np.exp(found.x))
