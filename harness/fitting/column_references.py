"""How an unfitted estimator refers to the columns of X: by name, by position, or not at all."""

from collections.abc import Iterator, Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator

from harness.fitting.estimators import get_arguments, last_step, list_estimators

_CATEGORY_ARGUMENTS = (
    *("categorical_features", "categorical_feature", "feature_types"),
    *("cat_features", "text_features", "embedding_features"),
)
"""Arguments that say which columns are not numbers."""
_PER_COLUMN_ARGUMENTS = ("monotonic_cst", "monotone_constraints", "feature_weights")
"""Arguments that, as a list, have a value for each column."""
_COLUMN_ARGUMENTS = (
    *_CATEGORY_ARGUMENTS,
    *_PER_COLUMN_ARGUMENTS,
    *("interaction_cst", "interaction_constraints", "ignored_features"),
)
"""All arguments that refer to columns."""


def declares_categories(estimator: Any) -> bool:
    """Whether an argument says which columns are not numbers."""
    return bool(_find_arguments(estimator, _CATEGORY_ARGUMENTS))


def list_named_columns(estimator: Any) -> list[str]:
    """Return the columns that its arguments name, or that a frozen part was fitted on."""
    arguments = _find_arguments(estimator, _COLUMN_ARGUMENTS)
    given = [value for name, value in arguments if name != "feature_types"]
    fitted = [getattr(part, "feature_names_in_", ()) for part in _list_frozen(estimator)]
    return list(_find_names([given, fitted]))


def lists_columns(estimator: Any) -> bool:
    """Whether an argument refers to columns, by name or by position."""
    return bool(_find_arguments(estimator, _COLUMN_ARGUMENTS))


def has_frozen_part(estimator: Any) -> bool:
    """Whether it holds a fitted estimator that is never refitted."""
    return bool(_list_frozen(estimator))


def list_widths(estimator: Any) -> list[int]:
    """Return the numbers of columns that its arguments and its frozen parts were made for."""
    listed = [
        len(value)
        for name, value in _find_arguments(estimator, _COLUMN_ARGUMENTS)
        if not isinstance(value, Mapping)
        if name in _PER_COLUMN_ARGUMENTS or all(isinstance(one, bool | np.bool_) for one in value)
    ]
    unnamed = (part for part in _list_frozen(estimator) if not hasattr(part, "feature_names_in_"))
    return listed + [part.n_features_in_ for part in unnamed if hasattr(part, "n_features_in_")]


def may_learn_from_unnamed(estimator: Any, column: Any) -> bool:
    """Whether it may learn from this column of X although the user never named the column to it."""
    if isinstance(last_step(estimator), FrozenEstimator) or column in list_named_columns(estimator):
        return False
    parts = list_estimators(estimator, frozen=False)
    transformer = next((part for part in parts if isinstance(part, ColumnTransformer)), None)
    if transformer is None:
        return True
    selectors = [selector for _, _, selector in transformer.transformers]
    if column in _find_names(selectors):
        return False
    selects_by_name = all(any(_find_names(selector)) for selector in selectors)
    return not (selects_by_name and transformer.remainder == "drop")


def _list_frozen(estimator: Any) -> list[Any]:
    return [part for part in list_estimators(estimator) if isinstance(part, FrozenEstimator)]


def _find_arguments(estimator: Any, names: tuple[str, ...]) -> list[tuple[str, Any]]:
    """Return these arguments wherever they list columns. "auto" and an empty list do not."""
    return [
        (name, value)
        for part in list_estimators(estimator)
        for name, value in get_arguments(part).items()
        if name in names and isinstance(value, Sized) and not isinstance(value, str) and len(value)
    ]


def _find_names(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple | set | np.ndarray | pd.Index):
        for item in value:
            yield from _find_names(item)
