"""A study: split a data set, fit the classifiers, and analyse their predictions."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harness import protocols
from harness.analysis.benchmarks import analyse_benchmarks, order_cautions
from harness.analysis.gates import apply_fail_on
from harness.analysis.method_notices import describe_own_splits
from harness.analysis.metric_choice import MetricChoice, choose_metrics
from harness.analysis.requirements import (
    require_known_classifiers,
    require_possible_limits,
    require_suitable_methods,
)
from harness.analysis.unseen_classes import note_unseen_classes
from harness.benchmark import Benchmark
from harness.data import Dataset, describe_rows
from harness.data.checks import check_overlap
from harness.decisions import DecisionPolicy
from harness.errors import HarnessError
from harness.fitting.fitter import Fitter
from harness.fitting.job import TrainRows
from harness.fitting.runner import Runner
from harness.fitting.schedule import Schedule, fit_everything, list_requests
from harness.fitting.spec import ClassifierSpec
from harness.fitting.spec_notes import list_cautions, list_notices
from harness.inference.auxiliary import auxiliary_partitions, needs_all_training_rows
from harness.metrics.metric import Metric
from harness.notices import RoutineNotice
from harness.options import Classifier, Options
from harness.partition import Partition
from harness.plain import plain
from harness.results import Results
from harness.workflows.final_models import SetAside, fit_on_study_rows, run_final_test


def run_study(
    dataset: Dataset,
    classifiers: Mapping[str, Classifier],
    options: Options,
    runner: Runner,
    splitter: Any = None,
    schedule: Schedule = fit_everything,
    *,
    is_job: bool = False,
) -> Results:
    """Run a study. A scikit-learn `splitter` takes the place of `options.protocol`.

    A job of a sweep leaves the rows of a final test untouched, since they can confirm only once.
    """
    start, details, aside = time.perf_counter(), describe_rows(dataset, options.slice_columns), None
    if final := protocols.draw_final_test(dataset, options, splitter):
        aside, rows = SetAside(dataset, details, final), final.distinct_train_rows
        dataset = replace(dataset, cautions=(*check_overlap(dataset), *dataset.cautions))
        dataset, details = dataset.take(rows), details.take(rows)
    choice = choose_metrics(options, dataset.problem)
    specs = {
        name: ClassifierSpec.of(name, classifier, dataset, options, choice.entry)
        for name, classifier in classifiers.items()
    }
    partition = protocols.draw_partition(dataset, options, splitter)
    # As a caution about the data, this stays with the benchmark through sweeps and comparisons.
    pooled = protocols.check_given_splits(dataset, partition, options)
    dataset = replace(dataset, cautions=(*pooled, *dataset.cautions))
    _require_feasible(specs, partition, choice, options)
    of_methods = auxiliary_partitions(partition, options)
    auxiliary = of_methods | protocols.draw_learning_curve(dataset, partition, options)
    n_splits = sum(len(one.splits) for one in (partition, *auxiliary.values()))
    protocols.check_fit_limit(n_splits * sum(s.n_fits_per_split for s in specs.values()), options)

    fitter = Fitter(dataset, partition, specs, options, runner)
    requests = list_requests(partition, auxiliary, list(specs), _train_rows(partition, options))
    for batch in schedule(requests, fitter.benchmark):
        fitter.fit(batch)
    benchmark = note_unseen_classes(fitter.benchmark())
    doubts = [one for name, spec in specs.items() for one in list_cautions(spec, name, dataset)]
    benchmark = replace(benchmark, details=details, cautions=(*benchmark.cautions, *doubts))
    _require_promised_output(specs, benchmark, choice.rank_by, options)
    results = analyse_benchmarks("study", [benchmark], options, choice, fitter.library_versions)

    results = replace(results, fit_counts=dict(fitter.counts))
    if aside and not is_job:
        results = run_final_test(results, aside, specs, runner)
    else:
        results = fit_on_study_rows(results, fitter, len(final.test_rows) if final else 0)
    notices = (
        *dataset.notices,
        *_describe_final_rows(final, is_job),
        *protocols.protocol_notices(dataset, partition, options.protocol),
        *describe_own_splits(of_methods, len(specs), options),
        *(notice for name, spec in specs.items() for notice in list_notices(spec, name, dataset)),
        *results.notices,
        *_describe_lack_of_winner(results),
        *fitter.notices,
    )
    return replace(
        apply_fail_on(results, options),
        config=results.config | {"classifiers": plain(classifiers)},
        cautions=order_cautions(results.cautions),
        notices=notices,
        seconds=time.perf_counter() - start,
    )


def _describe_final_rows(final: Partition | None, is_job: bool) -> list[str]:
    if final is None:
        return []
    count = f"{len(final.test_rows):,} rows"
    if is_job:
        return [
            f"{count} are set aside, and no job of a sweep tests them. Run the winner alone with "
            "the same seed and final_test keys."
        ]
    sentence = f"The final test has {count}, which the study does not see: {final.description}."
    return [RoutineNotice(sentence, f"{count} set aside")]


def _describe_lack_of_winner(results: Results) -> list[str]:
    leaderboard, options = results.leaderboards[0], results.options
    asked = {"final test": options.final_test.is_set, "final model": options.final_model != "none"}
    if leaderboard.ranked or not any(asked.values()):
        return []
    lacking = " and no ".join(name for name, is_asked in asked.items() if is_asked)
    return [f"No classifier has a complete {leaderboard.rank_by}, so there is no {lacking}."]


def _require_feasible(
    specs: Mapping[str, ClassifierSpec],
    partition: Partition,
    choice: MetricChoice,
    options: Options,
) -> None:
    """Refuse before the first fit whatever would be refused after the last."""
    if not specs:
        raise HarnessError("there are no classifiers.", "Name some: 'classifiers=[logistic,tree]'")
    if not any(spec.may_provide(choice.rank_by.needs) for spec in specs.values()):
        raise _make_unrankable_error(choice.rank_by)
    policy = DecisionPolicy.of(options.threshold, partition.problem)
    if policy.constraint and not any(spec.may_provide("scores") for spec in specs.values()):
        raise _make_unconstrained_error()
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


def _require_promised_output(
    specs: Mapping[str, ClassifierSpec], benchmark: Benchmark, rank_by: Metric, options: Options
) -> None:
    """Refuse a study that relied on some estimator's gaining scores by being fitted, in vain."""
    results = benchmark.classifiers.values()
    has_only_labels = all(one.predictions.y_score is None and not one.failures for one in results)
    if has_only_labels and isinstance(options.threshold, dict):
        raise _make_unconstrained_error()
    if any(spec.provides(rank_by.needs) for spec in specs.values()):
        return
    if all(rank_by.missing_input(one.predictions) and not one.failures for one in results):
        raise _make_unrankable_error(rank_by)


def _make_unrankable_error(rank_by: Metric) -> HarnessError:
    return HarnessError(
        f"{rank_by.name} needs {rank_by.needs}, which no classifier here gives.",
        "Set another rank_by.",
    )


def _make_unconstrained_error() -> HarnessError:
    return HarnessError(
        "a constraint on the threshold needs scores, which no classifier here gives.",
        "Add a classifier with predict_proba or decision_function, or set threshold=auto.",
    )


def _train_rows(partition: Partition, options: Options) -> TrainRows:
    if needs_all_training_rows(partition):
        return "all"
    return "some" if options.train_scores else "none"
