"""Entropy in bits times weight is a sum of terms n log n, and most counts are whole numbers that can be looked up."""

import math

import numpy as np

from .jit import helper

TINY = 1e-6  # sums of fractional weights that differ by less are equal


def tabulate_n_log_n(largest: float) -> np.ndarray:
    whole = np.arange(min(largest + 1.0, 2.0**20))
    return whole * np.log2(np.maximum(whole, 1))


@helper
def n_log_n(n: float, logs: np.ndarray) -> float:
    """`logs` is from `tabulate_n_log_n`."""
    if n < len(logs) and n == np.int64(n):
        return logs[np.uint64(n)]
    return n * math.log2(n) if n > TINY else 0.0
