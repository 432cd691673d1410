"""The algorithms that no well-kept Python library has, as scikit-learn estimators. Imports nothing else of ours."""

from .aode import AODEClassifier
from .c45 import C45Classifier
from .dynamic_bayes import DynamicBayesClassifier
from .lmt import LogisticModelTree
from .ripper import RipperClassifier
from .rules import Condition, Node, Rule
from .selection import cfs, gain_ratio, information_gain

__all__ = [
    "AODEClassifier",
    "C45Classifier",
    "Condition",
    "DynamicBayesClassifier",
    "LogisticModelTree",
    "Node",
    "RipperClassifier",
    "Rule",
    "cfs",
    "gain_ratio",
    "information_gain",
]
