"""Benchmarks in which each classifier has its own number of training runs on one test set."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from harness.analysis.requirements import require_known_methods
from harness.benchmark import Benchmark
from harness.errors import HarnessError
from harness.options import Options
from harness.partition import IMPORTED, Partition, describe_run_counts


def require_methods_for_runs(options: Options, partition: Partition) -> None:
    """Refuse an interval or a test that would ignore the seeds, or pair them by position."""
    if partition.scheme != "seeds":
        return
    require_known_methods(options)
    for key, name in (("interval", options.interval), ("compare.test", options.compare.test)):
        if name not in ("auto", "seeds"):
            raise HarnessError(
                f"{key}={name} does not count the variance of several training runs on one test "
                "set.",
                f"Set {key}=auto, which counts that of both the rows and the runs.",
            )


def recognise_runs(benchmark: Benchmark) -> Benchmark:
    """Return a benchmark whose scheme and description fit the runs that it holds.

    A user may have filtered the runs, and harness 1.0 stored them as overlapping test sets.
    """
    partition = benchmark.partition
    is_mislabelled = (
        partition.scheme == "resampled"
        and partition.protocol == IMPORTED
        and partition.has_one_test_set
    )
    if partition.scheme != "seeds" and not is_mislabelled:
        return benchmark
    description = describe_run_counts(_count_runs(benchmark))
    if not is_mislabelled and description == partition.description:
        return benchmark
    partition = replace(partition, scheme="seeds", description=description)
    results = {}
    for name, result in benchmark.classifiers.items():
        own = partition.with_splits(result.predictions.partition.splits)
        results[name] = replace(result, predictions=replace(result.predictions, partition=own))
    return replace(benchmark, partition=partition, classifiers=results)


def align_runs(benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    """Give equal splits to the benchmarks that share one test set, so that they can be merged.

    Their partitions otherwise differ wherever their numbers of runs do.
    """
    aligned = [recognise_runs(benchmark) for benchmark in benchmarks]
    sharing = defaultdict(list)
    for index, benchmark in enumerate(aligned):
        if benchmark.partition.scheme in ("single", "seeds"):
            sharing[_identify_test_set(benchmark)].append(index)
    for indices in sharing.values():
        counts = [count for index in indices for count in _count_runs(aligned[index])]
        if len(indices) > 1 and max(counts, default=0) > 1:
            for index in indices:
                aligned[index] = _with_run_counts(aligned[index], counts)
    return aligned


def _identify_test_set(benchmark: Benchmark) -> Hashable:
    partition, problem = benchmark.partition, benchmark.problem
    fingerprint = partition.with_splits(partition.splits[:1]).fingerprint
    return fingerprint, problem.digest_scoring(partition.distinct_test_rows)


def _count_runs(benchmark: Benchmark) -> list[int]:
    """Count the runs of each classifier that has any."""
    counts = (len(one.predictions.partition.splits) for one in benchmark.classifiers.values())
    return [count for count in counts if count]


def _with_run_counts(benchmark: Benchmark, counts: Sequence[int]) -> Benchmark:
    partition, results = benchmark.partition.for_runs(counts), {}
    for name, result in benchmark.classifiers.items():
        own = partition.with_splits(partition.splits[: len(result.predictions.partition.splits)])
        results[name] = replace(result, predictions=replace(result.predictions, partition=own))
    return replace(benchmark, partition=partition, classifiers=results)
