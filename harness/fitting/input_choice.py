"""What an estimator is given: a preprocessed matrix, or the columns as they are."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from harness.data.dataset import NOT_IN_RAW, Dataset
from harness.data.names import find_column
from harness.data.table import as_frame
from harness.errors import HarnessError
from harness.fitting import column_references, estimators
from harness.fitting.preprocessor import (
    Preprocessing,
    has_missing_values,
    has_sparse_output,
    is_numeric,
)
from harness.options import Classifier, Preprocess
from harness.options.parsing import require


def choose_columns(name: str, classifier: Classifier, dataset: Dataset) -> tuple[str, ...] | None:
    """Return the features that `columns` and `drop` leave a classifier, or None for all of them.

    They are in the order of `columns`, to which an estimator's arguments may refer by position.
    """
    features = dataset.reader.feature_names

    def find(key: str, given: Any) -> str:
        key = f"classifiers.{name}.{key}"
        # The table may end in columns that the caller gave apart from X, such as the target.
        is_from_end = re.fullmatch("-[0-9]+", str(given)) and str(given) not in dataset.roles
        require(not is_from_end, key, given, "names of columns, or their positions from 0")
        column = find_column(given, list(dataset.roles), dataset.origin, key, is_value=False)
        if column not in features:
            raise HarnessError(
                f'{key} names "{column}", which is no feature ({dataset.roles[column]}).',
                "Leave it out, or make it a feature with dataset.numeric or dataset.categorical.",
            )
        return column

    listed = features
    if classifier.columns is not None:
        listed = tuple(dict.fromkeys(find("columns", given) for given in classifier.columns))
    dropped = {find("drop", given) for given in classifier.drop}
    wanted = tuple(one for one in listed if one not in dropped)
    if not wanted:
        raise HarnessError(
            f'"{name}" is left without a feature.', f"Check classifiers.{name}.columns and .drop."
        )
    return None if wanted == features else wanted


def require_square(name: str, dataset: Dataset) -> None:
    """Refuse features that cannot be a precomputed kernel or distances."""
    shape = np.shape(dataset.features if dataset.raw is None else dataset.raw)
    if shape != (len(dataset.problem),) * 2:
        raise HarnessError(
            f'"{name}" takes a precomputed kernel or distances, which need a column for each '
            f"row, but the features have the shape {shape}.",
            "Give a square matrix, with a label for every row and no column left out.",
        )


def check_encoding(name: str, classifier: Classifier) -> None:
    """Refuse native categories for an estimator that would misread them."""
    estimator, given = classifier.estimator, classifier.preprocess
    is_native = isinstance(given, Preprocess) and given.encode == "native"
    if is_native and not estimators.may_take_categories(estimator):
        raise HarnessError(
            f'"{name}" would read native categories as numbers.',
            f"Set classifiers.{name}.preprocess.encode to onehot or ordinal.",
        )


def choose_preprocessing(classifier: Classifier, dataset: Dataset) -> Preprocessing:
    """Replace each `auto` in the classifier's preprocessing by what it means for this data."""
    estimator, given = classifier.estimator, classifier.preprocess
    if given == "none":
        return None
    if given == "typed" or (given == "auto" and _was_fitted_on_features(classifier, dataset)):
        return "typed"
    if given == "auto" and _wants_own_columns(classifier, dataset):
        return None
    options = given if isinstance(given, Preprocess) else Preprocess()
    if options.encode == "native" and classifier.multiclass == "ovo":
        options = replace(options, encode="onehot")  # One-vs-one turns a frame into numbers.
    if options.impute != "auto":
        return options
    # scikit-learn's trees take NaN in dense data only.
    is_sparse = options.encode != "native" and has_sparse_output(dataset.features, options)
    keeps_missing = estimators.handles_missing_values(estimator) and not is_sparse
    return replace(options, impute="none" if keeps_missing else "median")


def _was_fitted_on_features(classifier: Classifier, dataset: Dataset) -> bool:
    """Whether it is frozen on exactly the features, and would refuse X with its other columns."""
    estimator = classifier.estimator
    if not column_references.has_frozen_part(estimator) or estimators.encodes_columns(estimator):
        return False
    names = dict.fromkeys(column_references.list_named_columns(estimator))
    features = getattr(dataset.features, "columns", [])
    return bool(names) and has_left_out_columns(dataset) and list(names) == list(features)


def _wants_own_columns(classifier: Classifier, dataset: Dataset) -> bool:
    """Whether the estimator would misread or refuse the matrix that preprocessing makes."""
    estimator, features = classifier.estimator, dataset.features
    if estimators.encodes_columns(estimator):
        return True
    if is_numeric(features) and _needs_imputing(classifier, dataset):
        return False
    if column_references.list_named_columns(estimator):
        return True
    widths = column_references.list_widths(estimator)
    is_frozen = column_references.has_frozen_part(estimator)
    if is_numeric(features):
        # The matrix has the same numbers, but a left-out column shifts their positions.
        is_shifted = has_left_out_columns(dataset) and features.shape[1] not in widths
        return is_shifted and (is_frozen or column_references.lists_columns(estimator))
    n_columns = as_frame(features if dataset.raw is None else dataset.raw).shape[1]
    if widths and n_columns not in widths:
        return False  # It was made for the encoded columns.
    return is_frozen or column_references.declares_categories(estimator)


def list_id_columns(dataset: Dataset) -> list[Any]:
    """Return the columns of the caller's own X that were left out of the features as IDs."""
    if dataset.raw is None or "id" not in dataset.roles.values():
        return []
    roles = (role for role in dataset.roles.values() if role not in NOT_IN_RAW)
    columns = zip(as_frame(dataset.raw).columns, roles, strict=True)
    return [column for column, role in columns if role == "id"]


def choose_blank_columns(classifier: Classifier, dataset: Dataset) -> tuple[Any, ...]:
    """Return the IDs to hide from an estimator that gets X only since its arguments refer to it.

    An ID may give the labels away, and to remove it would shift the other columns' positions.
    """
    estimator = classifier.estimator
    if classifier.preprocess != "auto" or not _wants_own_columns(classifier, dataset):
        return ()
    if estimators.encodes_columns(estimator) or column_references.has_frozen_part(estimator):
        return ()
    named = column_references.list_named_columns(estimator)
    return tuple(column for column in list_id_columns(dataset) if column not in named)


def has_left_out_columns(dataset: Dataset) -> bool:
    """Whether the caller's own X has columns, such as IDs, that are not among the features."""
    shape: tuple[int, ...] = getattr(dataset.raw, "shape", ())
    return len(shape) == 2 and shape[1] != dataset.features.shape[1]


def _needs_imputing(classifier: Classifier, dataset: Dataset) -> bool:
    handles_missing = estimators.handles_missing_values(classifier.estimator)
    return not handles_missing and has_missing_values(dataset.features)


def may_retry_unchanged(classifier: Classifier, variants: list[Any], dataset: Dataset) -> bool:
    """Whether an estimator that fails may be fitted again, on the columns as the caller gave them.

    Numbers become an array of floats, and a vectorizer gets a frame's only column. Most estimators
    expect that, but one that selects columns by name or needs whole numbers does not, and only
    fitting it can tell. The second attempt must differ in form only, so it never brings in an ID.

    Args:
        variants: The estimator, and its copies with the values that tuning tries.
    """
    if classifier.preprocess != "auto" or list_id_columns(dataset):
        return False
    if all(map(estimators.is_plain_sklearn, variants)) and not any(
        map(column_references.list_named_columns, variants)
    ):
        return False  # It takes an array, so its error has another cause.
    given = dataset.features if dataset.raw is None else dataset.raw
    if choose_preprocessing(classifier, dataset) in (None, "typed"):
        is_one_column = isinstance(given, pd.DataFrame) and given.shape[1] == 1
        return is_one_column and estimators.needs_documents(classifier.estimator)
    is_matrix = getattr(given, "ndim", None) == 2 and getattr(given, "dtype", None) == np.float64
    return (
        not is_matrix and is_numeric(dataset.features) and not _needs_imputing(classifier, dataset)
    )
