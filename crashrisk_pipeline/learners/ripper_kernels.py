"""RIPPER's inner loops, on a table in which label 1 is the class being described and 0 is every other.

A condition is a column, then the lowest and the highest slot that pass. Sets of rows are bitsets.
"""

import math
from typing import NamedTuple

import numpy as np

from .bitsets import add_if, list_members, pop
from .folds import draw
from .jit import helper, kernel
from .table import Table
from .tally import Tally, count_rows, slot_between, take_column

BLOCK = 16  # thresholds that are ruled out together


class Sample(NamedTuple):
    rows: np.ndarray  # a bitset
    weights: np.ndarray  # by row of the table, and meaningless for those not in the set


@kernel
def split_rows(
    table: Table, left: np.ndarray, share: float, seed: np.ndarray, growing: Sample, pruning: Sample
) -> None:
    """Put a random share of the rows that are left into `pruning` and the others into `growing`, both empty so far."""
    rows = np.empty(len(table.labels), np.uint32)
    drawn = draw(table, rows[: list_members(left, len(left), rows)], share, seed)
    for i in range(len(drawn)):
        row = rows[i]
        pruning.weights[row] = table.weights[row] * drawn[i] / table.copies[row]
        growing.weights[row] = table.weights[row] - pruning.weights[row]
        add_if(pruning.rows, row, drawn[i] > 0)
        add_if(growing.rows, row, drawn[i] < table.copies[row])


@kernel
def grow_rule(table: Table, sample: Sample, min_weight: float, tally: Tally, rule: np.ndarray) -> int:
    """Write into `rule` the conditions with the most FOIL gain, until none gains, and return how many there are."""
    rows, weights = np.empty(len(table.labels), np.uint32), np.empty(len(table.labels), np.float64)
    size = list_members(sample.rows, len(sample.rows), rows)
    for length in range(len(rule)):
        positives = total = 0.0
        for i in range(size):
            weights[i] = sample.weights[rows[i]]
            positives += weights[i] * table.labels[rows[i]]
            total += weights[i]
        if positives == total or positives < min_weight:
            return length
        column, low, high, covered = _best_condition(table, rows[:size], weights, (positives + 1) / (total + 1), tally)
        if covered == 0 or covered < min_weight:
            return length
        rule[length, 0], rule[length, 1], rule[length, 2] = column, low, high
        size, old_size = 0, size
        for i in range(old_size):
            slot = table.slots[rows[i], column]
            rows[np.uint64(size)] = rows[i]
            size += (low <= slot) & (slot <= high)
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
        if size == 0:
            continue
        i, is_above, covered, best_gain = _best_of_column(size, table.is_numeric[column], precision, best_gain, tally)
        if covered and table.is_numeric[column]:
            cut = slot_between(table, column, tally.keys[i], tally.keys[i + 1])
            first, last = table.starts[column] + 1, table.starts[column + 1] - 1
            best = (column, cut + 1, last, covered) if is_above else (column, first, cut, covered)
        elif covered:
            best = (column, table.starts[column] + tally.keys[i], table.starts[column] + tally.keys[i], covered)
    return best


@helper
def _best_of_column(
    size: int, is_numeric: bool, precision: float, best_gain: float, tally: Tally
) -> tuple[int, bool, float, float]:
    """The value to equal, or to lie up to or above; the positives covered, 0 unless it beats `best_gain`; the gain."""
    best, is_above, covered = 0, False, 0.0
    all_positives, all_rows = tally.counts[1, size - 1], tally.totals[size - 1]
    for start in range(0, size - is_numeric, BLOCK):
        end = min(start + BLOCK, size - is_numeric)
        if is_numeric and not _may_gain(start, end - 1, size - 1, best_gain, precision, tally):
            continue
        for i in range(start, end):
            positives, total = tally.counts[1, i], tally.totals[i]
            gain = _gain_above(best_gain, positives, total, precision)
            if gain:
                best, is_above, covered, best_gain = i, False, positives, gain
            gain = _gain_above(best_gain, all_positives - positives, all_rows - total, precision) if is_numeric else 0.0
            if gain:
                best, is_above, covered, best_gain = i, True, all_positives - positives, gain
    return best, is_above, covered, best_gain


@helper
def _may_gain(first: int, last: int, top: int, floor: float, precision: float, tally: Tally) -> bool:
    """Whether a run of thresholds would beat `floor` if one had the most positives and the fewest negatives of any."""
    negatives, positives = tally.counts[0], tally.counts[1]
    below = positives[last]
    above = positives[top] - positives[first]
    return (
        _gain_above(floor, below, below + negatives[first], precision) > 0
        or _gain_above(floor, above, above + negatives[top] - negatives[last], precision) > 0
    )


@helper
def _gain_above(floor: float, positives: float, total: float, old_precision: float) -> float:
    """FOIL's information gain if it is more than `floor`, else 0."""
    new, old = positives + 1, (total + 1) * old_precision
    if positives * (new - old) <= floor * old:  # log(x) <= x - 1, which spares most of the logarithms
        return 0.0
    gain = positives * math.log(new / old)
    return gain if gain > floor + 1e-9 else 0.0


@kernel
def weigh(labels: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """The weight of the positive rows in a set, and of them all."""
    positives = total = 0.0
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row, bits = pop(word, bits)
            positives += weights[row] * labels[row]
            total += weights[row]
    return positives, total


@kernel
def best_length(labels: np.ndarray, sample: Sample, passing: np.ndarray, for_accuracy: bool) -> int:
    """How many leading conditions do best on the sample, given the rows that pass each. Narrows `sample.rows`.

    They are judged by the accuracy of the whole list or else by their own precision. All stay unless some beat none.
    """
    best, best_worth = 0, -np.inf
    for length in range(len(passing) + 1):
        for word in range(len(sample.rows) if length else 0):
            sample.rows[word] &= passing[length - 1, word]
        right, total = weigh(labels, sample.weights, sample.rows)
        worth = 2 * right - total if for_accuracy else (right + 1) / (total + 2)
        if worth > best_worth + 1e-12:
            best, best_worth = length, worth
    return best if best else len(passing)


@kernel
def shorten(
    table: Table,
    class_sizes: tuple[float, float],
    covered: np.ndarray,
    rule_bits: np.ndarray,
    n_fixed: int,
    is_kept: np.ndarray,
) -> float:
    """Drop, last first, each rule after the first `n_fixed` that does not pay its way. Returns the description length.

    A rule answers for the rows that it is the first to cover. `class_sizes` is what `weigh` says of the whole table,
    and `covered` has each rule's rows; it is overwritten.
    """
    (positives, total), (n_rules, n_words) = class_sizes, covered.shape
    earlier = np.empty(n_words, np.uint64)
    for word in range(n_words):
        earlier[word] = 0
    for rule in range(n_rules):
        for word in range(n_words):
            covered[rule, word] &= ~earlier[word]
            earlier[word] |= covered[rule, word]
    hits, coverage = weigh(table.labels, table.weights, earlier)

    bits, theory_bits = _exception_bits(hits, coverage, positives, total), 0.0
    for rule in range(n_rules - 1, -1, -1):
        if rule >= n_fixed:
            own_hits, own_coverage = weigh(table.labels, table.weights, covered[rule])
            without = _exception_bits(hits - own_hits, coverage - own_coverage, positives, total)
            if without <= bits + rule_bits[rule] or own_hits <= own_coverage / 2:
                is_kept[rule], bits, hits, coverage = False, without, hits - own_hits, coverage - own_coverage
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
