"""RIPPER's inner loops, on a table in which label 1 is the class being described and 0 is every other.

A rule is an array with one line per condition: a column, then the lowest and the highest slot that pass.
"""

import math

import numpy as np

from .jit import helper, kernel
from .table import Table
from .tally import Tally, count_rows, slot_between, take_column


@kernel
def conditions_met(slots: np.ndarray, rule: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How many of the rule's conditions each row meets before it fails one."""
    met = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        count = 0
        while count < len(rule) and rule[count, 1] <= slots[rows[i], rule[count, 0]] <= rule[count, 2]:
            count += 1
        met[i] = count
    return met


@kernel
def grow_rule(
    table: Table, rows: np.ndarray, weights: np.ndarray, min_weight: float, tally: Tally, rule: np.ndarray
) -> int:
    """Write into `rule` the conditions with the most FOIL gain, until none gains, and return how many there are.

    Overwrites `rows` and `weights`.
    """
    for length in range(len(rule)):
        positives = total = 0.0
        for i in range(len(rows)):
            positives += weights[i] * table.labels[rows[i]]
            total += weights[i]
        if positives == total or positives < min_weight:
            return length
        column, low, high, covered = _best_condition(table, rows, weights, (positives + 1) / (total + 1), tally)
        if covered == 0 or covered < min_weight:
            return length
        rule[length, 0], rule[length, 1], rule[length, 2] = column, low, high
        size = 0
        for i in range(len(rows)):
            rows[size], weights[size] = rows[i], weights[i]
            size += (low <= table.slots[rows[i], column]) & (table.slots[rows[i], column] <= high)
        rows, weights = rows[:size], weights[:size]
    return len(rule)


@helper
def _best_condition(
    table: Table, rows: np.ndarray, weights: np.ndarray, precision: float, tally: Tally
) -> tuple[int, int, int, float]:
    """The condition with the most gain, and the weight of the positive rows that it covers (0 if none gains)."""
    count_rows(table, rows, weights, tally)
    best, best_gain = (0, 0, 0, 0.0), 1e-9
    for column in range(len(table.is_numeric)):
        size = take_column(table, column, rows, tally)
        first, last = table.starts[column] + 1, table.starts[column + 1] - 1
        if not table.is_numeric[column]:
            for i in range(size):
                gain = _gain_above(best_gain, tally.counts[i, 1], tally.totals[i], precision)
                if gain:
                    slot = np.int64(tally.slots[i])
                    best, best_gain = (column, slot, slot, tally.counts[i, 1]), gain
            continue

        for is_upper in (False, True):
            positives = total = covered = 0.0
            edge = -1
            for step in range(size - 1):
                i = size - 1 - step if is_upper else step
                positives += tally.counts[i, 1]
                total += tally.totals[i]
                gain = _gain_above(best_gain, positives, total, precision)
                if gain:
                    edge, covered, best_gain = i - is_upper, positives, gain
            if edge >= 0:
                cut = slot_between(table, np.int64(tally.slots[edge]), np.int64(tally.slots[edge + 1]))
                best = (column, cut + 1, last, covered) if is_upper else (column, first, cut, covered)
    return best


@helper
def _gain_above(floor: float, positives: float, total: float, old_precision: float) -> float:
    """FOIL's information gain if it is more than `floor`, else 0."""
    new, old = positives + 1, (total + 1) * old_precision
    if positives * (new - old) <= floor * old:  # log(x) <= x - 1, which spares most of the logarithms
        return 0.0
    gain = positives * math.log(new / old)
    return gain if gain > floor + 1e-9 else 0.0


@kernel
def shorten(
    table: Table, covered: np.ndarray, bounds: np.ndarray, rule_bits: np.ndarray, n_fixed: int, is_kept: np.ndarray
) -> float:
    """Drop, last first, each rule after the first `n_fixed` that does not pay its way. Returns the description length.

    Rule `r` costs `rule_bits[r]` and covers the rows `covered[bounds[r]:bounds[r + 1]]`.
    """
    times_covered = np.empty(len(table.labels), np.uint32)
    positives = total = 0.0
    for row in range(len(table.labels)):
        times_covered[row] = 0
        positives += table.weights[row] * table.labels[row]
        total += table.weights[row]
    hits = coverage = theory_bits = 0.0
    for i in range(len(covered)):
        weight = table.weights[covered[i]] * (times_covered[covered[i]] == 0)
        hits += weight * table.labels[covered[i]]
        coverage += weight
        times_covered[covered[i]] += 1

    bits = _exception_bits(hits, coverage, positives, total)
    for rule in range(len(rule_bits) - 1, n_fixed - 1, -1):
        own_hits = own_coverage = 0.0
        for i in range(bounds[rule], bounds[rule + 1]):
            weight = table.weights[covered[i]] * (times_covered[covered[i]] == 1)
            own_hits += weight * table.labels[covered[i]]
            own_coverage += weight
        without = _exception_bits(hits - own_hits, coverage - own_coverage, positives, total)
        if without <= bits + rule_bits[rule] or own_hits <= own_coverage / 2:
            is_kept[rule], bits, hits, coverage = False, without, hits - own_hits, coverage - own_coverage
            for i in range(bounds[rule], bounds[rule + 1]):
                times_covered[covered[i]] -= 1
    for rule in range(len(rule_bits)):
        theory_bits += rule_bits[rule] * is_kept[rule]
    return bits + theory_bits


@helper
def _exception_bits(hits: float, coverage: float, positives: float, total: float) -> float:
    """The bits needed to name the rows that the rules get wrong (Quinlan, 1995).

    The larger side, covered or not, is coded by the errors expected of it: false positives are expected to be as large
    a share of all errors as the class is of all rows.
    """
    false_positives, false_negatives, uncovered = coverage - hits, positives - hits, total - coverage
    errors, share = false_positives + false_negatives, positives / total
    if coverage > uncovered:
        expected_positives, expected_negatives = share * errors, false_negatives
    else:
        expected_positives, expected_negatives = false_positives, (1 - share) * errors
    return (
        math.log2(total + 1)
        + _subset_bits(coverage, false_positives, expected_positives)
        + _subset_bits(uncovered, false_negatives, expected_negatives)
    )


@helper
def _subset_bits(size: float, chosen: float, expected: float) -> float:
    """The bits needed to name `chosen` of `size` things to someone who expects `expected` of them."""
    if size < 1e-9:
        return 0.0
    rate = min(max(expected / size, 1e-12), 1 - 1e-12)
    return -chosen * math.log2(rate) - (size - chosen) * math.log2(1 - rate)
