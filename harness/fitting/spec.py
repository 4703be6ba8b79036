"""A classifier's options, checked against the data and settled before any fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.base import clone
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

from harness.arrays import Array, Floats
from harness.benchmark import ClassifierInfo, TuningInfo
from harness.cautions import Caution
from harness.data.dataset import Dataset
from harness.decisions import DecisionPolicy
from harness.errors import HarnessError, listing, nearest
from harness.fitting import arguments, column_references, early_stopping, estimators, weighting
from harness.fitting.calibrator import N_CALIBRATION_FOLDS
from harness.fitting.input_choice import (
    check_encoding,
    choose_blank_columns,
    choose_columns,
    choose_preprocessing,
    list_id_columns,
    may_retry_unchanged,
    require_square,
)
from harness.fitting.preprocessor import Preprocessing, columns_by_role, is_numeric
from harness.fitting.search import Search
from harness.metrics.metric import Needs
from harness.options import Classifier, Options, Preprocess, Tune
from harness.plain import plain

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
        return self._gets_validation_rows(estimator)

    def _gets_validation_rows(self, estimator: Any) -> bool:
        # One-vs-one gives each model some of the rows, and does not say which.
        return self.multiclass != "ovo" and early_stopping.stops_early(estimator)

    def _list_variants(self) -> list[Any]:
        """Return the estimator as it is fitted: itself, or with each value that tuning tries."""
        return self.search.list_variants(self.estimator) if self.search else [self.estimator]

    def _has_unreachable_booster(self) -> bool:
        """Whether a booster asks to stop early where harness cannot give it validation rows."""
        return any(
            not (self._gets_validation_rows(variant) and booster is estimators.last_step(variant))
            for variant in self._list_variants()
            for booster, _ in arguments.list_boosters(variant)
            if early_stopping.stops_early(booster)
        )

    def provides(self, needs: Needs) -> bool:
        """Say whether the unfitted estimator has the kind of output that a metric needs."""
        estimator, needs = self.build({}, 0), self._before_calibration(needs)
        return any(hasattr(estimator, method) for method in _METHODS[needs])

    def may_provide(self, needs: Needs) -> bool:
        """Say whether it has that kind of output, or may have it once it is tuned and fitted."""
        needs = self._before_calibration(needs)
        wrap = _WRAPPERS.get(self.multiclass, lambda estimator: estimator)
        variants = [wrap(variant) for variant in self._list_variants()]
        return any(estimators.may_have(one, name) for one in variants for name in _METHODS[needs])

    def _before_calibration(self, needs: Needs) -> Needs:
        return "scores" if self.calibrate and needs == "probabilities" else needs

    @property
    def has_native_categories(self) -> bool:
        return isinstance(self.preprocess, Preprocess) and self.preprocess.encode == "native"

    def list_notices(self, name: str, dataset: Dataset) -> Iterator[str]:
        """Say where the fits differ from what the estimator may lead its user to expect."""
        dataset = self.view(dataset)
        if self.wants_weights and not self.takes_weights:
            yield f"{name} takes no sample weights, so it is fitted without them."
        if estimators.count_fitted(self.estimator) > estimators.count_fitted(clone(self.estimator)):
            yield (
                f"{name} is fitted already, and a fresh copy is fitted on each split. To test the "
                "fitted model itself on rows that it has not seen, wrap it in "
                "sklearn.frozen.FrozenEstimator."
            )
        if self._encodes(dataset.features) and column_references.lists_columns(self.estimator):
            yield (
                f"{name} refers to columns by position, and gets the numbers first and the encoded "
                "categories after them. Set preprocess=none to keep the columns as they are."
            )
        if any(map(self._gets_validation_rows, self._list_variants())):
            yield (
                f"{name} stops early, on one of {early_stopping.N_VALIDATION_FOLDS} inner folds of "
                "each training set, and is fitted on the others."
            )
        if self._has_unreachable_booster():
            yield (
                f"{name} asks for early stopping inside another estimator, where harness cannot "
                "give it validation rows. Unless that estimator does, LightGBM and XGBoost fail "
                "and CatBoost trains to the end. Use the booster alone or at the end of a "
                "pipeline, with tune in place of a search."
            )
        for booster, _ in arguments.list_boosters(self.estimator):
            if booster.get_params().get("enable_categorical") and self._encodes(dataset.features):
                yield (
                    f"{name} sets enable_categorical, but its categories are encoded first. "
                    "Set preprocess.encode=native to keep them."
                )

    def list_cautions(self, name: str, dataset: Dataset) -> Iterator[Caution]:
        """Say why the scores may not be those of the model that the user had in mind."""
        dataset = self.view(dataset)
        if ids := [
            str(column)
            for column in (list_id_columns(dataset) if self.preprocess is None else [])
            if column not in self.blank_columns
            if column_references.may_learn_from_unnamed(self.estimator, column)
        ]:
            yield Caution(
                "id_column",
                f"{name} gets X as it is, so it may learn from IDs: {listing(ids)}. List them in "
                "dataset.drop, or in dataset.numeric or .categorical if they are features.",
            )
        for booster, library in arguments.list_boosters(self.estimator):
            known = library.list_arguments(type(booster)) or []
            for argument in library.find_ignored_arguments(booster):
                reason = "It prefers the same argument by another name."
                if argument not in known:
                    guess = nearest(argument, known)
                    reason = f'Did you mean "{guess[0]}"?' if guess else "It has no such argument."
                message = f'{library.module} ignores "{argument}" in {name}. {reason}'
                yield Caution("ignored_argument", message)

    def _encodes(self, features: Any) -> bool:
        """Whether preprocessing turns some categories into numbers."""
        if not isinstance(self.preprocess, Preprocess) or self.has_native_categories:
            return False
        return not is_numeric(features) and bool(columns_by_role(features)["categorical"])

    @property
    def n_fits_per_split(self) -> int:
        """How many models are fitted for one split, those of the search included."""
        n_searched = self.search.n_candidates * self.search.tune.folds if self.search else 0
        return 1 + n_searched + (N_CALIBRATION_FOLDS if self.calibrate else 0)

    def describe(self, name: str) -> ClassifierInfo:
        """Return the description that is kept with the results."""
        given = self.estimator.get_params(deep=True)
        steps = {key: type(step).__name__ for key, step in given.items() if hasattr(step, "fit")}
        values = {key: v for key, v in given.items() if key not in steps and key != "steps"}
        params = {key: str(value) for key, value in plain(steps | values).items()}
        keys: dict[str, Any] = {
            "preprocess": self.preprocess or "none",
            "multiclass": self.multiclass,
        }
        if self.columns:
            keys["columns"] = ", ".join(self.columns)
        if self.calibrate:
            keys["calibrate"] = self.calibrate
        if self.wants_weights:
            keys["weighted"] = self.takes_weights
        tuning = None
        if self.search:
            keys["tune"] = tune = self.search.tune
            space = str(plain(tune.space))
            tuning = TuningInfo(
                space=space, trials=tune.trials, folds=tune.folds, metric=tune.metric
            )
        for key, value in plain(keys).items():
            if isinstance(value, dict):
                params |= {f"{key}.{part}": str(item) for part, item in value.items()}
            else:
                params[key] = str(value)
        return ClassifierInfo(
            name=name,
            estimator=type(self.estimator).__name__,
            params=params,
            scale=self.preprocess.scale if isinstance(self.preprocess, Preprocess) else None,
            multiclass=self.multiclass,
            tuning=tuning,
            columns=None if self.columns is None else list(self.columns),
            calibration=self.calibrate,
            weighted=self.is_weighted,
        )
