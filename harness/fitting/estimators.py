"""What can be learned about an estimator before it is fitted."""

from typing import Any

from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import InputTags, get_tags

from harness.fitting.boosters import find_library

_ENCODERS = ("ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_MAKE_ARRAYS = (
    *("AdaBoostClassifier", "BaggingClassifier", "ClassifierChain"),
    *("OneVsOneClassifier", "OutputCodeClassifier"),
)
"""Meta-estimators that turn a frame into numbers before the estimator in them sees it."""
PREDICT_MOST_PROBABLE = (
    *("DecisionTreeClassifier", "ExtraTreesClassifier", "GaussianNB", "GradientBoostingClassifier"),
    *("HistGradientBoostingClassifier", "KNeighborsClassifier", "LogisticRegression"),
    *("MLPClassifier", "RandomForestClassifier"),
)
"""scikit-learn's classes whose `predict` repeats all the work of their `predict_proba`."""


def predicts_most_probable(estimator: Any) -> bool:
    """Whether `predict` is known to give the class of highest probability. A subclass may not."""
    kind = type(estimator)
    return kind.__name__ in PREDICT_MOST_PROBABLE and kind.__module__.startswith("sklearn.")


def list_estimators(estimator: Any, *, frozen: bool = True) -> list[Any]:
    """Return the estimator and every estimator nested in it, a search's candidates included.

    Without `frozen`, those inside a FrozenEstimator are left out. Clones share them with the
    user's own object, so they must not be changed.
    """
    found: dict[int, Any] = {}

    def visit(value: Any) -> None:
        if isinstance(value, list | tuple | dict):
            for item in value.values() if isinstance(value, dict) else value:
                visit(item)
        elif hasattr(value, "fit") and not isinstance(value, type) and id(value) not in found:
            found[id(value)] = value
            if frozen or not isinstance(value, FrozenEstimator):
                visit(get_arguments(value))

    visit(estimator)
    return list(found.values())


def get_arguments(estimator: Any) -> dict[str, Any]:
    """Return its own arguments, without those of the estimators in it."""
    return dict(estimator.get_params(deep=False)) if hasattr(estimator, "get_params") else {}


def last_step(estimator: Any) -> Any:
    """Return the estimator at the end of a pipeline, or else the estimator itself."""
    while isinstance(estimator, Pipeline) and estimator.steps:
        estimator = estimator.steps[-1][1]
    return estimator


def input_tags(estimator: Any) -> InputTags:
    """Return what the estimator declares about its input, or the defaults if it has no tags."""
    try:
        return get_tags(estimator).input_tags
    except AttributeError:
        return InputTags()


def is_multilabel(estimator: Any) -> bool:
    """Whether it can predict several labels at once."""
    if isinstance(estimator, OneVsRestClassifier):
        return True
    if isinstance(estimator, DummyClassifier):
        return False  # One for each label predicts the same, and takes a single `constant`.
    # Pipelines and searches do not pass on every tag of the estimator that they hold.
    inner = estimator.estimator if is_search(estimator) else last_step(estimator)
    try:
        tags = get_tags(estimator)
        if tags.classifier_tags and tags.classifier_tags.multi_label:
            return True
        if inner is estimator:
            return bool(tags.target_tags.multi_output)
    except AttributeError:
        pass
    return inner is not estimator and is_multilabel(inner)


def is_search(estimator: Any) -> bool:
    """Whether it is a search over the arguments of another estimator."""
    arguments = get_arguments(estimator)
    return "estimator" in arguments and not {"param_grid", "param_distributions"}.isdisjoint(
        arguments
    )


def _is_from_sklearn(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] == "sklearn"


def may_have(estimator: Any, method: str) -> bool:
    """Whether it has a method such as `predict_proba`, or may gain it by being fitted.

    A search may choose other arguments, and a stack makes its default final estimator in `fit`.
    Nothing is assumed about estimators from outside scikit-learn.
    """
    return hasattr(estimator, method) or any(
        is_search(part) or not _is_from_sklearn(part) or "final_estimator" in get_arguments(part)
        for part in list_estimators(last_step(estimator), frozen=False)
    )


def _contains(estimator: Any, *endings: str) -> bool:
    """Whether the name of its class, or of a nested estimator's, has one of these endings."""
    return any(type(part).__name__.endswith(endings) for part in list_estimators(estimator))


def encodes_columns(estimator: Any) -> bool:
    """Whether it encodes categories or text itself, and so wants the columns as they are."""
    return _contains(estimator, *_ENCODERS, "Vectorizer", "FeatureHasher")


def is_plain_sklearn(estimator: Any) -> bool:
    """Whether scikit-learn's own code is all that it runs, with the arguments that it has now."""
    parts = list_estimators(estimator)
    functions = [one for part in parts for one in get_arguments(part).values() if callable(one)]
    return not any(map(is_search, parts)) and all(map(_is_from_sklearn, [*parts, *functions]))


def may_take_categories(estimator: Any) -> bool:
    """False if it is known to read a column of categories as numbers."""
    if encodes_columns(estimator):
        return True
    if _contains(estimator, *_MAKE_ARRAYS):
        return False
    is_known = all(map(_is_from_sklearn, list_estimators(estimator)))
    return not is_known or _contains(estimator, "HistGradientBoostingClassifier", "DummyClassifier")


def handles_missing_values(estimator: Any) -> bool:
    """Whether it accepts NaN or has an imputer of its own."""
    return input_tags(estimator).allow_nan or _contains(estimator, "Imputer")


def needs_documents(estimator: Any) -> bool:
    """Whether it takes a one-dimensional sequence of texts instead of a table."""
    return _contains(estimator, "Vectorizer") and not _contains(estimator, "ColumnTransformer")


def needs_encoded_labels(estimator: Any) -> bool:
    """Whether it takes no labels but 0, 1, 2 and so on, as XGBoost does."""
    libraries = map(find_library, list_estimators(estimator))
    return any(library and library.needs_encoded_labels for library in libraries)


def count_fitted(estimator: Any) -> int:
    """Count the fitted estimators in it, which as a rule have attributes that end in "_"."""

    def is_fitted(part: Any) -> bool:
        if library := find_library(part):
            return library.is_fitted(part)
        names = getattr(part, "__dict__", {})
        return any(name.endswith("_") and not name.startswith("__") for name in names)

    return sum(map(is_fitted, list_estimators(estimator)))
