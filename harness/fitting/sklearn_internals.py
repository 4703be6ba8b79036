"""Every use of scikit-learn's private parts. Each falls back if a later version drops the part.

tests/fitting/test_library_internals.py fails when one of them changes.
"""

from typing import Any

import sklearn.utils
from scipy import sparse

from harness.arrays import Ints


def take_rows(X: Any, rows: Ints) -> Any:
    """Return the rows at these positions, in the same kind of container, as cross_validate does."""
    if safe_indexing := getattr(sklearn.utils, "_safe_indexing", None):
        return safe_indexing(X, rows)
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X.tocsr()[rows] if sparse.issparse(X) else X[rows]


def validate_arguments(estimator: Any) -> None:
    """Raise the error that `fit` would raise for an argument's value. Otherwise `fit` finds it."""
    if hasattr(estimator, "_parameter_constraints") and hasattr(estimator, "_validate_params"):
        estimator._validate_params()
