"""RIPPER (Cohen, 1995)."""

import math
from itertools import accumulate, compress
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_scalar

from .coding import Column
from .folds import deal, make_generator
from .readable import RuleClassifier
from .ripper_kernels import conditions_met, grow_rule, shorten
from .rules import Condition, Rule, tightest
from .table import Table
from .tally import make_tally

NO_CONDITIONS = np.empty((0, 3), np.int64)
MAX_CONDITIONS = 256
MAX_SURPLUS_BITS = 64  # rules are added until the description is this much longer than the shortest so far


class RipperClassifier(RuleClassifier):
    """An ordered list of rules for each class from the rarest up, and a last rule for every other row.

    A missing or unseen value fails every condition on its column. A row's probabilities are the class shares of the
    training rows that its rule decided.

    Parameters
    ----------
    folds : each rule is pruned on one of this many parts of the rows, and grown on the others.
    min_weight : the number of growing rows of its own class that a rule must cover.
    optimisations : how many times every rule is reconsidered.
    random_state : seeds the parts.
    """

    def __init__(self, *, folds: int = 3, min_weight: float = 2, optimisations: int = 2, random_state: Any = 0) -> None:
        self.folds = folds
        self.min_weight = min_weight
        self.optimisations = optimisations
        self.random_state = random_state

    def _fit(self, table: Table) -> None:
        check_scalar(self.folds, "folds", Integral, min_val=2)
        check_scalar(self.min_weight, "min_weight", Real, min_val=0)
        check_scalar(self.optimisations, "optimisations", Integral, min_val=0)
        generator = make_generator(self.random_state)
        self._rules, left = [], table
        for label in range(table.n_classes - 1):
            is_target = left.labels == label
            if not is_target.any():
                continue
            one_class = left._replace(labels=is_target.astype(np.uint32), n_classes=2)
            search = _RuleSearch(one_class, self.folds, float(self.min_weight), generator)
            rules = search.run(self.optimisations)
            self._rules += [rule.conditions for rule in rules]
            left = left.subset(search.uncovered(rules))
        self._rules.append(NO_CONDITIONS)
        self._counts = np.zeros((len(self._rules), table.n_classes))
        np.add.at(self._counts, (self._first_matches(table.slots), table.labels), table.weights)
        if not self._counts[-1].any():  # the rules left no training row, so only the classes' sizes are known
            self._counts[-1] = 1e-12 * self._counts.sum(axis=0)

    def _probabilities(self, columns: list[Column]) -> np.ndarray:
        return (self._counts / self._counts.sum(axis=1, keepdims=True))[self._deciding_rules(columns)]

    def _deciding_rules(self, columns: list[Column]) -> np.ndarray:
        return self._first_matches(self._coding.encode(columns))

    def _first_matches(self, slots: np.ndarray) -> np.ndarray:
        matches, rows = np.empty(len(slots), np.int64), np.arange(len(slots), dtype=np.uint32)
        for place, rule in enumerate(self._rules):
            is_covered = conditions_met(slots, rule, rows) == len(rule)
            matches[rows[is_covered]] = place
            rows = rows[~is_covered]
        return matches

    def _make_rules(self) -> list[Rule]:
        return [
            Rule(tightest(self._test(*condition) for condition in rule), *outcome)
            for rule, outcome in zip(self._rules, self._outcomes(), strict=True)
        ]

    def _test(self, column: int, low: int, high: int) -> Condition:
        coding, name = self._coding, self._coding.names[column]
        if not coding.is_numeric[column]:
            return Condition(name, "=", coding.value(column, low))
        if low == coding.starts[column] + 1:
            return Condition(name, "<=", coding.value(column, high))
        return Condition(name, ">", coding.value(column, low - 1))


class _Candidate(NamedTuple):
    conditions: np.ndarray
    covered: np.ndarray  # the rows that meet them
    bits: float  # the cost of stating them


class _Sample(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray

    def where(self, is_kept: np.ndarray) -> "_Sample":
        kept = np.flatnonzero(is_kept)
        return _Sample(self.rows[kept], self.weights[kept])


class _RuleSearch:
    """Finds the rules for one class: label 1 of the table."""

    def __init__(self, table: Table, folds: int, min_weight: float, generator: np.random.Generator) -> None:
        self.table, self.folds, self.min_weight, self.generator = table, folds, min_weight, generator
        self.tally = make_tally(table)
        self.rows = np.arange(len(table.labels), dtype=np.uint32)
        self.n_possible_conditions = int((np.diff(table.starts) - 2) @ (1 + table.is_numeric))

    def run(self, optimisations: int) -> list[_Candidate]:
        rules = self.add_rules([])
        for _ in range(optimisations):
            for place in range(len(rules)):
                rules[place] = self.best_variant(rules, place)
            rules, _ = self.shortened(self.add_rules(rules), n_fixed=0)
        return rules if optimisations else self.shortened(rules, n_fixed=0)[0]

    def add_rules(self, rules: list[_Candidate]) -> list[_Candidate]:
        """Cover the positive rows that are left, until a rule is mostly wrong or the description grows too long."""
        _, shortest = self.shortened(rules, len(rules))
        is_left = self.uncovered(rules)
        while self.table.labels[is_left].any():
            growing, pruning = self.split(is_left)
            rule = self.candidate(self.prune(self.grow(NO_CONDITIONS, growing), pruning, for_accuracy=False))
            new_rows = rule.covered[is_left[rule.covered]]
            wrong, right = np.bincount(self.table.labels[new_rows], self.table.weights[new_rows], 2)
            _, bits = self.shortened([*rules, rule], len(rules) + 1)
            if not len(rule.conditions) or wrong >= right or bits > shortest + MAX_SURPLUS_BITS:
                break
            rules, shortest = [*rules, rule], min(shortest, bits)
            is_left[new_rows] = False
        return rules

    def best_variant(self, rules: list[_Candidate], place: int) -> _Candidate:
        """The rule, a revision of it or a replacement, whichever gives the whole list the shortest description."""
        before, rule, after = rules[:place], rules[place], rules[place + 1 :]
        growing, pruning = self.split(self.uncovered(before))
        pruning = pruning.where(self.uncovered(after)[pruning.rows])
        variants = [rule]
        for start in (rule.conditions, NO_CONDITIONS):
            conditions = self.prune(self.grow(start, growing), pruning, for_accuracy=True)
            if len(conditions) and not np.array_equal(conditions, rule.conditions):
                variants.append(self.candidate(conditions))
        return min(variants, key=lambda variant: self.shortened([*before, variant, *after], place + 1)[1])

    def split(self, is_left: np.ndarray) -> tuple[_Sample, _Sample]:
        rows = self.rows[is_left]
        folds = deal(self.table, rows, self.folds, self.generator)
        growing, pruning = folds[:-1].sum(axis=0), folds[-1]
        return _Sample(rows, growing).where(growing > 0), _Sample(rows, pruning).where(pruning > 0)

    def grow(self, start: np.ndarray, sample: _Sample) -> np.ndarray:
        rows, weights = sample.where(conditions_met(self.table.slots, start, sample.rows) == len(start))
        added = np.empty((MAX_CONDITIONS, 3), np.int64)
        length = grow_rule(self.table, rows, weights, self.min_weight, self.tally, added)
        return np.concatenate([start, added[:length]])

    def prune(self, conditions: np.ndarray, sample: _Sample, for_accuracy: bool) -> np.ndarray:
        """The leading conditions that do best on the sample: by their own precision, or by the list's accuracy."""
        met = conditions_met(self.table.slots, conditions, sample.rows)
        counts = np.bincount(2 * met + self.table.labels[sample.rows], sample.weights, 2 * len(conditions) + 2)
        wrong, right = counts.reshape(-1, 2)[::-1].cumsum(axis=0)[::-1].T  # by the number of conditions kept
        worth = right - wrong if for_accuracy else (right + 1) / (right + wrong + 2)
        best = worth.argmax()
        return conditions[:best] if best else conditions

    def candidate(self, conditions: np.ndarray) -> _Candidate:
        covered = self.rows[conditions_met(self.table.slots, conditions, self.rows) == len(conditions)]
        return _Candidate(conditions, covered, _rule_bits(len(conditions), self.n_possible_conditions))

    def uncovered(self, rules: list[_Candidate]) -> np.ndarray:
        is_left = np.ones(len(self.rows), bool)
        is_left[self.covered(rules)] = False
        return is_left

    def covered(self, rules: list[_Candidate]) -> np.ndarray:
        return np.concatenate([self.rows[:0], *(rule.covered for rule in rules)])

    def shortened(self, rules: list[_Candidate], n_fixed: int) -> tuple[list[_Candidate], float]:
        """The rules without those, after the first `n_fixed`, that do not pay their way; and their length in bits."""
        bounds = np.array([0, *accumulate(len(rule.covered) for rule in rules)], np.int64)
        is_kept = np.ones(len(rules), bool)
        bits = shorten(self.table, self.covered(rules), bounds, np.array([r.bits for r in rules]), n_fixed, is_kept)
        return list(compress(rules, is_kept)), bits


def _rule_bits(length: int, n_possible: int) -> float:
    """The bits needed to say how many conditions a rule has and which, halved because conditions are redundant."""
    if not length:
        return 0.0
    how_many = math.log2(length) + (2 * math.log2(math.log2(length)) if length > 1 else 0)
    share = length / max(n_possible, length + 1)
    which = -length * math.log2(share) - (n_possible - length) * math.log2(1 - share)
    return (how_many + which) / 2
