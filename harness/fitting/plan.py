"""A classifier's options, checked against the data and settled before any fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

from harness.data.dataset import Dataset
from harness.errors import HarnessError
from harness.fitting import estimators
from harness.fitting.decisions import Rule
from harness.fitting.preprocessing import stays_sparse
from harness.fitting.search import Search
from harness.metrics.metric import Needs
from harness.options import Classifier, Options, Preprocess, Tune

WRAPPERS = {"ovr": OneVsRestClassifier, "ovo": OneVsOneClassifier}


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """How to fit one classifier. With `preprocess` None, it gets the columns as they are."""

    estimator: Any
    preprocess: Preprocess | None
    multiclass: str
    search: Search | None

    @classmethod
    def of(
        cls,
        name: str,
        classifier: Classifier,
        dataset: Dataset,
        options: Options,
        metric_of: Callable[[str | None], Any],
    ) -> Self:
        estimator, problem = classifier.estimator, dataset.problem
        estimators.check(name, estimator)
        multiclass = classifier.multiclass
        if problem.multilabel and multiclass == "ovo":
            raise HarnessError(
                "one-vs-one does not apply to multi-label data.",
                f"Set classifiers.{name}.multiclass=ovr.",
            )
        if problem.multilabel and not estimators.is_multilabel(estimator):
            multiclass = "ovr"
        search = None
        if classifier.tune is not None and classifier.tune != Tune():
            rule = Rule.of(options.threshold, problem)
            search = Search.of(
                name, classifier.tune, estimator, problem, metric_of(classifier.tune.metric), rule
            )
        return cls(
            estimator=estimator,
            preprocess=_settled(classifier, dataset),
            multiclass=multiclass,
            search=search,
        )

    def build(self, arguments: dict[str, Any], seed: int) -> Any:
        """Return a fresh estimator with these arguments, seeded and wrapped."""
        estimator = estimators.with_arguments(self.estimator, arguments)
        estimator = estimators.seeded(estimator, seed)
        return WRAPPERS[self.multiclass](estimator) if self.multiclass in WRAPPERS else estimator

    def gives(self, needs: Needs) -> bool:
        methods = {"decisions": "predict", "scores": "decision_function"}
        estimator = self.build({}, 0)
        return hasattr(estimator, "predict_proba") or hasattr(estimator, methods.get(needs, ""))

    @property
    def fits_per_split(self) -> int:
        return 1 + (self.search.size * self.search.folds if self.search else 0)


def _settled(classifier: Classifier, dataset: Dataset) -> Preprocess | None:
    estimator, given = classifier.estimator, classifier.preprocess
    if given == "none" or (given == "auto" and estimators.prepares_columns(estimator)):
        return None
    options = given if isinstance(given, Preprocess) else Preprocess()
    if options.impute != "auto":
        return options
    leave = estimators.handles_gaps(estimator) and not stays_sparse(dataset.features, options)
    return replace(options, impute="none" if leave else "median")
