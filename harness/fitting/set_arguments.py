"""Which of an estimator's arguments its user has set."""

import inspect
from typing import Any


def list_set_arguments(estimator: Any) -> list[str]:
    """Return the keys of `get_params(deep=True)` that hold a step, or differ from their default."""
    params, found = estimator.get_params(deep=True), []
    for key, value in params.items():
        path, _, name = key.rpartition("__")
        owner = type(params.get(path, estimator))
        parameter = inspect.signature(owner.__init__).parameters.get(name)
        default = None if parameter is None else parameter.default
        if hasattr(value, "fit") or repr(value) != repr(default):
            found.append(key)
    return found
