"""All that is settled before a study's first fit: its rows, its splits and its classifiers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from harness import protocols
from harness.analysis.metric_choice import MetricChoice, choose_metrics
from harness.analysis.requirements import (
    require_known_classifiers,
    require_possible_limits,
    require_suitable_methods,
)
from harness.data import Dataset, describe_rows
from harness.data.checks import check_overlap
from harness.decisions import DecisionPolicy
from harness.errors import HarnessError
from harness.fitting.fitter import Fitter
from harness.fitting.job import TrainRows
from harness.fitting.runner import Runner
from harness.fitting.schedule import FitRequest, list_requests
from harness.fitting.spec import ClassifierSpec
from harness.inference.auxiliary import auxiliary_partitions, needs_all_training_rows
from harness.metrics.metric import Metric
from harness.options import Classifier, Options
from harness.partition import Partition
from harness.row_details import RowDetails

MAX_SPLITS_FOR_SOME_ROWS = 2000
"""With more splits, the predictions for training rows would take more memory than all else."""


@dataclass(frozen=True, eq=False)
class SetAside:
    """The whole data set, with the split that tests the rows which the study does not see."""

    dataset: Dataset
    details: RowDetails
    partition: Partition


@dataclass(frozen=True, eq=False)
class StudyRows:
    """The rows that a study sees, and their splits. The jobs of a sweep can share them."""

    dataset: Dataset
    details: RowDetails
    partition: Partition
    aside: SetAside | None

    @property
    def n_set_aside(self) -> int:
        return len(self.aside.partition.test_rows) if self.aside else 0


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyPlan:
    """A study that has been checked, with the fits that it needs.

    Attributes:
        of_methods: The auxiliary partitions that intervals and tests ask for.
        requests: The fits that make every classifier complete, those of the main partition first.
        fitter: Collects the fits as they are made.
    """

    rows: StudyRows
    classifiers: Mapping[str, Classifier]
    options: Options
    choice: MetricChoice
    specs: Mapping[str, ClassifierSpec]
    of_methods: Mapping[str, Partition]
    requests: list[FitRequest]
    runner: Runner
    fitter: Fitter


def split_rows(dataset: Dataset, options: Options, splitter: Any = None) -> StudyRows:
    """Set the rows of any final test aside, and split the others.

    A scikit-learn `splitter` takes the place of `options.protocol`.
    """
    details, aside = describe_rows(dataset, options.slice_columns), None
    if final := protocols.draw_final_test(dataset, options, splitter):
        aside, rows = SetAside(dataset, details, final), final.distinct_train_rows
        dataset = replace(dataset, cautions=(*check_overlap(dataset), *dataset.cautions))
        dataset, details = dataset.take(rows), details.take(rows)
    partition = protocols.draw_partition(dataset, options, splitter)
    # As a caution about the data, this stays with the benchmark through sweeps and comparisons.
    pooled = protocols.check_given_splits(dataset, partition, options)
    dataset = replace(dataset, cautions=(*pooled, *dataset.cautions))
    return StudyRows(dataset, details, partition, aside)


def plan_study(
    rows: StudyRows, classifiers: Mapping[str, Classifier], options: Options, runner: Runner
) -> StudyPlan:
    """List a study's fits, and refuse now whatever would be refused after the last of them."""
    dataset, partition = rows.dataset, rows.partition
    choice = choose_metrics(options, dataset.problem)
    specs = {
        name: ClassifierSpec.of(name, classifier, dataset, options, choice.entry)
        for name, classifier in classifiers.items()
    }
    _require_feasible(specs, partition, choice, options)
    of_methods = auxiliary_partitions(partition, options)
    auxiliary = of_methods | protocols.draw_learning_curve(dataset, partition, options)
    n_splits = sum(len(one.splits) for one in (partition, *auxiliary.values()))
    protocols.check_fit_limit(n_splits * sum(s.n_fits_per_split for s in specs.values()), options)
    return StudyPlan(
        rows=rows,
        classifiers=classifiers,
        options=options,
        choice=choice,
        specs=specs,
        of_methods=of_methods,
        requests=list_requests(partition, auxiliary, list(specs), _train_rows(partition, options)),
        runner=runner,
        fitter=Fitter(dataset, partition, specs, options, runner),
    )


def _require_feasible(
    specs: Mapping[str, ClassifierSpec],
    partition: Partition,
    choice: MetricChoice,
    options: Options,
) -> None:
    if not specs:
        raise HarnessError("there are no classifiers.", "Name some: 'classifiers=[logistic,tree]'")
    if not any(spec.may_provide(choice.rank_by.needs) for spec in specs.values()):
        raise make_unrankable_error(choice.rank_by)
    policy = DecisionPolicy.of(options.threshold, partition.problem)
    if policy.constraint and not any(spec.may_provide("scores") for spec in specs.values()):
        raise make_unconstrained_error()
    policy.check_range(any(spec.provides("probabilities") for spec in specs.values()))
    require_known_classifiers(options, specs)
    require_suitable_methods(options, partition, choice.rank_by)
    require_possible_limits(options, choice)
    if options.tracking.register and (
        options.final_model == "none" or not options.tracking.enabled
    ):
        raise HarnessError(
            "tracking.register needs a final model that is logged to MLflow.",
            "Set final_model=best, with tracking turned on.",
        )


def make_unrankable_error(rank_by: Metric) -> HarnessError:
    """Build the error for a metric that no classifier has the scores for."""
    return HarnessError(
        f"{rank_by.name} needs {rank_by.needs}, which no classifier here gives.",
        "Set another rank_by.",
    )


def make_unconstrained_error() -> HarnessError:
    """Build the error for a constraint that no classifier has the scores for."""
    return HarnessError(
        "a constraint on the threshold needs scores, which no classifier here gives.",
        "Add a classifier with predict_proba or decision_function, or set threshold=auto.",
    )


def _train_rows(partition: Partition, options: Options) -> TrainRows:
    if needs_all_training_rows(partition):
        return "all"
    if not options.train_scores:
        return "none"
    return "few" if len(partition.splits) > MAX_SPLITS_FOR_SOME_ROWS else "some"
