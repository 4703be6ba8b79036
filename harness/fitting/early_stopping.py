"""Early stopping of LightGBM, XGBoost and CatBoost, on rows from inside the training set."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from harness.arrays import Array
from harness.fitting import estimators
from harness.fitting.boosters import find_library
from harness.fitting.sklearn_internals import take_rows

N_VALIDATION_FOLDS = 5
"""One of this many inner folds is held out."""


def stops_early(estimator: Any) -> bool:
    """Whether it is a booster that asks for early stopping, or a pipeline that ends in one.

    A subclass with a `fit` of its own is left to find its validation rows itself.
    """
    booster = estimators.last_step(estimator)
    library = find_library(booster)
    return library is not None and not library.has_own_fit(booster) and library.stops_early(booster)


class EarlyStopper(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a booster on some of the rows, and lets the others tell it when to stop.

    As an estimator it can sit inside one-vs-rest, which gives every label the same rows.

    Args:
        estimator: One for which `stops_early` is true.
        is_validation: For each row that `fit` will get, whether it is held out.
    """

    def __init__(self, estimator: Any, is_validation: Array) -> None:
        self.estimator = estimator
        self.is_validation = is_validation

    def fit(self, X: Any, y: Array) -> Self:
        fitted, held_out = np.flatnonzero(~self.is_validation), np.flatnonzero(self.is_validation)
        self.estimator_ = clone(self.estimator)
        _fit(self.estimator_, take_rows(X, fitted), y[fitted], take_rows(X, held_out), y[held_out])
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Any) -> Any:
        return self.estimator_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self.estimator_.predict_proba(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = estimators.input_tags(self.estimator)
        return tags


def _fit(estimator: Any, X: Any, y: Array, X_val: Any, y_val: Array) -> None:
    if library := find_library(estimator):
        library.fit_with_validation(estimator, X, y, X_val, y_val)
        return
    # The pipeline itself runs its earlier steps, since it may skip some of them when it predicts,
    # as imbalanced-learn's does with samplers.
    assert isinstance(estimator, Pipeline), "stops_early allows nothing else"
    name, last = estimator.steps[-1]
    recorder = _InputRecorder()
    estimator.steps[-1] = (name, recorder)
    estimator.fit(X, y)
    _fit(last, recorder.X_, recorder.y_, estimator.predict(X_val), y_val)
    estimator.steps[-1] = (name, last)


class _InputRecorder(BaseEstimator):  # type: ignore[misc]
    """Stands in for the last step of a pipeline, to show what that step would be given."""

    def fit(self, X: Any, y: Array) -> Self:
        self.X_, self.y_ = X, y
        return self

    def predict(self, X: Any) -> Any:
        return X
