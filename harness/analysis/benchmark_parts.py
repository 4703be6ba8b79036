"""Cutting a benchmark down to some of its rows or splits, such as those of a subgroup."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from harness.arrays import Array, Ints
from harness.benchmark import TRAIN, Benchmark, ClassifierResult
from harness.errors import HarnessError
from harness.partition import Partition, Split


def select_part(
    benchmark: Benchmark, *, rows: Array | None = None, splits: Iterable[int] | None = None
) -> Benchmark:
    """Return a part of the benchmark, which keeps the whole design's test-to-train ratio.

    Args:
        rows: The rows to keep, as positions in the problem or as a mask over it. A split that
            tests none of them is left out.
        splits: The splits to keep, as positions in the partition.
    """
    if not benchmark.has_predictions:
        raise HarnessError("a table of fold scores has no predictions to select from.")
    wanted = np.zeros(len(benchmark.problem), bool)
    wanted[slice(None) if rows is None else rows] = True
    chosen = benchmark.partition.splits
    if splits is not None:
        chosen = tuple(chosen[position] for position in sorted(set(splits)))
    partition = _select_rows(benchmark.partition, chosen, wanted)
    if not partition.splits:
        raise HarnessError("none of the selected rows was tested in the selected splits.")
    results = {
        name: _select_result(result, partition, wanted)
        for name, result in benchmark.classifiers.items()
    }
    problem, dataset = benchmark.problem, benchmark.dataset
    if rows is not None:
        counts = problem.count_classes(np.flatnonzero(wanted)).tolist()
        dataset = replace(
            dataset,
            n_rows=int(wanted.sum()),
            n_groups=None if problem.groups is None else len(set(problem.units[wanted])),
            class_counts=dict(zip(problem.classes, counts, strict=True)),
        )
    return replace(benchmark, dataset=dataset, partition=partition, classifiers=results)


def _select_rows(partition: Partition, splits: Iterable[Split], wanted: Array) -> Partition:
    """Keep the wanted test rows of these splits. What each split trained on does not change."""
    kept = []
    for split in splits:
        test = split.test[wanted[split.test]]
        if len(test) == len(split.test):
            kept.append(split)
        elif len(test):
            kept.append(replace(split, test=test, train=split.train_rows(len(wanted))))
    return replace(partition, splits=tuple(kept), design_ratio=partition.test_to_train)


def _select_result(
    result: ClassifierResult, partition: Partition, wanted: Array
) -> ClassifierResult:
    """Scores that were computed on the whole benchmark do not hold for a part, and are dropped."""
    keys = {split.key for split in partition.splits}
    own = result.predictions.partition
    predicted = _keys(own)
    selected = partition.with_splits(s for s in partition.splits if s.key in predicted)
    auxiliary = {}
    for name, predictions in result.auxiliary.items():
        whole = predictions.partition
        splits = [split for split in whole.splits if name != TRAIN or split.key in keys]
        if (part := _select_rows(whole, splits, wanted)).splits:
            auxiliary[name] = predictions.take(part, _entries(whole, part, wanted))
    fits = tuple(fit for fit in result.fits if (fit.repeat, fit.fold) in keys)
    if not wanted.all():
        fits = tuple(replace(fit, train_accuracy=None) for fit in fits)
    return ClassifierResult(
        info=result.info,
        predictions=result.predictions.take(selected, _entries(own, selected, wanted)),
        auxiliary=auxiliary,
        fits=fits,
        failures=tuple(f for f in result.failures if f.auxiliary or (f.repeat, f.fold) in keys),
    )


def _keys(partition: Partition) -> set[tuple[int, int]]:
    return {split.key for split in partition.splits}


def _entries(whole: Partition, part: Partition, wanted: Array) -> Ints:
    """Find the test rows of a part among those of the whole partition."""
    keys = _keys(part)
    in_part = np.repeat(
        np.array([split.key in keys for split in whole.splits], bool),
        [len(split.test) for split in whole.splits],
    )
    return np.flatnonzero(in_part & wanted[whole.test_rows])
