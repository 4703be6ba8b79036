"""A classifier's options, checked against the data and settled before any fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

from harness.arrays import Array, Floats
from harness.data.dataset import Dataset
from harness.decisions import DecisionPolicy
from harness.errors import HarnessError
from harness.fitting import arguments, early_stopping, estimators, weighting
from harness.fitting.calibrator import N_CALIBRATION_FOLDS
from harness.fitting.input_choice import (
    check_encoding,
    choose_blank_columns,
    choose_columns,
    choose_preprocessing,
    may_retry_unchanged,
    require_square,
)
from harness.fitting.preprocessor import Preprocessing
from harness.fitting.search import Search
from harness.metrics.metric import Needs
from harness.options import Classifier, Options, Preprocess, Tune

_WRAPPERS = {"ovr": OneVsRestClassifier, "ovo": OneVsOneClassifier}
_METHODS = {
    "decisions": ["predict_proba", "predict"],
    "scores": ["predict_proba", "decision_function"],
    "probabilities": ["predict_proba"],
}


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierSpec:
    """How to fit one classifier.

    Attributes:
        preprocess: If None, it gets the columns as they are.
        is_pairwise: Whether it takes a precomputed kernel or distances, with a column for each row.
        may_retry_unchanged: Whether an estimator that refuses what harness made of the columns is
            fitted again on the caller's own. The two then differ in form only.
        keeps_frame: Whether a frame of one column stays a frame, even for a vectorizer. It is set
            for that second attempt.
        blank_columns: The IDs among the caller's own columns in which it gets only zeros.
        columns: The features that it is given, if not all of them.
        calibrate: How its scores are turned into probabilities, if they are.
        wants_weights: Whether the rows have sampling weights, and the user lets it use them.
        takes_weights: Whether the estimator is fitted with them.
    """

    estimator: Any
    preprocess: Preprocessing = None
    multiclass: str = "native"
    search: Search | None = None
    is_pairwise: bool = False
    may_retry_unchanged: bool = False
    keeps_frame: bool = False
    blank_columns: tuple[Any, ...] = ()
    columns: tuple[str, ...] | None = None
    calibrate: str | None = None
    wants_weights: bool = False
    takes_weights: bool = False

    @classmethod
    def of(
        cls,
        name: str,
        classifier: Classifier,
        dataset: Dataset,
        options: Options,
        metric_entry: Callable[[str | None], Any],
    ) -> Self:
        """Check a classifier's options, and replace each `auto` by what it means for this data.

        `metric_entry` finds the entry of `metrics` that `tune.metric` names.
        """
        arguments.check_classifier(name, classifier.estimator)
        if columns := choose_columns(name, classifier, dataset):
            dataset = dataset.with_features(columns)
        estimator, problem = arguments.make_cloneable(classifier.estimator), dataset.problem
        multiclass = classifier.multiclass
        if problem.multilabel and multiclass == "ovo":
            raise HarnessError(
                "one-vs-one does not apply to multi-label data.",
                f"Set classifiers.{name}.multiclass=ovr.",
            )
        if problem.multilabel and not estimators.is_multilabel(estimator):
            multiclass = "ovr"
        search = None
        if (tune := classifier.tune) is not None and tune != Tune():
            policy = DecisionPolicy.of(options.threshold, problem)
            search = Search.of(name, tune, estimator, problem, metric_entry(tune.metric), policy)
        variants = [estimator, *(search.list_variants(estimator) if search else [])]
        is_pairwise = any(estimators.input_tags(variant).pairwise for variant in variants)
        if is_pairwise and options.final_test.is_set:
            raise HarnessError(
                f'"{name}" takes a precomputed kernel or distances, whose columns would show the '
                "study the rows of the final test.",
                "Leave final_test out, or give the features themselves.",
            )
        if is_pairwise:
            require_square(name, dataset)
            classifier = replace(classifier, preprocess="none")
        check_encoding(name, classifier)
        wants_weights = classifier.weighted and problem.sample_weight is not None
        # One-vs-one gives each model some of the rows, and does not say which.
        takes_weights = wants_weights and multiclass != "ovo"
        spec = cls(
            estimator=estimator,
            preprocess=choose_preprocessing(classifier, dataset),
            multiclass=multiclass,
            search=search,
            is_pairwise=is_pairwise,
            may_retry_unchanged=may_retry_unchanged(classifier, variants, dataset),
            blank_columns=choose_blank_columns(classifier, dataset),
            columns=columns,
            wants_weights=wants_weights,
            takes_weights=takes_weights and all(map(weighting.find_argument, variants)),
        )
        if classifier.calibrate and not spec.may_provide("scores"):
            raise HarnessError(
                f'"{name}" gives only labels, so it has no scores to calibrate.',
                f"Remove classifiers.{name}.calibrate.",
            )
        return replace(spec, calibrate=classifier.calibrate)

    def view(self, dataset: Dataset) -> Dataset:
        """Return the data set with only the features that this classifier is given."""
        return dataset if self.columns is None else dataset.with_features(self.columns)

    @property
    def is_weighted(self) -> bool:
        """Whether its probabilities are fitted with the sampling weights."""
        return self.takes_weights or (self.wants_weights and self.calibrate is not None)

    def build(
        self,
        params: dict[str, Any],
        seed: int,
        categories: Sequence[str] = (),
        is_validation: Array | None = None,
        sample_weight: Floats | None = None,
    ) -> Any:
        """Return an unfitted estimator with these arguments, seeded and wrapped.

        Args:
            categories: The columns that boosters are to treat as categories.
            is_validation: For each training row, whether it is held out for early stopping.
            sample_weight: The training rows' weights, which one-vs-rest cannot pass on itself.
        """
        estimator = arguments.set_defaults(arguments.clone_with(self.estimator, params), seed)
        if categories and not estimators.encodes_columns(estimator):
            for booster, library in arguments.list_boosters(estimator):
                library.declare_categories(booster, list(categories))
        if is_validation is not None:
            estimator = early_stopping.EarlyStopper(estimator, is_validation)
        if sample_weight is not None and self.multiclass == "ovr":
            estimator = weighting.WeightedFit(estimator, sample_weight)
        return _WRAPPERS[self.multiclass](estimator) if self.multiclass in _WRAPPERS else estimator

    def stops_early(self, params: dict[str, Any]) -> bool:
        """Whether the estimator with these arguments is given validation rows."""
        estimator = arguments.clone_with(self.estimator, params) if params else self.estimator
        return self.gets_validation_rows(estimator)

    def gets_validation_rows(self, estimator: Any) -> bool:
        """Whether this variant of the estimator stops early on rows that harness holds out."""
        # One-vs-one gives each model some of the rows, and does not say which.
        return self.multiclass != "ovo" and early_stopping.stops_early(estimator)

    def list_variants(self) -> list[Any]:
        """Return the estimator as it is fitted: itself, or with each value that tuning tries."""
        return self.search.list_variants(self.estimator) if self.search else [self.estimator]

    def provides(self, needs: Needs) -> bool:
        """Say whether the unfitted estimator has the kind of output that a metric needs."""
        estimator, needs = self.build({}, 0), self._before_calibration(needs)
        return any(hasattr(estimator, method) for method in _METHODS[needs])

    def may_provide(self, needs: Needs) -> bool:
        """Say whether it has that kind of output, or may have it once it is tuned and fitted."""
        needs = self._before_calibration(needs)
        wrap = _WRAPPERS.get(self.multiclass, lambda estimator: estimator)
        variants = [wrap(variant) for variant in self.list_variants()]
        return any(estimators.may_have(one, name) for one in variants for name in _METHODS[needs])

    def _before_calibration(self, needs: Needs) -> Needs:
        return "scores" if self.calibrate and needs == "probabilities" else needs

    @property
    def has_native_categories(self) -> bool:
        return isinstance(self.preprocess, Preprocess) and self.preprocess.encode == "native"

    @property
    def n_fits_per_split(self) -> int:
        """How many models are fitted for one split, those of the search included."""
        n_searched = self.search.n_candidates * self.search.tune.folds if self.search else 0
        return 1 + n_searched + (N_CALIBRATION_FOLDS if self.calibrate else 0)
