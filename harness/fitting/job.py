"""The unit of work: one classifier on one split. Every executor calls `fit_and_predict`."""

import random
import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal

import cloudpickle
import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import ThreadpoolController

from harness.arrays import Array, Floats, Ints
from harness.data.dataset import Dataset
from harness.errors import one_line
from harness.fitting.calibrator import N_CALIBRATION_FOLDS, Calibrator
from harness.fitting.early_stopping import N_VALIDATION_FOLDS
from harness.fitting.fitted_model import FittedModel
from harness.fitting.input_choice import has_left_out_columns
from harness.fitting.preprocessor import Preprocessing, make_preprocessor
from harness.fitting.sklearn_internals import take_rows
from harness.fitting.spec import ClassifierSpec
from harness.partition import Split
from harness.predictions import ModelOutput
from harness.problem import scale_weights
from harness.protocols import inner_splits

MAX_TRAIN_ROWS_PREDICTED = 1000
N_THRESHOLD_FOLDS = N_CALIBRATION_FOLDS
"""A threshold and a calibrator are found on the same cross-validated scores."""
_MAX_VIEWS = 4
_WRONG_FORM_ERRORS = (LookupError, AttributeError, TypeError, ValueError, AssertionError)
"""What an estimator raises if it expects a frame or whole numbers, and gets an array of floats."""
_SELECTS_FROM_ARRAY = re.compile("only integers, slices|ndarray' object has no|only supported for")
"""How NumPy and scikit-learn say that an array has no columns by name."""

TrainRows = Literal["none", "some", "all"]


@dataclass(frozen=True, eq=False, kw_only=True)
class FitJob:
    """A fit to be made.

    Attributes:
        predict_train: Which training rows to predict besides the test rows. `some` is a random
            choice of at most `MAX_TRAIN_ROWS_PREDICTED`.
        cross_validate: Whether to cross-validate within the training set, to tune a threshold.
        time_ordered: Whether splits within the training set keep time order.
        keep_model: Whether to return the fitted model itself.
    """

    classifier: str
    spec: ClassifierSpec
    split: Split
    seed: int
    predict_train: TrainRows = "none"
    cross_validate: bool = False
    time_ordered: bool = False
    keep_model: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """Everything that a job asked for, so that no later step needs the model.

    Attributes:
        test, train: The model's output for test rows and for training rows.
        cross_validated: Out-of-fold output within the training set.
        best_params: The arguments that tuning chose.
        pickled_model: The preprocessor and the `FittedModel`, if the job keeps them.
    """

    test: ModelOutput | None = None
    train: ModelOutput | None = None
    cross_validated: ModelOutput | None = None
    seconds: float = 0.0
    best_params: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    pickled_model: bytes | None = None


@dataclass(frozen=True)
class FailedFit:
    """What a job gives instead of a `Fit` if its estimator raises, hangs or crashes."""

    cause: str


@dataclass(eq=False)
class PreprocessedData:
    """A preprocessor fitted on one training set, with the matrices that it has made."""

    X: Any
    preprocessor: Any
    X_train: Any
    _matrices: dict[bytes, Any] = field(default_factory=dict)

    def transform(self, rows: Ints) -> Any:
        """Return the matrix of the rows at these positions."""
        if (key := rows.tobytes()) not in self._matrices:
            X = take_rows(self.X, rows)
            self._matrices[key] = X if self.preprocessor is None else self.preprocessor.transform(X)
        return self._matrices[key]


@dataclass(eq=False)
class PreprocessingCache:
    """A worker's data set, with the preprocessing of its latest training set.

    Classifiers that are fitted on the same split with the same preprocessing share it.
    """

    dataset: Dataset
    _train: Ints | None = None
    _fitted: dict[tuple[Preprocessing, bool], PreprocessedData] = field(default_factory=dict)
    _views: dict[tuple[str, ...], "PreprocessingCache"] = field(default_factory=dict)

    def for_classifier(self, spec: ClassifierSpec) -> "PreprocessingCache":
        """Return the cache of the features that a classifier is given."""
        if spec.columns is None:
            return self
        if spec.columns not in self._views:
            # Each view copies its columns, so a sweep over feature sets keeps only the latest.
            self._views = dict(list(self._views.items())[1 - _MAX_VIEWS :])
            self._views[spec.columns] = PreprocessingCache(spec.view(self.dataset))
        return self._views[spec.columns]

    def get(self, options: Preprocessing, train: Ints, pairwise: bool = False) -> PreprocessedData:
        """Return the preprocessing of these training rows, and fit it if it is new.

        With `pairwise` the columns stand for rows, and only those of training rows are kept.
        """
        if self._train is None or not np.array_equal(train, self._train):
            self._train, self._fitted = train, {}
        if (options, pairwise) not in self._fitted:
            dataset = self.dataset
            X = dataset.raw if options is None and dataset.raw is not None else dataset.features
            if pairwise:
                X = (X if sparse.issparse(X) else np.asarray(X))[:, train]
            X_train, preprocessor = take_rows(X, train), None
            if options is not None:
                preprocessor = make_preprocessor(X, options)
                X_train = preprocessor.fit_transform(X_train)
            self._fitted[options, pairwise] = PreprocessedData(X, preprocessor, X_train)
        return self._fitted[options, pairwise]


def fit_and_predict(job: FitJob, preprocessing: PreprocessingCache) -> Fit | FailedFit:
    """Make the fit. The estimator's errors and warnings are returned, never raised."""
    preprocessing = preprocessing.for_classifier(job.spec)
    try:
        return _fit_with_warnings(job, preprocessing)
    except (Exception, SystemExit) as error:
        cause = one_line(error)
        if job.spec.may_retry_unchanged and isinstance(error, _WRONG_FORM_ERRORS):
            return _retry_unchanged(job, preprocessing, cause)
        if job.spec.preprocess is not None and _SELECTS_FROM_ARRAY.search(cause):
            cause += " (it was given an array; preprocess=none gives it the columns by name)"
        return FailedFit(cause)


def _retry_unchanged(job: FitJob, preprocessing: PreprocessingCache, cause: str) -> Fit | FailedFit:
    """Fit an estimator that refused an array of floats on the columns as the caller gave them."""
    unchanged = replace(job.spec, preprocess=None, keeps_frame=True)
    try:
        fit = _fit_with_warnings(replace(job, spec=unchanged), preprocessing)
    except (Exception, SystemExit) as error:
        if one_line(error) != cause:
            cause += f"; on the columns as they are, {one_line(error, most=200)}"
        return FailedFit(cause)
    if job.spec.preprocess is not None and has_left_out_columns(preprocessing.dataset):
        warning = "it refused an array of the features, so it got X with the left-out columns"
        return replace(fit, warnings=(*fit.warnings, warning))
    return fit


def _fit_with_warnings(job: FitJob, preprocessing: PreprocessingCache) -> Fit:
    with _reproducible(job.seed), warnings.catch_warnings(record=True, action="always") as caught:
        fit = _fit_and_predict(job, preprocessing)
    messages = (
        one_line(warning.message, most=200)
        for warning in caught or ()
        if isinstance(warning.message, Warning) and warning.category is not ResourceWarning
    )
    return replace(fit, warnings=tuple(dict.fromkeys(messages)))


def _fit_and_predict(job: FitJob, preprocessing: PreprocessingCache) -> Fit:
    dataset = preprocessing.dataset
    train = job.split.train_rows(len(dataset.problem))
    data = preprocessing.get(job.spec.preprocess, train, job.spec.is_pairwise)
    start = time.perf_counter()
    best_params = _search(job, dataset, train)
    model = _fit_model(job, best_params, data, dataset, train)
    seconds, cross_validated = time.perf_counter() - start, None
    if job.cross_validate or job.spec.calibrate:
        (outputs,) = _cross_validate(job, dataset, train, [best_params], N_THRESHOLD_FOLDS)
        cross_validated = ModelOutput.concatenate(outputs)
        if calibrator := _fit_calibrator(job.spec, cross_validated, dataset):
            model = replace(model, calibrator=calibrator)
            cross_validated = calibrator.apply(cross_validated)
            seconds = time.perf_counter() - start

    def predict(rows: Ints) -> ModelOutput | None:
        return model.predict(data.transform(rows), rows) if len(rows) else None

    return Fit(
        test=predict(job.split.test),
        train=predict(_train_rows_to_predict(job, train)),
        cross_validated=cross_validated if job.cross_validate else None,
        seconds=seconds,
        best_params={key: _as_json_value(value) for key, value in best_params.items()},
        pickled_model=cloudpickle.dumps((data.preprocessor, model)) if job.keep_model else None,
    )


def _fit_calibrator(
    spec: ClassifierSpec, cross_validated: ModelOutput, dataset: Dataset
) -> Calibrator | None:
    if spec.calibrate is None:
        return None
    rows = cross_validated.rows
    weights = _get_weights(dataset, rows) if spec.wants_weights else None
    return Calibrator.fit(spec.calibrate, cross_validated, dataset.problem.y_true[rows], weights)


def _get_weights(dataset: Dataset, rows: Ints) -> Floats | None:
    """Scale the weights anew for each training set, so that a penalty keeps its strength."""
    weights = dataset.problem.sample_weight
    return None if weights is None else scale_weights(weights[rows])


def _train_rows_to_predict(job: FitJob, train: Ints) -> Ints:
    if job.predict_train == "none":
        return train[:0]
    rows = np.unique(train)
    if job.predict_train == "all":
        return rows
    return np.sort(np.random.default_rng(job.seed).permutation(rows)[:MAX_TRAIN_ROWS_PREDICTED])


def _fit_model(
    job: FitJob, params: dict[str, Any], data: PreprocessedData, dataset: Dataset, train: Ints
) -> FittedModel:
    spec, X, is_validation = job.spec, data.X_train, None
    if spec.stops_early(params):
        usable, is_validation = _hold_out_validation(job, dataset, train)
        X, train = take_rows(X, usable), train[usable]
    has_categories = spec.has_native_categories and isinstance(X, pd.DataFrame)
    categories = list(X.select_dtypes("category")) if has_categories else []
    weights = _get_weights(dataset, train) if spec.takes_weights else None
    estimator = spec.build(params, job.seed, categories, is_validation, weights)
    y_true, passed = dataset.problem.y_true[train], weights if spec.multiclass == "native" else None
    return FittedModel.fit(
        estimator, X, y_true, dataset.labels, spec.keeps_frame, spec.blank_columns, passed
    )


def _hold_out_validation(job: FitJob, dataset: Dataset, train: Ints) -> tuple[Ints, Array]:
    """Return the positions in `train` that early stopping uses, and which of those are held out.

    The held-out rows are the last inner fold, which in time order is the latest. Otherwise the
    last one is taken that leaves every class to fit on.
    """
    y_true = dataset.problem.y_true
    splits = inner_splits(dataset, train, N_VALIDATION_FOLDS, job.seed, job.time_ordered)
    fitted, held_out = splits[-1]
    if y_true.ndim == 1:
        if not job.time_ordered:
            fitted, held_out = max(splits[::-1], key=lambda split: len(set(y_true[split[0]])))
        # No booster can score a class that it was not fitted on.
        held_out = held_out[np.isin(y_true[held_out], y_true[fitted])]
    if not len(held_out):
        raise ValueError("no training rows are left over for early stopping")
    usable = np.flatnonzero(np.isin(train, fitted) | np.isin(train, held_out))
    return usable, np.isin(train[usable], held_out)


def _search(job: FitJob, dataset: Dataset, train: Ints) -> dict[str, Any]:
    """Choose arguments by cross-validation within the training set. A tie goes to the first."""
    if (search := job.spec.search) is None:
        return {}
    candidates = search.candidates(job.seed)
    outputs = _cross_validate(job, dataset, train, candidates, search.tune.folds)
    for folds in outputs:
        if calibrator := _fit_calibrator(job.spec, ModelOutput.concatenate(folds), dataset):
            folds[:] = map(calibrator.apply, folds)
    scores = np.array(
        [search.signed_score(folds, dataset.problem, job.spec.is_weighted) for folds in outputs]
    )
    if np.isnan(scores).all():
        raise ValueError(f"{search.metric.name} is undefined on every inner fold: set tune.metric")
    return candidates[int(np.nanargmax(scores))]


def _cross_validate(
    job: FitJob, dataset: Dataset, train: Ints, candidates: list[dict[str, Any]], n_folds: int
) -> list[list[ModelOutput]]:
    """Return each candidate's output on each inner fold. Preprocessing is refitted in each."""
    outputs: list[list[ModelOutput]] = [[] for _ in candidates]
    for inner_train, held_out in inner_splits(dataset, train, n_folds, job.seed, job.time_ordered):
        data = PreprocessingCache(dataset).get(
            job.spec.preprocess, inner_train, job.spec.is_pairwise
        )
        for params, folds in zip(candidates, outputs, strict=True):
            model = _fit_model(job, params, data, dataset, inner_train)
            folds.append(model.predict(data.transform(held_out), held_out))
    return outputs


def _as_json_value(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else repr(value)


@contextmanager
def _reproducible(seed: int) -> Iterator[None]:
    """Seed the global generators and use one thread, so that no number depends on the worker."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> Any:
    """Find the thread pools. This is slow, so it is cached until the number of modules changes."""
    return ThreadpoolController()
