"""Each classifier's scores in each subgroup, and their gaps to the other rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.analysis.benchmark_parts import select_part
from harness.arrays import Array
from harness.benchmark import Benchmark, ClassifierResult
from harness.data import find_column
from harness.errors import HarnessError
from harness.inference.design import SamplingDesign
from harness.inference.estimates import Estimate, estimate
from harness.inference.gaps import measure_gap
from harness.inference.metric_scores import MetricScores, Scorer, prepare_scores
from harness.inference.paired_formulas import PairedTest, holm
from harness.metrics.metric import Metric
from harness.metrics.ranking import pool_folds
from harness.options import Options
from harness.problem import scale_weights
from harness.results.leaderboard import SubgroupEstimate


def estimate_subgroups(
    benchmark: Benchmark, metrics: Sequence[Metric], options: Options
) -> tuple[SubgroupEstimate, ...]:
    """Score the complete classifiers in every subgroup of the benchmark's slicings.

    The p-values of one classifier and metric are adjusted over all subgroups, by Holm's method.
    """
    if not benchmark.details.slicings:
        return ()
    by_weighting = defaultdict(list)
    for metric in metrics:
        is_reweighted = benchmark.problem.prevalence is not None and not metric.ignores_prevalence
        # Average precision is far too high on the few rows that a subgroup has in one fold.
        # ROC AUC has no such bias, and stays an average by fold.
        is_kept = metric.pooled or metric.scale == "auc"
        by_weighting[is_reweighted].append(metric if is_kept else pool_folds(metric))
    families = defaultdict(list)
    for is_reweighted, own in by_weighting.items():
        for one in _estimate_all(_fix_weights(benchmark, is_reweighted), own, options):
            families[one.classifier, one.metric].append(one)
    return tuple(
        replace(one, p_adjusted=p)
        for name in benchmark.classifiers
        for metric in metrics
        for family in [families[name, metric.name]]
        for one, p in zip(family, holm([one.p for one in family]).tolist(), strict=True)
    )


def _fix_weights(benchmark: Benchmark, is_reweighted: bool) -> Benchmark:
    """Keep the complete classifiers' test predictions, with any prevalence turned into weights.

    The prevalence is that of all rows together, and each subgroup has its own.
    """
    problem, partition = benchmark.problem, benchmark.partition
    weights = problem.scoring_weights(partition.test_rows) if is_reweighted else None
    weights = problem.sample_weight if weights is None else scale_weights(weights)
    problem = replace(problem, prevalence=None, sample_weight=weights)
    results = {
        name: ClassifierResult(
            info=result.info,
            predictions=replace(
                result.predictions, partition=replace(result.predictions.partition, problem=problem)
            ),
        )
        for name, result in benchmark.classifiers.items()
        if benchmark.status(name) == "complete"
    }
    return replace(benchmark, partition=replace(partition, problem=problem), classifiers=results)


def _estimate_all(
    benchmark: Benchmark, metrics: Sequence[Metric], options: Options
) -> Iterator[SubgroupEstimate]:
    whole, tested = _prepare(benchmark, None, options), benchmark.partition.distinct_test_rows
    if (weights := benchmark.problem.sample_weight) is not None:
        tested = tested[weights[tested] > 0]
    own_metrics = {
        name: [_keep_row_loss(scorer(metric)) for metric in metrics]
        for name, scorer in whole.items()
    }
    for slicing in benchmark.details.slicings:
        for code, subgroup in enumerate(slicing.subgroups):
            members = slicing.codes == code
            inside, outside = (_prepare(benchmark, rows, options) for rows in (members, ~members))
            for name, scorer in whole.items():
                for metric in own_metrics[name]:
                    found, gap = Estimate(note="none of its rows was tested"), PairedTest(name="")
                    if inside and metric.has_function:
                        found = estimate(own := inside[name](metric), options.level)
                        if outside:
                            rest = outside[name](metric)
                            gap = measure_gap(scorer(metric), own, rest, members, options.level)
                    elif inside:
                        found = Estimate(note="the metric's function cannot be imported")
                    yield SubgroupEstimate(
                        classifier=name,
                        column=slicing.column,
                        subgroup=subgroup,
                        rows=int(members[tested].sum()),
                        metric=metric.name,
                        value=found.value,
                        low=found.low,
                        high=found.high,
                        gap=gap.difference,
                        gap_low=gap.low,
                        gap_high=gap.high,
                        p=gap.p,
                        note=found.note,
                    )


def _keep_row_loss(whole: MetricScores) -> Metric:
    """Let a subgroup's interval allow for the worst loss among all rows, which its own may lack."""
    metric = whole.metric
    if metric.max_row_loss is None or whole.missing_input:
        return metric
    loss = metric.max_row_loss(whole.inputs)
    return replace(metric, max_row_loss=lambda _: loss)


def _prepare(benchmark: Benchmark, rows: Array | None, options: Options) -> dict[str, Scorer]:
    """Return each classifier's scorer on some rows, or nothing if none of those was tested."""
    if rows is not None and not np.any(rows[benchmark.partition.distinct_test_rows]):
        return {}
    part = select_part(benchmark, rows=rows)
    design = SamplingDesign(part.partition, options.seed)
    return {name: prepare_scores(result, design) for name, result in part.classifiers.items()}


def choose_slicings(benchmark: Benchmark, options: Options) -> Benchmark:
    """Keep those of a finished run's slicings that `slices` names, or all if it is not set."""
    if options.slices is None:
        return benchmark
    kept, chosen = {one.column: one for one in benchmark.details.slicings}, []
    fix = "Run the study again with these slices, which reuses its fits."
    for given, cuts in options.slice_columns:
        try:
            slicing = kept[find_column(given, list(benchmark.dataset.columns or kept), "", "")]
        except (HarnessError, KeyError):
            raise HarnessError(f'the run was not sliced by "{given}".', fix) from None
        if cuts and cuts != slicing.cuts:
            raise HarnessError(f'the run cut "{slicing.column}" at other points.', fix)
        chosen.append(slicing)
    return replace(benchmark, details=replace(benchmark.details, slicings=tuple(chosen)))
