"""What is learned from one training set: the arguments, the model and its calibrator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats, Ints
from harness.data.dataset import Dataset
from harness.fitting.calibrator import Calibrator
from harness.fitting.early_stopping import N_VALIDATION_FOLDS
from harness.fitting.fitted_model import FittedModel
from harness.fitting.preprocessing_cache import InnerCaches, PreprocessedData, PreprocessingCache
from harness.fitting.sklearn_internals import take_rows
from harness.fitting.spec import ClassifierSpec
from harness.predictions import ModelOutput
from harness.problem import scale_weights
from harness.protocols import inner_splits


@dataclass(frozen=True, eq=False)
class Trainer:
    """Fits one classifier. Each method reads the labels of only the rows that it is given.

    Attributes:
        time_ordered: Whether splits within the training set keep time order.
    """

    spec: ClassifierSpec
    dataset: Dataset
    seed: int
    time_ordered: bool

    def fit(self, params: dict[str, Any], data: PreprocessedData, train: Ints) -> FittedModel:
        """Fit the estimator with these arguments. `data` was preprocessed for the rows `train`."""
        spec, dataset, X, is_validation = self.spec, self.dataset, data.X_train, None
        if spec.stops_early(params):
            usable, is_validation = self._hold_out_validation(train)
            X, train = take_rows(X, usable), train[usable]
        has_categories = spec.has_native_categories and isinstance(X, pd.DataFrame)
        categories = list(X.select_dtypes("category")) if has_categories else []
        weights = self._scale_weights(train) if spec.takes_weights else None
        return FittedModel.fit(
            spec.build(params, self.seed, categories, is_validation, weights),
            X,
            dataset.problem.y_true[train],
            dataset.labels,
            keeps_frame=spec.keeps_frame,
            blank_columns=spec.blank_columns,
            sample_weight=weights if spec.multiclass == "native" else None,
        )

    def score(self, params: dict[str, Any], train: Ints, caches: InnerCaches) -> float:
        """Score a candidate by cross-validation within the training set. Greater is better."""
        search = self.spec.search
        assert search is not None, "only a classifier that is tuned has candidates"
        folds = self.cross_validate(params, train, search.tune.folds, caches)
        calibrator = self.fit_calibrator(ModelOutput.pool(folds))
        outputs = list(map(calibrator.apply, folds)) if calibrator else folds
        return search.signed_score(outputs, self.dataset.problem, self.spec.is_weighted)

    def cross_validate(
        self, params: dict[str, Any], train: Ints, n_folds: int, caches: InnerCaches | None = None
    ) -> list[ModelOutput]:
        """Return the output on each inner fold. Preprocessing is refitted in each.

        `caches` keeps that preprocessing for further candidates.
        """
        outputs = []
        for fold, (inner_train, held_out) in enumerate(self._split(train, n_folds)):
            cache = PreprocessingCache(self.dataset)
            cache = cache if caches is None else caches.setdefault(fold, cache)
            data = cache.get(self.spec.preprocess, inner_train, self.spec.is_pairwise)
            model = self.fit(params, data, inner_train)
            outputs.append(model.predict(data.transform(held_out), held_out))
        return outputs

    def fit_calibrator(self, cross_validated: ModelOutput) -> Calibrator | None:
        """Fit the calibrator, or return None if the classifier is not to have one."""
        if (method := self.spec.calibrate) is None:
            return None
        rows = cross_validated.rows
        weights = self._scale_weights(rows) if self.spec.wants_weights else None
        return Calibrator.fit(method, cross_validated, self.dataset.problem.y_true[rows], weights)

    def _split(self, train: Ints, n_folds: int) -> list[tuple[Ints, Ints]]:
        return inner_splits(self.dataset, train, n_folds, self.seed, self.time_ordered)

    def _scale_weights(self, rows: Ints) -> Floats | None:
        """Scale the weights anew for each training set, so that a penalty keeps its strength."""
        weights = self.dataset.problem.sample_weight
        return None if weights is None else scale_weights(weights[rows])

    def _hold_out_validation(self, train: Ints) -> tuple[Ints, Array]:
        """Return the positions in `train` that early stopping uses, and which are held out.

        The held-out rows are the last inner fold, which in time order is the latest. Otherwise the
        last one is taken that leaves every class to fit on.
        """
        y_true, splits = self.dataset.problem.y_true, self._split(train, N_VALIDATION_FOLDS)
        fitted, held_out = splits[-1]
        if y_true.ndim == 1:
            if not self.time_ordered:
                fitted, held_out = max(splits[::-1], key=lambda split: len(set(y_true[split[0]])))
            # No booster can score a class that it was not fitted on.
            held_out = held_out[np.isin(y_true[held_out], y_true[fitted])]
        if not len(held_out):
            raise ValueError("no training rows are left over for early stopping")
        usable = np.flatnonzero(np.isin(train, fitted) | np.isin(train, held_out))
        return usable, np.isin(train[usable], held_out)
