"""Estimators as a config describes them: a `_target_` with its arguments.

The command line has Hydra make the objects. Python makes those of the presets here, without it.
"""

import difflib
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harness.errors import HarnessError, one_line, unknown
from harness.fitting.boosters import LIBRARIES, find_library
from harness.fitting.boosters.base import list_constructor_arguments
from harness.fitting.estimators import list_estimators
from harness.options import Classifier, parse
from harness.options.presets import read_preset

_DIRECTIVES = ("_target_", "_args_", "_partial_", "_convert_", "_recursive_")
_TYPO_SIMILARITY = 0.88


def build_preset(name: str, preset: str, changes: Mapping[str, Any]) -> Classifier:
    """Make the classifier `name` from a preset. `changes` apply as on the command line."""
    config, key = read_preset(preset), f"classifiers.{name}"
    arguments = dict(config["estimator"])
    estimator_class = _import_target(arguments.pop("_target_"), f"{key}.estimator")
    if config.get("preprocess") == "none":
        # The command line has only typed columns to pass on, and Python must give the same.
        config["preprocess"] = "typed"
    for field, change in changes.items():
        are_mappings = isinstance(change, Mapping) and isinstance(config.get(field), Mapping)
        config[field] = {**config[field], **change} if are_mappings else change
    estimator = estimator_class(**arguments)
    restore_tuples(estimator)
    return replace(parse(Classifier, config, f"{key}."), estimator=estimator)


def check_targets(node: Any, key: str) -> Any:
    """Refuse a wrong path or argument, with the right one as a hint, and return the node.

    In what is returned, the arguments of boosters have the names by which they take effect.
    """
    if isinstance(node, list):
        return [check_targets(child, f"{key}.{index}") for index, child in enumerate(node)]
    if not isinstance(node, Mapping):
        return node
    checked = {name: check_targets(child, f"{key}.{name}") for name, child in node.items()}
    if (path := checked.get("_target_")) is None:
        return checked
    target = _import_target(str(path), key)
    _check_arguments(target, [str(name) for name in checked if name not in _DIRECTIVES], key)
    library = find_library(target)
    return library.rename(target, checked) if library else checked


def _import_target(path: str, key: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        module = path.partition(".")[0]
        if isinstance(error, ModuleNotFoundError) and error.name == module and module in LIBRARIES:
            raise HarnessError(
                f"{key} needs {module}, which is not installed.",
                f"Install harness with its extra [boosters], or run: pip install {module}",
            ) from error
        raise HarnessError(
            f'cannot import "{path}": {one_line(error)}',
            f"Set {key}._target_ to module.Name, with the module installed or in this folder.",
        ) from error


def _check_arguments(target: Any, arguments: list[str], key: str) -> None:
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):
        return
    known = [one.name for one in parameters if one.kind is not one.VAR_KEYWORD]
    takes_any, passed_on = len(known) < len(parameters), list[str]()
    if takes_any and isinstance(target, type) and hasattr(target, "get_params"):
        # Such an estimator hands further keywords to its base classes or to its library.
        known, library = list_constructor_arguments(target), find_library(target)
        passed_on = (library.list_arguments(target) if library else None) or []
    for name in (name for name in arguments if name not in known and name not in passed_on):
        # Where any keyword is taken, only a likely typo is refused: a list may be incomplete.
        if not takes_any or difflib.get_close_matches(name, known, cutoff=_TYPO_SIMILARITY):
            raise unknown(f"argument in {key}:", name, dict.fromkeys([*known, *passed_on]))


def restore_tuples(estimator: Any) -> None:
    """YAML has only lists, and scikit-learn insists on a tuple for the likes of `ngram_range`."""
    for part in list_estimators(estimator, frozen=False):
        for name, parameter in inspect.signature(type(part)).parameters.items():
            if isinstance(parameter.default, tuple) and isinstance(getattr(part, name, None), list):
                setattr(part, name, tuple(getattr(part, name)))
