"""RIPPER's search for the rules of one class: grow and prune, optimise, and stop by description length."""

import math
from functools import reduce
from itertools import compress
from typing import NamedTuple

import numpy as np

from .bitsets import pack
from .ripper_kernels import Sample, best_length, grow_rule, shorten, split_rows, weigh
from .table import Table
from .tally import make_tally

MAX_CONDITIONS = 256
MAX_SURPLUS_BITS = 64  # rules are added until the description is this much longer than the shortest so far

Conditions = tuple[tuple[int, ...], ...]  # each a column, then the lowest and the highest slot that pass


class Coverage:
    """The rows that pass conditions, as bitsets. Rules share most of their conditions, so each is tested once."""

    def __init__(self, slots: np.ndarray) -> None:
        self.all_rows = pack(np.ones(len(slots), bool))
        self._slots = slots
        self._columns: dict[int, np.ndarray] = {}
        self._passing: dict[tuple[int, ...], np.ndarray] = {}

    def of_condition(self, condition: tuple[int, ...]) -> np.ndarray:
        if condition not in self._passing:
            column, low, high = condition
            if column not in self._columns:
                self._columns[column] = self._slots[:, column].copy()
            self._passing[condition] = pack((self._columns[column] >= low) & (self._columns[column] <= high))
        return self._passing[condition]

    def of_rule(self, conditions: Conditions) -> np.ndarray:
        return reduce(np.bitwise_and, map(self.of_condition, conditions), self.all_rows)


class Candidate(NamedTuple):
    conditions: Conditions
    covered: np.ndarray  # the rows that meet them
    bits: float  # the cost of stating them


class RuleSearch:
    """Finds the rules for label 1 of a table whose other rows have label 0."""

    def __init__(self, table: Table, folds: int, min_weight: float, seed: np.ndarray) -> None:
        self.table, self.folds, self.min_weight, self.seed = table, folds, min_weight, seed
        self.tally, self.coverage = make_tally(table), Coverage(table.slots)
        self.positive_rows = pack(table.labels == 1)
        self.class_sizes = weigh(table.labels, table.weights, self.coverage.all_rows)
        self.n_possible_conditions = int((np.diff(table.starts) - 2) @ (1 + table.is_numeric))
        self.sample_weights = np.empty((2, len(table.labels)))

    def run(self, optimisations: int) -> list[Candidate]:
        rules = self.add_rules([])
        for _ in range(optimisations):
            for place in range(len(rules)):
                rules[place] = self.best_variant(rules, place)
            rules, _ = self.shortened(self.add_rules(rules), n_fixed=0)
        return rules if optimisations else self.shortened(rules, n_fixed=0)[0]

    def add_rules(self, rules: list[Candidate]) -> list[Candidate]:
        """Cover the positive rows that are left, until a rule is mostly wrong or the description grows too long."""
        _, shortest = self.shortened(rules, len(rules))
        left = self.uncovered(rules)
        while (left & self.positive_rows).any():
            growing, pruning = self.split(left)
            rule = self.candidate(self.prune(self.grow((), growing), pruning, for_accuracy=False))
            right, total = weigh(self.table.labels, self.table.weights, left & rule.covered)
            _, bits = self.shortened([*rules, rule], len(rules) + 1)
            if not rule.conditions or right <= total / 2 or bits > shortest + MAX_SURPLUS_BITS:
                break
            rules, shortest, left = [*rules, rule], min(shortest, bits), left & ~rule.covered
        return rules

    def best_variant(self, rules: list[Candidate], place: int) -> Candidate:
        """The rule, a revision of it or a replacement, whichever gives the whole list the shortest description."""
        before, rule, after = rules[:place], rules[place], rules[place + 1 :]
        growing, pruning = self.split(self.uncovered(before))
        pruning = Sample(pruning.rows & self.uncovered(after), pruning.weights)
        grown = (self.prune(self.grow(start, growing), pruning, for_accuracy=True) for start in (rule.conditions, ()))
        variants = [self.candidate(conditions) for conditions in grown if conditions not in ((), rule.conditions)]
        if not variants:
            return rule
        return min(rule, *variants, key=lambda variant: self.shortened([*before, variant, *after], place + 1)[1])

    def split(self, left: np.ndarray) -> tuple[Sample, Sample]:
        growing, pruning = (Sample(np.zeros(len(left), np.uint64), weights) for weights in self.sample_weights)
        split_rows(self.table, left, 1 / self.folds, self.seed, growing, pruning)
        return growing, pruning

    def grow(self, start: Conditions, sample: Sample) -> Conditions:
        sample = Sample(sample.rows & self.coverage.of_rule(start), sample.weights)
        added = np.empty((MAX_CONDITIONS, 3), np.int64)
        length = grow_rule(self.table, sample, self.min_weight, self.tally, added)
        return (*start, *map(tuple, added[:length].tolist()))

    def prune(self, conditions: Conditions, sample: Sample, for_accuracy: bool) -> Conditions:
        passing, sample = (
            self.stack([*map(self.coverage.of_condition, conditions)]),
            Sample(sample.rows.copy(), sample.weights),
        )
        return conditions[: best_length(self.table.labels, sample, passing, for_accuracy)]

    def candidate(self, conditions: Conditions) -> Candidate:
        bits = _rule_bits(len(conditions), self.n_possible_conditions)
        return Candidate(conditions, self.coverage.of_rule(conditions), bits)

    def uncovered(self, rules: list[Candidate]) -> np.ndarray:
        return self.coverage.all_rows & ~np.bitwise_or.reduce(self.stack([rule.covered for rule in rules]))

    def shortened(self, rules: list[Candidate], n_fixed: int) -> tuple[list[Candidate], float]:
        """The rules without those, after the first `n_fixed`, that do not pay their way; and their length in bits."""
        covered, rule_bits = self.stack([rule.covered for rule in rules]), np.array([rule.bits for rule in rules])
        is_kept = np.ones(len(rules), bool)
        bits = shorten(self.table, self.class_sizes, covered, rule_bits, n_fixed, is_kept)
        return list(compress(rules, is_kept.tolist())), bits

    def stack(self, bitsets: list[np.ndarray]) -> np.ndarray:
        return np.array(bitsets, np.uint64).reshape(-1, len(self.coverage.all_rows))


def _rule_bits(length: int, n_possible: int) -> float:
    """The bits needed to say how many conditions a rule has and which, halved because conditions are redundant."""
    if not length:
        return 0.0
    how_many = math.log2(length) + (2 * math.log2(math.log2(length)) if length > 1 else 0)
    share = length / max(n_possible, length + 1)
    which = -length * math.log2(share) - (n_possible - length) * math.log2(1 - share)
    return (how_many + which) / 2
