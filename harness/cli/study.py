"""From a composed config to options, estimators and a loader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from hydra.utils import instantiate
from omegaconf import OmegaConf

from harness.cli.composition import list_own_classifiers
from harness.cli.locations import find_choices
from harness.cli.overrides import restore_columns
from harness.errors import HarnessError, one_line
from harness.fitting.boosters import LIBRARIES
from harness.fitting.configured import check_targets, restore_tuples
from harness.options import Classifier, Options, parse
from harness.options.parsing import refusal
from harness.options.presets import list_presets, read_preset


@dataclass(frozen=True)
class StudyConfig:
    """A study as its config describes it.

    Attributes:
        config: What was asked for, as plain values that run again to the same numbers.
    """

    options: Options
    classifiers: dict[str, Classifier]
    config: dict[str, Any]

    @classmethod
    def build(cls, composed: Any, overrides: Sequence[str], experiment: str | None) -> Self:
        """Check the config that Hydra composed, and make the objects that it names."""
        config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
        restore_columns(config)
        listed = config.pop("classifiers", None)
        if not isinstance(listed, dict):
            raise refusal(
                "classifiers", listed, "a list of names, as in 'classifiers=[logistic,tree]'"
            )
        listed = _select_listed(
            {str(k): v for k, v in listed.items() if v is not None}, overrides, experiment
        )
        for name in listed.keys() & LIBRARIES.keys() & set(list_own_classifiers(experiment)):
            _remove_preset_keys(name, listed[name], overrides, str(experiment))
        options = parse(Options, config)
        if isinstance(loader := options.dataset.loader, Mapping):
            loader = (
                _instantiate({**loader, "_partial_": True}, "dataset.loader")
                if loader.get("_target_")
                else None
            )
            options = replace(options, dataset=replace(options.dataset, loader=loader))
        classifiers = {name: _build_classifier(name, given) for name, given in listed.items()}
        return cls(options, classifiers, config | {"classifiers": listed})


def _select_listed(
    classifiers: dict[str, Any], overrides: Sequence[str], experiment: str | None
) -> dict[str, Any]:
    """Let `classifiers=[...]` on the command line replace the experiment's list.

    Hydra alone would keep the classifiers that the experiment's own file defines.
    `+classifiers=[...]` adds to the list instead.
    """
    lists = [word for word in overrides if word.lstrip("+").startswith("classifiers=")]
    if all(word.startswith("+") for word in lists):
        return classifiers
    asked = [name.strip("[]'\" ") for word in lists for name in word.partition("=")[2].split(",")]
    dropped = set(list_own_classifiers(experiment)) - set(asked)
    order = dict.fromkeys([*asked, *classifiers])
    return {
        name: classifiers[name] for name in order if name in classifiers and name not in dropped
    }


def _remove_preset_keys(name: str, merged: Any, overrides: Sequence[str], experiment: str) -> None:
    """Keep an experiment's own `lightgbm`, `xgboost` or `catboost` apart from the preset.

    Hydra merges the two once `classifiers=[...]` names it, which would change its preprocessing.
    """
    config: Any = OmegaConf.to_container(OmegaConf.load(find_choices("experiment")[experiment]))
    own = config["classifiers"][name]
    is_whole = isinstance(own, dict) and "_target_" in (own.get("estimator") or ())
    is_built_in = find_choices("classifiers")[name] == list_presets()[name]
    if not is_whole or not is_built_in or name in str(config.get("defaults")):
        return
    if not isinstance(preprocess := merged.get("preprocess"), dict):
        return
    for key in read_preset(name)["preprocess"].keys() - set(own.get("preprocess") or ()):
        if not any(f"classifiers.{name}" in word and key in word for word in overrides):
            preprocess.pop(key, None)
    if not preprocess and "preprocess" not in own:
        del merged["preprocess"]


def _build_classifier(name: str, given: Any) -> Classifier:
    key = f"classifiers.{name}"
    if not isinstance(given, Mapping):
        raise refusal(key, given, "a mapping with an estimator")
    classifier = parse(Classifier, given, f"{key}.")
    if not isinstance(classifier.estimator, Mapping) or not classifier.estimator.get("_target_"):
        listing = (
            ""
            if name == "custom"
            else f"Add it to the list, as in 'classifiers=[{name}]', or define it. "
        )
        raise HarnessError(
            f'the classifier "{name}" has no estimator.',
            f"{listing}Set {key}.estimator._target_ to a class, as in sklearn.svm.LinearSVC.",
        )
    estimator = _instantiate(classifier.estimator, f"{key}.estimator")
    if hasattr(estimator, "get_params"):
        restore_tuples(estimator)
    tune = classifier.tune and replace(
        classifier.tune, space=_instantiate(classifier.tune.space, f"{key}.tune.space")
    )
    return replace(classifier, estimator=estimator, tune=tune)


def _instantiate(node: Mapping[str, Any], key: str) -> Any:
    checked = check_targets(node, key)
    try:
        return instantiate(checked, _convert_="all")
    except Exception as error:
        cause = one_line(error.__cause__ or error)
        raise HarnessError(f"cannot make {key}: {cause}", "Mend its arguments.") from error
