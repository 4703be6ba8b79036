"""Naive Bayes for mixed columns, which scikit-learn offers only one kind at a time."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from harness.arrays import Array, Floats
from harness.fitting.estimators import last_step
from harness.fitting.preprocessor import (
    TOKEN_PATTERN,
    CategoryEncoder,
    as_documents,
    as_numbers,
    columns_by_role,
)
from harness.fitting.sklearn_config import default_output
from harness.fitting.sklearn_internals import take_rows
from harness.fitting.weighting import fit_with_weights


class NaiveBayes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gaussian for numbers and dates, categorical for categories, multinomial for words.

    It needs no preprocessing, since each column's dtype says which kind it is. A sparse matrix
    without negative values is taken to hold counts. `alpha` is added to every count.
    `var_smoothing` times a column's variance is added to that column's variance in each class.

    It passes scikit-learn's `check_estimator` except for `check_fit1d`: a one-dimensional X, such
    as a list of texts, is taken as one column.
    """

    def __init__(self, alpha: float = 1.0, var_smoothing: float = 1e-3) -> None:
        self.alpha = alpha
        self.var_smoothing = var_smoothing

    def fit(self, X: Any, y: Array, sample_weight: Any = None) -> Self:
        """A weight of 2 counts a row twice, except in the median that fills missing numbers."""
        X, y = _as_table(X), validate_data(self, y=y)
        check_consistent_length(X, y)
        check_classification_targets(y)
        self.n_features_in_ = X.shape[1]
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = X.columns.to_numpy(dtype=object)
        weights = None if sample_weight is None else _check_weights(sample_weight, len(y))
        if weights is not None:
            kept = np.flatnonzero(weights)
            X, y, weights = take_rows(X, kept), y[kept], weights[kept]
        self.classes_, codes = np.unique(y, return_inverse=True)
        totals = np.bincount(codes, weights)
        self.log_prior_ = np.log(totals / totals.sum())
        self.counts_ = bool(sparse.issparse(X) and X.min() >= 0)
        X = self._typed(X)
        self.parts_ = list(self._parts(X))
        with default_output():
            for columns, part in self.parts_:
                self._fit_part(part, X[columns], y, weights)
        return self

    def _fit_part(self, part: Any, X: Any, y: Array, weights: Floats | None) -> None:
        if weights is None or not isinstance(last_step(part), GaussianNB):
            fit_with_weights(part, X, y, weights)
            return
        numbers, scaler, gaussian = part[:-2].fit_transform(X), part[-2], part[-1]
        scaled = scaler.fit(numbers, sample_weight=weights).transform(numbers)
        # GaussianNB would smooth by a share of the largest unweighted variance, which is not 1.
        gaussian.set_params(var_smoothing=self.var_smoothing / scaled.var(axis=0).max())
        gaussian.fit(scaled, y, sample_weight=weights)

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = self._typed(self._match_columns(X))
        evidence = np.zeros((X.shape[0], len(self.classes_)))
        with default_output():
            for columns, part in self.parts_:
                evidence += part.predict_log_proba(X[columns]) - self.log_prior_
        return np.asarray(softmax(self.log_prior_ + evidence, axis=1))

    def predict(self, X: Any) -> Array:
        probabilities = self.predict_proba(X)
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    def _match_columns(self, X: Any) -> Any:
        """A frame's columns are found by name. Those of anything else must be as in training."""
        table = _as_table(X)
        n_expected = getattr(self, "n_features_in_", None)  # A model of harness 1.0 has none.
        if isinstance(X, pd.DataFrame) or n_expected is None:
            return table
        if table.shape[1] != n_expected:
            raise ValueError(
                f"X has {table.shape[1]} features, but NaiveBayes is expecting {n_expected} "
                "features as input. Reshape your data if it is a single row."
            )
        if isinstance(table, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            return table.set_axis(self.feature_names_in_, axis="columns")
        return table

    def _typed(self, X: Any) -> Any:
        return X if self.counts_ else pd.DataFrame(X.toarray() if sparse.issparse(X) else X)

    def _parts(self, X: Any) -> Iterator[tuple[Any, Any]]:
        """Yield a model for each block of columns, the blocks being independent given the class."""
        if self.counts_:
            yield slice(None), MultinomialNB(alpha=self.alpha)
            return
        roles = columns_by_role(X)
        if numbers := [name for name in roles["numeric"] + roles["date"] if X[name].nunique() > 1]:
            imputer = SimpleImputer(strategy="median")
            gaussian = GaussianNB(var_smoothing=self.var_smoothing)
            yield (
                numbers,
                make_pipeline(FunctionTransformer(as_numbers), imputer, StandardScaler(), gaussian),
            )
        for name in roles["categorical"]:
            # One draw from a multinomial is a categorical, and an unseen category adds nothing.
            indicators = OneHotEncoder(handle_unknown="ignore")
            yield (
                [name],
                make_pipeline(CategoryEncoder(), indicators, MultinomialNB(alpha=self.alpha)),
            )
        for name in roles["text"]:
            words = FunctionTransformer(as_documents), CountVectorizer(token_pattern=TOKEN_PATTERN)
            yield name, make_pipeline(*words, MultinomialNB(alpha=self.alpha))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _check_weights(given: Any, n_rows: int) -> Floats:
    weights = np.asarray(given, dtype=float)
    if weights.shape != (n_rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight needs a number of 0 or more for each of {n_rows} rows.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return weights


def _as_table(X: Any) -> Any:
    """Return a frame, or a sparse matrix in CSR form. Anything without text must be numbers."""
    if sparse.issparse(X):
        return check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan")
    if isinstance(X, pd.DataFrame | pd.Series | Mapping):
        return pd.DataFrame(X)
    frame = pd.DataFrame(X if isinstance(X, list | np.ndarray) else np.asarray(X)).infer_objects()
    others = frame.select_dtypes(exclude=["number", "bool", "datetime"])
    has_text = any(isinstance(cell, str) for _, column in others.items() for cell in column)
    if has_text or (columns_by_role(frame)["date"] and others.empty):
        return frame
    numbers = check_array(frame.to_numpy(), ensure_all_finite="allow-nan")
    return pd.DataFrame(numbers, columns=frame.columns)
