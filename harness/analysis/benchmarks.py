"""From all the benchmarks of a run to its Results: leaderboards, ranks, cautions and the gate."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from harness.analysis.analyse import analyse
from harness.analysis.checks import find_cautions
from harness.analysis.gates import combine_gates, restrict_to
from harness.analysis.method_notices import describe_deciding_test
from harness.analysis.metric_choice import MetricChoice, choose_metrics
from harness.analysis.ranks import find_ranking_cautions, rank_over_datasets
from harness.analysis.requirements import require_known_classifiers
from harness.benchmark import Benchmark
from harness.cautions import Caution
from harness.data.checks import check_imbalance
from harness.options import Options
from harness.plain import plain
from harness.provenance import collect_versions
from harness.results.errors import fit_own_columns
from harness.results.guessing import ACCURACY_METRICS
from harness.results.leaderboard import Leaderboard
from harness.results.ranking import Ranking
from harness.results.results import Kind, Results
from harness.text import join_names


def analyse_benchmarks(
    kind: Kind,
    benchmarks: Sequence[Benchmark],
    options: Options,
    choice: MetricChoice | None = None,
    library_versions: Mapping[str, str] | None = None,
    earlier: Sequence[Leaderboard] = (),
) -> Results:
    """Analyse each benchmark, and rank the classifiers over the data sets of each protocol.

    Without a `choice` of metrics, one is made for each benchmark from the options.
    `library_versions` are those of the libraries that the classifiers were fitted with.
    `earlier` is as for `analyse`.
    """
    start = time.perf_counter()
    if kind != "sweep":  # There, a baseline may have been renamed after its swept settings.
        names = dict.fromkeys(name for benchmark in benchmarks for name in benchmark.classifiers)
        require_known_classifiers(options, names)
    benchmarks, notices = fit_own_columns(benchmarks)
    leaderboards, gates = [], []
    for benchmark in benchmarks:
        metrics = choice or choose_metrics(
            options, benchmark.problem, benchmark.classifiers.values()
        )
        own_options = restrict_to(benchmark.classifiers, options)
        leaderboard, gate = analyse(benchmark, metrics, own_options, earlier)
        leaderboards.append(leaderboard)
        gates.append(gate)
        notices += [*metrics.notices, *describe_deciding_test(leaderboard, own_options)]
        if own_options.compare.baseline != options.compare.baseline:
            notices.append(f"where {options.compare.baseline} is no entry, all pairs are compared")
    rankings, ranking_notices = _rank_by_protocol(leaderboards, options)
    cautions = [
        *_kept_cautions(leaderboards),
        *(caution for ranking in rankings for caution in find_ranking_cautions(ranking, options)),
        *_unpaired_cautions(benchmarks),
        *_leaderboard_cautions(leaderboards),
    ]
    return Results(
        kind=kind,
        options=options,
        config=plain(options),
        leaderboards=tuple(leaderboards),
        rankings=tuple(rankings),
        cautions=order_cautions(cautions),
        notices=tuple(dict.fromkeys([*notices, *ranking_notices])),
        gate=combine_gates(leaderboards, gates, options),
        versions=collect_versions(library_versions),
        seconds=time.perf_counter() - start,
    )


def order_cautions(cautions: Iterable[Caution]) -> tuple[Caution, ...]:
    """Drop repeats, and move estimators' own warnings to the end, as they matter least."""
    return tuple(sorted(dict.fromkeys(cautions), key=lambda one: one.code == "estimator_warning"))


def _kept_cautions(leaderboards: Sequence[Leaderboard]) -> Iterator[Caution]:
    """Yield the cautions about data and fits. Among several data sets, each names its own."""
    several = len({leaderboard.dataset for leaderboard in leaderboards}) > 1
    for leaderboard in leaderboards:
        benchmark, prefix = leaderboard.benchmark, f"{leaderboard.dataset}: " if several else ""
        for caution in benchmark.cautions:
            current = [caution]
            if caution.code == "imbalance":
                # Its advice follows the ranking metric and the costs, which may have changed since.
                ranks_by_accuracy = leaderboard.rank_by in ACCURACY_METRICS
                current = check_imbalance(benchmark.problem) if ranks_by_accuracy else []
            yield from (replace(one, message=prefix + one.message) for one in current)


def _leaderboard_cautions(leaderboards: Sequence[Leaderboard]) -> Iterator[Caution]:
    for leaderboard in leaderboards:
        prefix = f"{leaderboard.dataset}, {leaderboard.protocol}: " if len(leaderboards) > 1 else ""
        yield from (
            replace(one, message=prefix + one.message) for one in find_cautions(leaderboard)
        )


def _unpaired_cautions(benchmarks: Sequence[Benchmark]) -> Iterator[Caution]:
    """Warn if classifiers cannot be tested against each other, because their splits differ.

    The same classifiers under several protocols raise no caution, since that is deliberate.
    """
    classifier_sets = defaultdict(set)
    for benchmark in benchmarks:
        classifier_sets[benchmark.dataset.name].add(frozenset(benchmark.classifiers))
    kept_apart = {benchmark.dataset.name for benchmark in benchmarks if benchmark.unpaired}
    datasets = [
        name for name, sets in classifier_sets.items() if len(sets) > 1 or name in kept_apart
    ]
    each_alone = all(len(benchmark.classifiers) == 1 for benchmark in benchmarks)
    if not datasets and each_alone and len({n for b in benchmarks for n in b.classifiers}) > 1:
        datasets = list(classifier_sets)
    if datasets:
        yield Caution(
            "unpaired",
            f"The runs on {join_names(datasets)} differ in rows, splits, weights, prevalence, "
            "positive class or costs, so they stand side by side and are not tested against each "
            "other. Give them the same data, protocol and seed.",
        )


def _rank_by_protocol(
    leaderboards: Sequence[Leaderboard], options: Options
) -> tuple[list[Ranking], list[str]]:
    """Rank the classifiers over each protocol's data sets, provided that those are independent."""
    by_protocol = defaultdict(list)
    for leaderboard in leaderboards:
        by_protocol[leaderboard.protocol].append(leaderboard)
    rankings, notices = [], []
    for protocol, group in by_protocol.items():
        if len(group) < 2:
            continue
        everyone = dict.fromkeys(name for one in group for name in one.benchmark.classifiers)
        names = [name for name in everyone if all(name in one.ranked for one in group)]
        datasets = [one.benchmark.dataset for one in group]
        fingerprints = [dataset.fingerprint for dataset in datasets if dataset.fingerprint]
        metric = group[0].rank_by
        if len(set(fingerprints)) < len(fingerprints) or any(one.variant for one in datasets):
            notices.append(
                f"no ranks under {protocol}: the same data stands on several leaderboards"
            )
        elif any(one.rank_by != metric for one in group):
            notices.append(
                f"no ranks under {protocol}: the data sets rank by different metrics (rank_by)"
            )
        elif len(names) > 1:
            if left_out := [name for name in everyone if name not in names]:
                notices.append(
                    f"not ranked, for want of a score on every data set: {join_names(left_out)}"
                )
            ranking = rank_over_datasets(
                {name: [one.estimate(name).value for one in group] for name in names},
                [dataset.name for dataset in datasets],
                protocol=protocol,
                metric=metric,
                greater_is_better=group[0].greater_is_better[metric],
                ideal=group[0].ideals.get(metric),
                options=restrict_to(names, options),
            )
            rankings.append(ranking)
    return rankings, notices
