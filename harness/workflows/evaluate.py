"""A study: split a data set, fit the classifiers, and analyse their predictions."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harness import protocols
from harness.analysis.benchmarks import analyse_benchmarks, order_cautions
from harness.analysis.method_notices import describe_own_splits
from harness.analysis.metric_choice import MetricChoice, choose_metrics
from harness.analysis.requirements import require_known_classifiers, require_suitable_methods
from harness.analysis.unseen_classes import note_unseen_classes
from harness.benchmark import Benchmark
from harness.cautions import Caution
from harness.data import Dataset
from harness.decisions import DecisionPolicy
from harness.errors import HarnessError
from harness.fitting.final_model import FinalModel
from harness.fitting.fitter import Fitter
from harness.fitting.job import FailedFit, TrainRows
from harness.fitting.runner import Runner
from harness.fitting.schedule import Schedule, fit_everything, list_requests
from harness.fitting.spec import ClassifierSpec
from harness.inference.auxiliary import auxiliary_partitions, needs_all_training_rows
from harness.metrics.metric import Metric
from harness.options import Classifier, Options
from harness.partition import Partition
from harness.plain import plain
from harness.results import Results


def run_study(
    dataset: Dataset,
    classifiers: Mapping[str, Classifier],
    options: Options,
    runner: Runner,
    splitter: Any = None,
    schedule: Schedule = fit_everything,
) -> Results:
    """Run a study. A scikit-learn `splitter` takes the place of `options.protocol`."""
    start = time.perf_counter()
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
    auxiliary = auxiliary_partitions(partition, options)
    n_splits = sum(len(one.splits) for one in (partition, *auxiliary.values()))
    protocols.check_fit_limit(n_splits * sum(s.n_fits_per_split for s in specs.values()), options)

    fitter = Fitter(dataset, partition, specs, options, runner)
    requests = list_requests(partition, auxiliary, list(specs), _train_rows(partition, options))
    for batch in schedule(requests, fitter.benchmark):
        fitter.fit(batch)
    benchmark = note_unseen_classes(fitter.benchmark())
    doubts = [one for name, spec in specs.items() for one in spec.list_cautions(name, dataset)]
    benchmark = replace(benchmark, cautions=(*benchmark.cautions, *doubts))
    _require_promised_output(specs, benchmark, choice.rank_by)
    results = analyse_benchmarks("study", [benchmark], options, choice, fitter.library_versions)

    n_final = {"none": 0, "best": 1, "all": None}[options.final_model]
    final = fitter.fit_final_models(results.leaderboards[0].ranked[:n_final])
    without_model = [
        Caution("failed_fits", f"{name} failed on all rows, so it has no final model: {fit.cause}")
        for name, fit in final.items()
        if isinstance(fit, FailedFit)
    ]
    about_classifiers = [
        notice for name, spec in specs.items() for notice in spec.list_notices(name, dataset)
    ]
    about_splits = protocols.protocol_notices(dataset, partition, options.protocol)
    return replace(
        results,
        config=results.config | {"classifiers": plain(classifiers)},
        cautions=order_cautions([*results.cautions, *without_model]),
        notices=(
            *dataset.notices,
            *about_splits,
            *describe_own_splits(auxiliary, len(specs), options),
            *about_classifiers,
            *results.notices,
            *fitter.notices,
        ),
        fit_counts=fitter.counts,
        seconds=time.perf_counter() - start,
        models={name: model for name, model in final.items() if isinstance(model, FinalModel)},
    )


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
    policy.check_range(any(spec.provides("probabilities") for spec in specs.values()))
    require_known_classifiers(options, specs)
    require_suitable_methods(options, partition, choice.rank_by)


def _require_promised_output(
    specs: Mapping[str, ClassifierSpec], benchmark: Benchmark, rank_by: Metric
) -> None:
    """Refuse a study that relied on some estimator's gaining scores by being fitted, in vain."""
    if any(spec.provides(rank_by.needs) for spec in specs.values()):
        return
    results = benchmark.classifiers.values()
    if all(rank_by.missing_input(one.predictions) and not one.failures for one in results):
        raise _make_unrankable_error(rank_by)


def _make_unrankable_error(rank_by: Metric) -> HarnessError:
    return HarnessError(
        f"{rank_by.name} needs {rank_by.needs}, which no classifier here gives.",
        "Set another rank_by.",
    )


def _train_rows(partition: Partition, options: Options) -> TrainRows:
    if needs_all_training_rows(partition):
        return "all"
    return "some" if options.train_scores else "none"
