"""Phrases that several sections and outputs share."""

from collections.abc import Container, Sequence

from harness.credentials import without_credentials
from harness.inference.verdicts import Relation
from harness.options import Options
from harness.partition import Partition
from harness.reporting.palette import list_learners
from harness.reporting.plain_words import describe_purpose
from harness.results import Job, Leaderboard, Results
from harness.text import format_count, format_percent, join_words, truncate_text

RELATIONS: dict[Relation, tuple[str, str]] = {
    "better": ("better", "better than"),
    "worse": ("worse", "worse than"),
    "equivalent": ("equivalent", "equivalent to"),
    "identical": ("identical", "identical to"),
    "inconclusive": ("can't tell", "can't tell from"),
    "unavailable": ("no valid test", "not tested against"),
}
"""The words for the outcome of a test: on their own, and before the other classifier's name."""


def describe_job(job: Job) -> str:
    """Name a sweep's job by its folder and its overrides, without any credentials in them."""
    overrides = ", ".join(f"{key}={value}" for key, value in job.overrides.items())
    label = f"{job.folder} ({overrides})" if overrides else job.folder
    return truncate_text(without_credentials(label), 200)


def write_title(results: Results) -> str:
    """Say what the results are for, after the study's name if it was given one."""
    purposes = {describe_purpose(benchmark) for benchmark in results.benchmarks}
    title = f"Choosing a classifier{purposes.pop() if len(purposes) == 1 else ''}"
    name = results.options.name
    return title if name == Options().name else f"{name}: {title}"


def describe_subject(results: Results) -> str:
    """Say which data was studied, and under which protocol."""
    leaderboards = results.leaderboards
    if not leaderboards:
        sizes = [
            f"{len(ranking.ranked)} classifiers on {len(ranking.datasets)} data sets"
            for ranking in results.rankings
        ]
        return "; ".join(sizes) or "no results"
    n_datasets = len({one.dataset for one in leaderboards})
    data = _name_data(leaderboards[0]) if n_datasets == 1 else f"{n_datasets} data sets"
    splits = {_describe_splits(one) for one in leaderboards}
    protocols = dict.fromkeys(one.protocol for one in leaderboards)
    return f"{data}; {splits.pop() if len(splits) == 1 else join_words(protocols, most=4)}"


def describe_subject_and_work(results: Results) -> str:
    """Add to the subject how many jobs and fits this run had, and how long it took."""
    counts, seconds = results.fit_counts, results.seconds
    parts = [describe_subject(results)]
    if results.jobs:
        parts.append(format_count(len(results.jobs), "job"))
    if any(counts.values()):
        others = (f"{counts[key]:,} {key}" for key in ("reused", "failed") if counts[key])
        parts.append(", ".join([f"{format_count(counts['computed'], 'fit')} computed", *others]))
    if seconds:
        parts.append(f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s")
    return "; ".join(parts)


def describe_leaderboard(leaderboard: Leaderboard) -> str:
    return f"{_name_data(leaderboard)}; {_describe_splits(leaderboard)}"


def describe_data(leaderboard: Leaderboard) -> str:
    """Give the size of the data, and its positive class or how many classes it has."""
    benchmark = leaderboard.benchmark
    if not benchmark.has_predictions:
        return "scores by split"
    dataset = benchmark.dataset
    parts = [format_count(dataset.n_rows, "row")]
    if dataset.n_features:
        parts.append(format_count(dataset.n_features, "feature"))
    if dataset.positive is not None:
        share = format_percent(dataset.class_counts[dataset.positive] / dataset.n_rows)
        parts.append(f'positive class "{dataset.positive}" ({share})')
    elif benchmark.problem.multilabel:
        parts.append(format_count(len(dataset.class_counts), "label"))
    else:
        n_classes = sum(count > 0 for count in dataset.class_counts.values())
        parts.append(format_count(n_classes, "class", "classes"))
    return ", ".join(parts)


def _name_data(leaderboard: Leaderboard) -> str:
    return f"{leaderboard.dataset}: {describe_data(leaderboard)}"


def _describe_splits(leaderboard: Leaderboard) -> str:
    benchmark = leaderboard.benchmark
    return benchmark.partition.description if benchmark.has_predictions else benchmark.protocol


def name_split(partition: Partition) -> str:
    """Return the reader's word for one of a partition's splits."""
    return "training run" if partition.scheme == "seeds" else "split"


def label_leaderboards(leaderboards: Sequence[Leaderboard]) -> list[str]:
    """Name leaderboards by what sets them apart: the data set, the protocol or both."""
    if len({one.protocol for one in leaderboards}) == 1:
        return [one.dataset for one in leaderboards]
    if len({one.dataset for one in leaderboards}) == 1:
        return [one.protocol for one in leaderboards]
    return [f"{one.dataset}, {one.protocol}" for one in leaderboards]


def describe_p_values(tests: Sequence[str], n_pairs: int, options: Options) -> str:
    """Say which tests a table's p-values come from, and how they are adjusted."""
    parts = [join_words(tests), describe_sides(options)]
    if n_pairs > 1 and options.compare.adjust == "holm":
        parts.append(f"Holm-adjusted over {n_pairs:,} pairs")
    elif n_pairs > 1:
        parts.append("unadjusted")
    return f"p: {', '.join(parts)}."


def describe_sides(options: Options) -> str:
    return "two-sided" if options.compare.alternative == "two-sided" else "one-sided"


def describe_undrawn(leaderboard: Leaderboard, drawn: Container[str]) -> list[str]:
    """Return a note that names the classifiers that a figure leaves out, if it leaves out any."""
    names = [name for name in list_learners(leaderboard) if name not in drawn]
    return [f"Not drawn: {join_words(names, most=3)}."] if names else []
