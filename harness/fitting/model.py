"""A fitted estimator, whose answers are put in the study's order of classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from harness.arrays import Array, Floats, Ints
from harness.fitting import estimators
from harness.predictions import ModelOutput

DENSE_GIGABYTES = 2


@dataclass(frozen=True, eq=False)
class Model:
    """An estimator, and the label by which it knows each of the study's classes."""

    estimator: Any
    labels: Array
    multilabel: bool

    @classmethod
    def fit(cls, estimator: Any, matrix: Any, truth: Ints, labels: Array) -> Self:
        """Estimators get the user's own labels, so that `class_weight` and the like hold."""
        if truth.ndim == 1 and estimators.wants_codes(estimator):
            seen = np.unique(truth)
            labels = -1 - np.arange(len(labels))
            labels[seen] = np.arange(len(seen))
        estimator.fit(_usable(matrix, estimator), truth if truth.ndim == 2 else labels[truth])
        return cls(estimator, labels, truth.ndim == 2)

    def output(self, matrix: Any, records: Ints) -> ModelOutput:
        matrix = _usable(matrix, self.estimator)
        said = _dense(self.estimator.predict(matrix))
        labels = said.astype(int) if self.multilabel else self._positions(said.ravel())
        probabilistic, scores = hasattr(self.estimator, "predict_proba"), None
        if probabilistic:
            scores = self._probabilities(self.estimator.predict_proba(matrix))
        elif hasattr(self.estimator, "decision_function"):
            scores = self._margins(np.asarray(self.estimator.decision_function(matrix), float))
        if len(labels) != len(records) or (scores is not None and len(scores) != len(records)):
            raise ValueError(f"it did not give one prediction for each of {len(records)} rows")
        if scores is not None and not np.isfinite(scores).all():
            raise ValueError("it gave scores that are NaN or infinite")
        return ModelOutput(records, labels, scores, probabilistic)

    def _positions(self, said: Array) -> Ints:
        distinct, which = np.unique(said, return_inverse=True)
        position = {label: index for index, label in enumerate(self.labels.tolist())}
        if strangers := [label for label in distinct.tolist() if label not in position]:
            raise ValueError(f"it predicted {strangers[0]!r}, which is none of the classes")
        return np.array([position[label] for label in distinct.tolist()], dtype=int)[which]

    def _placed(self, columns: Floats, unseen: float) -> Floats:
        """Place columns by the model's classes, since a training set may have lacked one."""
        known = getattr(self.estimator, "classes_", None)
        if known is None and columns.shape[1:] != self.labels.shape:
            raise ValueError("it has no classes_ to say which score column is which class")
        scores = np.full((len(columns), len(self.labels)), unseen)
        scores[:, self._positions(np.sort(self.labels) if known is None else np.asarray(known))] = (
            columns
        )
        return scores

    def _probabilities(self, given: Any) -> Floats:
        if not self.multilabel:
            scores = self._placed(np.asarray(given, float), 0.0)
        elif isinstance(given, list):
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

    def _margins(self, given: Floats) -> Floats | None:
        if self.multilabel:
            return given
        if given.ndim == 1:
            given = np.column_stack([-given, given])
        elif any(
            getattr(part, "decision_function_shape", "") == "ovo"
            for part in estimators.parts(self.estimator)
        ):
            return None  # Its columns are pairs of classes.
        return self._placed(given, float(given.min()) - 1)


def _dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def _usable(matrix: Any, estimator: Any) -> Any:
    """Return a copy that the estimator can take: other fits share the original."""
    if sparse.issparse(matrix) and not estimators.accepts(estimator).sparse:
        gigabytes = matrix.shape[0] * matrix.shape[1] * 8 / 1e9
        if gigabytes > DENSE_GIGABYTES:
            raise MemoryError(
                f"it takes no sparse data, and a dense copy would fill {gigabytes:.1f} GB. "
                "Lower preprocess.max_words or max_categories, or choose another classifier"
            )
        return matrix.toarray()
    if (
        isinstance(matrix, pd.DataFrame)
        and matrix.shape[1] == 1
        and estimators.wants_one_text(estimator)
    ):
        return matrix.iloc[:, 0].astype(object).fillna("")
    return matrix.copy()
