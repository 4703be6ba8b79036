"""The preprocessing of a training set, which the classifiers in one worker share."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from harness.arrays import Ints
from harness.data.dataset import Dataset
from harness.fitting.preprocessor import Preprocessing, has_missing_values, make_preprocessor
from harness.fitting.sklearn_internals import take_rows
from harness.fitting.spec import ClassifierSpec
from harness.options import Preprocess

_MAX_VIEWS = 4

InnerCaches = dict[int, "PreprocessingCache"]
"""The cache of each inner fold of one training set."""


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
    _inner: InnerCaches = field(default_factory=dict)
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

    def get_inner_caches(self, train: Ints) -> InnerCaches:
        """Return what the candidates of a search in this training set share."""
        self._move_to(train)
        return self._inner

    def _move_to(self, train: Ints) -> None:
        if self._train is None or not np.array_equal(train, self._train):
            self._train, self._fitted, self._inner = train, {}, {}

    @cached_property
    def _needs_no_imputer(self) -> bool:
        features = self.dataset.features
        return not (sparse.issparse(features) or has_missing_values(features))

    def get(
        self, options: Preprocessing, train: Ints, pairwise: bool = False, *, is_kept: bool = False
    ) -> PreprocessedData:
        """Return the preprocessing of these training rows, and fit it if it is new.

        With `pairwise` the columns stand for rows, and only those of training rows are kept.
        Where no value is missing, only a model that `is_kept` for new rows gets an imputer.
        """
        self._move_to(train)
        if isinstance(options, Preprocess) and not is_kept and self._needs_no_imputer:
            options = replace(options, impute="none")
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
