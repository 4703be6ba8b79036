"""The settings of `sklearn.set_config` that change what a transformer returns."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import sklearn

_DEFAULT_OUTPUT = {
    "transform_output": "default",
    "sparse_interface": "spmatrix",
    "array_api_dispatch": False,
}


def get_output_config() -> dict[str, Any]:
    """Return the settings in force."""
    return {key: value for key, value in sklearn.get_config().items() if key in _DEFAULT_OUTPUT}


def output_config(settings: Mapping[str, Any]) -> AbstractContextManager[None]:
    """Apply those of the settings that this version of scikit-learn has."""
    known = sklearn.get_config()
    context: AbstractContextManager[None] = sklearn.config_context(
        **{key: value for key, value in settings.items() if key in known}
    )
    return context


def default_output() -> AbstractContextManager[None]:
    """Have transformers return NumPy arrays and SciPy matrices, whatever the caller has set."""
    return output_config(_DEFAULT_OUTPUT)
