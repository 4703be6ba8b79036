"""What an estimator is given: a preprocessed matrix, or the columns as they are."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset
from harness.errors import HarnessError
from harness.fitting import estimators
from harness.fitting.preprocessor import (
    Preprocessing,
    has_missing_values,
    has_sparse_output,
    is_numeric,
)
from harness.options import Classifier, Preprocess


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
    if given == "typed":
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


def _wants_own_columns(classifier: Classifier, dataset: Dataset) -> bool:
    estimator, features = classifier.estimator, dataset.features
    if estimators.encodes_columns(estimator):
        return True
    if not is_numeric(features):
        return estimators.names_columns(estimator) or estimators.is_frozen(estimator)
    if _needs_imputing(classifier, dataset):
        return False
    would_shift = has_left_out_columns(dataset) and estimators.depends_on_layout(estimator)
    return would_shift or estimators.names_columns(estimator)


def has_left_out_columns(dataset: Dataset) -> bool:
    """Whether the caller's own X has columns, such as IDs, that are not among the features."""
    shape: tuple[int, ...] = getattr(dataset.raw, "shape", ())
    return len(shape) == 2 and shape[1] != dataset.features.shape[1]


def _needs_imputing(classifier: Classifier, dataset: Dataset) -> bool:
    handles_missing = estimators.handles_missing_values(classifier.estimator)
    return not handles_missing and has_missing_values(dataset.features)


def may_retry_unchanged(classifier: Classifier, dataset: Dataset) -> bool:
    """Whether the estimator gets the caller's own values, but in another form than they came in.

    Numbers become an array of floats, and a vectorizer gets a frame's only column. Most estimators
    expect that, but one that selects columns by name or needs whole numbers does not, and only
    fitting it can tell.
    """
    if classifier.preprocess != "auto":
        return False
    given = dataset.features if dataset.raw is None else dataset.raw
    if choose_preprocessing(classifier, dataset) is None:
        is_one_column = isinstance(given, pd.DataFrame) and given.shape[1] == 1
        return is_one_column and estimators.needs_documents(classifier.estimator)
    is_matrix = getattr(given, "ndim", None) == 2 and getattr(given, "dtype", None) == np.float64
    return (
        not is_matrix and is_numeric(dataset.features) and not _needs_imputing(classifier, dataset)
    )
