"""The params of a run: a study's config, or a classifier's arguments, with what tuning chose."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.benchmark import TUNED, Benchmark, ClassifierResult, FitRecord
from harness.credentials import without_credentials
from harness.results import Results, labels
from harness.text import format_count, join_words
from harness.tracking.names import make_family_key, make_key, make_param_key
from harness.tracking.payload import read_index

_LIMITS = (("compare", "at_least"), ("compare", "at_most"))


def list_config(results: Results, folder: Path) -> dict[str, str]:
    """Return the config. A sweep's is what its jobs share, and the values of what was swept."""
    params = dict(_flatten(results.config))
    for job in results.jobs:
        if index := read_index(folder / job.folder):
            own = dict(_flatten(index["config"]))
            params = {name: value for name, value in params.items() if own.get(name) == value}
    params |= _list_tuned_config(results, params)
    overrides = [job.overrides for job in results.jobs]
    for name in labels.varying_keys(overrides):
        values = dict.fromkeys(without_credentials(job[name]) for job in overrides if name in job)
        params[make_param_key(f"swept.{name}")] = ", ".join(values)
    return params


def _list_tuned_config(results: Results, params: Mapping[str, str]) -> dict[str, str]:
    """Return what replaces each configured argument that tuning overrode."""
    fits: dict[str, list[FitRecord]] = defaultdict(list)
    tuned: dict[tuple[str, str], str] = {}
    for benchmark in results.benchmarks:
        for result in benchmark.classifiers.values():
            fits[result.info.name] += result.fits
            tuned |= {(result.info.name, name): TUNED for name in list_tuned(result)}
    for classifier, own in fits.items():
        tuned |= {(classifier, name): text for name, text in _describe_choices(own).items()}
    keys = {
        make_key("classifiers", classifier, "estimator", *name.split("__")): text
        for (classifier, name), text in tuned.items()
    }
    return {key: text for key, text in keys.items() if key in params}


def list_arguments(benchmark: Benchmark, classifier: str) -> dict[str, str]:
    """Return a classifier's arguments, and the swept values that set it or its benchmark apart."""
    result = benchmark.classifiers[classifier]
    arguments = result.info.params | _describe_choices(result.fits)
    shared = benchmark.sweep_point.settings if benchmark.sweep_point else {}
    settings = shared | result.info.settings
    return {make_param_key(name): text for name, text in arguments.items()} | list_swept(settings)


def list_swept(settings: Mapping[str, str]) -> dict[str, str]:
    """Return swept values by themselves, so that MLflow can plot them as numbers."""
    return {
        make_param_key(f"swept.{name}"): without_credentials(value)
        for name, value in settings.items()
    }


def list_tuned(result: ClassifierResult) -> list[str]:
    """Name the arguments whose values a search decided."""
    marked = (name for name, value in result.info.params.items() if value == TUNED)
    return list(
        dict.fromkeys([*marked, *(name for fit in result.fits for name in fit.best_params)])
    )


def _describe_choices(fits: Iterable[FitRecord]) -> dict[str, str]:
    """Give each tuned argument its value, or "21 (4 fits) and 11 (1 fit)" if the fits differ."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for fit in fits:
        for name, value in fit.best_params.items():
            counts[name][str(value)] += 1
    return {
        name: next(iter(own))
        if len(own) == 1
        else join_words(f"{value} ({format_count(n, 'fit')})" for value, n in own.most_common())
        for name, own in counts.items()
    }


def _flatten(config: Mapping[Any, Any], *path: str) -> Iterator[tuple[str, str]]:
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, *path, str(name))
        elif value is not None:
            make = make_family_key if path in _LIMITS else make_key
            yield make(*path, str(name)), str(value)
