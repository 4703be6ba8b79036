"""The sentences of Methods about what a run has only on request, such as weights and subgroups."""

from collections.abc import Iterator

from harness.inference.race import CRITICAL_VALUE
from harness.reporting.sections.decisions import describe_weights
from harness.results import Leaderboard, Results
from harness.text import join_words, name_column


def describe_further_analyses(results: Results) -> Iterator[str]:
    """Yield each sentence once, however many leaderboards it holds for."""
    yield from dict.fromkeys(text for one in results.leaderboards for text in _describe(one))
    if confirmation := results.confirmation:
        partition = confirmation.benchmarks[0].partition
        names = join_words(confirmation.benchmarks[0].classifiers)
        yield (
            f"Before all of this we set {len(partition.test_rows):,} further rows aside "
            f"({partition.description}). After choosing the winner, we fitted {names} on the "
            "study's rows and tested once on those."
        )


def _describe(leaderboard: Leaderboard) -> Iterator[str]:
    benchmark = leaderboard.benchmark
    if weights := describe_weights(benchmark):
        yield f"In all estimates, intervals and tests, {weights}."
    infos = {name: result.info for name, result in benchmark.classifiers.items()}
    unweighted = [name for name, info in infos.items() if info.estimator and not info.takes_weights]
    if benchmark.problem.sample_weight is not None and any(
        info.estimator for info in infos.values()
    ):
        if not any(info.takes_weights for info in infos.values()):
            yield "The estimators were fitted without the sampling weights."
        else:
            exceptions = f", except those of {join_words(unweighted)}" if unweighted else ""
            yield f"The fits used the sampling weights too{exceptions}."
    if (ideal := leaderboard.ideals.get(leaderboard.rank_by)) is not None:
        yield f"We ranked and compared by the distance of {leaderboard.rank_by} from {ideal:g}."
    if benchmark.stopped:
        yield (
            "The classifiers raced: from the third split on, we stopped fitting any that trailed "
            f"the leader by more than {CRITICAL_VALUE:g} standard errors of their differences by "
            "split. Any adjustment for several pairs counts those too."
        )
    if columns := dict.fromkeys(name_column(one.column) for one in leaderboard.subgroups):
        yield (
            f"Each subgroup by {join_words(columns)} was compared with all other rows on their "
            "record-level variance, with Holm's correction over the subgroups."
        )
    if sizes := sorted({point.train_rows for point in leaderboard.learning_curve}):
        listed = join_words((f"{size:,}" for size in sizes), most=12)
        yield (
            f"For the learning curve, we trained on nested sets of about {listed} rows, and "
            "tested all on the same rows."
        )
