"""IF-THEN rules and the tree, in the user's own labels: learned from some crashes and counted on the others."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.learners import C45Classifier, Condition, Node, RipperClassifier, Rule
from crashrisk_pipeline.modelling.dataset import Dataset
from crashrisk_pipeline.modelling.design import ALL
from crashrisk_pipeline.reports import Units
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.injury_rules.dataset import HIGHEST
from crashrisk_pipeline.studies.injury_rules.grid import LEARNERS, limits
from crashrisk_pipeline.studies.injury_rules.reduction import Reducer
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings

HELD_OUT_SHARE = 0.3  # one fold would leave most rules too few rows to judge them by
MIN_BRANCH_SHARE = 0.005  # of the training weight; smaller branches are too many to read
MIN_LIFT_KEPT = 0.9  # of a rule's precision above the average, when it is shortened
VERBS = {"=": "is", "<=": "is at most", ">": "is over"}


def phrase(condition: Condition, labels: Mapping[str, str], units: Units) -> str:
    name, value = condition.feature, condition.value
    if condition.operator != "=":
        number = np.format_float_positional(units.value(value, name), 4, fractional=False, trim="-")
        value = f"{number} {units.symbol(name)}".strip()
    return f"{labels[name]} {VERBS[condition.operator]} {value}" + (" or unknown" if condition.or_missing else "")


def even_weights(y: np.ndarray) -> np.ndarray:
    """Weights that all but even the classes, so that a rule marks a risk above the average, however low that is.

    The positive class stays the lighter, as RIPPER writes its rules for that one.
    """
    counts = np.bincount(y)
    return (counts.min() / counts * [1, 0.999])[y]


def shortened(rule: Rule, x: pd.DataFrame, y: np.ndarray) -> Rule:
    """Without the conditions that add little. A learner cuts one risky group into slivers, which this joins again."""
    met, is_right = {condition: condition.matches(x) for condition in rule.conditions}, y == rule.prediction

    def lift(conditions: Sequence[Condition]) -> float:
        covered = is_right[np.all([met[condition] for condition in conditions], axis=0)]
        return covered.mean() - is_right.mean() if len(covered) else 0

    kept, least = rule.conditions, MIN_LIFT_KEPT * lift(rule.conditions)
    while len(kept) > 1 and lift(shorter := max(combinations(kept, len(kept) - 1), key=lift)) >= least:
        kept = shorter
    return replace(rule, conditions=kept)


def strength(has_outcome: np.ndarray, is_covered: np.ndarray) -> float:
    """How far the covered rows lie above the average, on the scale of chance, so that size alone does not lead."""
    return (has_outcome[is_covered] - has_outcome.mean()).sum() / math.sqrt(max(is_covered.sum(), 1))


def in_reading_order(rules: list[Rule], x: pd.DataFrame, y: np.ndarray) -> Iterator[Rule]:
    """The positive class's rules first. Each next rule is the strongest on the rows that those before it left."""
    for outcome in (1, 0):
        has = y == outcome
        left, is_new = {rule: rule.matches(x) for rule in rules if rule.prediction == outcome}, np.ones(len(y), bool)
        while left:
            best = max(left, key=lambda rule: (strength(has, left[rule] & is_new), strength(has, left[rule])))
            is_new &= ~left.pop(best)
            yield best


class _HeldOut:
    """One dataset's rows, divided by whole folds."""

    def __init__(self, dataset: Dataset, rows: np.ndarray, test: np.ndarray, units: Units) -> None:
        training = np.setdiff1d(rows, test)
        self.dataset, self.units = dataset, units
        self.training, self.training_y = dataset.x.iloc[training], dataset.y[training]
        self.x, self.y = dataset.x.iloc[test], dataset.y[test]

    def phrase(self, condition: Condition) -> str:
        return phrase(condition, self.dataset.labels, self.units)

    def judge(self, rule: Rule) -> dict[str, object]:
        """Each rule is counted alone, as it is read alone: one row can meet several of RIPPER's."""
        in_training = rule.matches(self.training)
        trained_on, covered = self.training_y[in_training], self.y[rule.matches(self.x)]
        hits, average = int((covered == rule.prediction).sum()), (self.y == rule.prediction).mean()
        low, high = binomtest(hits, len(covered)).proportion_ci(method="wilson") if len(covered) else (np.nan, np.nan)
        hedge = "" if 2 * (trained_on == rule.prediction).sum() >= len(trained_on) else "more often "
        premise, outcome = " AND ".join(map(self.phrase, rule.conditions)), self.dataset.classes[rule.prediction]
        return {
            "rule": f"IF {premise} THEN {hedge}{outcome}",
            "premise": premise,
            "outcome": outcome,
            "training_rows": len(trained_on),
            "held_out_rows": len(covered),
            "training_strength": strength(self.training_y == rule.prediction, in_training),
            "coverage_share": len(covered) / len(self.y),
            "precision": hits / len(covered) if len(covered) else np.nan,
            "precision_low": low,
            "precision_high": high,
            "average_share": average,
            "is_confirmed": bool(low > average),
        }

    def walk(self, root: Node) -> Iterator[dict[str, object]]:
        """The tree's larger nodes, each after its parent, with the held-out rows that reach it."""
        queue = [(root, -1, np.ones(len(self.y), bool))]
        for number, (node, parent, reached) in enumerate(queue):
            yield {
                "node": number,
                "parent": parent,
                "condition": self.phrase(node.condition) if node.condition else "",
                "held_out_rows": int(reached.sum()),
                "positive_share": self.y[reached].mean() if reached.any() else np.nan,
            }
            for child in sorted(node.children, key=lambda child: -child.coverage):
                if child.condition and child.coverage >= MIN_BRANCH_SHARE * root.coverage:
                    queue.append((child, number, reached & child.condition.matches(self.x)))


RULE_TYPES = {
    **dict.fromkeys(["subset", "learner", "rule", "premise", "outcome"], "str"),
    **dict.fromkeys(["training_rows", "held_out_rows"], "int64"),
    **dict.fromkeys(["training_strength", "coverage_share", "average_share"], "float64"),
    **dict.fromkeys(["precision", "precision_low", "precision_high"], "float64"),
    "is_confirmed": "bool",
}


def find_rules(db: Connection, project: Project, settings: InjurySettings) -> Tables:
    """RIPPER chooses among all the attributes. The tree gets those that stages 1 and 2 keep on its training rows."""
    dataset, rules, nodes = Dataset.load(db), [], []
    folds = db.execute("from folds where split < ?", [math.ceil(HELD_OUT_SHARE / settings.test_share - 1e-9)]).df()
    for subset in (name for name in (ALL, HIGHEST) if name in dataset.subsets):
        test = np.unique(folds["row"][folds["subset"] == subset])
        rows = _HeldOut(dataset, dataset.subsets[subset], test, Units(project))
        x, y = rows.training, rows.training_y
        if not (len(test) and 0 < y.mean() < 1):
            continue
        reducer = Reducer(x, y, limits(settings))
        voted = reducer.varying and reducer.vote(reducer.drop_collinear(reducer.varying)[0] or reducer.varying)[0]
        ripper = RipperClassifier().fit(x, y, even_weights(y))
        tree = C45Classifier().fit(x[voted or x.columns], y, even_weights(y))
        leaves = [rule for rule in tree.rules_ if rule.coverage >= MIN_BRANCH_SHARE * tree.tree_.coverage]
        for name, found in {"ripper": ripper.rules_, "c45": leaves}.items():
            source = {"subset": subset, "learner": LEARNERS[name].label}
            short = [shortened(rule, x, y) for rule in found if rule.conditions]
            distinct = {frozenset(rule.conditions): rule for rule in short}
            rules += [source | rows.judge(rule) for rule in in_reading_order(list(distinct.values()), x, y)]
        nodes += [{"subset": subset} | node for node in rows.walk(tree.tree_)]
    columns = ["subset", "node", "parent", "condition", "held_out_rows", "positive_share"]
    return {
        "rules": pd.DataFrame(rules, columns=list(RULE_TYPES)).astype(RULE_TYPES).round(6),
        "tree": pd.DataFrame(nodes, columns=columns).round(6),
    }
