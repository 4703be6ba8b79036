"""Metrics by name."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from harness.errors import HarnessError, nearest
from harness.metrics import confusion, custom, families, probability_calibration, ranking, rowwise
from harness.metrics.metric import AVERAGES, Metric
from harness.problem import Problem

ALIASES = {
    "sensitivity": "recall",
    "tpr": "recall",
    "subset_accuracy": "accuracy",
    "matthews_corrcoef": "mcc",
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "roc_auc_ovr": "roc_auc_macro",
    "roc_auc_ovr_weighted": "roc_auc_weighted",
}
BY_SCIKIT_LEARN = {
    "roc_auc_ovo": ("roc_auc_score", {"multi_class": "ovo"}),
    "roc_auc_ovo_weighted": ("roc_auc_score", {"multi_class": "ovo", "average": "weighted"}),
    "top_k_accuracy": ("top_k_accuracy_score", {}),
}
SINGLE_LABEL = (
    "accuracy",
    "error_rate",
    "balanced_accuracy",
    "precision",
    "recall",
    "specificity",
    "fpr",
    "f1",
    "mcc",
    "kappa",
    "roc_auc",
    "average_precision",
    "log_loss",
    "brier",
    "cost",
)
TWO_CLASSES = (
    "lr_positive",
    "lr_negative",
    "selection_rate",
    "calibration_slope",
    "calibration_intercept",
)
ON_REQUEST = ("ppv", "npv", "fnr", *TWO_CLASSES, *(one.example for one in families.FAMILIES))
"""The metrics that are reported only if they are named. A family is given by an example."""

MULTI_LABEL = (
    "accuracy",
    "hamming_loss",
    "precision",
    "recall",
    "f1_micro",
    "f1_macro",
    "f1_samples",
    "roc_auc",
    "average_precision",
    "label_ranking_average_precision",
    "label_ranking_loss",
    "coverage_error",
    "log_loss",
    "brier",
)


def catalogue(problem: Problem) -> dict[str, Metric]:
    """Return every built-in metric that applies to the problem."""
    modules = (rowwise, confusion, ranking, probability_calibration)
    return {metric.name: metric for module in modules for metric in module.metrics(problem)}


def find_built_in(names: Iterable[str], problem: Problem) -> dict[str, Metric | None]:
    """Return the built-in metric of each reported name, or None where it is a user's own."""
    known = catalogue(problem)

    def find(name: str) -> Metric | None:
        if name not in known and (family := families.find_family(name)):
            with suppress(HarnessError):
                return family.build(name, problem)
        return known.get(name)

    return {name: find(name) for name in names}


def defaults(problem: Problem) -> list[Metric]:
    """Return the metrics that are reported if `metrics` is not set."""
    known = catalogue(problem)
    names = MULTI_LABEL if problem.multilabel else SINGLE_LABEL
    return [known[name] for name in names if name in known]


def of_class(label: int, problem: Problem) -> list[Metric]:
    """Return the metrics that are reported for each class against the rest."""
    rates = [
        confusion.of_class(name, label) for name in ("precision", "recall", "specificity", "f1")
    ]
    areas = (ranking.of_class(name, label) for name in ranking.AREAS)
    return rates + [ranking.pool_under_prevalence(area, problem) for area in areas]


def is_custom(entry: Any) -> bool:
    """Whether an entry of `metrics` is a function of the user's, as opposed to a metric's name."""
    # No part of an import path starts with a digit, as the 05 of recall_at_fpr_0.05 does.
    return not isinstance(entry, str) or ("." in entry and not re.search(r"\.\d", entry))


def is_reserved(name: str, problem: Problem) -> bool:
    """Whether a user's metric may not have this name. It may replace one of `ON_REQUEST`."""
    stem, _, suffix = name.rpartition("_")
    return (stem if suffix in AVERAGES else name) not in ON_REQUEST and name in catalogue(problem)


def resolve(entry: Any, problem: Problem, chosen: Iterable[Metric] = ()) -> Metric:
    """Find the metric that a name, an import path, a function or a mapping stands for."""
    if is_custom(entry):
        return custom.metric(custom.CustomMetric.of(entry), problem)
    if entry in BY_SCIKIT_LEARN:
        function, arguments = BY_SCIKIT_LEARN[entry]
        scorer = custom.CustomMetric(
            function=f"sklearn.metrics.{function}", name=entry, arguments=arguments, low=0, high=1
        )
        return custom.metric(scorer, problem)
    known = catalogue(problem) | {metric.name: metric for metric in chosen}
    name = entry if entry in known else ALIASES.get(entry, entry)
    if name in known:
        return known[name]
    if family := families.find_family(name):
        return family.build(name, problem)
    if name in TWO_CLASSES:
        raise families.make_two_classes_error(name)
    if name == "cost" and not problem.multilabel:
        raise HarnessError(
            'the metric "cost" needs costs.', "Set them, as in 'dataset.costs={fn: 5, fp: 1}'."
        )
    error = _make_unknown_error(entry, list(dict.fromkeys([*known, *ON_REQUEST])))
    if name in SINGLE_LABEL + MULTI_LABEL:
        kind = "multi-label" if problem.multilabel else "single-label"
        raise HarnessError(f'the metric "{entry}" does not apply to {kind} data.', error.fix)
    raise error


def _make_unknown_error(name: str, choices: list[str]) -> HarnessError:
    """Name the nearest metrics, and list all without their averages, which would crowd the list."""
    plain = [choice for choice in choices if not choice.endswith(AVERAGES)]
    similar = nearest(name, choices if name.endswith(AVERAGES) else plain)
    guesses = " or ".join(f'"{guess}"' for guess in similar[:2])
    hint = f" Did you mean {guesses}?" if guesses else ""
    return HarnessError(
        f'unknown metric "{name}".{hint}',
        f"Choose from: {', '.join(plain)}. Many also take _macro, _weighted or _micro.",
    )
