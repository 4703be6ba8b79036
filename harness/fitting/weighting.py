"""Giving sampling weights to an estimator's `fit`."""

from typing import Any, Self

import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from harness.arrays import Array, Floats
from harness.fitting import estimators

_ARGUMENT = "sample_weight"
_ENSEMBLES = ("VotingClassifier", "StackingClassifier")
"""Meta-estimators that call the `fit` of each estimator in them with their weights."""
_WRAPPERS = ("BaggingClassifier", "CalibratedClassifierCV", "MultiOutputClassifier")
"""Meta-estimators that may fail or warn unless the inner estimator's `fit` names the weights."""


def find_argument(estimator: Any) -> str | None:
    """Return the argument of `fit` that takes the weights, or None if it cannot use any.

    In a pipeline they go to the last step.
    """
    if isinstance(estimator, FrozenEstimator):
        return None
    if isinstance(estimator, Pipeline):
        # A sampler, as in imbalanced-learn's pipeline, would part the rows from their weights.
        if any(hasattr(step, "fit_resample") for _, step in estimator.steps):
            return None
        name, last = estimator.steps[-1]
        argument = find_argument(last)
        return argument and f"{name}__{argument}"
    given = estimators.get_arguments(estimator)
    if estimators.is_search(estimator):
        # A grid may put other classifiers in the place of the one that it was given.
        grid = given.get("param_grid", given.get("param_distributions"))
        others = [one for one in estimators.list_estimators(grid) if hasattr(one, "predict")]
        takes = all(find_argument(one) == _ARGUMENT for one in others)
        return find_argument(given["estimator"]) if takes else None
    kinds = {kind.__name__ for kind in type(estimator).__mro__}
    if kinds.intersection(_ENSEMBLES):
        parts = [*(part for _, part in given.get("estimators", ())), given.get("final_estimator")]
        takes = all(find_argument(part) == _ARGUMENT for part in parts if hasattr(part, "fit"))
        return _ARGUMENT if takes else None
    inner = given.get("estimator") if kinds.intersection(_WRAPPERS) else None
    takes = all(has_fit_parameter(one, _ARGUMENT) for one in (estimator, inner) if one is not None)
    return _ARGUMENT if takes else None


def fit_with_weights(estimator: Any, X: Any, y: Array, sample_weight: Floats | None) -> None:
    """Fit the estimator. If there are weights, `find_argument` must have found a way in."""
    if sample_weight is None:
        estimator.fit(X, y)
        return
    # With routing turned on, scikit-learn refuses weights that no step has asked for.
    with sklearn.config_context(enable_metadata_routing=False):
        estimator.fit(X, y, **{str(find_argument(estimator)): sample_weight.copy()})


class WeightedFit(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator with its weights, for one-vs-rest, which gives every label the same rows."""

    def __init__(self, estimator: Any, sample_weight: Floats) -> None:
        self.estimator = estimator
        self.sample_weight = sample_weight

    def fit(self, X: Any, y: Array) -> Self:
        self.estimator_ = clone(self.estimator)
        fit_with_weights(self.estimator_, X, y, self.sample_weight)
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Any) -> Any:
        return self.estimator_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self.estimator_.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self.estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = estimators.input_tags(self.estimator)
        return tags
