"""What can be learned about an estimator before it is fitted."""

from typing import Any

from sklearn.base import clone, is_regressor
from sklearn.utils import InputTags, get_tags

from harness.errors import HarnessError, one_line

_PREPARES_COLUMNS = ("ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder")


def parts(estimator: Any) -> list[Any]:
    """Return the estimator and every estimator nested in it."""
    nested = estimator.get_params(deep=True).values()
    return [
        estimator,
        *(part for part in nested if hasattr(part, "fit") and not isinstance(part, type)),
    ]


def accepts(estimator: Any) -> InputTags:
    try:
        return get_tags(estimator).input_tags
    except AttributeError:
        return InputTags()


def is_multilabel(estimator: Any) -> bool:
    try:
        return bool(get_tags(estimator).classifier_tags.multi_label)
    except AttributeError:
        return False


def _has(estimator: Any, *endings: str) -> bool:
    return any(type(part).__name__.endswith(endings) for part in parts(estimator))


def prepares_columns(estimator: Any) -> bool:
    """Whether it encodes categories or text itself, and so wants the columns as they are."""
    return _has(estimator, *_PREPARES_COLUMNS, "Vectorizer")


def handles_gaps(estimator: Any) -> bool:
    return accepts(estimator).allow_nan or _has(estimator, "Imputer")


def wants_one_text(estimator: Any) -> bool:
    return _has(estimator, "Vectorizer") and not _has(estimator, "ColumnTransformer")


def wants_codes(estimator: Any) -> bool:
    """Whether it takes no labels but 0, 1, 2 and so on, as XGBoost does."""
    modules = (base.__module__ for part in parts(estimator) for base in type(part).__mro__)
    return any(module.startswith("xgboost") for module in modules)


def with_arguments(estimator: Any, arguments: dict[str, Any]) -> Any:
    """Return an unfitted copy with these arguments set."""
    fresh = clone(estimator)
    return fresh.set_params(**clone(arguments, safe=False)) if arguments else fresh


def seeded(estimator: Any, seed: int) -> Any:
    """Give `seed` to every `random_state` that the user left unset."""
    unset = (key for key, value in estimator.get_params().items() if value is None)
    seeds = {key: seed for key in unset if key.rpartition("__")[2] == "random_state"}
    return estimator.set_params(**seeds) if seeds else estimator


def check(name: str, estimator: Any, key: str = "estimator") -> None:
    """Refuse what is no classifier, and argument values that scikit-learn will reject."""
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
        for part in parts(clone(estimator)):
            if hasattr(part, "_parameter_constraints"):
                part._validate_params()
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        cause = one_line(error).removeprefix("InvalidParameterError: ")
        raise HarnessError(f'"{name}": {cause}', f"Mend classifiers.{name}.{key}.") from error
