"""A classifier's fits as a contender: its predictions, and the figures that need training rows."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from harness.cautions import Caution
from harness.fitting.assembly import Assembly
from harness.fitting.decisions import Rule
from harness.fitting.fit import Fit
from harness.fitting.plan import Plan
from harness.inference.point632 import b632, b632plus, no_information_loss
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric, defined_mean
from harness.metrics.rowwise import ACCURACY
from harness.options import Classifier, Options
from harness.partition import Partition, Split
from harness.predictions import Failure, Predictions
from harness.results import Entry
from harness.results.config import plain
from harness.study.analysis import Contender
from harness.study.choices import Chosen


def entry(name: str, classifier: Classifier, plan: Plan) -> Entry:
    arguments = plan.estimator.get_params(deep=True)
    flat = {
        key: value
        for key, value in arguments.items()
        if not hasattr(value, "fit") and key != "steps"
    }
    steps = {key: type(value).__name__ for key, value in arguments.items() if hasattr(value, "fit")}
    around: dict[str, Any] = {
        "preprocess": plan.preprocess or "none",
        "multiclass": plan.multiclass,
    }
    around |= {"tune": classifier.tune} if plan.search else {}
    params = {key: str(value) for key, value in plain(steps | flat).items()}
    for key, value in plain(around).items():
        parts = value.items() if isinstance(value, dict) else [("", value)]
        params |= {f"{key}.{part}".rstrip("."): str(item) for part, item in parts}
    return Entry(classifier=name, estimator=type(plan.estimator).__name__, params=params)


def contender(
    entry: Entry,
    outcomes: Mapping[Split, Fit | str],
    partition: Partition,
    chosen: Chosen,
    options: Options,
) -> Contender:
    assembly = Assembly.of(outcomes, partition, Rule.of(options.threshold, partition.problem))
    extras: dict[str, dict[str, float]] = {metric.name: {} for metric in chosen.metrics}
    trained = _on_training_rows(assembly) if options.train_scores else ()
    for metric in (ACCURACY, chosen.rank_by) if trained else ():
        if not metric.missing_input(assembly.test):
            extras.setdefault(metric.name, {})["train"] = _mean(metric, trained)
    if partition.protocol == "bootstrap" and assembly.train is not None:
        for name, figures in _point632(assembly, assembly.train, chosen):
            extras[name] |= figures

    accuracies = dict(
        zip(assembly.test.partition.splits, map(ACCURACY.value, trained), strict=False)
    )
    fits = tuple(
        {
            "repeat": split.repeat,
            "fold": split.fold,
            "seconds": fit.seconds,
            "train_accuracy": float(accuracies.get(split, np.nan)),
            "threshold": assembly.cuts[split],
            "chosen": json.dumps(fit.chosen) if fit.chosen else "",
        }
        for split in partition.splits
        if isinstance(fit := outcomes[split], Fit)
    )
    failures = tuple(
        Failure(entry.classifier, split.repeat, split.fold, cause)
        for split, cause in outcomes.items()
        if isinstance(cause, str)
    )
    return Contender(
        entry=entry, predictions=assembly.test, extras=extras, fits=fits, failures=failures
    )


def warnings(name: str, outcomes: Mapping[Split, Fit | str]) -> Iterator[Caution]:
    """Count an estimator's warnings, taking those that differ only in a number as one."""
    first: dict[str, str] = {}
    fits: Counter[str] = Counter()
    for fit in outcomes.values():
        said = {re.sub(r"[\d.]+", "", text): text for text in getattr(fit, "warnings", ())}
        fits.update(said.keys())
        first = said | first
    for kind, count in fits.items():
        yield Caution(
            "estimator_warning", f"{name} warned in {count} of {len(outcomes)} fits: {first[kind]}"
        )


def _mean(metric: Metric, outcomes: tuple[MetricInput, ...]) -> float:
    return float(defined_mean(np.array([metric.value(outcome) for outcome in outcomes])))


def _on_training_rows(assembly: Assembly) -> tuple[MetricInput, ...]:
    """Under the bootstrap every record is predicted, so the test records are taken out."""
    if assembly.train is None:
        return ()
    splits = zip(assembly.train.partition.splits, assembly.test.partition.splits, strict=True)
    return tuple(
        outcome.take(~np.isin(predicted.test, drawn.test))
        for outcome, (predicted, drawn) in zip(
            MetricInput.of(assembly.train).splits, splits, strict=True
        )
    )


def _point632(
    assembly: Assembly, on_all: Predictions, chosen: Chosen
) -> Iterator[tuple[str, dict[str, float]]]:
    tested, everywhere = MetricInput.of(assembly.test).splits, MetricInput.of(on_all).splits
    refit = assembly.refit and MetricInput.of(assembly.refit)
    for metric in chosen.metrics:
        if metric.missing_input(assembly.test):
            continue
        pairs = zip(tested, everywhere, strict=True)
        by_split = [
            b632(float(metric.value(out)), float(metric.value(whole))) for out, whole in pairs
        ]
        figures = {"b632": float(defined_mean(np.array(by_split)))}
        if refit:
            out_of_bag, apparent = _mean(metric, tested), float(metric.value(refit))
            figures["b632_efron"] = b632(out_of_bag, apparent)
            costs = on_all.partition.problem.costs if metric.name == "cost" else None
            if metric.name in ("error_rate", "cost"):
                chance = no_information_loss(refit.y_true, refit.require_y_pred(), costs)
                figures["b632plus"] = b632plus(out_of_bag, apparent, chance)
            elif metric.name == "accuracy":
                chance = no_information_loss(refit.y_true, refit.require_y_pred())
                figures["b632plus"] = 1 - b632plus(1 - out_of_bag, 1 - apparent, chance)
        yield metric.name, figures
