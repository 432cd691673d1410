"""The algorithms that no well-kept Python library has, as scikit-learn estimators. Imports nothing else of ours."""

from .aode import AODEClassifier

__all__ = ["AODEClassifier"]
