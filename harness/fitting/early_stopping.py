"""Early stopping of LightGBM, XGBoost and CatBoost, on rows from inside the training set."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from harness.arrays import Array, Floats, Ints
from harness.fitting import estimators
from harness.fitting.boosters import find_library
from harness.fitting.boosters.base import LabelledRows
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

    def fit(self, X: Any, y: Array, sample_weight: Floats | None = None) -> Self:
        fitted, held_out = (
            LabelledRows(take_rows(X, rows), y[rows], _take_weights(sample_weight, rows))
            for rows in (np.flatnonzero(~self.is_validation), np.flatnonzero(self.is_validation))
        )
        self.estimator_ = clone(self.estimator)
        _fit(self.estimator_, fitted, held_out)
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


def _take_weights(sample_weight: Floats | None, rows: Ints) -> Floats | None:
    return None if sample_weight is None else sample_weight[rows]


def _fit(estimator: Any, train: LabelledRows, validation: LabelledRows) -> None:
    if library := find_library(estimator):
        library.fit_with_validation(estimator, train, validation)
        return
    # The pipeline itself runs its earlier steps, since it may skip some of them when it predicts,
    # as imbalanced-learn's does with samplers.
    assert isinstance(estimator, Pipeline), "stops_early allows nothing else"
    name, last = estimator.steps[-1]
    recorder = _InputRecorder()
    estimator.steps[-1] = (name, recorder)
    estimator.fit(train.X, train.y)
    transformed = train._replace(X=recorder.X_, y=recorder.y_)
    _fit(last, transformed, validation._replace(X=estimator.predict(validation.X)))
    estimator.steps[-1] = (name, last)


class _InputRecorder(BaseEstimator):  # type: ignore[misc]
    """Stands in for the last step of a pipeline, to show what that step would be given."""

    def fit(self, X: Any, y: Array) -> Self:
        self.X_, self.y_ = X, y
        return self

    def predict(self, X: Any) -> Any:
        return X
