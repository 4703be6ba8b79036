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
from threadpoolctl import ThreadpoolController

from harness.arrays import Ints
from harness.errors import one_line
from harness.fitting.calibrator import N_CALIBRATION_FOLDS
from harness.fitting.input_choice import has_left_out_columns
from harness.fitting.preprocessing_cache import PreprocessingCache
from harness.fitting.spec import ClassifierSpec
from harness.fitting.training import Trainer
from harness.partition import Split
from harness.predictions import ModelOutput

N_TRAIN_ROWS_PREDICTED = {"few": 50, "some": 1000}
N_THRESHOLD_FOLDS = N_CALIBRATION_FOLDS
"""A threshold and a calibrator are found on the same cross-validated scores."""
_WRONG_FORM_ERRORS = (LookupError, AttributeError, TypeError, ValueError, AssertionError)
"""What an estimator raises if it expects a frame or whole numbers, and gets an array of floats."""
_SELECTS_FROM_ARRAY = re.compile("only integers, slices|ndarray' object has no|only supported for")
"""How NumPy and scikit-learn say that an array has no columns by name."""

TrainRows = Literal["none", "few", "some", "all"]


@dataclass(frozen=True, eq=False, kw_only=True)
class FitJob:
    """A fit to be made.

    Attributes:
        predict_train: Which training rows to predict besides the test rows. `few` and `some` are
            random choices of at most the numbers in `N_TRAIN_ROWS_PREDICTED`.
        cross_validate: Whether to cross-validate within the training set, to tune a threshold.
        time_ordered: Whether splits within the training set keep time order.
        keep_model: Whether to return the fitted model itself.
        params: For a classifier that is tuned, the arguments to use.
        is_candidate: Whether those are only to be scored, by cross-validation within the training
            set.
    """

    classifier: str
    spec: ClassifierSpec
    split: Split
    seed: int
    predict_train: TrainRows = "none"
    cross_validate: bool = False
    time_ordered: bool = False
    keep_model: bool = False
    params: dict[str, Any] | None = None
    is_candidate: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """Everything that a job asked for, so that no later step needs the model.

    Attributes:
        test, train: The model's output for test rows and for training rows.
        cross_validated: Out-of-fold output within the training set.
        best_params: The arguments that tuning chose.
        signed_score: A candidate's score, such that greater is better. It has no output.
        pickled_model: The preprocessor and the `FittedModel`, if the job keeps them.
    """

    test: ModelOutput | None = None
    train: ModelOutput | None = None
    cross_validated: ModelOutput | None = None
    seconds: float = 0.0
    best_params: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    signed_score: float | None = None
    pickled_model: bytes | None = None


@dataclass(frozen=True)
class FailedFit:
    """What a job gives instead of a `Fit` if its estimator raises, hangs or crashes."""

    cause: str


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
    trainer, best_params = Trainer(job.spec, dataset, job.seed, job.time_ordered), job.params or {}
    if job.is_candidate:
        start = time.perf_counter()
        score = trainer.score(best_params, train, preprocessing.get_inner_caches(train))
        return Fit(signed_score=score, seconds=time.perf_counter() - start)
    data = preprocessing.get(
        job.spec.preprocess, train, job.spec.is_pairwise, is_kept=job.keep_model
    )
    start = time.perf_counter()
    model = trainer.fit(best_params, data, train)
    seconds, cross_validated = time.perf_counter() - start, None
    if job.cross_validate or job.spec.calibrate:
        folds = trainer.cross_validate(best_params, train, N_THRESHOLD_FOLDS)
        cross_validated = ModelOutput.pool(folds)
        if calibrator := trainer.fit_calibrator(cross_validated):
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


def _train_rows_to_predict(job: FitJob, train: Ints) -> Ints:
    if job.predict_train == "none":
        return train[:0]
    rows = np.unique(train)
    if job.predict_train == "all":
        return rows
    n_rows = N_TRAIN_ROWS_PREDICTED[job.predict_train]
    return np.sort(np.random.default_rng(job.seed).permutation(rows)[:n_rows])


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
