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
from harness.fitting.preprocessor import (
    TOKEN_PATTERN,
    CategoryEncoder,
    as_documents,
    as_numbers,
    columns_by_role,
)
from harness.fitting.sklearn_config import default_output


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

    def fit(self, X: Any, y: Array) -> Self:
        X, y = _as_table(X), validate_data(self, y=y)
        check_consistent_length(X, y)
        check_classification_targets(y)
        self.n_features_in_ = X.shape[1]
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = X.columns.to_numpy(dtype=object)
        self.classes_, rows = np.unique(y, return_counts=True)
        self.log_prior_ = np.log(rows / rows.sum())
        self.counts_ = bool(sparse.issparse(X) and X.min() >= 0)
        X = self._typed(X)
        with default_output():
            self.parts_ = [(columns, part.fit(X[columns], y)) for columns, part in self._parts(X)]
        return self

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
