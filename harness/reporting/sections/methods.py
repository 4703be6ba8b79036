"""A paragraph for a paper, made from what ran."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from harness.benchmark import Benchmark
from harness.inference import published
from harness.inference.intervals import INTERVAL_METHODS
from harness.inference.paired_tests import PAIRED_TESTS
from harness.options import Options
from harness.partition import Partition
from harness.problem import Problem
from harness.reporting.blocks import Text
from harness.reporting.cells import count_adjusted_pairs, list_corrections, list_valid_tests
from harness.reporting.section import Section
from harness.reporting.sections.classifier_methods import (
    describe_classifiers,
    describe_preprocessing,
)
from harness.reporting.sections.decisions import describe_rules
from harness.reporting.sections.further_methods import describe_further_analyses
from harness.reporting.wording import describe_data, describe_sides, label_leaderboards
from harness.results import Leaderboard, Results
from harness.text import clip_text, format_count, format_level, join_words

_MAX_NAMED = 12


def describe_methods(results: Results) -> Iterator[Text]:
    options, leaderboards = results.options, results.leaderboards
    sentences = [
        *_describe_design(results),
        *_describe_incomplete(results.benchmarks),
        *_describe_tuning(leaderboards),
        *_describe_decisions(results.benchmarks),
        *_describe_estimates([one for one in leaderboards if one.ranked], options),
        *_describe_tests(leaderboards, options),
        *_describe_own_splits(results.benchmarks),
        *_describe_ranks(results),
        *describe_further_analyses(results),
        _describe_software(results),
    ]
    yield Text(" ".join(sentences))


def _join_distinct(texts: Iterable[str]) -> str:
    return join_words(dict.fromkeys(texts), _MAX_NAMED)


def _describe_design(results: Results) -> Iterator[str]:
    if not (benchmarks := results.benchmarks):
        return
    infos = [(name, one.info) for b in benchmarks for name, one in b.classifiers.items()]
    names = _join_distinct(describe_classifiers(benchmarks))
    is_comparison = len(dict(infos)) > 1
    opening = f"We compared {names}" if is_comparison else f"We evaluated {names}"
    if not benchmarks[0].has_predictions:
        yield f"{opening} from their scores on the splits of {benchmarks[0].protocol}."
        return
    yield f"{opening} on {_describe_datasets(results.leaderboards)}."
    protocols = _join_distinct(_describe_protocol(one.partition) for one in benchmarks)
    if is_comparison:
        have_runs = all(one.partition.scheme == "seeds" for one in benchmarks)
        shared = "test rows" if have_runs else "splits"
        protocols += f", with the same {shared} for all that were compared"
    yield f"The evaluation used {protocols}."
    yield from _describe_runs(benchmarks)
    yield from _describe_undefined_runs(results.leaderboards)
    yield from _describe_tested_rows(results.leaderboards)
    if any(info.scale is not None for _, info in infos):
        yield describe_preprocessing(benchmarks)
    outside = [name for name, info in infos if not info.estimator]
    if len(outside) == len(infos):
        yield "The predictions were made elsewhere and scored as given."
    elif outside:
        names = _join_distinct(outside)
        yield f"The predictions of {names} were made elsewhere and scored as given."


def _describe_datasets(leaderboards: Sequence[Leaderboard]) -> str:
    n_rows = {one.dataset: one.benchmark.dataset.n_rows for one in leaderboards}
    if len(n_rows) <= 4:
        return _join_distinct(f"{one.dataset} ({describe_data(one)})" for one in leaderboards)
    sizes = " to ".join(f"{n:,}" for n in sorted({min(n_rows.values()), max(n_rows.values())}))
    return f"{len(n_rows)} data sets of {sizes} rows ({_join_distinct(n_rows)})"


def _describe_protocol(partition: Partition) -> str:
    if partition.scheme == "seeds":
        is_grouped = partition.problem.groups is not None
        return "one test set (groups of rows as the unit)" if is_grouped else "one test set"
    name, details = partition.description, format_count(len(partition.splits), "split")
    if partition.scheme in ("folds", "loo"):
        name += " cross-validation"
    if partition.problem.groups is not None:
        details += "; groups of rows as the unit"
    return f"{name} ({details})"


def _describe_runs(benchmarks: Sequence[Benchmark]) -> Iterator[str]:
    counts = [
        (name, len(result.predictions.partition.splits))
        for benchmark in benchmarks
        if benchmark.partition.scheme == "seeds"
        for name, result in benchmark.classifiers.items()
    ]
    if several := [f"{n} training runs of {name}" for name, n in counts if n > 1]:
        yield f"Scores are means over {_join_distinct(several)}."
    if single := [name for name, n in counts if n == 1]:
        yield (
            f"We had one run of {_join_distinct(single)}, for which the variance between seeds is "
            "not counted."
        )


def _describe_undefined_runs(leaderboards: Sequence[Leaderboard]) -> Iterator[str]:
    """Count the runs that the primary metric's mean leaves out, since that may flatter it."""
    counts = [
        f"{n_undefined} of the {len(scores)} runs of {name}"
        for leaderboard in leaderboards
        if leaderboard.benchmark.partition.scheme == "seeds"
        for name in leaderboard.ranked
        for scores in [leaderboard.split_scores[name, leaderboard.rank_by]]
        if (n_undefined := sum(map(math.isnan, scores)))
    ]
    if counts:
        yield f"We left out {_join_distinct(counts)}, on which the primary metric was undefined."


def _describe_tested_rows(leaderboards: Sequence[Leaderboard]) -> Iterator[str]:
    """Give the number of tested rows wherever some rows were not tested."""
    counts = {}
    for leaderboard, label in zip(leaderboards, label_leaderboards(leaderboards), strict=True):
        benchmark = leaderboard.benchmark
        n_tested, n_rows = len(benchmark.partition.distinct_test_rows), benchmark.dataset.n_rows
        if n_tested < n_rows:
            verb = "was" if n_tested == 1 else "were"
            counts[label] = f"{n_tested:,} of the {n_rows:,} rows {verb} tested"
    if len(leaderboards) > 1:
        counts = {label: f"{count} ({label})" for label, count in counts.items()}
    if counts:
        yield f"{_join_distinct(counts.values())}."


def _describe_incomplete(benchmarks: Sequence[Benchmark]) -> Iterator[str]:
    """Name the classifiers that failed, that lack only a secondary estimate, or that stopped."""
    left_out, still_ranked, stopped = [], [], []
    for benchmark in benchmarks:
        stopped += benchmark.stopped
        for failure in benchmark.failures:
            if benchmark.status(failure.classifier) == "failed":
                left_out.append(failure.classifier)
            else:
                still_ranked.append(failure.classifier)
    if left_out:
        fits, names = format_count(len(left_out), "fit"), _join_distinct(left_out)
        yield f"Because {fits} failed, we left {names} out of the ranks and tests there."
    if still_ranked:
        fits, names = format_count(len(still_ranked), "extra fit"), _join_distinct(still_ranked)
        yield f"Because {fits} failed, some secondary estimates of {names} are missing."
    if stopped:
        names = _join_distinct(stopped)
        yield f"We stopped fitting {names} early, and ranked and tested only the others."


def _describe_tuning(leaderboards: Sequence[Leaderboard]) -> Iterator[str]:
    searches = defaultdict(list)
    for leaderboard in leaderboards:
        for name, result in leaderboard.benchmark.classifiers.items():
            if tuning := result.info.tuning:
                how = "a grid search"
                if tuning.trials is not None:
                    how = f"a random search ({tuning.trials} trials)"
                search = (
                    f"by {how} over {clip_text(tuning.space, 200)} "
                    f"for {tuning.metric or leaderboard.rank_by} with {tuning.folds} inner folds"
                )
                searches[search].append(name)
    if tuned := [f"{_join_distinct(names)} {search}" for search, names in searches.items()]:
        yield f"Within each training set we tuned {_join_distinct(tuned)}."


def _describe_decisions(benchmarks: Sequence[Benchmark]) -> Iterator[str]:
    with_rows = [benchmark for benchmark in benchmarks if benchmark.has_predictions]
    predictions = (one.predictions for b in with_rows for one in b.classifiers.values())
    if any(one.y_pred is not None and one.rule.kind != "given" for one in predictions):
        yield f"The decision rule was {describe_rules(benchmarks)}."
    if costs := [text for one in benchmarks if (text := _describe_costs(one.problem))]:
        yield f"Costs were {'; or '.join(dict.fromkeys(costs))}."


def _describe_costs(problem: Problem) -> str:
    costs, positive = problem.costs, problem.positive
    if costs is None:
        return ""
    if positive is None or costs.diagonal().any():
        return "given by a matrix of actual and predicted classes"
    fn, fp = (
        problem.describe_cost(label, 1 - label, "the row's") for label in (positive, 1 - positive)
    )
    return f"{fn} for a false negative and {fp} for a false positive"


def _describe_estimates(leaderboards: Sequence[Leaderboard], options: Options) -> Iterator[str]:
    if not leaderboards:
        return
    yield f"The primary metric was {_join_distinct(one.rank_by for one in leaderboards)}."
    benchmarks = (one.benchmark for one in leaderboards)
    schemes = {one.partition.scheme for one in benchmarks if one.has_predictions}
    if "folds" in schemes:
        is_pooled = any(one.benchmark.problem.prevalence for one in leaderboards)
        areas = "ROC AUC was" if is_pooled else "ROC AUC and average precision were"
        yield (
            f"In cross-validation, {areas} averaged over folds; the "
            "other built-in metrics were pooled over the folds of a repeat, then averaged."
        )
    if "resampled" in schemes:
        yield "Under repeated holdout or the bootstrap, scores are means over the test sets."
    used = {one.estimate(name).method for one in leaderboards for name in one.ranked}
    if methods := [one.description for one in INTERVAL_METHODS.values() if one.name in used]:
        intervals = f"{format_level(options.level)} confidence intervals"
        yield f"The primary metric's {intervals} come from {_join_distinct(methods)}."
    corrections = {key for one in leaderboards for key in list_corrections(one)}
    if "b632" in corrections:
        estimates = "The .632 estimate is"
        if "b632plus" in corrections:
            estimates = "The .632 and .632+ estimates are"
        yield f"{estimates} reported too, but out-of-bag scores rank and decide."
    if "optimism_corrected" in corrections:
        yield "The optimism-corrected estimate is that of Harrell, Lee and Mark (1996)."
    if "bbc_cv" in corrections:
        yield "The best score was also corrected for selection (BBC-CV; Tsamardinos et al.)."


def _describe_tests(leaderboards: Sequence[Leaderboard], options: Options) -> Iterator[str]:
    families = [list_valid_tests(one) for one in leaderboards]
    used = [test for test in PAIRED_TESTS.values() if any(test.name in one for one in families)]
    if not used:
        if any(len(one.order) > 1 for one in leaderboards):
            yield "No valid test of the differences was available."
        return
    baseline = next((one.baseline for one in leaderboards if one.baseline), None)
    pairs = f"Each classifier was compared with {baseline}" if baseline else "Pairs were compared"
    level = _describe_level(options, n_pairs=max(map(count_adjusted_pairs, leaderboards)))
    yield f"{pairs} by {_join_distinct(test.description for test in used)}, {level}."
    has_predictions = any(one.benchmark.has_predictions for one in leaderboards)
    if has_predictions and any(test.may_be_fragile for test in used):
        yield f"A win is called fragile unless {PAIRED_TESTS['record'].description} confirms it."
    if margin := options.compare.margin:
        yield f"A pair is called equivalent if its difference's interval lies within ±{margin:g}."


def _describe_own_splits(benchmarks: Sequence[Benchmark]) -> Iterator[str]:
    """Give the splits that a published method drew beyond those of the protocol."""
    results = [result for one in benchmarks for result in one.classifiers.values()]
    for method in published.METHODS:
        drawn = (one.auxiliary[method.name] for one in results if method.name in one.auxiliary)
        if splits := "; or ".join(dict.fromkeys(one.partition.description for one in drawn)):
            yield f"For {method.name}, each classifier was fitted on further splits: {splits}."


def _describe_level(options: Options, n_pairs: int) -> str:
    level = f"{describe_sides(options)} at alpha = {options.alpha:g}"
    if n_pairs < 2:
        return level
    adjusted = "with Holm's" if options.compare.adjust == "holm" else "without"
    return f"{level}, {adjusted} correction for the number of pairs"


def _describe_ranks(results: Results) -> Iterator[str]:
    if rankings := results.rankings:
        subjects = _join_distinct(
            f"{len(one.ranked)} classifiers by {one.metric} on {len(one.datasets)} data sets"
            for one in rankings
        )
        level = _describe_level(results.options, max(len(one.comparisons) for one in rankings))
        yield (
            f"We ranked {subjects}, and tested the ranks with Friedman's test and the pairs with "
            f"Wilcoxon's signed-rank test, {level}."
        )


def _describe_software(results: Results) -> str:
    versions = (f"{name} {v}" for name, v in results.versions.items() if name != "git_commit")
    sentence = f"The analysis used {join_words(versions, most=30)}"
    # Runs that are compared afterwards were drawn from seeds of their own.
    if results.kind == "compare" or not results.leaderboards:
        return f"{sentence}."
    seeds = [job.overrides["seed"] for job in results.jobs if "seed" in job.overrides]
    seeds = list(dict.fromkeys(seeds or [str(results.options.seed)]))
    return f"{sentence}, with {'seeds' if len(seeds) > 1 else 'seed'} {_join_distinct(seeds)}."


METHODS = Section(
    name="methods",
    title="Methods",
    for_results=describe_methods,
    outputs=("html",),
    place="appendix",
)
