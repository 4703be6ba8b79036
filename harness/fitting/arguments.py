"""Checking and setting the arguments of an estimator and of those nested in it."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from sklearn.base import clone, is_regressor

from harness.errors import HarnessError, one_line, unknown
from harness.fitting import estimators
from harness.fitting.boosters import find_library
from harness.fitting.boosters.base import BoosterLibrary
from harness.fitting.sklearn_internals import validate_arguments


def list_boosters(estimator: Any) -> Iterator[tuple[Any, BoosterLibrary]]:
    """Yield each LightGBM, XGBoost or CatBoost estimator that a fit trains, with its library."""
    for part in estimators.list_estimators(estimator, frozen=False):
        if library := find_library(part):
            yield part, library


def make_cloneable(estimator: Any) -> Any:
    """Return the estimator or, if it holds a CatBoost model that `clone` refuses, a mended copy."""
    if not any(library.find_uncloneable(part) for part, library in list_boosters(estimator)):
        return estimator
    estimator = deepcopy(estimator)
    for part, library in list_boosters(estimator):
        if not library.is_fitted(part):  # A fitted model refuses `set_params`.
            part.set_params(**library.find_uncloneable(part))
    return estimator


def clone_with(estimator: Any, params: dict[str, Any]) -> Any:
    """Return an unfitted copy with these arguments set."""
    fresh = clone(estimator)
    if not params:
        return fresh
    renamed = {
        name: value
        for key, value in clone(params, safe=False).items()
        for name in list_names(fresh, key)
    }
    return make_cloneable(fresh.set_params(**renamed))


def list_names(estimator: Any, key: str) -> list[str]:
    """Return the keys to set for an argument. A booster may have it by other names, which win."""
    owner, prefix, name = _locate(estimator, key)
    library = find_library(owner)
    synonyms = library.list_synonyms(name) if library else ()
    return [prefix + one for one in synonyms if one in owner.get_params()] or [key]


def _locate(estimator: Any, key: str) -> tuple[Any, str, str]:
    """Split a key such as `svc__C` into the nested estimator, the prefix and the argument."""
    path, separator, name = key.rpartition("__")
    return estimator.get_params().get(path) if path else estimator, path + separator, name


def set_defaults(estimator: Any, seed: int) -> Any:
    """Seed every `random_state` that the user left unset, and make boosters use one thread."""
    unset = (key for key, value in estimator.get_params().items() if value is None)
    seeds = {
        key: seed
        for key in unset
        if key.rpartition("__")[2] == "random_state"
        if not find_library(_locate(estimator, key)[0])  # It may have a seed by another name.
    }
    if seeds and hasattr(estimator, "set_params"):
        estimator.set_params(**seeds)
    elif "random_state" in seeds:
        estimator.random_state = seed
    for part, library in list_boosters(estimator):
        part.set_params(**library.choose_defaults(part, seed))
        library.limit_prediction_threads(part)
    return estimator


def check_tunable(name: str, estimator: Any, key: str) -> None:
    """Refuse a key of `tune.space` that is no argument of the estimator."""
    known = list(estimator.get_params())
    owner, prefix, _ = _locate(estimator, key)
    if library := find_library(owner):
        if (names := library.list_arguments(type(owner))) is None:
            return
        known += [prefix + argument for argument in names]
    if key not in known:
        raise unknown(f'argument to tune for "{name}":', key, dict.fromkeys(known))


def check_classifier(name: str, estimator: Any, key: str = "estimator") -> None:
    """Refuse anything but a classifier, and argument values that scikit-learn will reject."""
    if cause := _find_flaw(estimator):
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
        for part in estimators.list_estimators(clone(make_cloneable(estimator)), frozen=False):
            validate_arguments(part)
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        cause = one_line(error).removeprefix("InvalidParameterError: ")
        raise HarnessError(f'"{name}": {cause}', f"Mend classifiers.{name}.{key}.") from error


def _find_flaw(estimator: Any) -> str | None:
    if not hasattr(estimator, "fit"):
        return "it has no fit method"
    # A meta-estimator's class has `predict` even while an unfitted instance hides it.
    declares_predict = hasattr(type(estimators.last_step(estimator)), "predict")
    if not (hasattr(estimator, "predict") or declares_predict):
        return "it has no predict method"
    if not hasattr(estimator, "get_params"):
        return "it has no get_params method"
    return "it is a class, not an instance" if isinstance(estimator, type) else None
