"""From a benchmark to its leaderboard. Studies, scoring, comparisons and sweeps all end here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness.analysis.auxiliary_scores import add_auxiliary_scores
from harness.analysis.benchmark_parts import select_part
from harness.analysis.custom_scores import save_custom_scores
from harness.analysis.gates import decide_gate
from harness.analysis.learning_curve import trace_learning_curves
from harness.analysis.metric_choice import MetricChoice
from harness.analysis.requirements import require_possible_limits, require_suitable_methods
from harness.analysis.reuse import ClassifierFindings, find_reusable
from harness.analysis.runs import recognise_runs, require_methods_for_runs
from harness.analysis.subgroups import estimate_subgroups
from harness.analysis.thresholds import tabulate_thresholds
from harness.analysis.verdict import write_verdict
from harness.benchmark import Benchmark
from harness.inference.columns import Columns
from harness.inference.design import SamplingDesign
from harness.inference.estimates import Estimate, estimate
from harness.inference.family import Family, Untestable
from harness.inference.gate import Gate
from harness.inference.metric_scores import MetricScores, Scorer, prepare_scores
from harness.inference.selection import bbc_cv
from harness.inference.verdicts import Comparison, compare_pairs
from harness.metrics import catalogue
from harness.metrics.metric import Metric
from harness.options import Options
from harness.partition import Partition
from harness.results.leaderboard import EstimateKey, Leaderboard, Subset
from harness.text import natural_order


def analyse(
    benchmark: Benchmark,
    choice: MetricChoice,
    options: Options,
    earlier: Sequence[Leaderboard] = (),
) -> tuple[Leaderboard, Gate | None]:
    """Estimate every metric, test every pair, rank the classifiers and decide the gate.

    The baseline and the gate in `options` must be classifiers of this benchmark, or None.
    `earlier` leaderboards, such as those of a sweep's jobs, were estimated with the same options.
    What they found about a classifier's predictions is not computed again.
    """
    benchmark = recognise_runs(benchmark)
    has_runs = benchmark.partition.scheme == "seeds"
    require_methods_for_runs(options, benchmark.partition)
    require_suitable_methods(options, benchmark.partition, choice.rank_by)
    require_possible_limits(options, choice)
    benchmark = save_custom_scores(benchmark, choice.metrics, choice.custom, options.seed)
    benchmark = add_auxiliary_scores(
        benchmark, choice.metrics, choice.rank_by, options.train_scores
    )
    design = SamplingDesign(benchmark.partition, options.seed)
    scorers = {
        name: prepare_scores(result, design) for name, result in benchmark.classifiers.items()
    }

    known = find_reusable(benchmark, choice, earlier)
    estimates: dict[EstimateKey, Estimate] = {}
    comparisons = [Columns.of(Comparison, [])]
    split_scores = {}
    for metric in choice.metrics:
        scores = {name: scorer(metric) for name, scorer in scorers.items()}
        for name, own in scores.items():
            key = EstimateKey(name, metric.name)
            if name in known:
                estimates[key] = known[name].estimates[key]
            else:
                estimates[key] = _estimate(name, own, benchmark, options)
            if benchmark.partition.scheme != "loo" or not np.isnan(own.by_split).all():
                split_scores[name, metric.name] = own.by_split
        family = _pair_up(scores, benchmark, options.compare.baseline)
        if not (metric.is_descriptive and benchmark.has_predictions):
            comparisons.append(compare_pairs(family, options, benchmark.dataset.n_rows))
        if metric is choice.rank_by:
            ranked = _rank(scores, benchmark)
            gate = decide_gate(
                benchmark, scorers, family, next(iter(ranked), None), choice, options
            )
            if benchmark.has_picked_winner and ranked and metric.has_function and not has_runs:
                candidates = [scores[name] for name in ranked]
                candidates += _score_whole_repeats(benchmark, metric, design)
                if len(candidates) > 1:
                    best = EstimateKey(ranked[0], metric.name)
                    extras = {**estimates[best].extras, "bbc_cv": bbc_cv(candidates)}
                    estimates[best] = replace(estimates[best], extras=extras)

    leaderboard = Leaderboard(
        benchmark=benchmark,
        rank_by=choice.rank_by.name,
        greater_is_better={metric.name: metric.greater_is_better for metric in choice.metrics},
        ranked=ranked,
        baseline=options.compare.baseline,
        estimates=estimates,
        comparisons={None: Columns.join(comparisons)},
        split_scores=split_scores,
        ideals={metric.name: metric.ideal for metric in choice.metrics if metric.ideal is not None},
        gated=options.compare.gate,
        alpha=options.alpha,
    )
    leaderboard = _add_own_findings(leaderboard, scorers, known, choice, options)
    return replace(leaderboard, verdict=write_verdict(leaderboard, options)), gate


def _add_own_findings(
    leaderboard: Leaderboard,
    scorers: dict[str, Scorer],
    known: Mapping[str, ClassifierFindings],
    choice: MetricChoice,
    options: Options,
) -> Leaderboard:
    """Add each classifier's scores by class, threshold, subgroup and training size."""
    benchmark = leaderboard.benchmark
    unknown = benchmark.with_classifiers(name for name in scorers if name not in known)
    estimates, tables = dict(leaderboard.estimates), {}
    subgroups = list(estimate_subgroups(unknown, choice.metrics, options))
    points = list(trace_learning_curves(unknown, scorers, choice, options))
    for name, result in benchmark.classifiers.items():
        if own := known.get(name):
            estimates |= {key: found for key, found in own.estimates.items() if key.subset}
            tables[name] = own.threshold_table
            subgroups += own.subgroups
            points += own.learning_curve
        else:
            partition = result.predictions.partition
            estimates.update(_estimate_by_class(name, scorers[name], partition, options))
            tables[name] = tabulate_thresholds(result.predictions)
    places = {name: place for place, name in enumerate(scorers)}
    return replace(
        leaderboard,
        estimates=estimates,
        threshold_tables={name: table for name, table in tables.items() if table},
        subgroups=tuple(sorted(subgroups, key=lambda one: places[one.classifier])),
        learning_curve=tuple(sorted(points, key=lambda one: places[one.classifier])),
    )


def _score_whole_repeats(
    benchmark: Benchmark, metric: Metric, design: SamplingDesign
) -> Iterator[MetricScores]:
    """Score each stopped classifier on the repeats that it finished, if there are any.

    Those that finish a race were kept for looking good, so the winner was picked from the others
    too.
    """
    splits = benchmark.partition.splits
    for name in benchmark.stopped:
        own = [split.key for split in benchmark.classifiers[name].predictions.partition.splits]
        if own != [split.key for split in splits[: len(own)]]:
            continue
        if n_whole := sum(repeat < splits[len(own)].repeat for repeat, _ in own):
            part = select_part(benchmark.with_classifiers([name]), splits=range(n_whole))
            scores = prepare_scores(part.classifiers[name], design)(metric)
            if not math.isnan(scores.value):
                yield scores


def _estimate(name: str, scores: MetricScores, benchmark: Benchmark, options: Options) -> Estimate:
    found = estimate(scores, options.level, options.interval)
    status, n_done, notes = benchmark.status(name), len(scores.by_split), []
    if status == "failed":
        n_failed = scores.result.n_failed_splits
        notes.append(f"incomplete: {n_failed} of {n_failed + n_done} fits failed")
    elif status == "stopped":
        notes.append(
            f"incomplete: stopped after {n_done} of {len(benchmark.partition.splits)} splits"
        )
    extras = scores.result.auxiliary_scores.get(scores.metric.name, {})
    return replace(
        found,
        note="; ".join(filter(None, [*notes, found.note])),
        extras={key: x for key, x in extras.items() if key != "train" or options.train_scores},
    )


def _pair_up(
    scores: Mapping[str, MetricScores], benchmark: Benchmark, baseline: str | None
) -> Family:
    untestable = {}
    for name, own in scores.items():
        if (status := benchmark.status(name)) == "failed":
            untestable[name] = Untestable(f"{name} has failed fits")
        elif status == "stopped":
            untestable[name] = Untestable(f"{name} was stopped early", is_in_family=True)
        elif math.isnan(own.value):
            untestable[name] = Untestable(f"{own.metric.name} is undefined for {name}")
    return Family(scores, baseline, untestable)


def _rank(scores: Mapping[str, MetricScores], benchmark: Benchmark) -> tuple[str, ...]:
    """Put the best first. Equal scores go by name, so that the order of listing decides nothing."""
    signed_scores = {
        name: round(float(own.metric.signed(own.value)), 12)
        for name, own in scores.items()
        if benchmark.status(name) == "complete" and not math.isnan(own.value)
    }
    return tuple(sorted(signed_scores, key=lambda n: (-signed_scores[n], natural_order(n))))


def _estimate_by_class(
    name: str, scorer: Scorer, partition: Partition, options: Options
) -> Iterator[tuple[EstimateKey, Estimate]]:
    """Score each class against the rest."""
    n_rows = partition.problem.count_classes(partition.distinct_test_rows).tolist()
    for index, label in enumerate(partition.problem.classes):
        for scores in map(scorer, catalogue.of_class(index, partition.problem)):
            if not scores.missing_input:
                key = EstimateKey(name, scores.metric.name, Subset("class", label))
                found = estimate(scores, options.level, options.interval)
                yield key, replace(found, n_rows=n_rows[index])
