"""A fitted estimator, whose output is put in the study's order of classes."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from harness.arrays import Array, Floats, Ints
from harness.data.table import as_frame, select_raw
from harness.fitting import estimators, weighting
from harness.fitting.boosters import LIBRARIES, find_library
from harness.fitting.calibrator import Calibrator
from harness.fitting.preprocessor import is_natively_encoded, make_dense
from harness.fitting.sklearn_config import get_output_config, output_config
from harness.predictions import ModelOutput


@dataclass(frozen=True, eq=False)
class FittedModel:
    """An estimator, and the label by which it knows each of the study's classes.

    Attributes:
        output_config: The settings of `sklearn.set_config` that it was fitted under. Its later
            steps expect from its transformers what they got then.
        columns: The columns of the frame that it was fitted on, if it was fitted on one.
        keeps_frame: Whether a frame of one column stays a frame, even for a vectorizer.
        blank_columns: The columns in which it gets only zeros. New rows need not have them.
        calibrator: Turns the estimator's scores into probabilities, if it is to be calibrated.
        column_positions: Which columns of the caller's own X it was given, if not all in their
            order. New rows may have either those or all `n_all_columns`.
    """

    estimator: Any
    labels: Array
    multilabel: bool
    output_config: dict[str, Any] | None = None
    columns: tuple[Any, ...] | None = None
    keeps_frame: bool = False
    blank_columns: tuple[Any, ...] = ()
    calibrator: Calibrator | None = None
    column_positions: tuple[int, ...] = ()
    n_all_columns: int = 0

    @classmethod
    def fit(
        cls,
        estimator: Any,
        X: Any,
        y_true: Ints,
        labels: Array,
        keeps_frame: bool = False,
        blank_columns: tuple[Any, ...] = (),
        sample_weight: Floats | None = None,
    ) -> Self:
        """Fit the estimator. It sees the user's labels, so that `class_weight` can name them."""
        if y_true.ndim == 1 and estimators.needs_encoded_labels(estimator):
            is_refitted = not isinstance(estimators.last_step(estimator), FrozenEstimator)
            seen = np.unique(y_true) if is_refitted else np.arange(len(labels))
            # Classes that this training set lacks get negative codes, which are never predicted.
            labels = -1 - np.arange(len(labels))
            labels[seen] = np.arange(len(seen))
        has_names = isinstance(X, pd.DataFrame) and X.columns.is_unique
        columns = tuple(X.columns) if has_names else None
        multilabel, config = y_true.ndim == 2, get_output_config()
        model = cls(estimator, labels, multilabel, config, columns, keeps_frame, blank_columns)
        y = y_true if multilabel else labels[y_true]
        weighting.fit_with_weights(estimator, model._as_input(X), y, sample_weight)
        return model

    def predict(self, X: Any, rows: Ints) -> ModelOutput:
        """Return labels and scores for X, whose rows are at these positions in the problem."""
        with output_config(self.output_config or {}):
            output = self._predict(self._as_input(self._select_columns(X)), rows)
        return output if self.calibrator is None else self.calibrator.apply(output)

    def _select_columns(self, X: Any) -> Any:
        """Apply `column_positions`, unless X has the columns by name or another number of them."""
        if not self.column_positions or np.shape(X)[1:] != (self.n_all_columns,):
            return X
        if isinstance(X, pd.DataFrame) and self.columns:
            return X
        n_rows = np.shape(X)[0]
        return select_raw(X, np.arange(n_rows), list(self.column_positions), n_rows)

    def _as_input(self, X: Any) -> Any:
        """Return a copy that the estimator can take. Other fits share the original."""
        estimator, tags = self.estimator, estimators.input_tags(self.estimator)
        if sparse.issparse(X) and not tags.sparse:
            return make_dense(X, "it takes no sparse data")
        if self.blank_columns:
            X = as_frame(X).copy()
            X[list(self.blank_columns)] = 0
        if not isinstance(X, pd.DataFrame):
            return X.copy() if hasattr(X, "copy") else copy(X)
        if self.columns and tuple(X.columns) != self.columns and set(self.columns) <= set(X):
            X = X[list(self.columns)]  # New rows may have further columns, or another order.
        if tags.pairwise:  # It was fitted on an array, and would warn of the names.
            return X.to_numpy(copy=True)
        if X.shape[1] == 1 and not self.keeps_frame and estimators.needs_documents(estimator):
            return X.iloc[:, 0].astype(object).fillna("")
        return _prepare_for_boosters(X, estimator).copy()

    def _predict(self, X: Any, rows: Ints) -> ModelOutput:
        if estimators.predicts_most_probable(self.estimator) and not self.multilabel:
            scores = self._predict_scores(X)  # One pass over the rows usually gives both.
            y_pred = None if scores is None else _find_most_probable(scores)
            y_pred = self._predict_classes(X) if y_pred is None else y_pred
        else:
            y_pred, scores = self._predict_classes(X), self._predict_scores(X)
        if len(y_pred) != len(rows) or (scores is not None and len(scores) != len(rows)):
            raise ValueError(f"it did not give one prediction for each of {len(rows)} rows")
        if scores is not None and not np.isfinite(scores).all():
            raise ValueError("it gave scores that are NaN or infinite")
        return ModelOutput(rows, y_pred, scores, hasattr(self.estimator, "predict_proba"))

    def _predict_classes(self, X: Any) -> Ints:
        predicted = _dense(self.estimator.predict(X))
        return predicted.astype(int) if self.multilabel else self._class_indices(predicted.ravel())

    def _predict_scores(self, X: Any) -> Floats | None:
        if hasattr(self.estimator, "predict_proba"):
            return self._probabilities(self.estimator.predict_proba(X))
        if hasattr(self.estimator, "decision_function"):
            return self._decision_scores(np.asarray(self.estimator.decision_function(X), float))
        return None

    def _class_indices(self, predicted: Array) -> Ints:
        distinct, which = np.unique(predicted, return_inverse=True)
        position = {label: index for index, label in enumerate(self.labels.tolist())}
        if unknown := [label for label in distinct.tolist() if label not in position]:
            raise ValueError(f"it predicted {unknown[0]!r}, which is none of the classes")
        return np.array([position[label] for label in distinct.tolist()], dtype=int)[which]

    def _in_class_order(self, columns: Floats, unseen: float) -> Floats:
        """Order score columns by class. A class that the training set lacked gets `unseen`."""
        known = getattr(self.estimator, "classes_", None)
        if known is None and columns.shape[1:] != self.labels.shape:
            raise ValueError("it has no classes_ to say which score column is which class")
        column_labels = np.sort(self.labels) if known is None else np.asarray(known)
        scores = np.full((len(columns), len(self.labels)), unseen)
        scores[:, self._class_indices(column_labels)] = columns
        return scores

    def _probabilities(self, given: Any) -> Floats:
        if not self.multilabel:
            scores = self._in_class_order(np.asarray(given, float), 0.0)
        elif isinstance(given, list):
            # There is a matrix for each label. It has no column for 1 if no training row had it.
            known = self.estimator.classes_
            columns = (
                part @ (np.asarray(seen) == 1) for part, seen in zip(given, known, strict=True)
            )
            scores = np.column_stack(list(columns))
        else:
            scores = _dense(given).astype(float)
        unbalanced = not self.multilabel and (np.abs(scores.sum(axis=1) - 1) > 1e-3).any()
        if unbalanced or (np.abs(scores - 0.5) > 0.5 + 1e-6).any():
            raise ValueError("predict_proba gave values that are no probabilities")
        return scores

    def _decision_scores(self, given: Floats) -> Floats | None:
        if self.multilabel:
            return given
        if given.ndim == 1:
            given = np.column_stack([-given, given])
        elif any(
            getattr(part, "decision_function_shape", "") == "ovo"
            for part in estimators.list_estimators(self.estimator)
        ):
            return None  # Its columns are pairs of classes.
        return self._in_class_order(given, float(given.min()) - 1)


def _prepare_for_boosters(X: pd.DataFrame, estimator: Any) -> pd.DataFrame:
    """Adapt categories to the boosters, unless a pipeline may have its own way with them."""
    parts = estimators.list_estimators(estimator)
    in_use = set(map(find_library, parts))
    if in_use == {None}:
        return X
    if is_natively_encoded(X) or not any(isinstance(part, Pipeline) for part in parts):
        for library in LIBRARIES.values():
            if library in in_use:
                X = library.prepare_input(X)
    return X


def _dense(X: Any) -> Array:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def _find_most_probable(probabilities: Floats) -> Ints | None:
    """Return each row's most probable class, or None if the estimator must break a tie itself."""
    is_near_best = probabilities > probabilities.max(axis=1, keepdims=True) - 1e-6
    is_clear = (is_near_best.sum(axis=1) == 1).all()
    return np.asarray(probabilities.argmax(axis=1)) if is_clear else None
