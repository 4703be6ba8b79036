"""What can be learned about an estimator before it is fitted."""

from collections.abc import Iterator, Mapping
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
_CATEGORY_ARGUMENTS = (
    *("categorical_features", "categorical_feature", "feature_types"),
    *("cat_features", "text_features", "embedding_features"),
)
"""Arguments that say which columns are not numbers."""
_COLUMN_ARGUMENTS = (
    *("monotonic_cst", "interaction_cst", "monotone_constraints", "interaction_constraints"),
    *("ignored_features", "feature_weights"),
)
"""Other arguments that refer to columns, by name or by position."""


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
                visit(_get_arguments(value))

    visit(estimator)
    return list(found.values())


def _get_arguments(estimator: Any) -> dict[str, Any]:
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
    inner = estimator.estimator if _is_search(estimator) else last_step(estimator)
    try:
        tags = get_tags(estimator)
        if tags.classifier_tags and tags.classifier_tags.multi_label:
            return True
        if inner is estimator:
            return bool(tags.target_tags.multi_output)
    except AttributeError:
        pass
    return inner is not estimator and is_multilabel(inner)


def _is_search(estimator: Any) -> bool:
    arguments = _get_arguments(estimator)
    return "estimator" in arguments and not {"param_grid", "param_distributions"}.isdisjoint(
        arguments
    )


def _is_from_sklearn(estimator: Any) -> bool:
    return type(estimator).__module__.partition(".")[0] == "sklearn"


def may_have(estimator: Any, method: str) -> bool:
    """Whether it has a method such as `predict_proba`, or may gain it by being fitted.

    A search may choose other arguments, and a stack makes its default final estimator in `fit`.
    Nothing is assumed about estimators from outside scikit-learn.
    """
    return hasattr(estimator, method) or any(
        _is_search(part) or not _is_from_sklearn(part) or "final_estimator" in _get_arguments(part)
        for part in list_estimators(last_step(estimator), frozen=False)
    )


def _contains(estimator: Any, *endings: str) -> bool:
    """Whether the name of its class, or of a nested estimator's, has one of these endings."""
    return any(type(part).__name__.endswith(endings) for part in list_estimators(estimator))


def encodes_columns(estimator: Any) -> bool:
    """Whether it encodes categories or text itself, and so wants the columns as they are."""
    return _contains(estimator, *_ENCODERS, "Vectorizer")


def names_columns(estimator: Any) -> bool:
    """Whether it says which columns are categories, or knows columns by their names."""
    if any(True for _ in _find_values(estimator, _CATEGORY_ARGUMENTS)):
        return True
    frozen = (part for part in list_estimators(estimator) if isinstance(part, FrozenEstimator))
    if any(hasattr(part, "feature_names_in_") for part in frozen):
        return True
    return any(map(_holds_names, _find_values(estimator, _COLUMN_ARGUMENTS)))


def depends_on_layout(estimator: Any) -> bool:
    """Whether it is tied to the columns' positions, by an argument or by being fitted already."""
    has_positions = any(True for _ in _find_values(estimator, _COLUMN_ARGUMENTS))
    return has_positions or is_frozen(estimator)


def is_frozen(estimator: Any) -> bool:
    """Whether it holds a fitted estimator that is never refitted."""
    return any(isinstance(part, FrozenEstimator) for part in list_estimators(estimator))


def _find_values(estimator: Any, names: tuple[str, ...]) -> Iterator[Any]:
    """Yield these arguments' values wherever they are set. A word such as "auto" is no value."""
    for part in list_estimators(estimator):
        for name, value in _get_arguments(part).items():
            if name in names and value is not None and not isinstance(value, str):
                yield value


def _holds_names(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple | set):
        return any(map(_holds_names, value))
    return isinstance(value, str)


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
