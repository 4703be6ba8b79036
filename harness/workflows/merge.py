"""Merges the benchmarks of several runs wherever they share a partition, and names their parts."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.runs import align_runs
from harness.benchmark import Benchmark, ClassifierResult, SweepPoint
from harness.errors import listing
from harness.partition import IMPORTED, Partition
from harness.results import Results, labels
from harness.row_details import RowDetails, Slicing


@dataclass(frozen=True, eq=False)
class RunBenchmark:
    """A benchmark, with what sets its run apart: a sweep's overrides, or else a label.

    Attributes:
        label_is_users: Whether the user chose the label.
        name_identifies_rows: Whether a data set of another name has other rows. Two files with
            the same labels are usually feature sets of the same rows, but two generated data
            sets only happen to have the same labels.
    """

    benchmark: Benchmark
    overrides: Mapping[str, str] = field(default_factory=dict)
    label: str = ""
    label_is_users: bool = False
    name_identifies_rows: bool = False


def name_identifies_rows(run: Results) -> bool:
    """Say whether a run's data set can be told from others only by its name."""
    dataset = run.options.dataset
    if dataset.source != "file" or dataset.name or len(run.benchmarks) > 1:
        return True
    # Labels that are sorted by class are the same in any file of that size.
    problem = run.benchmarks[0].problem
    return bool(np.count_nonzero(np.diff(problem.y_true, axis=0)) < len(problem.classes))


def merge_benchmarks(parts: Sequence[RunBenchmark]) -> tuple[list[Benchmark], list[str]]:
    """Return one benchmark for each set of runs that can be paired, and what was assumed."""
    aligned = align_runs([part.benchmark for part in parts])
    parts = [replace(part, benchmark=one) for part, one in zip(parts, aligned, strict=True)]
    groups = _group_by_pairing(parts)
    swept_keys = labels.varying_keys([part.overrides for part in parts])
    # Ranks over data sets go by the protocol's label, so it must not depend on the runs' order.
    leads = [
        min(group, key=lambda part: (not _is_drawn(part.benchmark), part.benchmark.protocol))
        for group in groups
    ]
    merged: list[Benchmark] = []
    notices = []
    for group, lead in zip(groups, leads, strict=True):
        benchmarks = [part.benchmark for part in group]
        base = max(benchmarks, key=_completeness)
        results = _name_classifiers(group, swept_keys, base.partition)
        has_candidates = len(results) > min(len(one.classifiers) for one in benchmarks)
        benchmark = replace(
            _label(base, lead, group, leads),
            classifiers=results,
            details=_merge_details(base, benchmarks),
            cautions=tuple(dict.fromkeys(c for one in benchmarks for c in one.cautions)),
            swept=(bool(swept_keys) and has_candidates) or any(one.swept for one in benchmarks),
        )
        taken = [one.protocol for one in merged if one.dataset.name == benchmark.dataset.name]
        merged.append(replace(benchmark, protocol=labels.make_unique(benchmark.protocol, taken)))
        if len({one.dataset.fingerprint for one in benchmarks} - {None}) > 1:
            notices.append(
                "data with the same labels and splits is taken as feature sets of the same records "
                "(runs with different dataset.name stay apart)"
            )
        notices += _describe_other_slicings(benchmark, benchmarks)
    return merged, list(dict.fromkeys(notices))


def _merge_details(base: Benchmark, benchmarks: Sequence[Benchmark]) -> RowDetails:
    """Add to the base's details what the others know of the very same rows."""
    rows = base.problem.row_numbers
    alike = [
        one.details for one in (base, *benchmarks) if np.array_equal(one.problem.row_numbers, rows)
    ]
    slicings: dict[str, Slicing] = {}
    for slicing in (one for details in alike for one in details.slicings):
        slicings.setdefault(slicing.column, slicing)
    values = [details.values for details in alike if details.values is not None]
    values.sort(key=lambda one: len(one) < len(rows))
    if values and len(values[0]) < len(rows):  # A saved run has them only for its wrong rows.
        stacked = pd.concat(one for one in values if one.columns.equals(values[0].columns))
        values = [stacked[~stacked.index.duplicated()]]
    return RowDetails(
        ids=next((details.ids for details in alike if details.ids is not None), None),
        values=next(iter(values), None),
        slicings=tuple(slicings.values()),
    )


def _describe_other_slicings(merged: Benchmark, benchmarks: Sequence[Benchmark]) -> list[str]:
    """Name the columns by which some run divided the rows otherwise than the merged one does."""
    kept = {one.column: one for one in merged.details.slicings}
    return [
        f'the runs divide "{own.column}" in different ways, and the subgroups here are '
        f"{listing(used.subgroups)}"
        for benchmark in benchmarks
        for own in benchmark.details.slicings
        if (used := kept.get(own.column)) is not None
        and (own.subgroups != used.subgroups or not np.array_equal(own.codes, used.codes))
    ]


def _group_by_pairing(parts: Sequence[RunBenchmark]) -> list[list[RunBenchmark]]:
    """Group the parts whose predictions can be paired, and whose metrics mean the same."""

    def pairing(benchmark: Benchmark) -> Hashable:
        partition = benchmark.partition
        return partition.fingerprint, partition.problem.digest_scoring(partition.distinct_test_rows)

    names = defaultdict(set)
    for part in parts:
        if part.name_identifies_rows:
            names[pairing(part.benchmark)].add(part.benchmark.dataset.name)
    groups = defaultdict(list)
    for part in parts:
        key = pairing(part.benchmark)
        groups[key, part.benchmark.dataset.name if len(names[key]) > 1 else None].append(part)
    return list(groups.values())


def _is_drawn(benchmark: Benchmark) -> bool:
    """Whether a study drew the splits, as opposed to their being inferred from predictions."""
    return benchmark.partition.protocol != IMPORTED


def _completeness(benchmark: Benchmark) -> tuple[Any, ...]:
    """Return a sort key whose maximum is the benchmark with the best-known partition.

    Runs with the same test sets may disagree on the rest. A study knows its training sets and
    their time order, which a file of predictions does not. Between two studies, the design that
    gives the wider intervals is taken. The order of the runs plays no part.
    """
    partition = benchmark.partition
    return (
        _is_drawn(benchmark),
        partition.scheme == "forward",
        float(np.nan_to_num(partition.test_to_train)),
        partition.scheme,
        len(partition.repeat_slices),
        len(partition.problem),
        any(split.train is None or len(split.train) for split in partition.splits),
        benchmark.dataset.n_features,
    )


def _label(
    benchmark: Benchmark,
    lead: RunBenchmark,
    group: Sequence[RunBenchmark],
    leads: Sequence[RunBenchmark],
) -> Benchmark:
    """Give a merged benchmark its labels for the data set and the protocol.

    They come from `lead`, the run that represents `group`. `leads` holds that run for every group.
    If several have the same labels, the run's name or its swept settings are appended.
    """
    dataset, protocol = place = lead.benchmark.dataset.name, lead.benchmark.protocol
    namesakes = [p for p in leads if (p.benchmark.dataset.name, p.benchmark.protocol) == place]
    unpaired = lead.benchmark.unpaired
    if len(namesakes) > 1 and lead.label:
        if _are_other_data([part.benchmark for part in namesakes]):
            dataset = f"{dataset}@{lead.label}"
        else:
            protocol, unpaired = f"{protocol}@{lead.label}", True
    within = labels.varying_keys([part.overrides for part in group])
    keys = [k for k in labels.varying_keys([p.overrides for p in namesakes]) if k not in within]
    data_keys = [key for key in keys if labels.top_key(key) == "dataset"]
    other_keys = [key for key in keys if labels.top_key(key) not in ("dataset", "classifiers")]
    of_data, others = (labels.pick_settings(lead.overrides, k) for k in (data_keys, other_keys))
    point = SweepPoint(dataset=dataset, protocol=protocol, settings=of_data | others)
    variant = benchmark.dataset.variant or not set(data_keys) <= set(labels.DATASET_NAME_KEYS)
    return replace(
        benchmark,
        dataset=replace(
            benchmark.dataset, name=labels.with_settings(dataset, of_data), variant=variant
        ),
        protocol=labels.with_settings(protocol, others),
        unpaired=unpaired,
        sweep_point=point if point.settings else lead.benchmark.sweep_point,
    )


def _are_other_data(benchmarks: Sequence[Benchmark]) -> bool:
    """Weights change a data set's fingerprint, but the same rows are no second data set."""
    is_weighted = any(one.problem.sample_weight is not None for one in benchmarks)
    if is_weighted and len({one.partition.fingerprint for one in benchmarks}) == 1:
        return False
    return len({one.dataset.fingerprint for one in benchmarks}) > 1


def _name_classifiers(
    group: Sequence[RunBenchmark], swept_keys: Collection[str], partition: Partition
) -> dict[str, ClassifierResult]:
    """Give each classifier a unique name. One that several jobs of a sweep share is kept once."""
    varying_here = labels.varying_keys([part.overrides for part in group])
    namesakes = defaultdict(list)
    for part in group:
        for name, result in part.benchmark.classifiers.items():
            namesakes[name].append(result.info)
    merged: dict[str, ClassifierResult] = {}
    for part in group:
        for name, result in part.benchmark.classifiers.items():
            if part.label_is_users and len(part.benchmark.classifiers) == 1:
                name = part.label
            elif part.label:
                name = f"{name}@{part.label}" if len(namesakes[name]) > 1 else name
            else:
                keys = labels.classifier_keys(name, swept_keys, varying_here)
                if not keys and any(info != result.info for info in namesakes[name]):
                    keys = varying_here  # It depends on another key, as through an interpolation.
                settings = labels.pick_settings(part.overrides, keys)
                name = labels.with_settings(name, settings)
                result = replace(result, info=replace(result.info, settings=settings))
                if name in merged and merged[name].info == result.info:
                    # Where each job has its own race, one may have stopped what another finished.
                    if _count_splits(result) > _count_splits(merged[name]):
                        merged[name] = _move_to(partition, result, part.benchmark.partition)
                    continue
            moved = _move_to(partition, result, part.benchmark.partition)
            merged[labels.make_unique(name, merged)] = moved
    return merged


def _count_splits(result: ClassifierResult) -> int:
    return len(result.predictions.partition.splits) + result.n_failed_splits


def _move_to(partition: Partition, result: ClassifierResult, own: Partition) -> ClassifierResult:
    """Make a classifier's predictions refer to another partition with the same test sets."""
    if own is partition:
        return result
    predicted = {split.key for split in result.predictions.partition.splits}
    splits = [
        new for new, old in zip(partition.splits, own.splits, strict=True) if old.key in predicted
    ]
    target = partition if len(splits) == len(partition.splits) else partition.with_splits(splits)
    # Auxiliary predictions also cover untested rows, on which the two problems may differ.
    problem = partition.problem
    same_rows = np.array_equal(own.problem.row_numbers, problem.row_numbers)
    same_rows = same_rows and np.array_equal(own.problem.y_true, problem.y_true)
    same_keys = [split.key for split in own.splits] == [split.key for split in partition.splits]
    auxiliary = {
        name: replace(predictions, partition=replace(predictions.partition, problem=problem))
        for name, predictions in result.auxiliary.items()
        if same_rows and same_keys
    }
    same_design = (own.scheme, own.repeat_slices) == (partition.scheme, partition.repeat_slices)
    return replace(
        result,
        predictions=replace(result.predictions, partition=target),
        auxiliary=auxiliary,
        saved_scores=result.saved_scores if same_design else {},
    )
