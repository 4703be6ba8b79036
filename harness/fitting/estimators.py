"""What can be learned about an estimator before it is fitted."""

from typing import Any

from sklearn.base import clone, is_regressor
from sklearn.utils import InputTags, get_tags

from harness.errors import HarnessError, one_line

_ENCODERS = ("ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder")


def list_estimators(estimator: Any) -> list[Any]:
    """Return the estimator and every estimator nested in it."""
    nested = estimator.get_params(deep=True).values()
    return [
        estimator,
        *(part for part in nested if hasattr(part, "fit") and not isinstance(part, type)),
    ]


def input_tags(estimator: Any) -> InputTags:
    """Return what the estimator declares about its input, or the defaults if it has no tags."""
    try:
        return get_tags(estimator).input_tags
    except AttributeError:
        return InputTags()


def is_multilabel(estimator: Any) -> bool:
    """Whether it declares that it can predict several labels at once."""
    try:
        return bool(get_tags(estimator).classifier_tags.multi_label)
    except AttributeError:
        return False


def _contains(estimator: Any, *endings: str) -> bool:
    """Whether the name of its class, or of a nested estimator's, has one of these endings."""
    return any(type(part).__name__.endswith(endings) for part in list_estimators(estimator))


def encodes_columns(estimator: Any) -> bool:
    """Whether it encodes categories or text itself, and so wants the columns as they are."""
    return _contains(estimator, *_ENCODERS, "Vectorizer")


def handles_missing_values(estimator: Any) -> bool:
    """Whether it accepts NaN or has an imputer of its own."""
    return input_tags(estimator).allow_nan or _contains(estimator, "Imputer")


def needs_documents(estimator: Any) -> bool:
    """Whether it takes a one-dimensional sequence of texts instead of a table."""
    return _contains(estimator, "Vectorizer") and not _contains(estimator, "ColumnTransformer")


def needs_encoded_labels(estimator: Any) -> bool:
    """Whether it takes no labels but 0, 1, 2 and so on, as XGBoost does."""
    modules = (
        base.__module__ for part in list_estimators(estimator) for base in type(part).__mro__
    )
    return any(module.startswith("xgboost") for module in modules)


def clone_with(estimator: Any, params: dict[str, Any]) -> Any:
    """Return an unfitted copy with these arguments set."""
    fresh = clone(estimator)
    return fresh.set_params(**clone(params, safe=False)) if params else fresh


def set_seed(estimator: Any, seed: int) -> Any:
    """Give `seed` to every `random_state` that the user left unset."""
    unset = (key for key, value in estimator.get_params().items() if value is None)
    seeds = {key: seed for key in unset if key.rpartition("__")[2] == "random_state"}
    return estimator.set_params(**seeds) if seeds else estimator


def check_classifier(name: str, estimator: Any, key: str = "estimator") -> None:
    """Refuse anything but a classifier, and argument values that scikit-learn will reject."""
    lacking = [
        method for method in ("fit", "predict", "get_params") if not hasattr(estimator, method)
    ]
    if lacking or isinstance(estimator, type):
        cause = f"it has no {lacking[0]} method" if lacking else "it is a class, not an instance"
        raise HarnessError(
            f'"{name}" is no scikit-learn classifier: {cause}.',
            "Give an estimator such as LogisticRegression(); your own can extend BaseEstimator.",
        )
    try:
        regressor = is_regressor(estimator)
    except AttributeError:
        regressor = False
    if regressor:
        raise HarnessError(f'"{name}" is a regressor.', "Give a classifier.")
    try:
        for part in list_estimators(clone(estimator)):
            if hasattr(part, "_parameter_constraints"):
                part._validate_params()
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        cause = one_line(error).removeprefix("InvalidParameterError: ")
        raise HarnessError(f'"{name}": {cause}', f"Mend classifiers.{name}.{key}.") from error
