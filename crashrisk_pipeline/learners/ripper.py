"""RIPPER (Cohen, 1995)."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .bitsets import unpack
from .coding import Column
from .folds import make_seed
from .readable import RuleClassifier
from .ripper_search import Conditions, Coverage, RuleSearch
from .rules import Condition, Rule, tightest
from .table import Table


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
        seed, left = make_seed(self.random_state), table
        self._rules: list[Conditions] = []
        for label in range(table.n_classes - 1):
            is_target = left.labels == label
            if not is_target.any():
                continue
            one_class = left._replace(labels=is_target.astype(np.uint32), n_classes=2)
            search = RuleSearch(one_class, self.folds, float(self.min_weight), seed)
            rules = search.run(self.optimisations)
            self._rules += [rule.conditions for rule in rules]
            if rules and label < table.n_classes - 2:
                left = left.subset(unpack(search.uncovered(rules), len(is_target)))
        self._rules.append(())
        matches = self._first_matches(table.slots)
        self._counts = table.cross_tabulate(matches, len(self._rules), table.labels, table.n_classes)
        if not self._counts[-1].any():  # the rules left no training row, so only the classes' sizes are known
            self._counts[-1] = 1e-12 * self._counts.sum(axis=0)

    def _probabilities(self, columns: list[Column]) -> np.ndarray:
        return (self._counts / self._counts.sum(axis=1, keepdims=True))[self._deciding_rules(columns)]

    def _deciding_rules(self, columns: list[Column]) -> np.ndarray:
        return self._first_matches(self._coding.encode(columns))

    def _first_matches(self, slots: np.ndarray) -> np.ndarray:
        coverage, matches = Coverage(slots), np.empty(len(slots), np.int64)
        for place, rule in reversed(list(enumerate(self._rules))):
            np.putmask(matches, unpack(coverage.of_rule(rule), len(slots)), place)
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
